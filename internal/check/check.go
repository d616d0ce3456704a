// Package check tests an installation: its config, each target's connection and privileges, and
// every read tool, called for real.
package check

import (
	"context"
	"slices"

	"labhand/internal/gate"
	"labhand/schema"
)

// Status is how one check came out.
type Status string

// The statuses. Only Fail fails the whole.
const (
	OK      Status = "ok"
	Warn    Status = "warn"
	Fail    Status = "fail"
	Skipped Status = "skipped"
)

// Item is one check.
type Item struct {
	Status Status `json:"status"`
	Module string `json:"module"`
	Target string `json:"target,omitempty"`
	What   string `json:"what"`
	Detail string `json:"detail,omitempty"`
}

// Report is all of the checks.
type Report struct {
	OK    bool   `json:"ok"`
	Items []Item `json:"items"`
}

// Options say who checks, and how far.
type Options struct {
	Caller string
	// Deep also runs the tools that scan, wake disks or ask outside servers.
	Deep bool
	// Quick tests only connections and privileges, and calls no tool.
	Quick bool
	// Service is set when the checks run in the service, whose agents are other accounts.
	Service bool
	// NotReloaded says why the service's last reload failed.
	NotReloaded error
	// Owner is the account that root has become, to use its state.
	Owner    string
	Progress func(message string)
}

// Run checks what a view can reach. Targets are checked side by side.
func Run(ctx context.Context, view *gate.View, options Options) Report {
	g := view.Gate()
	var targets []*target
	for _, m := range g.Modules() {
		// A server that has not been accepted has no tools yet.
		if len(m.Tools) == 0 || slices.ContainsFunc(m.Tools, func(t *schema.Tool) bool { return view.Tool(t.Name) != nil || t.Withdrawn() }) {
			for _, t := range m.Targets {
				targets = append(targets, &target{Options: options, view: view, module: m, target: t})
			}
		}
	}
	const atOnce = 64
	if options.Quick {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, schema.SharedDeadline)
		defer cancel()
	}
	results, errs := schema.Map(schema.WithRedactor(ctx, g.Redactor), atOnce, targets, func(ctx context.Context, t *target) ([]Item, error) {
		return t.check(ctx), nil
	})
	items := installation(ctx, g, options)
	if !options.Quick {
		for _, warning := range g.NameWarnings(ctx) {
			items = append(items, Item{Status: Warn, Module: "labhand", What: "config", Detail: warning})
		}
	}
	for i, t := range targets {
		if items = append(items, results[i]...); errs[i] != nil {
			items = append(items, t.item(Fail, "check", errs[i].Error()))
		}
	}
	for i := range items {
		items[i].What, items[i].Detail = g.Redactor.Known(items[i].What), g.Redactor.Known(items[i].Detail)
	}
	return Report{OK: !slices.ContainsFunc(items, func(item Item) bool { return item.Status == Fail }), Items: items}
}
