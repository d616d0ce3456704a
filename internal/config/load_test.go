package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"labhand/backends/machine"
	"labhand/internal/config"
)

type loaded struct {
	*config.Config
	*machine.Section
}

// load writes the main file and pairs of further name and content, and loads them.
func load(t *testing.T, main string, more ...string) (loaded, error) {
	t.Helper()
	dir := t.TempDir()
	files := append([]string{config.FileName, main}, more...)
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	hosts := machine.DefaultSection()
	cfg, err := config.Load(dir, hosts)
	return loaded{cfg, hosts}, err
}

const clean = `hosts:
  nas:
    ssh: admin@nas.example
    sudo: true
    modules: [docker]
limits:
  result_bytes: 4000
rules:
  - tool: [docker_stop]
    action: auto
    max: 3/1h
`

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"clean": clean, "Windows line ends": strings.ReplaceAll(clean, "\n", "\r\n"), "byte order mark": "\uFEFF" + clean, "UTF-16": string(wide),
		"document markers": "---\n" + clean + "...\n", "trailing spaces": strings.ReplaceAll(clean, "\n", "  \n"), "empty sections": clean + "approval:\nignore:\n",
		"other spellings": strings.NewReplacer("true", "Yes", "4000", `"4000"`, "[docker_stop]", "docker_stop", "[docker]", "docker", "auto", "Auto", "3/1h", "3 / hour").Replace(clean),
	} {
		cfg, err := load(t, text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		nas, rule := cfg.Hosts["nas"], cfg.Rules[0]
		got := []any{len(cfg.Hosts), nas.SSH, nas.Sudo, nas.Modules, cfg.Limits.ResultBytes, time.Duration(cfg.Limits.Wait), rule.Tool[0].Text, rule.Action, rule.Max.String()}
		if want := []any{1, "admin@nas.example", true, []string{"docker"}, 4000, 45 * time.Second, "docker_stop", config.Auto, "3/1h"}; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestABadConfigNamesItsFileLineAndKey(t *testing.T) {
	for text, want := range map[string]string{
		"limits:\n  wiat: 5s":                                   `:2: limits.wiat: unknown key; did you mean wait\?`,
		"limits:\n  wait: 45":                                   `:2: limits.wait: "45" is not a length of time with a unit`,
		"limits:\n  result_bytes: 8.000":                        `:2: limits.result_bytes: must be a whole number`,
		"limits:\n\n  result_bytes: 10":                         `:3: limits.result_bytes: must be at least 500`,
		"hosts:\n\tlocal: {}":                                   `:2: .*spaces, not tabs`,
		"hosts:\n  nas: {ssh:nas}":                              `:2: hosts.nas.ssh: put a space after the colon`,
		"hosts:\n  nas:\n    ssh:":                              `:3: hosts.nas.ssh: has no value`,
		"rules: []\nrules: []":                                  `:2: rules: is already set on line 1`,
		"rules:\n  - {tool: x}":                                 `:2: rules\[0\]: a rule needs an action`,
		"rules:\n  - target:\n    action: auto":                 `:2: rules\[0\].target: has no value`,
		"rules:\n  - {action: allow}":                           `:2: rules\[0\].action: must be one of auto, notify, ask, deny`,
		"rules:\n  - {action: deny, target: \"re:(\"}":          `:2: rules\[0\].target\[0\]: error parsing regexp`,
		"rules:\n  - action: deny\n    target: a, b":            `:2: rules\[0\]: .*write several as \[a, b\]`,
		"rules:\n  - action: deny\n    target: “pihole*”":       `:3: .*curly quotes`,
		"rules:\n  - {action: deny, max: 3/1h}":                 `:2: rules\[0\].max: applies only to auto and notify`,
		"rules:\n  - {action: deny, target: \"${UNSET_NAME}\"}": `:2: .*UNSET_NAME is not set`,
		"ignore:\n  - *-old":                                    `quote a pattern that begins with \*`,
		"ignore: [a]\n---\nrules: []":                           `:2: a second YAML document`,
		"```yaml\nignore: [a]\n```":                             "remove the lines with ```",
		"limits:\n  wait:\u00a05s\n  pending: 5":                `line 2 has a no-break space`,
		"ignore: &a [*a]":                                       `aliases that never end`,
		"ignore: [caf\xe9 au]":                                  `save the file as UTF-8`,
		strings.Repeat("#", 2<<20):                              `larger than the limit of 1 MiB`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), config.FileName) || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestDropInsWinAndTheirRulesComeFirst(t *testing.T) {
	cfg, err := load(t, clean,
		"mcp-servers.d/20-b.yml", "rules: [{action: deny}]\nlimits: {result_bytes: 600}",
		"mcp-servers.d/10-a.yaml", "rules: [{action: ask}]\nlimits: {result_bytes: 700}\nhosts: {nas: {sudo: false}, local: }",
		"mcp-servers.d/30-c.yaml.bak", "nonsense")
	if err != nil {
		t.Fatal(err)
	}
	got := []any{cfg.Rules[0].Action, cfg.Rules[1].Action, cfg.Rules[2].Action, filepath.Base(cfg.Rules[0].At.String()), cfg.Limits.ResultBytes, len(cfg.Hosts), cfg.Hosts["nas"].SSH, cfg.Hosts["nas"].Sudo}
	if want := []any{config.Deny, config.Ask, config.Auto, "20-b.yml:1", 600, 2, "admin@nas.example", false}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAReferenceThatFailsBreaksOnlyItsTarget(t *testing.T) {
	t.Setenv("WHO", "ann")
	cfg, err := load(t, "hosts:\n  good:\n    ssh: ${WHO}@${file:name}\n  bad:\n    ssh: ${UNSET_NAME}", "name", "\uFEFFnas.example\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if good := cfg.Hosts["good"]; good.SSH != "ann@nas.example" || good.Broken != nil {
		t.Errorf("good: %+v", good)
	}
	if broken := cfg.Hosts["bad"].Broken; broken == nil || !strings.Contains(broken.Error(), ":5: hosts.bad.ssh: the environment variable UNSET_NAME is not set") {
		t.Errorf("bad: %v", broken)
	}
}

func TestACredentialThatCameAfterTheServiceStartedAsksForARestart(t *testing.T) {
	t.Setenv("CREDENTIALS_DIRECTORY", t.TempDir())
	cfg, err := load(t, "hosts:\n  nas:\n    ssh: ${credential:nas}")
	if err != nil {
		t.Fatal(err)
	}
	if broken := cfg.Hosts["nas"].Broken; broken == nil || !strings.Contains(broken.Error(), "credential nas: put it in credentials/, and restart the service") {
		t.Errorf("got %v", broken)
	}
}

func TestTheWorkingDirectoryIsNeverSearched(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("LABHAND_CONFIG", "")
	if err := os.WriteFile(config.FileName, []byte("ignore: [planted]"), 0o600); err != nil {
		t.Fatal(err)
	}
	if cfg, err := config.Load(""); err != nil || config.Match(cfg.Ignore, "planted") {
		t.Errorf("got %+v, %v", cfg, err)
	}
	if _, err := config.Load("missing.yaml"); err == nil {
		t.Error("a config that was named and is missing must be an error")
	}
}

func FuzzAnyFileLoadsOrIsRefused(f *testing.F) {
	f.Add(clean)
	f.Add("hosts:\n  a: &a {sudo: no}\n  b: {<<: *a}\nrules: {args: {x: [~]}, action: ask}")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file:") {
			t.Skip("it would read this machine's files")
		}
		if cfg, err := load(t, text); err == nil && cfg.Limits.Validate() != nil || err != nil && !strings.Contains(err.Error(), config.FileName) {
			t.Errorf("%q: %v", text, err)
		}
	})
}
