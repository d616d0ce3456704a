package web

import (
	"context"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/check"
	"labhand/internal/gate"
	"labhand/internal/lab"
	"labhand/schema"
)

// backend is one module on one target, with the worst of its checks.
type backend struct {
	Module, Target string
	Status         check.Status
	Items          []check.Item
}

func health(v *visit) {
	view, err := v.approvals.Gate.View(v.grant)
	if err != nil {
		v.fail(err)
		return
	}
	worse := func(a, b check.Status) int {
		order := []check.Status{check.Fail, check.Warn, check.Skipped, check.OK}
		return slices.Index(order, a) - slices.Index(order, b)
	}
	var (
		backends []backend
		report   check.Report
		overview lab.Overview
	)
	lookErr := schema.All(context.WithoutCancel(v.r.Context()), func(context.Context) error {
		report = check.Run(v.r.Context(), view, check.Options{Caller: v.approvals.Approver, Quick: true, Service: true, NotReloaded: v.notReloaded()})
		return nil
	}, func(context.Context) (err error) {
		overview, _, err = lab.Latest(v.r.Context(), v.approvals.Gate)
		return err
	})
	for _, item := range report.Items {
		if n := len(backends); n == 0 || backends[n-1].Module != item.Module || backends[n-1].Target != item.Target {
			backends = append(backends, backend{Module: item.Module, Target: item.Target, Status: check.OK})
		}
		b := &backends[len(backends)-1]
		if b.Items = append(b.Items, item); worse(item.Status, b.Status) < 0 {
			b.Status = item.Status
		}
	}
	schema.Sort(backends, func(a, b backend) int { return worse(a.Status, b.Status) })
	pointer := h.P(h.Class("empty"), text("These are labhand's own connections. "), h.A(h.Href("/lab"), text("The lab has no problem")), text("."))
	if lookErr != nil || len(overview.Items)+len(overview.Skipped) > 0 {
		pointer = h.P(h.Class("alert"), text("These are only labhand's own connections. "), h.A(h.Href("/lab"), text(verdict(overview, lookErr))))
	}
	v.show("Health", pointer, h.Div(h.Class("tiles"), g.Map(backends, func(b backend) g.Node {
		return h.Section(h.Class("card"),
			h.H3(text(b.Module+" "), span("muted", b.Target), pill(b.Status)),
			h.Ul(h.Class("checks"), g.Map(b.Items, func(item check.Item) g.Node {
				return h.Li(h.Class(string(item.Status)), text(item.What), paragraph("muted small", item.Detail))
			})),
		)
	})))
}

func tools(v *visit) {
	var cards g.Group
	for _, p := range v.approvals.Gate.Profiles() {
		view, err := v.approvals.Gate.View(v.grant, gate.Grant{Profiles: []string{p.Name}})
		if err != nil {
			v.fail(err)
			return
		}
		menu := view.Menu()
		if len(menu) == 1 { // only lab_job
			continue
		}
		cards = append(cards, h.Details(h.Class("card"), g.If(len(cards) == 0, g.Attr("open")),
			h.Summary(h.B(text(p.Name)), h.Code(text("/mcp/"+p.Name)), h.Span(h.Class("muted small"), textf("%d tools · %d bytes", len(menu), schema.MenuBytes(menu)))),
			h.Ul(h.Class("rows menu"), g.Map(menu, func(t *schema.Tool) g.Node {
				return h.Li(h.Code(text(t.Name)), h.Span(pill(t.Tier)), h.Span(text(t.Description)))
			})),
		))
	}
	v.show("Tools", cards, g.If(len(cards) == 0, paragraph("empty", "No module is configured.")))
}
