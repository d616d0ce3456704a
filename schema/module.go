package schema

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	defaultTimeout     = 30 * time.Second
	defaultConcurrency = 8
)

// Module is a family of tools, with the configured targets that they act on.
type Module struct {
	Name string
	// Param is the parameter that names a target: host, cluster or server. A module that has
	// only ever one target leaves it empty.
	Param     string
	Targets   []*Target
	Tools     []*Tool
	Providers []*Provider
	// Shared holds what the backends of several modules use, such as a host's connection. It is closed with them.
	Shared []io.Closer
	// Slices are the module's parts of the built-in profiles.
	Slices []Slice
	// Words are what operators call the module's things, separated by spaces, for tool_search.
	Words string
	// IsForeign is set for another server's module.
	IsForeign bool
	// FileAge says how long ago a file of a plan's Sources last changed. Without it, a step of
	// lab_plan can't use a file that it had not read when the request was made.
	FileAge func(ctx context.Context, target, path string) (time.Duration, error)

	check func(ctx context.Context, reader any) ([]Finding, error)
}

// Slice is one module's part of a built-in profile. Parts of the same name make one profile.
type Slice struct {
	Name  string
	Tools []string
}

// Slice puts tools in built-in profiles. Both lists are separated by spaces. Tokens hold profiles
// by name, so one that has been released never gains a write or critical tool.
func (m *Module) Slice(profiles string, tools ...string) {
	for name := range strings.FieldsSeq(profiles) {
		m.Slices = append(m.Slices, Slice{name, strings.Fields(strings.Join(tools, " "))})
	}
}

// Builder is a module under construction. R is the backend as read tools and plans see it, an
// interface with no method that changes anything. W is the backend that changes are applied to.
type Builder[R, W any] struct{ *Module }

// NewModule starts a module. Without targets it is not configured, and offers nothing.
func NewModule[R, W any](name, param string) Builder[R, W] {
	return Builder[R, W]{&Module{Name: name, Param: param}}
}

// TargetConfig holds the settings that every target has. A module's config embeds it inline.
type TargetConfig struct {
	Timeout     Duration `yaml:"timeout"     help:"How long a read or a plan may take here. Default 30s."`
	Concurrency int      `yaml:"concurrency" help:"How many calls may run here at once. Default 8."`
	// Broken is set by the config loader when a reference in the target could not be resolved.
	Broken error `yaml:"-"`
}

// Path is a file named in the config. The loader expands ~, and starts a relative path at the
// directory of the main config file.
type Path string

// Deadline is the configured time-out, or the default.
func (c TargetConfig) Deadline() time.Duration {
	return cmp.Or(time.Duration(c.Timeout), defaultTimeout)
}

// Target is one configured backend: a host, a cluster or a server.
type Target struct {
	Name string
	// Address says where the name points. An approval is bound to it, so it holds no credential.
	Address string

	config TargetConfig
	// Long work uses a separate pool, so that a scan or a pull delays no quick call.
	quick, slow chan struct{}
	abandoned   abandoned

	mu             sync.Mutex
	open           func() (reader, writer any, err error)
	reader, writer any
	opened         bool
}

// AddTarget adds a target. open runs on first use, and again after it failed; it builds the
// client and leaves connecting to the first request. A W that is an io.Closer is closed at exit.
func (m Builder[R, W]) AddTarget(name, address string, config TargetConfig, open func() (R, W, error)) {
	places := cmp.Or(config.Concurrency, defaultConcurrency)
	m.Targets = append(m.Targets, &Target{
		Name: name, Address: address, config: config,
		quick: make(chan struct{}, places), slow: make(chan struct{}, places),
		open: func() (any, any, error) { return open() },
	})
}

func (t *Target) backend() (reader, writer any, err error) {
	if t.config.Broken != nil {
		return nil, nil, Errorf(Unavailable, "%w", t.config.Broken)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.opened {
		if t.reader, t.writer, err = t.open(); err != nil {
			if _, coded := errors.AsType[*Error](err); !coded {
				err = Errorf(Unavailable, "%w", err)
			}
			return nil, nil, err
		}
		t.opened = true
	}
	return t.reader, t.writer, nil
}

// TargetNames lists the module's targets, in order.
func (m *Module) TargetNames() []string {
	names := make([]string, len(m.Targets))
	for i, t := range m.Targets {
		names[i] = t.Name
	}
	return names
}

// Several reports whether callers and results have to say which target they mean.
func (m *Module) Several() bool { return len(m.Targets) > 1 }

// Close closes the backends that were opened.
func (m *Module) Close() {
	for _, t := range m.Targets {
		t.mu.Lock()
		if closer, ok := t.writer.(io.Closer); ok && t.opened {
			_ = closer.Close() // nothing is left to do about it
		}
		t.opened = false
		t.mu.Unlock()
	}
	for _, shared := range m.Shared {
		_ = shared.Close()
	}
}
