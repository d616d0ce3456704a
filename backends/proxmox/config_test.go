package proxmox

import (
	"strings"
	"testing"
)

func TestWhatPeoplePasteAsAURLWorksOrNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"https://pve.example:8006/api2/json/":         "https://pve.example:8006",
		"https://pve.example:8006/#v1:0:=qemu%2F100:": "https://pve.example:8006",
		"HTTPS://pve.example/?console=kvm":            "https://pve.example:8006",
		" pve.example ":                               "https://pve.example:8006",
		"192.0.2.1:8007":                              "https://192.0.2.1:8007",
		"2001:db8::1":                                 "https://[2001:db8::1]:8006",
		"https://proxy.example:443/pve/":              "https://proxy.example:443/pve",
		"http://pve.example:8006":                     "url: must begin with https://",
		"https://root:hunter22@pve.example":           "url: must not hold a user or password",
		"https://a.example, https://b.example":        "url: must be one address",
		"https://pve.example:80060":                   "url: 80060 is not a port",
		"https://":                                    "url: is not an address",
	} {
		c := Config{URL: []string{text}, TokenID: "u@pve!t", TokenSecret: "secret"}
		if err := c.Validate(); err == nil && c.URL[0] != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gives %q, %v, want %s", text, c.URL[0], err, want)
		}
	}
}

func TestAFingerprintIsTakenInAnyUsualForm(t *testing.T) {
	want := strings.Repeat("AB:", 31) + "AB"
	for _, text := range []string{want, strings.ToLower(want), strings.Repeat("ab", 32), "sha256 Fingerprint=" + want, "SHA256:" + want, strings.Repeat("AB ", 32)} {
		pins := Config{Fingerprint: []string{text}}
		if err := pins.trust().Validate(); (err == nil) != (want != "") || err == nil && pins.Fingerprint[0] != want {
			t.Errorf("%q gives %q, %v", text, pins.Fingerprint, err)
		}
	}
}

func TestAMistakeInTheCredentialsNamesItsKeyAndNoSecret(t *testing.T) {
	pin := []string{strings.Repeat("ab", 32)}
	for want, c := range map[string]Config{
		"token_id: must be user@realm!name": {TokenID: "agent", TokenSecret: "hunter22"},
		"token_id: ends before the =":       {TokenID: "PVEAPIToken=u@pve!t=hunter22"},
		"token_secret: is required":         {TokenID: "u@pve!t"},
		"token_secret: must be":             {TokenID: "u@pve!t", TokenSecret: "u@pve!t=hunter22"},
		"fingerprint: must be a SHA-256":    {Fingerprint: []string{strings.Repeat("ab", 20)}},
		"insecure: would turn off":          {TokenID: "u@pve!t", TokenSecret: "hunter22", Fingerprint: pin, Insecure: true},
		"ca_file: would not be used":        {TokenID: "u@pve!t", TokenSecret: "hunter22", Fingerprint: pin, CAFile: "ca.pem"},
	} {
		c.URL = []string{"pve.example"}
		if err := c.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
