package schema

import "context"

// maxLeads is next, and two more under also.
const maxLeads = 3

// Leads are the calls that tell most after a result. A result embeds them, and each works as given.
type Leads struct {
	Next *Call  `json:"next"`
	Also []Call `json:"also,omitempty"`
}

// Suggest returns the first few of some calls, best first, that the caller can make on the target
// that the tool runs on.
func Suggest(ctx context.Context, calls ...Call) Leads {
	if guard, ok := ctx.Value(guardKey{}).(interface {
		Usable(target string, calls []Call) []Call
	}); ok {
		calls = guard.Usable(TargetOf(ctx), calls)
	}
	return LeadsOf(calls)
}

// LeadsOf takes calls that are known to work, best first.
func LeadsOf(calls []Call) Leads {
	if len(calls) == 0 {
		return Leads{}
	}
	return Leads{&calls[0], calls[1:min(len(calls), maxLeads)]}
}

// Within keeps the tool from being suggested for calls that its config is sure to refuse, such as
// for a path that is not allowed. It must not wait for anything.
func (t *Tool) Within(allows func(target string, args map[string]string) bool) *Tool {
	t.within = allows
	return t
}

// Allows reports whether Within lets a call be suggested.
func (t *Tool) Allows(target string, args map[string]string) bool {
	return t.within == nil || t.within(target, args)
}
