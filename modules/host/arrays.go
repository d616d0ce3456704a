package host

import (
	"fmt"
	"strings"

	"labhand/backends/linux"
	"labhand/schema"
)

type arrayRow struct {
	Name          string   `json:"name"`
	Type          string   `json:"type"`
	State         string   `json:"state"`
	FailedDevices []string `json:"failed_devices,omitempty"`
	Activity      string   `json:"activity,omitempty"`
	FreeGB        *float64 `json:"free_gb"`
	UsedPercent   *float64 `json:"used_percent" help:"Of a pool, snapshots included"`
	Problem       string   `json:"problem,omitempty"`

	severity schema.Severity
}

func judgeArray(a linux.Array) arrayRow {
	row := arrayRow{Name: a.Name, Type: a.Kind, State: a.State, FailedDevices: a.Failed, Activity: a.Activity}
	var facts []string
	add := func(severity schema.Severity, fact string) {
		if facts = append(facts, fact); row.severity != schema.SeverityCritical {
			row.severity = severity
		}
	}
	if !a.Healthy {
		add(schema.SeverityCritical, a.State)
	}
	if len(a.Failed) > 0 {
		add(schema.SeverityWarning, "failed: "+strings.Join(a.Failed, " "))
	}
	if u := a.Usage; u != nil {
		row.FreeGB, row.UsedPercent = new(schema.GB(u.Available)), schema.Percent(u.Used, u.Size)
		if severity, full := fullness(u); severity != "" {
			add(severity, full)
		}
	}
	if atLeast(a.MetadataPercent, warnPercent) {
		add(schema.SeverityWarning, fmt.Sprintf("its metadata is %v%% full", *a.MetadataPercent))
	}
	if a.Errors != "" {
		add(schema.SeverityWarning, "has counted "+a.Errors)
	}
	row.Problem = strings.Join(facts, ", ")
	return row
}
