// Package gateway offers the tools of other MCP servers, behind the same gate as labhand's own.
package gateway

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"labhand/backends/upstream"
	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// relistEvery is how long a read trusts a server that has not said that its tools changed. A change always asks.
const relistEvery = time.Minute

// Modules returns a module for each enabled server, with the tools that the operator has accepted.
func Modules(cfg *config.Config, store *state.Store) []*schema.Module {
	var modules []*schema.Module
	for _, s := range Servers(cfg, store) {
		if s.config.On() {
			modules = append(modules, s.module())
		}
	}
	return modules
}

// Servers returns the configured servers, by name. Nothing starts or connects yet.
func Servers(cfg *config.Config, store *state.Store) []*Server {
	var servers []*Server
	for _, name := range slices.Sorted(maps.Keys(cfg.Servers)) {
		s := &Server{Name: name, config: cfg.Servers[name], store: store, client: upstream.New(name, cfg.Servers[name])}
		s.loadErr = store.Load(s.file(), &s.accepted)
		servers = append(servers, s)
	}
	return servers
}

func (s *Server) module() *schema.Module {
	m := schema.NewModule[*Server, *Server](s.Name, "")
	m.IsForeign = true
	// An approval is bound to where the name points, and a command line or a URL may hold a credential.
	address := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", s.config.Command, s.config.Args, s.config.URL)))
	m.AddTarget(s.Name, address, s.config.TargetConfig, func() (*Server, *Server, error) { return s, s, nil })
	schema.Checks(m, check)
	for _, o := range s.offers(s.accepted.Tools) {
		if o.Dropped != "" {
			continue
		}
		t := schema.Adopt(m, schema.Foreign[*Server, result]{
			Name: o.Name, Description: o.Description, Tier: o.Tier, Input: o.input, Plan: o.plan, Run: o.run,
			Withdrawn: func() bool { return s.withdrawn(o.theirs.Name) },
		})
		if o.Tier == schema.TierRead {
			t.Deep()
		} else {
			t.Slow(s.config.Deadline())
		}
	}
	return m.Module
}

// result is another server's answer. Whether a change changed anything is not known.
type result struct {
	Text   string         `json:"text,omitempty"`
	Result jsontree.Value `json:"result"`
	// NotShown describes images and other parts that can't be redacted or cut.
	NotShown        []string `json:"not_shown,omitempty"`
	CacheAgeSeconds *float64 `json:"cache_age_seconds" help:"Set if this is an earlier call's result"`
}

func (o Offer) plan(ctx context.Context, s *Server, arguments jsontree.Value) (string, error) {
	shown := schema.Cut(string(schema.RedactorOf(ctx).Value(arguments).JSON()), 600)
	return fmt.Sprintf("Have the server %s run %s with %s", s.Name, o.theirs.Name, shown), s.verify(ctx, o, 0)
}

func (o Offer) run(ctx context.Context, s *Server, arguments jsontree.Value) (result, error) {
	key := o.Name + string(arguments.JSON())
	ttl := time.Duration(s.config.CacheTTL)
	if o.Tier != schema.TierRead {
		ttl = 0
		defer s.cache.clear()
	}
	cached, version := s.cache.get(key, ttl)
	if cached != nil {
		return *cached, nil
	}
	if err := s.verify(ctx, o, relistEvery); err != nil {
		return result{}, schema.Unsent(err)
	}
	reply, err := s.client.Call(ctx, o.theirs.Name, arguments.JSON())
	if o.Tier == schema.TierRead && schema.Is(err, schema.Unavailable) {
		// The kept connection may have been dead already, and a read can be made again.
		if err = s.verify(ctx, o, 0); err == nil {
			reply, err = s.client.Call(ctx, o.theirs.Name, arguments.JSON())
		}
	}
	if err != nil {
		return result{}, err
	}
	if s.config.JSONText && len(reply.Structured) == 0 {
		reply.Structured = []byte(reply.Text) // if it is no JSON after all, it stays text
	}
	r := resultOf(ctx, reply)
	if ttl > 0 {
		s.cache.put(key, r, len(reply.Text)+len(reply.Structured), version)
	}
	return r, nil
}

// resultOf gives the text only where it adds something, since most servers say everything twice.
func resultOf(ctx context.Context, reply upstream.Result) result {
	r := result{Text: reply.Text, NotShown: reply.Others}
	if structured, err := jsontree.Parse(reply.Structured); err == nil {
		if repeats(reply.Text, structured) {
			r.Text = ""
		}
		r.Result = schema.RedactorOf(ctx).Value(structured)
	}
	r.Text = schema.Text(ctx, r.Text)
	return r
}

// repeats reports whether a text is the structured result, or one of its members: a server has to wrap a string or a list in an object.
func repeats(text string, structured jsontree.Value) bool {
	said, err := jsontree.Parse([]byte(text))
	return err == nil && said.Equal(structured) || slices.ContainsFunc(structured.Members, func(m jsontree.Member) bool {
		return m.Value.Equal(jsontree.Str(text)) || err == nil && said.Equal(m.Value)
	})
}
