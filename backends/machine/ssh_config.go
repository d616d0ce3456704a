package machine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kevinburke/ssh_config"
)

// sshSettings are the options of ssh_config(5) that apply to one host, by their names in lower case.
type sshSettings map[string][]string

// get is empty for an option that is unset or none.
func (s sshSettings) get(key string) string {
	if len(s[key]) == 0 || s[key][0] == "none" {
		return ""
	}
	return s[key][0]
}

func (s sshSettings) is(key string, values ...string) bool {
	return len(s[key]) > 0 && slices.Contains(values, strings.ToLower(s[key][0]))
}

func (s sshSettings) list(key string) []string { return strings.Split(s.get(key), ",") }

// files splits a list of paths. ssh prints them without quotes, so a space ends one only if another begins.
func (s sshSettings) files(key string) []string {
	return strings.Split(regexp.MustCompile(`\s+([/~%$])`).ReplaceAllString(s.get(key), "\n$1"), "\n")
}

// askSSH lets OpenSSH evaluate its own config, with every Match and Include. It connects to nothing.
func (d destination) askSSH(ctx context.Context) (sshSettings, error) {
	argv := []string{"ssh", "-G", "-T"}
	// ssh itself ignores $HOME.
	if own := d.homes[0] + "/.ssh/config"; len(d.homes) > 1 {
		if _, err := os.Stat(own); err == nil {
			argv = append(argv, "-F", own)
		}
	}
	if d.user != "" {
		argv = append(argv, "-l", d.user)
	}
	if d.port != "" {
		argv = append(argv, "-p", d.port)
	}
	out := &boundedBuffer{program: "ssh"}
	if err := (Local{}).Run(ctx, Command{Argv: append(argv, "--", d.alias), Env: sshEnvironment(), Stdout: out}); err != nil {
		return nil, err
	}
	settings := sshSettings{}
	for line := range strings.Lines(out.data.String()) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		settings[key] = append(settings[key], value)
	}
	if settings.get("hostname") == "" {
		return nil, errors.New("it printed no config")
	}
	return settings, nil
}

// sshEnvironment is for the commands in ssh's config, which expect all of the account's variables.
func sshEnvironment() []string { return append(os.Environ(), "SHELL="+commandShell()) }

// commandShell is the account's shell, unless that is one which only refuses, as a service has.
func commandShell() string {
	shell := os.Getenv("SHELL")
	if shell == "" || strings.HasSuffix(shell, "/nologin") || strings.HasSuffix(shell, "/false") {
		return "/bin/sh"
	}
	return shell
}

// readSSHConfig stands in for OpenSSH, for the common options. It runs nothing that the file names,
// since it does not check who may write to it.
func (d destination) readSSHConfig() (sshSettings, error) {
	path := d.homes[0] + "/.ssh/config"
	data, err := os.ReadFile(path)
	// A hardened service may not look into its home at all.
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	file, err := ssh_config.DecodeBytes(data)
	if err != nil {
		return nil, fmt.Errorf("%s needs OpenSSH's ssh to be read: %w", path, err)
	}
	settings := sshSettings{
		"identityfile":       {"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"},
		"userknownhostsfile": {"~/.ssh/known_hosts"}, "globalknownhostsfile": {"/etc/ssh/ssh_known_hosts"},
	}
	for key := range strings.FieldsSeq("hostname user port identityfile identitiesonly identityagent certificatefile userknownhostsfile hostkeyalias proxyjump proxycommand") {
		if values, _ := file.GetAll(d.alias, key); len(values) > 0 { // it fails only for a file that did not parse
			settings[key] = values
		}
	}
	settings["hostname"] = []string{strings.ReplaceAll(settings.get("hostname"), "%h", d.alias)}
	if settings.get("proxyjump") == "" && settings.get("proxycommand") != "" {
		return nil, fmt.Errorf("%s has a ProxyCommand for %s, which needs OpenSSH's ssh to be installed", path, d.alias)
	}
	return settings, nil
}
