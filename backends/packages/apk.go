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

type apk struct{ m machine.Machine }

// apkUpgrade keeps apk from fetching newer lists than were planned with, for ten years in minutes, and
// from upgrading itself in a round of its own.
const apkUpgrade = "apk upgrade --no-self-upgrade --no-progress --cache-max-age 5256000"

func (apk) Name() string        { return "apk" }
func (apk) MarksSecurity() bool { return false }

func (a apk) Waiting(ctx context.Context) (Waiting, error) {
	changes, err := a.Resolve(ctx, nil)
	return Waiting{Updates: upgrades(changes)}, err
}

var apkLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\( *\d+/\d+\) (\w+) ([^\s@]+)\S* \((\S+)(?: -> (\S+))?\)`)
})

// Resolve gives the whole upgrade, since apk can be told a version only by pinning it for good.
func (a apk) Resolve(ctx context.Context, _ []Change) (changes []Change, _ error) {
	out, err := lines(ctx, a.m, strings.Fields(apkUpgrade+" --simulate")...)
	for _, line := range out {
		switch m := apkLine().FindStringSubmatch(line); {
		case m == nil:
		case m[1] == "Installing":
			changes = append(changes, Change{Name: m[2], To: m[3]})
		case m[1] == "Purging" || m[4] != "":
			changes = append(changes, Change{Name: m[2], From: m[3], To: m[4]})
		}
	}
	return changes, err
}

// apkChecked upgrades only if a simulation still gives the versions in "$@".
const apkChecked = `now=$(` + apkUpgrade + ` --simulate | sed -nE 's/^\( *[0-9]+\/[0-9]+\) (Installing|Upgrading|Downgrading|Replacing) ([^ @]+)[^ ]* \((.* -> )?([^ ]+)\).*/\2=\4/p' | sort)
[ "$now" = "$(printf '%s\n' "$@" | sort)" ] || { echo "the lists no longer give the approved versions, but:" $now; exit 1; }
` + apkUpgrade + `; status=$?
find /etc -name '*.apk-new' | sed 's/^/set aside: /'; exit $status`

func (apk) UpgradeCommand(changes []Change) []string {
	argv := []string{"sh", "-c", apkChecked, "sh"}
	for _, c := range changes {
		if c.To != "" {
			argv = append(argv, c.Name+"="+c.To)
		}
	}
	return argv
}

func (apk) RefreshCommand() []string { return []string{"apk", "update", "--no-progress"} }

func (a apk) Installed(ctx context.Context) (map[string][]string, error) {
	database, err := machine.ReadFile(ctx, a.m, "/lib/apk/db/installed")
	found := map[string][]string{}
	var name string
	for line := range strings.SplitSeq(string(database), "\n") {
		if text, ok := strings.CutPrefix(line, "P:"); ok {
			name = text
		} else if text, ok := strings.CutPrefix(line, "V:"); ok {
			found[name] = []string{text}
		}
	}
	return found, err
}

func (a apk) Files(ctx context.Context, names []string) ([]string, error) {
	out, err := lines(ctx, a.m, slices.Concat([]string{"apk", "info", "--quiet", "--contents", "--"}, names)...)
	return schema.Each(out, func(file string) string { return "/" + file }), err
}

func (apk) KeptConfigs(output string) []string { return between(output, "set aside: ", ".apk-new") }
