// Package recorded runs the Docker, systemd, host and file tools without root, on a recording of a lab host.
package recorded

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/totp"

	"labhand/backends/files"
	"labhand/backends/machine"
	"labhand/backends/machine/machinetest"
	"labhand/internal/config"
	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/rig"
	"labhand/internal/gate"
	"labhand/internal/gate/gatetest"
	"labhand/internal/lab"
	"labhand/internal/state"
	"labhand/modules/docker"
	filetools "labhand/modules/files"
	"labhand/modules/host"
	"labhand/modules/systemd"
	"labhand/schema"
	"labhand/schema/jsontree"
)

const fixture = "lab.gob.gz"

// take is all that one call asked of the host.
type take struct {
	Began   time.Time
	Machine *machinetest.Recording
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run makes one call, with new connections, and approves it if it asks.
func (c call) run(t *testing.T, dir string, on machine.Machine) {
	t.Helper()
	// Some scripts hold a random marker, and print it back.
	cryptotest.SetGlobalRandom(t, uint64(slices.Index(calls(), c)))
	hosts := []machine.Host{{Name: "lab", Machine: on, Config: hostConfig()}}
	g := gatetest.Build(t, dir, "limits: {result_bytes: 30000}", func(cfg *config.Config) []*schema.Module {
		store := state.Open(dir)
		access := files.Access{Store: store}
		return []*schema.Module{lab.New(cfg), docker.NewWithFiles(hosts, access), systemd.New(hosts), host.NewWithStore(hosts, store), filetools.New(hosts, access)}
	})
	defer g.Close()
	view, err := g.View()
	must(t, err)
	asking := gate.Call{Caller: "agent", Tool: c.tool, Arguments: []byte(c.arguments), Patient: true}
	reply := view.Call(t.Context(), asking)
	if (reply.Pending != nil) != (c.plan != "") {
		t.Fatalf("%s: want the plan %q, got %s, %v", c.tool, c.plan, reply.Result, reply.Err)
	}
	if reply.Pending != nil {
		if err := rig.Match(`"~`+c.plan+`"`, jsontree.Str(reply.Pending.Summary)); err != nil {
			t.Errorf("%s: %v", c.tool, err)
		}
		_, err := g.Decide(reply.Pending.ID, state.Answer{Approve: true, Approver: "operator", Code: freshCode(t, g.Store)})
		must(t, err)
		reply = view.Call(t.Context(), asking)
	}
	result, _ := jsontree.Parse(reply.Result) // there is none beside an error
	if err := rig.Match(c.want, result); err != nil || reply.Err != nil {
		t.Errorf("%s: %v, %v\nin %s", c.tool, reply.Err, err, reply.Result)
	}
}

func freshCode(t *testing.T, store *state.Store) string {
	must(t, os.RemoveAll(filepath.Join(store.Dir(), "totp.json")))
	url, err := store.Enrol("operator", "")
	must(t, err)
	key, err := otp.NewKeyFromURL(url)
	must(t, err)
	code, err := totp.GenerateCode(key.Secret(), time.Now())
	must(t, err)
	return code
}

// The clock is set to the time of each take, so that no result ages.
func TestTheToolsOnARecordedHost(t *testing.T) {
	data, err := os.ReadFile(filepath.Join("testdata", fixture))
	must(t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(data))
	must(t, err)
	var takes []take
	must(t, gob.NewDecoder(unpacked).Decode(&takes))
	if len(takes) != len(calls()) {
		t.Fatal("the calls have changed, so record them again: see docs/testing.md")
	}
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		for i, c := range calls() {
			time.Sleep(time.Until(takes[i].Began))
			c.run(t, dir, takes[i].Machine)
		}
		time.Sleep(time.Hour) // for what a tool left to end by itself
	})
}

func TestEachToolOfAHostHasARecordedCall(t *testing.T) {
	for _, tool := range contract.Catalogue(t) {
		called := slices.ContainsFunc(calls(), func(c call) bool { return c.tool == tool.Name })
		if _, excused := unrecorded()[tool.Name]; slices.Contains([]string{"docker", "systemd", "host", "files"}, tool.Module) && called == excused {
			t.Errorf("%s needs either a call or a reason to have none", tool.Name)
		}
	}
}

// TestRecord makes the same calls on the real host, and holds them to the same results.
func TestRecord(t *testing.T) {
	if os.Getenv("LABHAND_CAPTURE") == "" {
		t.Skip("SKIPPED: LABHAND_CAPTURE is not set")
	}
	plant := func(host *rig.Lab) {
		host.Plant(t, "healthy", "oom", "unhealthy", "failed", "disk")
		for _, script := range []string{"../dockersuite/tools.sh", "../hostsuite/gear.sh", "../hostsuite/upkeep.sh", "world.sh"} {
			host.Install(t, script)
		}
		host.Sh(t, ". /share/world.sh")
		t.Cleanup(func() {
			if data, err := os.ReadFile(filepath.Join(host.Share(), fixture)); !t.Failed() {
				must(t, errors.Join(err, os.WriteFile(filepath.Join("testdata", fixture), data, 0o644)))
			}
		})
	}
	if !rig.InsideWith(t, plant, "LABHAND_CAPTURE=1") {
		return
	}
	var takes []take
	dir, source := t.TempDir(), machine.Hosts(map[string]machine.Config{"lab": {}})[0].Machine
	for _, c := range calls() {
		takes = append(takes, take{time.Now(), machinetest.Record(source)})
		c.run(t, dir, takes[len(takes)-1].Machine)
	}
	for _, take := range takes {
		take.Machine.Source = nil
	}
	var data bytes.Buffer
	packed, _ := gzip.NewWriterLevel(&data, gzip.BestCompression) // the level exists
	must(t, errors.Join(gob.NewEncoder(packed).Encode(takes), packed.Close()))
	must(t, os.WriteFile("/share/"+fixture, data.Bytes(), 0o644))
}
