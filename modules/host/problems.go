package host

import (
	"context"
	"fmt"
	"strings"
	"time"

	"labhand/backends/linux"
	"labhand/schema"
)

// Where the kernel measures stalls, those decide, and not the available memory. Load alone is never a problem.
const (
	stalledPercent = 10
	scarcePercent  = 3
)

func kernelLog() schema.Call {
	return schema.Next("systemd_logs", "kernel", "true", "priority", "warning")
}

func diskProblems(ctx context.Context, r reader) (schema.Report, error) {
	disks, err := r.Disks(ctx)
	rows := filesystemRows(ctx, disks)
	report := schema.Report{Healthy: map[string]int{}}
	explained := map[string]bool{}
	for _, a := range schema.Each(disks.Arrays, judgeArray) {
		if a.Problem == "" {
			report.Healthy["arrays"]++
			continue
		}
		report.Problems = append(report.Problems, schema.Problem{
			Severity: a.severity, Kind: "array", Name: a.Name, Facts: strings.TrimSuffix(a.Type+" "+a.Problem+", "+a.Activity, ", "),
			Next: []schema.Call{schema.Next("host_disks"), kernelLog()},
		})
	}
	for _, row := range rows.Items {
		next := []schema.Call{row.next(), schema.Next("host_disks"), schema.Next("host_file_list", "path", row.Mount)}
		if row.Problem != "" {
			explained["the size of "+row.Mount] = true
			report.Problems = append(report.Problems, schema.Problem{Severity: row.severity, Kind: "disk", Name: row.Mount, Facts: row.Problem, Next: next})
		} else if row.SizeGB != nil {
			report.Healthy["filesystems"]++
		}
	}
	for _, point := range disks.Unmounted {
		report.Problems = append(report.Problems, schema.Problem{
			Severity: schema.SeverityCritical, Kind: "mount", Name: schema.Text(ctx, point),
			Facts: "in fstab, but not mounted, so what is written there goes to the disk beneath",
			Next:  append(r.MountLeads(ctx, point), schema.Next("host_disks")),
		})
	}
	for _, skipped := range rows.Skipped {
		if !explained[skipped.Source] {
			report.Skipped = append(report.Skipped, skipped)
		}
	}
	return report, err
}

func statusProblems(ctx context.Context, r reader) (schema.Report, error) {
	s, err := r.Status(ctx)
	return diagnoseStatus(ctx, s), err
}

func diagnoseStatus(ctx context.Context, s linux.Status) (report schema.Report) {
	add := func(severity schema.Severity, aspect, facts string, next ...schema.Call) {
		report.Problems = append(report.Problems, schema.Problem{Severity: severity, Kind: "host", Name: schema.TargetOf(ctx), Aspect: aspect, Facts: facts, Next: next})
	}
	for _, sensor := range s.Sensors {
		if sensor.Critical != nil && sensor.Celsius >= *sensor.Critical {
			add(schema.SeverityCritical, sensor.Name, fmt.Sprintf("%s is at %.0f °C, and its limit is %.0f", sensor.Name, sensor.Celsius, *sensor.Critical),
				schema.Next("host_status"), kernelLog())
		}
	}
	if facts := memoryShortage(s); facts != "" {
		add(schema.SeverityWarning, "memory", facts, schema.Next("host_processes", "sort", "memory"), kernelLog())
	}
	if s.RebootRequired != nil && *s.RebootRequired {
		add(schema.SeverityWarning, "reboot", "an update needs a reboot", schema.Next("host_status"))
	}
	if len(report.Problems) == 0 {
		report.Healthy = map[string]int{"hosts": 1}
	}
	return report
}

func clockProblems(ctx context.Context, r reader) (report schema.Report, _ error) {
	_, ahead, err := r.Clock(ctx)
	if ahead.Abs() > time.Minute {
		side := map[bool]string{true: "ahead of", false: "behind"}[ahead > 0]
		report.Problems = []schema.Problem{{
			Severity: schema.SeverityWarning, Kind: "clock", Name: schema.TargetOf(ctx),
			Facts: fmt.Sprintf("its clock is %s %s labhand's", schema.Duration(ahead.Abs()), side), Next: []schema.Call{schema.Next("host_status")},
		}}
	}
	return report, err
}

func memoryShortage(s linux.Status) string {
	switch stalled := s.Full["memory"]; {
	case stalled != nil && *stalled >= stalledPercent && s.Memory != nil && s.MemoryAvailable != nil && *s.MemoryAvailable < *s.Memory/5:
		// The available share is asked too, since one container at its own limit also stalls.
		return fmt.Sprintf("short of memory: stalled for %.0f%% of the last minute, %v MB available", *stalled, schema.MB(*s.MemoryAvailable))
	case stalled == nil && s.Memory != nil && s.MemoryAvailable != nil && *s.MemoryAvailable < *s.Memory*scarcePercent/100:
		return fmt.Sprintf("short of memory: %v of %v MB available", schema.MB(*s.MemoryAvailable), schema.MB(*s.Memory))
	default:
		return ""
	}
}

func checks(ctx context.Context, r reader) ([]schema.Finding, error) {
	if _, err := r.Identity(ctx); err != nil {
		return nil, err
	}
	hidden, err := r.ProcessesHidden(ctx)
	if err != nil {
		return nil, err
	}
	_, seesAll, err := r.Listeners(ctx)
	findings := []schema.Finding{{What: "see every process", Minor: true}, {What: "see who listens on each port", Minor: true}}
	if hidden {
		findings[0].Fault = hiddenProcesses
	}
	if !seesAll {
		findings[1].Fault = seeOwners
	}
	return findings, err
}
