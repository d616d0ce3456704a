package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"labhand/backends/nut"
	"labhand/schema"
)

// UPSs reads those that the host's upsd serves.
func (b backend) UPSs(ctx context.Context) ([]nut.UPS, error) { return nut.List(ctx, b.machine) }

type upsRow struct {
	Name           string   `json:"name"`
	Model          string   `json:"model,omitempty"`
	State          string   `json:"state" help:"online, on battery, calibrating, bypass, off or unknown"`
	Status         string   `json:"status,omitempty" help:"NUT's own flags"`
	ChargePercent  *float64 `json:"charge_percent"`
	RuntimeMinutes *float64 `json:"runtime_minutes"`
	LoadPercent    *float64 `json:"load_percent"`
	InputVolts     *float64 `json:"input_volts"`
	Problem        string   `json:"problem,omitempty"`

	problems []schema.Problem
}

func listUPSs(ctx context.Context, r reader, _ struct{}) (schema.Page[upsRow], error) {
	all, err := r.UPSs(ctx)
	return schema.List(schema.Each(all, func(u nut.UPS) upsRow { return judgeUPS(ctx, u) })), err
}

func judgeUPS(ctx context.Context, u nut.UPS) upsRow {
	row := upsRow{
		Name: u.Name, Model: schema.Text(ctx, cmp.Or(u.Variables["device.model"], u.Variables["ups.model"])), State: "unknown", Status: schema.Text(ctx, u.Variables["ups.status"]),
		ChargePercent: u.Number("battery.charge"), RuntimeMinutes: scaled(u.Number("battery.runtime"), 60), LoadPercent: u.Number("ups.load"), InputVolts: u.Number("input.voltage"),
	}
	has := func(flag string) bool { return slices.Contains(u.Flags(), flag) }
	// A UPS that tests its battery runs on it on purpose, so CAL comes before OB.
	for _, state := range [][2]string{{"CAL", "calibrating"}, {"OB", "on battery"}, {"OFF", "off"}, {"BYPASS", "bypass"}, {"OL", "online"}} {
		if has(state[0]) {
			row.State = state[1]
			break
		}
	}
	add := func(severity schema.Severity, aspect, facts string, next ...schema.Call) {
		row.Problem = strings.TrimPrefix(row.Problem+"; "+facts, "; ")
		row.problems = append(row.problems, schema.Problem{
			Severity: severity, Kind: "ups", Name: u.Name, Aspect: aspect, Facts: facts, Next: append(next, schema.Next("host_ups")),
		})
	}
	if u.Silence != "" {
		add(schema.SeverityWarning, "data", "NUT has no data from it: "+schema.Cut(schema.Text(ctx, u.Silence), 100), schema.Next("systemd_logs", "unit", "nut-driver@"+u.Name+".service"))
	}
	if row.State == "on battery" {
		add(schema.SeverityCritical, "power", row.outage(has("LB")))
	}
	if has("RB") {
		add(schema.SeverityWarning, "battery", "its battery needs replacing")
	}
	return row
}

func (row upsRow) outage(low bool) string {
	facts := "on battery"
	if low {
		facts += ", which is low"
	}
	if row.ChargePercent != nil {
		facts += fmt.Sprintf(", %.0f%% charged", *row.ChargePercent)
	}
	if row.RuntimeMinutes != nil {
		facts += fmt.Sprintf(", %v min left", *row.RuntimeMinutes)
	}
	return facts
}

func upsProblems(ctx context.Context, r reader) (schema.Report, error) {
	page, err := listUPSs(ctx, r, struct{}{})
	if schema.IsAbsent(err) {
		return schema.Report{}, nil
	}
	report := schema.Report{Healthy: map[string]int{}}
	for _, row := range page.Items {
		if report.Problems = append(report.Problems, row.problems...); row.Problem == "" && row.State != "unknown" {
			report.Healthy["ups"]++
		}
	}
	return report, err
}
