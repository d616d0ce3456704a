package schema

import (
	"context"
	"net/netip"
)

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

// Servers offers ServerCalls the calls that look at what serves an address and TCP port, best first.
// A target that does not have the address gives none.
func Servers[R, W any](m Builder[R, W], tool string, find func(context.Context, R, netip.AddrPort) ([]Call, error)) {
	m.provide(TopicServer, tool, func(ctx context.Context, r R, q Question) (Report, error) {
		calls, err := find(ctx, r, q.Endpoint)
		return Report{Calls: calls}, err
	})
}

// ServerCalls returns calls that the caller can make to look at what serves an address and TCP
// port, on whichever target has that address.
func ServerCalls(ctx context.Context, at netip.AddrPort) []Call {
	if guard, ok := ctx.Value(guardKey{}).(interface {
		ServerCalls(ctx context.Context, at netip.AddrPort) []Call
	}); ok {
		return guard.ServerCalls(ctx, at)
	}
	return nil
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
