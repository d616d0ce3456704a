package systemd

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"labhand/backends/docker"
	"labhand/backends/machine"
	"labhand/backends/systemd"
	"labhand/schema"
)

// run is the commands that a job has one unit run, and the files that give them their meaning.
type run struct {
	details []schema.Detail
	sources []schema.Object
	unseen  []string
	// deletes has a clause for each kind of thing that is gone for good afterwards.
	deletes []string
}

// addRuns shows in a plan what each unit would run, and binds the plan to the files behind that.
func addRuns(ctx context.Context, r reader, plan *schema.Plan[job], touches []touch) error {
	// The unit that was asked for is bound also where the job finds nothing to do.
	touches = append(touches[:1:1], schema.Where(touches[1:], func(t touch) bool { return !t.idle() })...)
	runs, errs := schema.Map(ctx, systemd.Parallel, touches, func(ctx context.Context, t touch) (run, error) { return runOf(ctx, r, t) })
	var deletes []string
	for _, one := range runs {
		plan.Details, plan.Unseen, deletes = append(plan.Details, one.details...), append(plan.Unseen, one.unseen...), append(deletes, one.deletes...)
		for _, source := range one.sources {
			if !slices.Contains(schema.NamesOf(plan.Sources), source.Name) {
				plan.Sources = append(plan.Sources, source)
			}
		}
	}
	plan.Critical = strings.Join(slices.Compact(deletes), "; ")
	return firstError(errs)
}

func runOf(ctx context.Context, r reader, t touch) (x run, err error) {
	ctx, env, err := withSecretsOf(ctx, r, t.Name)
	if err != nil {
		return x, err
	}
	if env.Hung != nil {
		x.unseen = append(x.unseen, "An environment file of "+t.Name+" gives no answer, so an approval is not bound to it.")
	}
	// A generated file is made anew at each daemon-reload, from the one that is edited.
	t.FragmentPath = cmp.Or(t.Origin(), t.FragmentPath)
	files, _ := r.Files(ctx, t.Unit) // the job needs none of them
	execs := t.possibleExecs()
	commands := commandsOfAll(execs)
	scripts, err := r.Scripts(ctx, programsOf(t, commands))
	if err != nil {
		x.unseen = append(x.unseen, "labhand could not look at the programs that "+t.Name+" runs.")
	}
	if len(execs) > 0 {
		title := t.Name + " runs" + t.when + when(t.NeedDaemonReload, ", as systemd last read its files")
		x.details = append(x.details, schema.Detail{Title: title, Lines: schema.Each(execs, func(e systemd.Exec) string { return e.Setting + "=" + wholeCommandLine(ctx, e.Argv) })})
	}
	x.addDeletions(t.Name, engineCalls(commands), t)
	x.addStacks(ctx, r, t, commands, env)
	for _, script := range scripts {
		inside := commandsIn(string(script.Data))
		calls := engineCalls(inside)
		if slices.ContainsFunc(calls, func(call invocation) bool { return call.is(changingVerbs) }) || slices.ContainsFunc(unitCalls(inside), func(call invocation) bool { return call.job() != "" }) {
			x.unseen = append(x.unseen, t.Name+" runs "+script.Path+", which changes containers or units, and labhand can't tell which.")
		}
		x.addDeletions(script.Path+", which "+t.Name+" runs,", schema.Where(calls, func(call invocation) bool { return call.deletes() != "" }), t)
		x.addStacks(ctx, r, t, inside, env)
	}
	x.sources = append(x.sources, r.Identify(ctx, slices.Concat(files, env.Files, scripts))...)
	return x, nil
}

// programsOf lists the files that some commands may run as a script.
func programsOf(t touch, commands []command) (paths []string) {
	for _, c := range commands {
		for i, word := range c {
			// A wrapper's program comes among its first arguments.
			if strings.Contains(word, "/") && !strings.ContainsAny(word, "=<>$") && (i == 0 || isShell(c[0]) || oneOf(path.Base(c[0]), "env sudo exec nice ionice timeout")) {
				paths = append(paths, within(t.WorkingDirectory, word))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

func within(dir, file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join("/", dir, file)
}

func (x *run) addDeletions(who string, calls []invocation, t touch) {
	// A container that the unit itself makes is back after its next start.
	remakes := slices.ContainsFunc(engineCalls(commandsOfAll(t.Execs)), func(call invocation) bool { return call.is("up run create") })
	for _, call := range calls {
		what := cmp.Or(call.deletes(), when(call.is("rm down") && !remakes, "containers"))
		if what == "" {
			continue
		}
		x.deletes = append(x.deletes, who+" has "+call.program+" delete "+what)
		if note := "labhand does not list what " + t.Name + " deletes, and no rule has judged it."; !slices.Contains(x.unseen, note) {
			x.unseen = append(x.unseen, note)
		}
	}
}

// addStacks binds a run to the files of each Compose project that its commands work on.
func (x *run) addStacks(ctx context.Context, r reader, t touch, commands []command, env systemd.Env) {
	dir, files := within("/", t.WorkingDirectory), map[string]bool{}
	for _, c := range commands {
		if len(c) > 1 && c[0] == "cd" {
			dir = within(dir, c[len(c)-1])
		}
		for _, call := range schema.Where(engineCalls([]command{c}), func(call invocation) bool { return call.isCompose() && call.is(changingVerbs) }) {
			project := call.project(dir, env.Pairs)
			sources, err := r.StackSources(ctx, project)
			if note := "labhand can't read all the files of the stack that " + t.Name + " works on, so an approval is not bound to them."; err != nil && !slices.Contains(x.unseen, note) {
				x.unseen = append(x.unseen, note)
			}
			for _, source := range sources {
				x.sources = append(x.sources, schema.Object{Name: source.Path, ID: when(!source.Absent, schema.Digest(source.Content))})
				if !source.Absent {
					files[source.Path] = true
				}
			}
		}
	}
	if len(files) > 0 {
		x.details = append(x.details, schema.Detail{Title: t.Name + " has Compose use these files, which are not compared with what runs", Lines: slices.Sorted(maps.Keys(files))})
	}
}

// project is the one that a call of Compose names. It has no Files if Compose is to find them.
func (call invocation) project(dir string, env []string) docker.Project {
	resolved := func(files []string) []string {
		return schema.Each(files, func(file string) string { return within(dir, file) })
	}
	p := docker.Project{Dir: dir, Files: resolved(call.values("-f --file")), EnvFiles: resolved(call.values("--env-file"))}
	for _, pair := range slices.Backward(env) {
		if list, set := strings.CutPrefix(pair, "COMPOSE_FILE="); set && len(p.Files) == 0 {
			p.Files = resolved(strings.Split(list, ":"))
		}
	}
	if given := resolved(call.values("--project-directory")); len(given) > 0 {
		p.Dir = given[0]
	} else if len(p.Files) > 0 {
		p.Dir = path.Dir(p.Files[0])
	}
	return p
}

// wholeCommandLine is a command without its secrets.
func wholeCommandLine(ctx context.Context, argv []string) string {
	words := schema.RedactorOf(ctx).Args(argv)
	for i, word := range words {
		if strings.ContainsAny(word, " \t\n") {
			words[i] = machine.Quote(word)
		}
	}
	return schema.Text(ctx, strings.Join(words, " "))
}
