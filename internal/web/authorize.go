package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/oauth"
	"labhand/internal/state"
	"labhand/schema"
)

// everyTool stands among the profiles for a grant of all.
const everyTool = "*"

// authorize lets an approver give a client an agent's token.
func authorize(v *visit) {
	request, err := v.oauth.Parse(v.r.URL.Query())
	switch {
	case err != nil:
		v.fail(err)
	case v.r.Method != http.MethodPost:
		v.consentForm(request, state.Token{Name: nameFrom(request.ClientName), ReadOnly: true}, nil)
	case v.r.PostFormValue("action") != "allow":
		http.Redirect(v.w, v.r, v.oauth.Refuse(request), http.StatusSeeOther)
	default:
		token := state.Token{Name: strings.TrimSpace(v.r.PostFormValue("name")), Profiles: v.r.PostForm["profile"], ReadOnly: v.r.PostForm.Has("read_only")}
		if granted, err := v.checked(token); err != nil {
			v.consentForm(request, token, err)
		} else {
			http.Redirect(v.w, v.r, v.oauth.Allow(request, granted, v.approvals.Approver), http.StatusSeeOther)
		}
	}
}

// nameFrom proposes a name. Its prefix keeps a client from picking one that a rule favours.
func nameFrom(client string) string {
	words := strings.FieldsFunc(strings.ToLower(client), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	return strings.Join(append([]string{"oauth"}, words[:min(3, len(words))]...), "-")
}

func (v *visit) checked(token state.Token) (state.Token, error) {
	tokens, err := v.approvals.Gate.Store.Tokens()
	switch {
	case err != nil:
		return token, err
	case !config.IsName(token.Name):
		return token, schema.Errorf(schema.Invalid, "A name has letters, digits, _, - and ., at most 64")
	case slices.ContainsFunc(tokens, func(t state.Token) bool { return t.Name == token.Name }):
		return token, schema.Errorf(schema.Conflict, "A token named %s exists. Choose another name, or revoke that one", token.Name)
	case len(token.Profiles) == 0:
		return token, schema.Errorf(schema.Invalid, "Choose what it may use")
	case slices.Contains(token.Profiles, everyTool):
		token.Profiles = nil
	}
	_, err = v.approvals.Gate.View(gate.Grant{Profiles: token.Profiles})
	return token, err
}

func (v *visit) consentForm(request oauth.Request, token state.Token, fault error) {
	p, status := v.page("Connect a client"), http.StatusOK
	if p.leadsAway = true; fault != nil {
		p.alert, status = schema.AsError(fault).Reason(), Status(fault)
	}
	box := func(name, value, label string, checked bool) g.Node {
		return h.Label(h.Class("tick"), h.Input(h.Type("checkbox"), h.Name(name), h.Value(value), g.If(checked, h.Checked())), text(label))
	}
	profiles := schema.Where(v.approvals.Gate.Profiles(), func(p gate.Profile) bool {
		view, err := v.approvals.Gate.View(v.grant, gate.Grant{Profiles: []string{p.Name}})
		return err == nil && len(view.Menu()) > 1 && p.Name != gate.Compact
	})
	v.render(v.w, status, p, form(v.r.URL.RequestURI(), v.csrf(), h.Class("card narrow login"),
		h.H1(text("Connect a client")),
		h.P(textf("A client that calls itself %q asks for an agent's token for %s. The token goes to whoever is at:", cmp.Or(request.ClientName, "nothing"), request.Resource)),
		h.P(h.Class("call"), h.Code(h.B(text(request.Redirect.Scheme+"://"+request.Redirect.Host)))),
		paragraph("muted", "Allow it only if you have just started this from that client. Its changes go through your rules and approvals."),
		h.Label(text("Its name, in rules and the audit log"), h.Input(h.Name("name"), h.Value(token.Name), g.Attr("autocapitalize", "none"))),
		h.Div(h.Class("choices"), g.Map(profiles, func(p gate.Profile) g.Node {
			return box("profile", p.Name, p.Name, slices.Contains(token.Profiles, p.Name))
		}),
			box("profile", everyTool, "every tool", slices.Contains(token.Profiles, everyTool))),
		box("read_only", "true", "Only tools that change nothing", token.ReadOnly),
		h.Div(h.Class("answer"), button("primary", "allow", "Allow"), button("danger", "refuse", "Refuse")),
	))
}
