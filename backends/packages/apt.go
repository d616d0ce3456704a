package packages

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"labhand/backends/machine"
	"labhand/schema"
)

type apt struct{ m machine.Machine }

func (apt) Name() string        { return "apt" }
func (apt) MarksSecurity() bool { return true }

func (a apt) Waiting(ctx context.Context) (Waiting, error) {
	out, err := lines(ctx, a.m, "apt-get", "--simulate", "--fix-broken", "dist-upgrade")
	w := Waiting{Updates: upgrades(aptChanges(out)), KeptBack: aptKeptBack(out)}
	if err != nil || len(w.Updates) == 0 {
		return w, err
	}
	policy, err := lines(ctx, a.m, append([]string{"apt-cache", "policy"}, schema.Each(w.Updates, func(c Change) string { return c.Name })...)...)
	fixed := aptSecurityFixes(policy)
	for i, c := range w.Updates {
		w.Updates[i].Security = c.Security || fixed[c.Name]
	}
	return w, err
}

var aptLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:Inst|Remv|Purg) (\S+)(?: \[(\S+)\])?(?: \((\S+) (.*)\))?`)
})

// aptChanges reads lines such as: Inst libc6 [2.36-9] (2.36-9+deb12u3 Debian-Security:12/stable-security [amd64])
func aptChanges(out []string) (changes []Change) {
	seen := map[string]bool{}
	for _, line := range out {
		if m := aptLine().FindStringSubmatch(line); m != nil && !seen[m[1]] {
			seen[m[1]], changes = true, append(changes, Change{Name: m[1], From: m[2], To: m[3], Security: strings.Contains(strings.ToLower(m[4]), "security")})
		}
	}
	return changes
}

func aptKeptBack(out []string) (names []string) {
	within := false
	for _, line := range out {
		if !strings.HasPrefix(line, " ") {
			within = strings.HasSuffix(line, "kept back:") || strings.HasSuffix(line, "due to phasing:")
		} else if within {
			names = append(names, strings.Fields(line)...)
		}
	}
	return names
}

// aptSecurityFixes finds the packages for which a security suite has a version above the installed
// one. The newest version may come from another suite, and still holds the fix.
func aptSecurityFixes(policy []string) map[string]bool {
	fixed := map[string]bool{}
	var name, candidate string
	var within bool
	for _, line := range policy {
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case line[0] != ' ':
			name, within = strings.TrimSuffix(line, ":"), false
		case words[0] == "Candidate:":
			candidate = words[len(words)-1]
		case words[0] == candidate || words[0] == "***":
			within = words[0] == candidate
		case within && len(words) > 2 && strings.Contains(words[2], "security"):
			fixed[name] = true
		}
	}
	return fixed
}

// aptInstall names every version. It leaves each package's mark of manual or automatic as it is.
func aptInstall(changes []Change, options ...string) []string {
	if slices.ContainsFunc(changes, isUnfinished) {
		options = append(options, "--fix-broken", "--reinstall")
	}
	argv := slices.Concat([]string{"apt-get", "install", "--no-install-recommends", "-o", "APT::Get::Mark-Auto=true", "-o", "APT::Get::AutomaticRemove=false"}, options, []string{"--"})
	for _, c := range changes {
		if c.To == "" {
			argv = append(argv, c.Name+"-")
		} else if c.To != c.From || c.Unfinished == "half-installed" { // only that one lacks files
			argv = append(argv, c.Name+"="+c.To)
		}
	}
	return argv
}

func isUnfinished(c Change) bool { return c.Unfinished != "" }

func (a apt) Resolve(ctx context.Context, updates []Change) ([]Change, error) {
	if unfinished := schema.Where(updates, isUnfinished); len(unfinished) > 0 {
		// apt finds what they lack only if no package is named. Of two versions of one, it takes the last.
		out, err := lines(ctx, a.m, aptInstall(nil, "--simulate", "--fix-broken")...)
		if err != nil {
			return nil, err
		}
		updates = slices.Concat(unfinished, aptChanges(out), slices.DeleteFunc(slices.Clone(updates), isUnfinished))
	}
	out, err := lines(ctx, a.m, aptInstall(updates, "--simulate")...)
	changes := aptChanges(out)
	for _, left := range schema.Where(updates, isUnfinished) {
		if i := slices.IndexFunc(changes, func(c Change) bool { return c.Name == left.Name }); i >= 0 {
			changes[i].From, changes[i].Unfinished = left.From, left.Unfinished
		} else {
			changes = append(changes, left)
		}
	}
	return changes, err
}

func (apt) UpgradeCommand(changes []Change) []string {
	options := []string{"--yes", "--quiet", "-o", "Dpkg::Options::=--force-confold", "-o", "Dpkg::Use-Pty=false", "-o", "DPkg::Lock::Timeout=300"}
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.To == "" }) {
		options = append(options, "--no-remove")
	}
	// needrestart would restart services that no plan has named.
	unattended := []string{"env", "DEBIAN_FRONTEND=noninteractive", "UCF_FORCE_CONFFOLD=1", "APT_LISTCHANGES_FRONTEND=none", "NEEDRESTART_MODE=l"}
	if slices.ContainsFunc(changes, isUnfinished) {
		// apt won't begin after a dpkg that was killed. What fails here, an upgrade may still fix.
		unattended = append(unattended, "sh", "-c", `dpkg --force-confold --configure --pending; exec "$@"`, "sh")
	}
	return append(unattended, aptInstall(changes, options...)...)
}

// Without Error-Mode, a server that can't be reached is only a warning.
func (apt) RefreshCommand() []string {
	return []string{"apt-get", "update", "--quiet", "-o", "APT::Update::Error-Mode=any"}
}

func (a apt) Installed(ctx context.Context) (map[string][]string, error) {
	native, err := lines(ctx, a.m, "dpkg", "--print-architecture")
	if err != nil {
		return nil, err
	}
	out, err := lines(ctx, a.m, "dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}:${Architecture} ${Version}\n")
	// apt gives the architecture only where it is foreign.
	plain := strings.NewReplacer(":"+native[0]+" ", " ", ":all ", " ")
	var rows []string
	for _, line := range out {
		if row, ok := strings.CutPrefix(line, "installed "); ok {
			rows = append(rows, plain.Replace(row))
		}
	}
	return versions(rows), err
}

// dpkg-query refuses a bare name that is installed for two architectures, and a pattern it takes.
func (a apt) Files(ctx context.Context, names []string) ([]string, error) {
	return lines(ctx, a.m, append([]string{"sh", "-c", `dpkg-query --listfiles $(dpkg-query --show --showformat='${binary:Package} ' "$@")`, "sh"}, names...)...)
}

func (apt) KeptConfigs(output string) []string { return between(output, "Configuration file '", "'") }
