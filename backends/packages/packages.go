// Package packages reads and upgrades a host's packages, with apt, dnf or apk.
package packages

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

// Change is what an upgrade does to one package. From is empty for a new one, and To for one that is removed.
type Change struct {
	Name     string `json:"name"`
	From     string `json:"from,omitempty"`
	To       string `json:"to,omitempty"`
	Security bool   `json:"security,omitempty"`
	// Unfinished is dpkg's state of a package whose installation was left half done. To may then be the same as From.
	Unfinished string `json:"unfinished,omitempty"`
}

// Waiting is what the package lists offer.
type Waiting struct {
	Updates []Change `json:"updates"`
	// KeptBack are newer, but held, phased or in conflict, so that no upgrade installs them.
	KeptBack []string `json:"kept_back,omitempty"`
}

// Manager is a package manager. Its methods change nothing.
type Manager interface {
	Name() string
	// MarksSecurity is false if its lists do not tell security updates from others.
	MarksSecurity() bool
	Waiting(ctx context.Context) (Waiting, error)
	// Resolve gives all that upgrading to these versions changes.
	Resolve(ctx context.Context, updates []Change) ([]Change, error)
	// Installed gives each package's versions, of which a kernel may have several.
	Installed(ctx context.Context) (map[string][]string, error)
	Files(ctx context.Context, names []string) ([]string, error)
	RefreshCommand() []string
	// UpgradeCommand makes the changes that Resolve gave, and no others.
	UpgradeCommand(changes []Change) []string
	// KeptConfigs finds in that command's output the edited files whose new version was set aside.
	KeptConfigs(output string) []string
}

// System is a host's package manager, and the state of its files.
type System struct {
	Manager
	// Fetched is when the lists last changed. It is zero if there are none.
	Fetched time.Time
	// Stamp differs once the lists, the settings or the installed packages do.
	Stamp string
	// Unfinished are the packages that an earlier run left half done. It is empty while one is running.
	Unfinished []Change
}

// survey names the manager, and prints the change time and the size of its lists and then of its other
// files. It goes by the database, since one distribution may carry another's program.
const survey = `has() { command -v "$1" >/dev/null; }
show() {
	if has stat; then stat -L -c '%Z %s' "$@"; else for f; do [ -e "$f" ] && echo "$(date -r "$f" +%s) $(ls -Llidn "$f")"; done; fi 2>/dev/null
	echo
}
if [ -s /var/lib/dpkg/status ] && has apt-get; then
	echo apt; show /var/lib/apt/lists/*_Packages* /var/lib/apt/lists/*Release
	show /var/lib/apt/periodic/update-success-stamp
	show /var/lib/dpkg/status /etc/apt/preferences /etc/apt/sources.list /etc/apt/*.d/*
	if { grep -qE '^Status: .* (half-|unpacked|triggers-)' /var/lib/dpkg/status || [ -e /var/lib/dpkg/updates/0000 ]; } &&
		! grep -qsxE 'dpkg|apt|apt-get|aptitude' /proc/[0-9]*/comm; then
		dpkg-query --show --showformat='unfinished ${db:Status-Status} ${Package}:${Architecture} ${Version}\n' |
			grep -E '^unfinished (half-|unpacked|triggers-)' | sed -E "s/:(all|$(dpkg --print-architecture)) / /"
	fi
elif [ -s /lib/apk/db/installed ] && has apk; then
	echo apk; show /var/cache/apk/APKINDEX* /etc/apk/cache/APKINDEX* $(sed -n 's|^\(file://\)\{0,1\}\(/.*\)|\2/*/APKINDEX.tar.gz|p' /etc/apk/repositories); echo
	show /lib/apk/db/installed /etc/apk/world /etc/apk/repositories
elif has dnf; then
	echo dnf; show /var/cache/dnf/*/repodata/repomd.xml /var/cache/libdnf5/*/repodata/repomd.xml
	show /var/cache/dnf/*/repodata/*primary* /var/cache/libdnf5/*/repodata/*primary*
	show /var/lib/rpm/rpmdb.sqlite /var/lib/rpm/Packages /usr/lib/sysimage/rpm/rpmdb.sqlite /etc/dnf/dnf.conf /etc/yum.repos.d/*
fi`

// Find looks for the host's package manager. It is quick, and does not run it.
func Find(ctx context.Context, m machine.Machine) (System, error) {
	out, err := machine.Output(ctx, m, "sh", "-c", survey)
	if err != nil {
		return System{}, err
	}
	lines := strings.Split(string(out), "\n")
	s := System{Manager: map[string]Manager{"apt": apt{m}, "dnf": dnf{m}, "apk": apk{m}}[lines[0]], Stamp: schema.Digest(out)}
	if s.Manager == nil {
		return s, schema.Absent("this host's packages are not managed by apt, dnf or apk")
	}
	// The first group is the lists. The second shows a refresh that found them unchanged.
	groups := 0
	for _, line := range lines[1:] {
		if words := strings.Fields(line); len(words) == 4 && words[0] == "unfinished" {
			s.Unfinished = append(s.Unfinished, Change{Name: words[2], From: words[3], To: words[3], Unfinished: words[1]})
		}
		changed, _, _ := strings.Cut(line, " ")
		seconds, err := strconv.ParseInt(changed, 10, 64)
		if err != nil {
			groups++
		} else if at := time.Unix(seconds, 0); at.After(s.Fetched) && (groups == 0 || groups == 1 && !s.Fetched.IsZero()) {
			s.Fetched = at
		}
	}
	return s, nil
}

// NeedRoot fails unless the account is root, and says how labhand can be.
func NeedRoot(ctx context.Context, m machine.Machine) error {
	uid, err := machine.Output(ctx, m, "id", "-u")
	if err != nil || strings.TrimSpace(string(uid)) == "0" {
		return err
	}
	return schema.Errorf(schema.Denied, "only root may change packages or their lists, and this account is not root").
		Hint("The operator has to set sudo: true on a host with ssh").
		Hint("labhand's packaged service can't become root, because of NoNewPrivileges, so it has to reach its own machine in that way too")
}

// lines runs a program, and returns what it printed. A failure says why, on whichever output that came.
func lines(ctx context.Context, m machine.Machine, argv ...string) ([]string, error) {
	out, err := machine.Output(ctx, m, argv...)
	all := strings.Split(string(out), "\n")
	if exit, ok := errors.AsType[*machine.ExitError](err); ok {
		why := strings.Join(slices.Concat(all[max(0, len(all)-5):], []string{exit.Stderr}), " ")
		err = schema.Errorf(schema.Failed, "%s failed: %s", argv[0], schema.Cut(schema.Text(ctx, strings.Join(strings.Fields(why), " ")), 700))
	}
	return all, err
}

// versions reads lines of a name and a version.
func versions(rows []string) map[string][]string {
	found := map[string][]string{}
	for _, row := range rows {
		if words := strings.Fields(row); len(words) == 2 {
			found[words[0]] = append(found[words[0]], words[1])
		}
	}
	return found
}

// between lists the text between two marks, on each line that has both.
func between(output, before, after string) (found []string) {
	for line := range strings.Lines(output) {
		_, rest, opened := strings.Cut(line, before)
		if text, _, closed := strings.Cut(rest, after); opened && closed && !slices.Contains(found, text) {
			found = append(found, text)
		}
	}
	return found
}

func upgrades(changes []Change) []Change {
	return schema.Where(changes, func(c Change) bool { return c.From != "" && c.To != "" && c.From != c.To })
}
