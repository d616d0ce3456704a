package files

import "testing"

func TestASecretThatOnlyItsFilesNameMarksIsHidden(t *testing.T) {
	s := newSite(t)
	s.sh("mkdir rw/secrets")
	for name, c := range map[string][2]string{
		".pgpass":         {"# a note\r\ndb:5432:*:app:tiger:lily\r\n", "# a note\ndb:5432:*:app:[redacted]"},
		"sasl_passwd":     {"[smtp.example]:587 me@example.org:tiger lily\n", "[smtp.example]:587 me@example.org:[redacted]"},
		"secrets.yaml":    {"# a note\nwifi: \"tiger lily\"\nmqtt: t\n", "# a note\nwifi: \"[redacted]\"\nmqtt: [redacted]"},
		"restic-password": {"tiger=lily==\n", "[redacted]"},
		"secrets/db":      {"tigerlily", "[redacted]"},
		"password.txt":    {"# for the wiki\ntiger lily\n", "# for the wiki\n[redacted]"},
		"auth.txt":        {"ann\r\ntigerlily\r\n", "ann\n[redacted]"},
		"rsyncd.secrets":  {"ann:tigerlily\n", "ann:[redacted]"},
		"chap-secrets":    {`ann * "tiger lily" *`, "ann * [redacted] *"},
		"set-password.sh": {"passwd ann\n", "passwd ann"},
		"common-password": {"session required pam_unix.so\nsession optional pam_systemd.so\n", "session required pam_unix.so\nsession optional pam_systemd.so"},
		"hostname":        {"tigerlily\n", "tigerlily"},
	} {
		if s.put("rw/"+name, c[0]); s.shown("rw/"+name) != c[1] {
			t.Errorf("%s shows as %q", name, s.shown("rw/"+name))
		}
	}
}

func TestAnUnclosedQuoteHidesOnlyItsOwnLineAndCanBeFixed(t *testing.T) {
	s := newSite(t)
	s.put("rw/.env", "TITLE=\"My wiki\nTZ=UTC\nLOG_LEVEL=info\n")
	s.write(s.text("rw/.env").Replace("TITLE=[redacted]", "TITLE=wiki"))
	if got := s.shown("rw/.env"); got != "TITLE=[redacted]\nTZ=UTC\nLOG_LEVEL=info" {
		t.Errorf("got %q", got)
	}
}
