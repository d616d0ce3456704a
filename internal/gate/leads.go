package gate

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"labhand/internal/config"
	"labhand/schema"
)

// Usable keeps those of some suggested calls that the caller can make as they are, each once and with its target filled in.
func (s *Scope) Usable(target string, calls []schema.Call) (usable []schema.Call) {
	for _, call := range calls {
		t := s.View.Tool(call.Tool)
		if t == nil || t.Module.Param != "" && !slices.Contains(t.Module.TargetNames(), target) || !t.Allows(target, call.Args) {
			continue
		}
		args, names := map[string][]string{}, []string(nil)
		for _, p := range t.Params() {
			if value, given := call.Args[p.Name]; given {
				if args[p.Name] = []string{value}; p.NamesObject() || p.Required && len(p.Enum) == 0 {
					names = append(names, value)
				}
			}
		}
		hidden := slices.ContainsFunc(names, func(name string) bool { return s.View.gate.Redactor.Text(name) != name })
		if hidden || s.judge(t, target, args, objectsNamed(names)...) == config.Deny {
			continue
		}
		if t.Module.Several() {
			filled := map[string]string{t.Module.Param: target}
			maps.Copy(filled, call.Args)
			call.Args = filled
		}
		if !slices.ContainsFunc(usable, func(other schema.Call) bool { return other.Tool == call.Tool && maps.Equal(other.Args, call.Args) }) {
			usable = append(usable, call)
		}
	}
	return usable
}

// serverPatience is how long a host that hangs may hold up a result that is whole without it.
const serverPatience = 4 * time.Second

// ServerCalls asks every host at once, and takes the calls of the first that has the address.
func (s *Scope) ServerCalls(ctx context.Context, at netip.AddrPort) []schema.Call {
	ctx, cancel := context.WithTimeout(ctx, serverPatience)
	defer cancel()
	sources := schema.Where(s.Sources(schema.TopicServer), func(source Source) bool { return s.Allows(source.Provider.Tool, source.Target.Name) })
	found := make(chan []schema.Call, len(sources))
	for _, source := range sources {
		go func() {
			report, _ := source.Provider.Ask(s.As(ctx, source.Provider.Tool), source.Target, schema.Question{Endpoint: at}) // a failure only costs a lead
			found <- s.Usable(source.Target.Name, report.Calls)
		}()
	}
	for range sources {
		if calls := <-found; len(calls) > 0 {
			return calls
		}
	}
	return nil
}

// Next returns the first of the suggested calls that the caller can make, or nil.
func (s *Scope) Next(target string, calls []schema.Call) *schema.Call {
	return schema.LeadsOf(s.Usable(target, calls)).Next
}
