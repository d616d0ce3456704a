// Package serversuite follows each drop-in of labhand servers add, under the real service, against the real thing.
package serversuite

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

// Each password and key in the suite holds this.
const planted = "Pl4nted"

type service struct {
	*rig.Lab
	operator *rig.Labhand
}

func TestTheKnownServers(t *testing.T) {
	if os.Getenv("LABHAND_TEST_SERVERS") == "" {
		t.Skip("SKIPPED: LABHAND_TEST_SERVERS is not set")
	}
	lab := rig.BootWith(t, "LAB_PACKAGES=mariadb-server,etcd-server,sqlite3")
	programs := filepath.Join(cmp.Or(os.Getenv("LABHAND_TOOLS"), filepath.Join(rig.Root(), ".tools")), "servers")
	if out, err := exec.Command("cp", "-a", programs, lab.Share()).CombinedOutput(); err != nil {
		t.Fatalf("scripts/tools installs the servers: %v\n%s", err, out)
	}
	lab.Sh(t, `ln -s /share/servers/bin/{node,dbhub,kube*} /usr/local/bin; /share/labhand setup --yes --with jit`)
	s := service{lab, rig.New(t, rig.Setup{Lab: lab, Env: []string{"LABHAND_CONFIG=/etc/labhand", "LABHAND_STATE_DIR=/var/lib/labhand"}})}
	t.Run("postgres", s.postgres)
	t.Run("mariadb", s.mariadb)
	t.Run("sqlite", s.sqlite)
	t.Run("k8s", s.kubernetes)
	if audit := lab.Sh(t, "labhand audit --json; journalctl -u labhand"); strings.Contains(audit, planted) {
		t.Errorf("a secret is in a log:\n%s", audit)
	}
}

// add installs a drop-in, runs the steps that its comments ask for, and connects an agent that has only its tools.
func (s service) add(t *testing.T, name, steps string) *rig.Agent {
	t.Helper()
	s.Sh(t, "umask 077; labhand servers add "+name+"; umask 022\n"+steps)
	s.Sh(t, "labhand servers accept --yes "+name+"; systemctl restart labhand")
	if check, err := s.Try("labhand check --all --profile " + name); err != nil || strings.Contains(check, "matches no") || strings.Contains(check, "left out") {
		t.Errorf("check: %v\n%s", err, check)
	}
	token := s.Sh(t, "labhand token add "+name+" --profile "+name)
	agent := rig.Launch(t, rig.Setup{Lab: s.Lab, Env: []string{"LABHAND_TOKEN=" + token}}, "--connect", "http://127.0.0.1:8750")
	t.Cleanup(func() {
		if strings.Contains(agent.Heard(), planted) {
			t.Errorf("the agent heard a secret:\n%s", agent.Heard())
		}
	})
	return agent
}

// change checks that a call waits at its tier, and that the script prints want only once it is approved.
func (s service) change(t *testing.T, agent *rig.Agent, tool, arguments string, critical bool, script, want string) {
	t.Helper()
	before := s.Sh(t, script)
	asked := agent.Call(t, tool, arguments).Fails(t, "approval_required")
	if strings.Contains(asked.Text, "TOTP") != critical {
		t.Errorf("want critical to be %v: %s", critical, asked.Text)
	}
	if now := s.Sh(t, script); now != before || now == want {
		t.Fatalf("before the approval, %q became %q", before, now)
	}
	s.Sh(t, "rm -f /var/lib/labhand/totp.json")
	s.operator.Approve(t, asked)
	agent.Finish(t, tool, arguments).Want(t, `{}`)
	if now := s.Sh(t, script); now != want {
		t.Errorf("after %s, got %q, want %q", tool, now, want)
	}
}
