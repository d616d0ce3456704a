// Package machinetest records what is read from a real machine, and plays it back to tests that have none.
package machinetest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path"
	"slices"
	"sync"
	"testing"

	"labhand/backends/machine"
)

// Recording is a Machine. With Source it passes each question on and keeps the answer. Without, it gives the kept ones.
type Recording struct {
	Source machine.Machine `json:"-"`

	mu    sync.Mutex
	Files map[string]string `json:"files"`
	Links map[string]string `json:"links"`
	// Runs are by command line.
	Runs map[string]Run `json:"runs"`
}

// Run is what a program printed, and how it failed.
type Run struct {
	Stdout string             `json:"stdout"`
	Exit   *machine.ExitError `json:"exit,omitempty"`
}

// Record starts a recording of a machine.
func Record(source machine.Machine) *Recording {
	return &Recording{Source: source, Files: map[string]string{}, Links: map[string]string{}, Runs: map[string]Run{}}
}

// Load reads a recording that was saved as JSON.
func Load(tb testing.TB, file string) *Recording {
	tb.Helper()
	r := &Recording{}
	data, err := os.ReadFile(file)
	if err = errors.Join(err, json.Unmarshal(data, r)); err != nil {
		tb.Fatal(err)
	}
	return r
}

// Dial is never recorded.
func (*Recording) Dial(context.Context, string, string) (net.Conn, error) { return nil, os.ErrNotExist }

// Close implements Machine.
func (*Recording) Close() error { return nil }

// Run implements Machine. A command that was not recorded is not installed.
func (r *Recording) Run(ctx context.Context, command machine.Command) error {
	line := machine.Quote(command.Argv...)
	if r.Source != nil {
		var out bytes.Buffer
		command.Stdout = io.MultiWriter(command.Stdout, &out)
		err := r.Source.Run(ctx, command)
		if exit, exited := errors.AsType[*machine.ExitError](err); exited || err == nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.Runs[line] = Run{out.String(), exit}
		}
		return err
	}
	run, recorded := r.Runs[line]
	if !recorded {
		return fmt.Errorf("%s: %w", line, machine.ErrNoProgram)
	}
	if _, err := io.WriteString(command.Stdout, run.Stdout); err != nil || run.Exit == nil {
		return err
	}
	return run.Exit
}

// ReadFiles implements Machine.
func (r *Recording) ReadFiles(ctx context.Context, patterns ...string) ([]machine.File, error) {
	return r.read(ctx, machine.Machine.ReadFiles, r.Files, patterns)
}

// ReadLinks implements Machine.
func (r *Recording) ReadLinks(ctx context.Context, patterns ...string) ([]machine.File, error) {
	return r.read(ctx, machine.Machine.ReadLinks, r.Links, patterns)
}

type reading func(machine.Machine, context.Context, ...string) ([]machine.File, error)

func (r *Recording) read(ctx context.Context, from reading, kept map[string]string, patterns []string) (files []machine.File, err error) {
	if r.Source != nil {
		files, err = from(r.Source, ctx, patterns...)
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, file := range files {
			if file.Err == nil {
				kept[file.Path] = string(file.Data)
			}
		}
		return files, err
	}
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		if slices.ContainsFunc(patterns, func(pattern string) bool { matches, _ := path.Match(pattern, name); return matches }) {
			files = append(files, machine.File{Path: name, Data: []byte(kept[name])})
		}
	}
	return files, nil
}
