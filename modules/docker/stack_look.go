package docker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

// lookTime bounds the loading of stacks within one read. The next read goes on with the rest.
const lookTime = 4 * time.Second

// allStacks adds to the deployed stacks those that are down: remembered, or under the host's stacks.
func allStacks(ctx context.Context, r reader, all []container.Summary) (map[string]stack, error) {
	stacks := stacksOf(all)
	index, indexErr := r.memory().index()
	var known []docker.Project
	for _, name := range slices.Sorted(maps.Keys(index.Stacks)) {
		if _, deployed := stacks[name]; !deployed && len(index.Stacks[name].Project.Files) > 0 {
			known = append(known, index.Stacks[name].Project)
		}
	}
	found, err := r.ComposeProjects(ctx, known)
	for _, project := range found {
		// Its files may run under another name.
		taken := slices.ContainsFunc(slices.Collect(maps.Values(stacks)), func(st stack) bool {
			return st.name == project.Name || slices.Contains(st.project.Files, project.Files[0]) && index.Stacks[project.Name].Project.Name == ""
		})
		if !taken {
			stacks[project.Name] = stack{name: project.Name, project: project, all: all}
		}
	}
	return stacks, errors.Join(indexErr, err)
}

// findStack finds a stack, running or down, and shows it to the rules.
func findStack(ctx context.Context, r reader, name string) (stack, error) {
	all, err := containersOf(ctx, r)
	if err != nil {
		return stack{}, err
	}
	name = strings.ToLower(name) // as Compose does with a directory's
	stacks := stacksOf(all)
	if _, deployed := stacks[name]; !deployed {
		if stacks, err = allStacks(ctx, r, all); err != nil && stacks[name].name == "" {
			return stack{}, err
		}
	}
	st, err := pickStack(ctx, stacks, name)
	if !schema.Is(err, schema.NotFound) {
		return st, err
	}
	if dirs := r.StackDirectories(); len(dirs) > 0 {
		return st, schema.AsError(err).Hint("A new stack needs a directory of its own in %s. Its name is the file's name:, or else that directory's, with only a-z, 0-9, - and _", strings.Join(dirs, " or "))
	}
	return st, schema.AsError(err).Hint("A new stack can't be brought up here until the operator gives the host stacks in the config")
}

// view is a stack set against its files.
type view struct {
	stack
	config docker.ProjectConfig
	snapshots
	differences comparison
}

// open loads the files, as stack.load does. Beside an error, config has the sources.
func open(ctx context.Context, r reader, st stack, service string) (v view, err error) {
	v.stack = st
	if v.snapshots, err = r.memory().snapshots(st.name); err == nil {
		v.config, err = v.load(ctx, r, service)
	}
	return v, err
}

// unusedFiles has a sentence for each file that Compose would pick up by itself in the stack's
// directory, but that the stack was not started from.
func (st stack) unusedFiles(ctx context.Context, r reader) []string {
	found, err := r.ComposeProjectIn(ctx, st.project.Dir)
	if err != nil {
		return []string{"labhand can't tell whether " + st.project.Dir + " has Compose files that the stack was not started from."}
	}
	unused := schema.Where(found.Files, func(file string) bool { return !slices.Contains(st.project.Files, file) })
	if len(unused) == len(found.Files) {
		return nil // the directory's own project is another one
	}
	return schema.Each(unused, func(file string) string {
		return file + " is left out, since the stack was not started from it. docker compose up in " + st.project.Dir + " would use it, and labhand does from then on."
	})
}

// compare covers the deployed services and these, and remembers a stack that runs as its files say.
func (v *view) compare(ctx context.Context, r reader, services []string) (err error) {
	if v.differences, err = compare(ctx, r, v.stack, v.config, v.lastRan(), services); err != nil {
		return err
	}
	now := v.current(ctx, r)
	if v.noteImages(ctx, r, now); now.Files != nil && slices.ContainsFunc(v.members, isUp) {
		v.see(now, v.config)
		// If this can't be stored, a later docker_stack_up is critical, which is safe.
		_ = r.memory().changeSnapshots(v.name, func(h *snapshots) { h.see(now, v.config) })
	}
	return nil
}

// current is the stack as it runs, with its files if they resolve to that.
func (v *view) current(ctx context.Context, r reader) snapshot {
	now := snapshot{Project: v.project, Services: map[string]serviceState{}}
	for _, d := range v.differences {
		if d.deployed {
			now.Services[d.service] = *d.was
		}
	}
	if len(now.Services) > 0 && !slices.ContainsFunc(v.differences, func(d difference) bool { return d.deployed && d.edited }) {
		now.Files = fileStates(ctx, r, v.config.Sources, v.Seen.Files)
	}
	return now
}

// look loads each of these stacks whose files or containers have changed since the last look, and
// returns why those that don't load fail. Otherwise it costs one read of all the files.
func look(ctx context.Context, r reader, stacks map[string]stack) (faults map[string]string, skipped []schema.Skipped) {
	if len(stacks) == 0 {
		return nil, nil
	}
	index, err := r.memory().index()
	var paths []string
	for name := range stacks {
		paths = slices.AppendSeq(paths, maps.Keys(index.Stacks[name].Files))
	}
	sources, readErr := r.ComposeSources(ctx, distinct(paths))
	if errors.Is(readErr, docker.ErrNoMachine) {
		return nil, nil
	} else if err = errors.Join(err, readErr); err != nil {
		return nil, []schema.Skipped{schema.Skip("the files of stacks", err)}
	}
	digests := digestsOf(sources)
	stale := schema.Where(slices.Sorted(maps.Keys(stacks)), func(name string) bool {
		entry := index.Stacks[name]
		return len(entry.Files) == 0 || entry.Containers != stacks[name].digest() ||
			slices.ContainsFunc(slices.Collect(maps.Keys(entry.Files)), func(path string) bool { return digests[path] != entry.Files[path] })
	})
	limited, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	entries, errs := schema.Map(limited, 4, stale, func(ctx context.Context, name string) (stackEntry, error) { return lookAt(ctx, r, stacks[name]) })
	faults = map[string]string{}
	for name := range stacks {
		faults[name] = index.Stacks[name].Fault
	}
	var unchecked []string
	for i, name := range stale {
		if faults[name] = entries[i].Fault; errs[i] != nil {
			unchecked, err = append(unchecked, name), errs[i]
		}
	}
	if len(unchecked) > 0 {
		skipped = append(skipped, schema.Skip("the files of "+someOf(unchecked), err))
	}
	if len(stale) == 0 {
		return faults, skipped
	}
	err = r.memory().changeIndex(func(index *stackIndex) {
		for i, name := range stale {
			if errs[i] != nil {
				entries[i] = stackEntry{Project: stacks[name].project}
			}
			index.Stacks[name] = entries[i]
		}
	})
	if err != nil {
		skipped = append(skipped, schema.Skip("remembering where the stacks' files are", err))
	}
	return faults, skipped
}

func lookAt(ctx context.Context, r reader, st stack) (entry stackEntry, err error) {
	v := view{stack: st}
	v.config, err = r.ComposeLoad(ctx, st.project)
	entry = stackEntry{Project: st.project, Files: digestsOf(v.config.Sources), Containers: st.digest()}
	switch {
	case err == nil:
		return entry, v.compare(ctx, r, nil)
	case schema.Is(err, schema.Conflict):
		// The files or Compose are out of labhand's reach, which is no fault of the stack.
		return stackEntry{Project: st.project}, nil
	case !schema.Is(err, schema.Failed) || ctx.Err() != nil:
		return stackEntry{}, err
	}
	// Nor is a variable that the operator's shell may set.
	if message := schema.AsError(err).Message; !strings.Contains(message, "required variable") {
		entry.Fault = strings.TrimPrefix(message, "compose config failed: ")
	}
	return entry, nil
}

func digestsOf(sources []docker.Source) map[string]string {
	digests := map[string]string{}
	for _, source := range sources {
		digests[source.Path] = when(!source.Absent, schema.Digest(source.Content))
	}
	return digests
}

func (st stack) digest() string {
	return schema.Digest(fmt.Append(nil, schema.Each(st.members, func(c container.Summary) string { return c.ID }), slices.ContainsFunc(st.members, isUp)))
}

// remember notes where a stack's files are, before its containers go.
func remember(r reader, st stack) error {
	return r.memory().changeIndex(func(index *stackIndex) {
		if !slices.Equal(index.Stacks[st.name].Project.Files, st.project.Files) || index.Stacks[st.name].Containers != st.digest() {
			index.Stacks[st.name] = stackEntry{Project: st.project}
		}
	})
}
