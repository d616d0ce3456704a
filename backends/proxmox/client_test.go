package proxmox

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"labhand/backends/proxmox/pvetest"
	"labhand/schema"
)

func open(t *testing.T, urls ...string) *Client {
	client, err := Open(Config{URL: urls, TokenID: pvetest.TokenID, TokenSecret: pvetest.TokenSecret, Insecure: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func simulate(t *testing.T, options pvetest.Options) *pvetest.Cluster {
	cluster, err := pvetest.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

func TestAChangeThatCouldNotBeSentGoesToTheNextNodeOnce(t *testing.T) {
	cluster := simulate(t, pvetest.Options{})
	_, err := open(t, "https://127.0.0.1:1", cluster.URL).Send(t.Context(), http.MethodPost, "/nodes/pve2/qemu/102/status/start", nil)
	if requests := cluster.Requests(); err != nil || len(requests) != 1 {
		t.Errorf("got %v after %q", err, requests)
	}
}

func TestRefusalsKeepTheirReasonAlsoWhenItIsOnlyInTheStatusLine(t *testing.T) {
	for _, version := range []int{8, 9} {
		client := open(t, simulate(t, pvetest.Options{Version: version}).URL)
		for path, want := range map[string]string{
			"/nodes/pve1/lxc/200/snapshot": "invalid: Proxmox refused: Parameter verification failed. vmstate: property is not defined",
			"/nodes/pve1/lxc/999/snapshot": "not_found: Configuration file 'nodes/pve1/lxc/999.conf' does not exist",
			"/nodes/pve1/nothing":          "failed: this server lacks the call",
		} {
			_, err := client.Send(t.Context(), http.MethodPost, path, Params{"snapname": "aa", "vmstate": "1"})
			if err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("on %d, %s gives %v, want %s", version, path, err, want)
			}
		}
	}
}

func TestTheSimulatorRefusesWhatTheAPIDefinitionDoes(t *testing.T) {
	reference := os.Getenv("LABHAND_REFERENCE")
	if reference == "" {
		t.Skip("SKIPPED: LABHAND_REFERENCE does not name a directory with the API definitions")
	}
	cluster := simulate(t, pvetest.Options{Reference: reference})
	bad := []Params{{"snapname": "aa", "vmstate": "true"}, {"snapname": "a b"}, {"snapname": "aa", "colour": "red"}, {"description": "no name"}}
	for _, params := range bad {
		if _, err := open(t, cluster.URL).Send(t.Context(), http.MethodPost, "/nodes/pve2/qemu/102/snapshot", params); !schema.Is(err, schema.Invalid) {
			t.Errorf("%v gives %v", params, err)
		}
	}
	if got := cluster.Violations(); len(got) != len(bad) {
		t.Errorf("want a violation for each, got %q", got)
	}
}

func TestAServerThatIsNotProxmoxIsAnErrorAndIsNotFollowed(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"did not answer as the Proxmox VE API does": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		"its reply has no data":                     func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") },
		"answered 302":                              func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"over the limit of 32 MB":                   func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 32<<20+1)) },
	} {
		server := httptest.NewTLSServer(handler)
		if _, err := Get[[]Text](t.Context(), open(t, server.URL), "/version", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		server.Close()
	}
}

func TestValuesAreReadInEveryFormThatPerlGivesThem(t *testing.T) {
	type values struct {
		A, B, C Int
		D       Float
		E, F, G Bool
		H, I    Text
	}
	var got values
	err := json.Unmarshal([]byte(`{"a": "100", "b": 1.5e3, "c": "", "d": "0.50", "e": 1, "f": "1", "g": "", "h": 42, "i": null}`), &got)
	if want := (values{100, 1500, 0, 0.5, true, true, false, "42", ""}); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestANameStaysOneSegmentOfAPath(t *testing.T) {
	if got := Path("content", "local:backup/../x?y#z"); got != "/content/local:backup%2F..%2Fx%3Fy%23z" {
		t.Error(got)
	}
}

func TestAPrivilegeThatDoesNotPropagateStaysOnItsPath(t *testing.T) {
	may := Permissions{"/vms": {"VM.Audit": true, "VM.Backup": false, "VM.Clone": true}, "/vms/100": {"VM.Audit": false}}
	if !may.Has("/vms/101", "VM.Clone") || may.Has("/vms/101", "VM.Backup") || may.Has("/vms/100", "VM.Clone") ||
		!may.HasAll("/vms", "VM.Audit") || may.HasAll("/vms", "VM.Clone") {
		t.Error("the permissions are misread")
	}
}
