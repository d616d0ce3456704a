// Package gate is the one path that every call takes, from any transport: look up in the caller's
// grant, rate limit, validate, plan, rules, approval, audit the intent, run, redact, bound, and
// audit the outcome.
package gate

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"labhand/internal/config"
	"labhand/internal/state"
	"labhand/schema"
)

// Gate holds the catalogue, and the policy that stands between it and its callers.
type Gate struct {
	Config *config.Config
	Store  *state.Store
	// Redactor knows the config's credentials.
	Redactor schema.Redactor
	// Notifier, if set before the first call, is told of requests and of changes under a notify rule.
	Notifier Notifier
	// Observe, if set before the first call, sees every audit entry, before it is redacted.
	Observe func(state.Entry)
	// Idle lists the patterns that match nothing now, but may be meant for another server's tool or for a host that is gone.
	Idle []string

	modules []*schema.Module
	tools   []*schema.Tool
	byName  map[string]*schema.Tool
	// busy counts the calls and jobs that use these modules.
	busy atomic.Int64
	*activity
}

// activity is what is going on in a gate, and outlives a reload of the config.
type activity struct {
	jobs     jobs
	limiter  limiter
	refusals refusals
	// newest is the gate whose config is in force.
	newest atomic.Pointer[Gate]
	// changes counts the claimed changes that are still running.
	changes sync.WaitGroup
	// open ends when Close is called.
	open  context.Context
	close context.CancelFunc
}

// Notifier tells the operator. It must not block. The request is redacted.
type Notifier interface {
	// Requested is called once for each request that waits for an answer.
	Requested(request state.Request)
	// Ran is called when a change under a notify rule has ended.
	Ran(request state.Request)
	// Close gives what is still being sent a moment to arrive.
	Close()
}

// New checks the config against the catalogue, and returns the gate.
func New(cfg *config.Config, store *state.Store, modules []*schema.Module) (*Gate, error) {
	modules, err := withoutClashes(cfg, append(slices.Clone(modules), planModule(), relayModule()))
	if err != nil {
		return nil, err
	}
	g := &Gate{
		Config: cfg, Store: store, Redactor: schema.Redactor{}.With(cfg.Secrets...).WithNames(cfg.Redact.Show, cfg.Redact.Hide),
		modules: modules, byName: map[string]*schema.Tool{}, activity: &activity{},
	}
	g.newest.Store(g)
	g.open, g.close = context.WithCancel(context.Background())
	for _, m := range g.modules {
		for _, t := range m.Tools {
			if g.byName[t.Name] != nil {
				return nil, fmt.Errorf("two tools are named %s", t.Name)
			}
			g.tools, g.byName[t.Name] = append(g.tools, t), t
		}
	}
	return g, g.checkNames()
}

// Succeed takes over the jobs and rate limits of the gate that g replaces. Call it before g's first call.
func (g *Gate) Succeed(old *Gate) {
	g.activity = old.activity
	g.newest.Store(g)
}

// Modules lists every module, configured or not.
func (g *Gate) Modules() []*schema.Module { return g.modules }

// Catalogue lists every tool, whether or not anyone may call it.
func (g *Gate) Catalogue() []*schema.Tool { return g.tools }

// Close cancels the reads that are running, waits for the changes, and closes the backends.
func (g *Gate) Close() {
	g.close()
	g.jobs.stop()
	g.changes.Wait()
	g.refusals.flushAll()
	g.release()
}

// Retire closes the backends of a gate that has been succeeded, once nothing uses them.
func (g *Gate) Retire() {
	// The first wait is for a call that has picked this gate and not yet begun.
	for time.Sleep(time.Second); g.busy.Load() > 0; {
		time.Sleep(time.Second)
	}
	g.release()
}

func (g *Gate) release() {
	for _, m := range g.modules {
		m.Close()
	}
	if g.Notifier != nil {
		g.Notifier.Close()
	}
}

// Link is the address of a request's page, or empty if the config does not say where the service is.
func (g *Gate) Link(id string) string {
	if g.Config.HTTP.PublicURL == "" {
		return ""
	}
	return g.Config.HTTP.PublicURL + "/requests/" + id
}
