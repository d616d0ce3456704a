// Package proxmoxsuite is the proxmox module's part of the contract test.
package proxmoxsuite

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"labhand/backends/proxmox/pvetest"
	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/rig"
)

// Secrets that the world holds.
const (
	notePassword = "correct-horse-battery"
	cloudInit    = "cloudinit-plain-value"
	envValue     = "container-env-value-1"
	logPassword  = "swordfish-in-the-log"
)

// Suites returns the module's world and cases, once for each major version.
func Suites() []contract.Suite {
	var suites []contract.Suite
	for _, version := range []int{8, 9} {
		w := &world{version: version}
		suites = append(suites, contract.Suite{
			Name: fmt.Sprint("proxmox", version), Module: "proxmox", Start: w.start,
			Cases: slices.Concat(w.clusterCases(), w.guestCases(), w.storageCases(), w.taskCases(), w.changeCases(), w.undoCases(), w.criticalCases()),
		})
	}
	return suites
}

// simulate starts a healthy cluster. The test fails if anything said to it or by it departs from
// Proxmox's API definition.
func simulate(tb testing.TB, options pvetest.Options) *pvetest.Cluster {
	tb.Helper()
	options.Reference = os.Getenv("LABHAND_REFERENCE")
	cluster, err := pvetest.Start(options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		cluster.Close()
		for _, violation := range cluster.Violations() {
			tb.Error("against the API definition: " + violation)
		}
	})
	return cluster
}

// nowhere is a port on loopback that no test's listener is ever given.
const nowhere = "https://127.0.0.1:1"

type world struct {
	*pvetest.Cluster
	version         int
	failed, running string // UPIDs
}

func (w *world) start(t *testing.T) contract.World {
	t.Run("requests and replies are validated", func(t *testing.T) { rig.Reference(t, fmt.Sprintf("pve-api-%d.json", w.version)) })
	w.Cluster = simulate(t, pvetest.Options{Version: w.version})
	w.Edit(func(s *pvetest.State) {
		s.FillStorage("nas", 92)
		s.DegradePool("pve2")
		w.failed = s.FailBackup(102)
		w.running = s.AddTask("pve3", "vzdump", "203", time.Minute, "", "INFO: connecting with password="+logPassword, "INFO: 12% done").UPID()
		s.Guest(100).Config["description"] = "Admin password: " + notePassword
		s.Guest(100).Config["cipassword"] = cloudInit
		s.Guest(100).Pending["cores"] = "8"
		s.Guest(201).Config["lxc"] = "lxc.environment: DB_LOGIN=" + envValue
		s.Replicas[1].Error = "no space left on device"
		n := s.Node("pve1")
		n.Journal = append(n.Journal, pvetest.JournalLine{Time: time.Now(), Text: "hook[9]: mount with password=" + logPassword})
	})
	return contract.World{
		Setup:   rig.Setup{Config: w.Config("home")},
		Secrets: []string{pvetest.TokenSecret, notePassword, cloudInit, envValue, logPassword},
		Snapshot: func(*testing.T) (text string) {
			w.Edit(func(s *pvetest.State) { text = s.Describe() })
			return text
		},
		Up:         w.up,
		Break:      w.broken,
		DeadTarget: strings.Replace(w.Config("dead"), w.URL, nowhere, 1),
	}
}

func (w *world) up(*testing.T) map[string]string {
	up := map[string]string{}
	w.Edit(func(s *state) {
		for _, g := range s.Guests {
			if g.Status == "running" {
				up[g.Name()] = fmt.Sprint(g.Boots)
			}
		}
		for _, n := range s.Nodes {
			up[n.Name] = fmt.Sprint(n.Reboots)
		}
	})
	return up
}

func (w *world) broken(t *testing.T, fault contract.Fault) rig.Setup {
	cluster := simulate(t, pvetest.Options{Version: w.version})
	config := cluster.Config("home") + "    timeout: 1s\n    concurrency: 64\n"
	switch fault {
	case contract.Down:
		config = strings.Replace(config, cluster.URL, nowhere, 1)
	case contract.Hung:
		cluster.Inject(pvetest.Mishap{Status: pvetest.Hang})
	case contract.Refusing:
		config = strings.Replace(config, pvetest.TokenSecret, "00000000-0000-4000-8000-000000000000", 1)
	}
	return rig.Setup{Config: config}
}

// holds is a look at the simulator, not through labhand.
func (w *world) holds(is func(s *pvetest.State) bool) func(*testing.T) {
	return func(t *testing.T) {
		w.Edit(func(s *pvetest.State) {
			if !is(s) {
				t.Errorf("the change was not made:\n%s", s.Describe())
			}
		})
	}
}

// late gives arguments in which %s is a value that only the running world knows.
func late(format string, value *string) func(*testing.T) string {
	return func(*testing.T) string { return fmt.Sprintf(format, *value) }
}

// ofBackup gives arguments in which %s is a guest's nth backup.
func (w *world) ofBackup(format string, vmid, n int) func(*testing.T) string {
	return func(*testing.T) (args string) {
		w.Edit(func(s *pvetest.State) { args = fmt.Sprintf(format, s.Backups(vmid)[n].ID) })
		return args
	}
}
