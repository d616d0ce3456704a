// Package lab holds the tools that span modules.
package lab

import (
	"labhand/internal/config"
	"labhand/schema"
)

// New declares the tools. What they see comes from each call's scope, so their backend is only the config.
func New(cfg *config.Config) *schema.Module {
	m := schema.NewModule[*config.Config, *config.Config]("lab", "")
	// The limits that matter are those of the targets that these tools ask.
	m.AddTarget("labhand", "", schema.TargetConfig{Concurrency: 256}, func() (*config.Config, *config.Config, error) { return cfg, cfg, nil })

	schema.Read(m, "lab_overview", "Start here. What is broken anywhere, worst first, each with the next call to make.", Look).
		Keywords("health, status, problems, issues, everything ok, all good, what is wrong, anything down, failing, alerts, summary, homelab, something is off, where to begin, need attention")
	schema.Read(m, "lab_find", "What a name, IP, MAC or port belongs to, anywhere in the lab.", find).
		Keywords("where does it run, which machine hosts, who owns address, locate, search, whose ip, identify, what is this, vm or container, belongs to, lookup")
	schema.Read(m, "lab_timeline", "What happened across the lab, newest first: crashes, failures, boots, tasks, changes. Default the last day.", timeline).
		Keywords("history, last night, overnight, yesterday, while I was away, incident, outage, recent events, what changed, chronology, in order, sequence, last hours, recap, at that time, what else, going on")
	schema.Read(m, "lab_logs", "Search the logs of all containers and journals at once, newest first. Default the last day.", logs).
		Keywords("grep everywhere, across all logs, which app logged, any log mentions, find error message anywhere, search every container, who printed")
	schema.Read(m, "lab_trend", "Disk, memory, CPU or temperature over time, and the days until it is full.", trend).
		Keywords("when will it be full, forecast, growing, growth rate, memory leak, getting worse, usage over weeks, days left, running out, creeping up")
	schema.Write(m, "lab_silence", "Send no alerts about one name for a while.", planSilence, setSilence).
		Keywords("mute, snooze, quiet, stop alerting, suppress notifications, maintenance mode, known problem, acknowledge alert")
	m.Slice("upkeep", "lab_overview lab_trend lab_silence")
	m.Slice("repair", "lab_overview lab_logs")
	m.Slice("oncall", "lab_logs")
	m.Slice("triage oncall", "lab_overview lab_find lab_timeline")
	return m.Module
}
