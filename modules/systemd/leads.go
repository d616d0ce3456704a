package systemd

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"labhand/backends/leads"
	"labhand/backends/systemd"
	"labhand/schema"
)

// execFailed is systemd's exit status for a program that it could not start.
const execFailed = 203

// next lists the calls that tell most about a unit with this fault.
func (f fault) next(a account, unit string) []schema.Call {
	calls := []schema.Call{a.call("systemd_logs", unit), a.call("systemd_unit", unit)}
	if f.quiet {
		slices.Reverse(calls)
	}
	return calls
}

// unitLeads takes a context that knows the unit's secrets.
func unitLeads(ctx context.Context, r reader, a account, u systemd.Unit, d unitDetail) schema.Leads {
	var calls []schema.Call
	for _, dependency := range d.FailedDependencies {
		if strings.HasPrefix(dependency.Problem, "failed: ") || strings.HasPrefix(dependency.Problem, "restart loop") {
			calls = append(calls, a.call("systemd_logs", dependency.Name))
		}
	}
	if d.Problem == "" && len(calls) == 0 {
		return schema.Leads{}
	}
	for _, file := range d.MissingFiles {
		calls = append(calls, schema.Next("host_file_list", "path", path.Dir(file)))
	}
	calls = slices.Concat(calls, []schema.Call{a.call("systemd_logs", u.Name)}, logFiles(ctx, r, u))
	if u.FragmentPath != "" {
		calls = append(calls, a.call("systemd_unit_file", u.Name))
	}
	return schema.Suggest(ctx, calls...)
}

// logLeads follows the newest lines of a unit, or of the host if u is empty.
func logLeads(ctx context.Context, r reader, a account, u systemd.Unit, lines []logLine) schema.Leads {
	var texts []string
	for _, line := range lines[max(0, len(lines)-leads.RecentLines):] {
		// What a service complained of before it came up has been dealt with.
		if u.ActiveState != "active" || !line.Time.Before(u.Started) || diagnose(u, time.Now()).facts != "" {
			texts = append(texts, line.Text)
		}
	}
	calls := r.Leads().FromLog(ctx, texts)
	if !u.Exists() || u.Name == "" {
		return schema.Suggest(ctx, calls...)
	}
	// systemd says "No such file" of a script whose first line is wrong.
	if u.ExitStatus != nil && *u.ExitStatus == execFailed && len(u.Commands) > 0 && len(u.Commands[0]) > 0 {
		calls = append(r.Leads().Script(ctx, u.Commands[0][0]), calls...)
	}
	secret, env, err := withSecretsOf(ctx, r, u.Name)
	if err == nil {
		calls = append(calls, logFiles(secret, r, u)...)
	}
	switch {
	// systemd's own line does not name a missing environment file.
	case u.Result == "oom-kill" || u.Result == "resources" && len(env.Missing) > 0 || u.ActiveState == "inactive" && slices.ContainsFunc(texts, func(text string) bool { return strings.HasPrefix(text, "Dependency failed") }):
		calls = append([]schema.Call{a.call("systemd_unit", u.Name)}, calls...)
	case diagnose(u, time.Now()).facts != "" && u.Origin() != "":
		calls = append(calls, schema.Next("host_file_read", "path", u.Origin()), a.call("systemd_unit_file", u.Name), a.call("systemd_unit", u.Name))
	case diagnose(u, time.Now()).facts != "" && u.FragmentPath != "":
		calls = append(calls, a.call("systemd_unit_file", u.Name), a.call("systemd_unit", u.Name))
	case diagnose(u, time.Now()).facts != "":
		calls = append(calls, a.call("systemd_unit", u.Name))
	}
	return schema.Suggest(ctx, calls...)
}

// logFiles suggests the files that a service logs to: those that its settings and commands name, and
// then the usual places for its name and its program's.
func logFiles(ctx context.Context, r reader, u systemd.Unit) []schema.Call {
	if len(u.Commands) == 0 {
		return nil
	}
	var paths []string
	if u.LogsToFile {
		files, _ := r.Files(ctx, u) // the other places still stand
		for _, file := range files {
			paths = append(outputFiles(string(file.Data), u.Name), paths...)
		}
	}
	for _, argv := range u.Commands {
		paths = append(paths, leads.LogPaths(schema.Text(ctx, strings.Join(schema.RedactorOf(ctx).Args(argv), " ")))...)
	}
	stem, _, _ := strings.Cut(shortName(u.Name), "@")
	names := slices.Concat(u.LogsDirectories, []string{stem})
	if argv := u.Commands[0]; len(argv) > 0 && path.Base(argv[0]) != stem {
		names = append(names, path.Base(argv[0]))
	}
	for _, name := range names {
		paths = append(paths, "/var/log/"+name, "/var/log/"+name+".log")
	}
	return r.Leads().Logs(ctx, paths...)
}

// outputFiles reads StandardOutput= and StandardError=, whose paths D-Bus does not give. Errors come first.
func outputFiles(text, unit string) (paths []string) {
	prefix, instance, _ := strings.Cut(shortName(unit), "@")
	specifiers := strings.NewReplacer("%n", unit, "%N", shortName(unit), "%p", prefix, "%i", instance, "%L", "/var/log")
	for _, key := range []string{"StandardError", "StandardOutput"} {
		for _, line := range slices.Backward(settings(text)) {
			name, value, _ := strings.Cut(line, "=")
			if _, file, ok := strings.Cut(specifiers.Replace(value), ":"); ok && strings.TrimSpace(name) == key && path.IsAbs(file) {
				paths = append(paths, file)
			}
		}
	}
	return paths
}
