// Package machinetest records what is read from a real machine, and plays it back to tests that have none.
package machinetest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"labhand/backends/machine"
)

// Recording is a Machine. With Source it passes each question on and keeps the answer. Without, it gives the kept ones.
type Recording struct {
	Source machine.Machine `json:"-"`

	mu    sync.Mutex
	asked map[string]int
	Files map[string]string `json:"files"`
	Links map[string]string `json:"links"`
	// Runs are by command line, script or request to a socket.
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

// Close implements Machine.
func (*Recording) Close() error { return nil }

// key names a question without the times in it, and counts how often it has been asked.
func (r *Recording) key(question string) (key string, turn int) {
	key = regexp.MustCompile(`\d{10,}(\.\d+)?|\d{4}-\d\d-\d\d[T ][\d:.]+`).ReplaceAllString(question, "TIME")
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.asked == nil {
		r.asked = map[string]int{}
	}
	r.asked[key]++
	return key, r.asked[key] - 1
}

func numbered(key string, turn int) string {
	if turn == 0 {
		return key
	}
	return fmt.Sprintf("%s #%d", key, turn)
}

// keep returns the function that stores the answer to a question, or more of it.
func (r *Recording) keep(question string) func(Run) {
	key := numbered(r.key(question))
	return func(more Run) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.Runs[key] = Run{r.Runs[key].Stdout + more.Stdout, more.Exit}
	}
}

// answer gives a question's answers in turn, and then the last one again.
func (r *Recording) answer(question string) (run Run, recorded bool) {
	for key, turn := r.key(question); turn >= 0 && !recorded; turn-- {
		run, recorded = r.Runs[numbered(key, turn)]
	}
	return run, recorded
}

// Run implements Machine. A command that was not recorded is not installed.
func (r *Recording) Run(ctx context.Context, command machine.Command) error {
	return r.run(machine.Quote(command.Argv...), command.Stdout, func(stdout io.Writer) error {
		command.Stdout = stdout
		return r.Source.Run(ctx, command)
	})
}

// RunScript implements Shell. A script is known by what follows its functions.
func (r *Recording) RunScript(ctx context.Context, script machine.Script) error {
	parts := strings.Split(script.Text, "\n}\n")
	return r.run(parts[len(parts)-1], script.Stdout, func(stdout io.Writer) error {
		script.Stdout = stdout
		return r.Source.(machine.Shell).RunScript(ctx, script)
	})
}

func (r *Recording) run(line string, stdout io.Writer, onSource func(io.Writer) error) error {
	stdout = cmp.Or(stdout, io.Discard)
	if r.Source != nil {
		var out bytes.Buffer
		err := onSource(io.MultiWriter(&out, stdout))
		if exit, _ := errors.AsType[*machine.ExitError](err); !errors.Is(err, machine.ErrNoProgram) {
			r.keep(line)(Run{out.String(), exit})
		}
		return err
	}
	run, recorded := r.answer(line)
	if !recorded {
		return fmt.Errorf("%s: %w", line, machine.ErrNoProgram)
	}
	if _, err := io.WriteString(stdout, run.Stdout); err != nil || run.Exit == nil {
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
