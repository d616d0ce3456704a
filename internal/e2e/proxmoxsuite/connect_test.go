package proxmoxsuite

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"labhand/backends/proxmox/pvetest"
	"labhand/internal/e2e/rig"
)

func withURLs(cluster *pvetest.Cluster, urls ...string) string {
	return strings.Replace(cluster.Config("home"), cluster.URL, `["`+strings.Join(urls, `", "`)+`"]`, 1)
}

func TestACertificateIsVerifiedAndAnUntrustedOneShowsItsFingerprint(t *testing.T) {
	t.Parallel()
	cluster, ca := simulate(t, pvetest.Options{}), filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, cluster.CA(), 0o600); err != nil {
		t.Fatal(err)
	}
	other, loose := strings.Repeat("ab", 32), strings.ToLower(strings.ReplaceAll(cluster.Fingerprint, ":", ""))
	for key, fails := range map[string]string{
		"":                      "unavailable: .*not trusted.*" + cluster.Fingerprint,
		"fingerprint: " + other: "unavailable: .*not a pinned one.*" + cluster.Fingerprint,
		"ca_file: " + ca + "x":  "unavailable: ca_file: .*no such file",
		"ca_file: " + ca:        "", "insecure: true": "", "fingerprint: [" + other + ", " + loose + "]": "",
	} {
		config := regexp.MustCompile(`fingerprint: .*`).ReplaceAllLiteralString(cluster.Config("home"), key)
		if reply := rig.Launch(t, rig.Setup{Config: config}).Call(t, "pve_nodes", ""); fails == "" {
			reply.Want(t, `{"total": 3}`)
			sent(t, cluster, 2)
		} else {
			reply.Fails(t, fails)
			sent(t, cluster, 0)
		}
	}
}

func TestReadsFailOverAndStayWithTheNodeThatAnswers(t *testing.T) {
	t.Parallel()
	hung, good := simulate(t, pvetest.Options{}), simulate(t, pvetest.Options{})
	hung.Inject(pvetest.Mishap{Status: pvetest.Hang})
	agent := rig.Launch(t, rig.Setup{Config: withURLs(good, nowhere, hung.URL, good.URL+"/api2/json/#v1:0:18")})
	agent.Call(t, "pve_nodes", "").Want(t, `{"total": 3}`)
	hung.Requests()
	agent.Call(t, "pve_nodes", "").Want(t, `{"total": 3}`)
	sent(t, hung, 0)
}

func TestCheckNamesADeadURLWhileAnotherWorks(t *testing.T) {
	t.Parallel()
	const dead = "https://127.0.0.1:1"
	cluster := simulate(t, pvetest.Options{})
	for _, urls := range [][]string{{dead, cluster.URL}, {cluster.URL, dead}, {cluster.URL}} {
		out := rig.New(t, rig.Setup{Config: withURLs(cluster, urls...)}).Run(t, "check")
		if strings.Contains(out, "127.0.0.1:1 can't be reached") != (len(urls) > 1) {
			t.Errorf("%v: %s", urls, out)
		}
	}
}
