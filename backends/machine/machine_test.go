package machine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"labhand/backends/machine"
	"labhand/internal/e2e/rig"
	"labhand/schema"
)

// accounts: ann is in the docker group, sue may sudo, and bob has busybox's tools, a chatty
// login script and no forwarding. min lacks stat, xargs, env and head.
const accounts = `
ssh-keygen -q -t ed25519 -N '' -f /root/key
cp /root/key.pub /etc/ssh/authorized_keys
useradd -m -G docker ann; useradd -m sue; useradd -m -G docker -s /bin/bash bob; useradd -m nell
echo 'sue ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/sue
mkdir /busybox; for p in sh cat head stat xargs env setsid; do ln -s /usr/bin/busybox /busybox/$p; done
printf 'echo welcome; printf "no newline"; neofetch; printf "nor here" >&2; export SYSTEMD_COLORS=1; PATH=/busybox:$PATH\n' >/home/bob/.bashrc
useradd -m -G docker -s /bin/bash min; mkdir /few; for p in sh cat readlink; do ln -s /usr/bin/busybox /few/$p; done
ln -s /usr/bin/{bash,printf,sleep,setsid} /few; echo PATH=/few >/home/min/.bashrc
printf 'AuthorizedKeysFile /etc/ssh/authorized_keys\nPerSourcePenalties no\nMatch User bob\nDisableForwarding yes\n' >>/etc/ssh/sshd_config
systemctl restart ssh
until ssh-keyscan -t ed25519 127.0.0.1 >/root/known; do sleep 0.1; done
mkdir -m 755 /data; cd /data
for i in $(seq 20); do printf "file $i\0\n" >f$i; done
: >empty; echo secret >private; chmod 600 private; echo odd >"a b'c\$(x)[1]"; ln -s "/some where" link`

func sh(t *testing.T, script string) string {
	t.Helper()
	out, err := exec.Command("bash", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func host(t *testing.T, config machine.Config) machine.Machine {
	m := machine.Hosts(map[string]machine.Config{"h": config})[0].Machine
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func as(user string) machine.Config {
	return machine.Config{SSH: user + "@127.0.0.1", Key: "/root/key", KnownHosts: "/root/known", Sudo: user == "sue"}
}

func TestEveryFormOfMachineAnswersAlike(t *testing.T) {
	if !rig.Inside(t) {
		return
	}
	sh(t, accounts)
	hangMount(t)
	for name, config := range map[string]machine.Config{"local": {}, "root": as("root"), "ann": as("ann"), "sue": as("sue"), "bob": as("bob"), "min": as("min")} {
		m, root := host(t, config), name == "local" || name == "root" || name == "sue"
		t.Run(name+" passes arguments on unchanged", func(t *testing.T) { arguments(t, m) })
		t.Run(name+" tells how a program ended", func(t *testing.T) { endings(t, m) })
		t.Run(name+" leaves no child behind", func(t *testing.T) { cancelling(t, m) })
		t.Run(name+" reads files", func(t *testing.T) { files(t, m, root) })
		t.Run(name+" outlives files that hang", func(t *testing.T) { hanging(t, m) })
		t.Run(name+" dials sockets", func(t *testing.T) { sockets(t, m) })
	}
}

func arguments(t *testing.T, m machine.Machine) {
	args := []string{"", "a b", "$(touch /tmp/ran)", "`touch /tmp/ran`", `\'; touch /tmp/ran; #`, "x\n}\ntouch /tmp/ran", "*", "~", "!!", "-n", "é\xff"}
	out, err := machine.Output(t.Context(), m, append([]string{"printf", `%s\0`}, args...)...)
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, args) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := os.Stat("/tmp/ran"); err == nil {
		t.Error("an argument ran as a command")
	}
	var env strings.Builder
	err = m.Run(t.Context(), machine.Command{Argv: []string{"sh", "-c", `cat; echo "$A $LC_ALL $PWD$SYSTEMD_COLORS"`}, Env: []string{"A=b c"}, Stdout: &env})
	if err != nil || env.String() != "b c C /\n" {
		t.Errorf("with no stdin and an environment: %q, %v", env.String(), err)
	}
}

func endings(t *testing.T, m machine.Machine) {
	out, err := machine.Output(t.Context(), m, "sh", "-c", "echo out; echo why >&2; exit 127")
	if exit, ok := errors.AsType[*machine.ExitError](err); !ok || exit.Code != 127 || exit.Stderr != "why\n" || string(out) != "out\n" {
		t.Errorf("got %q, %#v", out, err)
	}
	if _, err := machine.Output(t.Context(), m, "no-such-program"); !errors.Is(err, machine.ErrNoProgram) {
		t.Errorf("a missing program: %v", err)
	}
	// More at once than sshd has sessions.
	_, errs := schema.Map(t.Context(), 30, make([]int, 30), func(ctx context.Context, _ int) ([]byte, error) { return machine.Output(ctx, m, "sleep", "0.01") })
	if err := errors.Join(errs...); err != nil {
		t.Error(err)
	}
}

type refusingWriter struct{}

func (refusingWriter) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func cancelling(t *testing.T, m machine.Machine) {
	sleepers := func(n string) func() bool {
		return func() bool { return sh(t, "pgrep -cxf 'sleep 987' || true") == n }
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- m.Run(ctx, machine.Command{Argv: []string{"bash", "-c", "sleep 987 & sleep 987"}}) }()
	rig.Eventually(t, "both sleep", sleepers("2"))
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	err := m.Run(t.Context(), machine.Command{Argv: []string{"bash", "-c", "echo more; sleep 987"}, Stdout: refusingWriter{}})
	if !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("with a reader that has had enough: %v", err)
	}
	rig.Eventually(t, "none sleeps", sleepers("0"))
}

func files(t *testing.T, m machine.Machine, root bool) {
	private := `/data/private="" denied`
	if root {
		private = `/data/private="secret\n"`
	}
	describe := func(files []machine.File, err error) []string {
		if err != nil {
			t.Fatal(err)
		}
		var all []string
		for _, f := range files {
			text := fmt.Sprintf("%s=%q", f.Path, f.Data)
			if errors.Is(f.Err, fs.ErrPermission) {
				text += " denied"
			} else if f.Err != nil {
				text += " failed"
			}
			all = append(all, text)
		}
		return all
	}
	few := []string{"/data/a b'c$(x)[*", "/data/empty", "/data/none", "/data/none*", "/data/private"}
	want := []string{`/data/a b'c$(x)[1]="odd\n"`, `/data/empty=""`, private}
	if got := describe(m.ReadFiles(t.Context(), few...)); !slices.Equal(got, want) {
		t.Errorf("a few files: %q", got)
	}
	if got := describe(m.ReadFiles(t.Context(), append(few, "/data/f*")...)); len(got) != 23 || !slices.Equal(got[:3], want) || got[22] != `/data/f9="file 9\x00\n"` {
		t.Errorf("many files: %q", got)
	}
	want = []string{`/data/link="/some where"`, `/data/empty="" failed`, `/proc/1/cwd="" denied`}
	if root {
		want[2] = `/proc/1/cwd="/"`
	}
	if got := describe(m.ReadLinks(t.Context(), "/data/l*", "/data/none", "/data/empty", "/proc/1/cwd")); !slices.Equal(got, want) {
		t.Errorf("links: %q", got)
	}
}

func sockets(t *testing.T, m machine.Machine) {
	if _, err := m.Dial(t.Context(), "unix", "/run/none.sock"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing socket: %v", err)
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return m.Dial(ctx, "unix", "/run/docker.sock")
	}}
	defer transport.CloseIdleConnections()
	replies, errs := schema.Map(t.Context(), 20, make([]int, 20), func(context.Context, int) (string, error) {
		response, err := (&http.Client{Transport: transport}).Get("http://docker/_ping")
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	})
	if err := errors.Join(errs...); err != nil || strings.Join(replies, "") != strings.Repeat("OK", 20) {
		t.Errorf("pinging Docker: %q, %v", replies, err)
	}
}
