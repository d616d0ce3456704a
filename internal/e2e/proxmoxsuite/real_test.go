package proxmoxsuite

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"labhand/backends/proxmox/pvetest"
	"labhand/internal/e2e/rig"
)

func TestARealClusterAnswersEveryRead(t *testing.T) {
	if os.Getenv("LABHAND_TEST_PVE_URL") == "" {
		t.Skip("LABHAND_TEST_PVE_URL does not name a cluster to read from")
	}
	config := "proxmox:\n  real:\n"
	for _, key := range []string{"url", "token_id", "token_secret", "fingerprint", "ca_file", "insecure"} {
		if name := "LABHAND_TEST_PVE_" + strings.ToUpper(key); os.Getenv(name) != "" {
			config += fmt.Sprintf("    %s: ${%s}\n", key, name)
		}
	}
	readEverything(t, config)
}

func TestTheSimulatorAnswersEveryRead(t *testing.T) {
	bothVersions(t, func(t *testing.T, options pvetest.Options) {
		cluster := simulate(t, options)
		if report := readEverything(t, cluster.Config("home")); len(regexp.MustCompile(`ok +pve_`).FindAllString(report, -1)) != 28 {
			t.Errorf("not every read tool was tried:\n%s", report)
		}
		for _, request := range cluster.Requests() {
			if !strings.HasPrefix(request, "GET ") {
				t.Errorf("a read sent %s", request)
			}
		}
	})
}

// readEverything has labhand check call each read tool, and then compares tools that must agree.
func readEverything(t *testing.T, config string) (report string) {
	agent := rig.Launch(t, rig.Setup{Config: config}, "--read-only", "--result-bytes", "4000000")
	report = agent.Run(t, "check", "--all")
	t.Log(report)
	guests := agent.Finish(t, "pve_guests", `{"limit": 20}`).Want(t, `{"total": ">0"}`).JSON
	agent.Finish(t, "pve_backup_coverage", "").Want(t, `{"total": `+guests.Get("total").Text+`}`)
	for _, g := range guests.Get("items").Items {
		if args := `{"guest": ` + g.Get("vmid").Text + `}`; g.Get("status").Text != "unknown" {
			agent.Finish(t, "pve_guest", args).Want(t, fmt.Sprintf(`{"name": %s, "type": %s, "memory_mb": ">0"}`, g.Get("name").JSON(), g.Get("type").JSON()))
			agent.Finish(t, "pve_guest_config", args).Want(t, `{"config": {}}`)
			agent.Finish(t, "pve_snapshots", args).Want(t, `{"items": ["!", {"name": "current"}]}`)
		}
	}
	return report
}
