package machine_test

import (
	"errors"
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"labhand/backends/machine"
	"labhand/internal/e2e/rig"
	"labhand/schema"
)

// Without ssh installed, labhand reads the common options itself.
func TestLoggingIn(t *testing.T) {
	if !rig.Inside(t) {
		return
	}
	sh(t, accounts+`
		cd /root; ssh-keygen -q -t ed25519 -N '' -f stranger; echo "127.0.0.1 $(cat stranger.pub)" >changed
		ssh-keyscan -H -t rsa 127.0.0.1 >rsa-only
		ssh-keygen -q -t ed25519 -N phrase -f locked; cp locked open; ssh-keygen -q -p -P phrase -N '' -f open
		cat locked.pub >>/etc/ssh/authorized_keys
		systemd-run -q ssh-agent -D -a /root/agent; until SSH_AUTH_SOCK=/root/agent ssh-add -q open; do sleep 0.1; done
		mkdir -p .ssh; cp known .ssh/known_hosts
		printf 'Host nas far\n HostName 127.0.0.1\n IdentityFile ~/key\nHost nas\n User ann\nHost far\n User nell\n ProxyJump nas\nHost piped\n ProxyCommand false\n' >.ssh/config`)
	with := func(change func(*machine.Config)) machine.Config {
		config := as("ann")
		change(&config)
		return config
	}
	for _, c := range []struct {
		name, agent, want string
		config            machine.Config
	}{
		{"an alias of ~/.ssh/config", "", "^ann$", machine.Config{SSH: "nas"}},
		{"the config's user before the alias's", "", "^nell$", machine.Config{SSH: "nell@nas"}},
		{"through a jump host", "", "^nell$", machine.Config{SSH: "far"}},
		{"a ProxyCommand that does not work is named", "", "^unavailable: .*ProxyCommand", machine.Config{SSH: "piped"}},
		{"the agent's key", "/root/agent", "^ann$", machine.Config{SSH: "ann@127.0.0.1"}},
		{"a locked key that the agent holds", "/root/agent", "^ann$", with(func(c *machine.Config) { c.Key = "/root/locked" })},
		{"a locked key alone", "", "^unavailable: .*passphrase", with(func(c *machine.Config) { c.Key = "/root/locked" })},
		{"a key that is not accepted", "/root/agent", "no key was accepted for ann.*authorized_keys", with(func(c *machine.Config) { c.Key = "/root/stranger" })},
		{"a host known only by its hashed RSA key", "", "^ann$", with(func(c *machine.Config) { c.KnownHosts = "/root/rsa-only" })},
		{"an unknown host key", "", "SHA256:.* is not known.*ssh-keyscan -p 22 127.0.0.1 >> /root/none", with(func(c *machine.Config) { c.KnownHosts = "/root/none" })},
		{"a changed host key", "", "has changed.*ssh-keygen -f /root/changed -R 127.0.0.1", with(func(c *machine.Config) { c.KnownHosts = "/root/changed" })},
		{"a dead port", "", "^unavailable: ssh 127.0.0.1:1: connection refused", with(func(c *machine.Config) { c.SSH += ":1" })},
		{"sudo that wants a password", "", "^unavailable: .*NOPASSWD", with(func(c *machine.Config) { c.Sudo = true })},
	} {
		for _, ssh := range []string{"with", "without"} {
			t.Run(c.name+", "+ssh+" ssh", func(t *testing.T) {
				t.Setenv("SSH_AUTH_SOCK", c.agent)
				if ssh == "without" {
					t.Setenv("PATH", "/nowhere")
				}
				wantLogin(t, c.config, c.want)
			})
		}
	}

	t.Run("as ssh is configured", sshConfigs)
	t.Run("a socket that the account may not use", func(t *testing.T) {
		if _, err := host(t, as("nell")).Dial(t.Context(), "unix", "/run/docker.sock"); !errors.Is(err, fs.ErrPermission) {
			t.Error(err)
		}
	})
	t.Run("one connection is kept, and made again when it is lost", func(t *testing.T) {
		m := host(t, as("nell"))
		connection := func() string {
			out, err := machine.Output(t.Context(), m, "printenv", "SSH_CONNECTION")
			if err != nil {
				t.Fatal(err)
			}
			return string(out)
		}
		first := connection()
		if second := connection(); second != first {
			t.Errorf("%s, then %s", first, second)
		}
		// The session's shell is the program's parent, and sshd is that one's.
		_, err := machine.Output(t.Context(), m, "bash", "-c", `p=$PPID; until [[ $(</proc/$p/comm) == sshd* ]]; do p=$(ps -o ppid:1= -p $p); done; kill -9 $p; sleep 60`)
		if !schema.Is(err, schema.Unavailable) {
			t.Errorf("a lost connection: %v", err)
		}
		if connection() == first {
			t.Error("the connection was not lost")
		}
	})
}

// wantLogin matches the account that a login leads to, or its error.
func wantLogin(t *testing.T, config machine.Config, want string) {
	t.Helper()
	out, err := machine.Output(t.Context(), host(t, config), "whoami")
	if err != nil {
		out = []byte(err.Error())
	}
	if !regexp.MustCompile("(?s)" + want).MatchString(strings.TrimSpace(string(out))) {
		t.Errorf("got %s, want %s", out, want)
	}
}

func TestHostSettingsThatCannotWorkAreRefused(t *testing.T) {
	for want, config := range map[string]machine.Config{
		"holds a password":     {SSH: "ann:hunter2@nas"},
		"is not host":          {SSH: "ssh -p 2222 ann@nas"},
		"user@host:port":       {SSH: "nas:99999"},
		"need ssh":             {Sudo: true},
		"only to docker: tcp":  {Certs: "/certs"},
		"has the key ssh":      {Docker: "ssh://nas"},
		"offers only docker":   {Docker: "tcp://nas:2376", Modules: []string{"systemd"}},
		"is not docker, syste": {Modules: []string{"proxmox"}},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", config, err, want)
		}
	}
	for _, good := range []string{"nas", "ann@nas.example:2222", "ssh://ann@nas/", "fd00::1", "ann@[fd00::1]:22", "ann@corp@nas"} {
		if err := (&machine.Config{SSH: good}).Validate(); err != nil {
			t.Errorf("%s: %v", good, err)
		}
	}
}
