package schema_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"labhand/schema"
	"labhand/schema/jsontree"
)

func TestSecretsAreRemovedFromText(t *testing.T) {
	const secret = "s3cr3tVALUE"
	for _, form := range []string{
		"postgres://app:%s@db:5432/x", "redis://:%s@cache", "https://u:p@ss%s@example.com/", "app:%s@tcp(db)/x",
		"password=%s", "DB_PASSWORD: %s", `{"api_key": "%s"}`, `{\"token\":\"%s\"}`, "GET /x?a=1&apikey=%s&b=2", "Server=db;Pwd=%s;Encrypt=true",
		`--password "two %s"`, "--token %s", "--client-secret=%s", "Authorization: Bearer %s", "mysql -u root -p%s db", "redis-cli -h x -a %s ping",
		"curl -s -u bob:%s http://x", "-----BEGIN RSA PRIVATE KEY-----\n%s\n-----END RSA PRIVATE KEY-----", `Environment="APP_KEY=%s"`,
		"pass\x1b[0mword=%s", "ALTER LOGIN a WITH PASSWORD = N'two %s'", "WITH PASSWORD='it''s %s'", "exec p @password=n'a;b=%s'",
	} {
		if got := schema.Text(t.Context(), fmt.Sprintf(form, secret)); strings.Contains(got, secret) || !strings.Contains(got, schema.Redacted) {
			t.Errorf("%q became %q", form, got)
		}
	}
}

func TestAQuoteThatEndsASentenceStays(t *testing.T) {
	if got := schema.Text(t.Context(), `Run "login --password=s3cr3tVALUE". It may fail.`); got != `Run "login --password=[redacted]". It may fail.` {
		t.Error(got)
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"Failed password for root from 192.0.2.1 port 22", "open /run/secrets/db_password: no such file or directory",
		"PASSWORD_FILE=/run/secrets/db", "http://host:8080/users/me@example.com", "PWD=/root", "token_id=agent", "key=value", "docker run -p 80:80 web",
		"nginx@sha256:0123", "--no-password --verbose", "api_key: missing",
	} {
		if got := schema.Text(t.Context(), text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAConfiguredSecretIsRemovedInEachOfItsSpellings(t *testing.T) {
	r := schema.Redactor{}.With(`a b/"c"`, `a b/"c"-longer`)
	if got := r.Text(`a b/"c" a+b%2F%22c%22 a b/\"c\" a b/"c"-longer`); got != strings.TrimSpace(strings.Repeat(schema.Redacted+" ", 4)) {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprintf("%v %#v %+v", schema.Secret("hunter2"), schema.Secret("hunter2"), struct{ S schema.Secret }{"hunter2"}); strings.Contains(got, "hunter2") {
		t.Errorf("printed as %s", got)
	}
}

func TestCommandLinesAndEnvironmentsLoseTheirSecrets(t *testing.T) {
	var r schema.Redactor
	got := r.Args([]string{"app", "--password", "two words", "--port", "80", "TOKEN=a b"})
	if want := []string{"app", "--password", schema.Redacted, "--port", "80", "TOKEN=" + schema.Redacted}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if r.Env("TZ", "UTC") != "UTC" || r.Env("ANYTHING", "x") != schema.Redacted {
		t.Error("only harmless names may keep their values")
	}
	if got := r.WithEnv([]string{"DB_PASS=tr0ub4dor", "MODE=production"}).Text("using tr0ub4dor in production"); got != "using [redacted] in production" {
		t.Errorf("got %s", got)
	}
}

func TestAKnownSecretGoesOnlyAsAWholeWordAndNeverIfItIsACommonOne(t *testing.T) {
	r := schema.Redactor{}.WithEnv([]string{
		"A_PASSWORD=postgres", "B_PASSWORD=sunflower", "DB_USER=tandoor", "DB_PASSWORD=tandoor", "DATABASE_URL=postgres://app:p%40ssw0rd@db/app",
		"C_SECRET=/Zk3vQ8m+B1x", "TLS_KEY=/etc/ssl/site.key",
	})
	got := r.Text("postgres sunflowers sunflower -psunflower /opt/tandoor p@ssw0rd p%40ssw0rd /Zk3vQ8m+B1x /etc/ssl/site.key password=postgres")
	if want := "postgres sunflowers * -p* /opt/tandoor * * * /etc/ssl/site.key password=*"; got != strings.ReplaceAll(want, "*", schema.Redacted) {
		t.Errorf("got %s", got)
	}
}

func TestTheConfigShowsAndHidesVariablesByName(t *testing.T) {
	r := schema.Redactor{}.WithNames([]string{"db_*", "MAP_KEY"}, []string{"*_LICENSE", "TOR_HOST"})
	for pair, want := range map[string]string{
		"MQ_HOST=dbb": "dbb", "MQ_PORT=1": "1", "ZIP_LEVEL=9": "9", "MQ_HOST=bob:pw1@mq": "bob:*@mq", "MQ_NAME=x": "*", "DB_NAME=app": "app",
		"DB_URL=pg://a:b1@c": "pg://a:*@c", "DB_PASSWORD=x": "*", "MAP_KEY=public1": "public1", "DB_LICENSE=x": "*", "TOR_HOST=x": "*",
	} {
		name, value, _ := strings.Cut(pair, "=")
		// The gate passes the whole pair through Text afterwards.
		if got := r.Text(name + "=" + r.Env(name, value)); got != name+"="+strings.ReplaceAll(want, "*", schema.Redacted) {
			t.Errorf("%s became %s", pair, got)
		}
	}
	if got := r.WithEnv([]string{"APP_LICENSE=ABCD-1234"}).Text("using ABCD-1234"); got != "using [redacted]" {
		t.Errorf("got %s", got)
	}
}

func TestAnEnvironmentFileIsRedactedAsAnEnvironmentIs(t *testing.T) {
	const file = "\uFEFFDB_HOST=db\n# was tr0ub4dor\nexport DB_PASS = 'tr0ub4dor' # new\n#OLD=x y\n\nPEM=\"one\nTZ=two\"\nLONG=a\\\nb\nEMPTY=\nstray words\nTZ=\"UTC\""
	const want = "\uFEFFDB_HOST=db\n# was *\nexport DB_PASS = '*' # new\n#OLD=*\n\nPEM=\"*\n*\"\nLONG=*\n*\nEMPTY=\n*\nTZ=\"UTC\""
	for _, ending := range []string{"\n", "\r\n"} {
		if got := (schema.Redactor{}).EnvFile(strings.ReplaceAll(file, "\n", ending)); got != strings.NewReplacer("\n", ending, "*", schema.Redacted).Replace(want) {
			t.Errorf("got %q", got)
		}
	}
}

func TestALoneCarriageReturnEndsAVariable(t *testing.T) {
	if got := (schema.Redactor{}).EnvFile("DB_HOST=db\rOTHER=x\r"); got != "DB_HOST=db\rOTHER=[redacted]\r" {
		t.Errorf("got %q", got)
	}
}

func TestProgramsLoseThePasswordsAmongTheirArguments(t *testing.T) {
	for _, line := range []string{
		"/usr/bin/mysql -u root -p* db", "mysql -p db", "sshpass -p * ssh -p 22 host", "redis-cli -p 6379 -a * ping", "curl -u bob:* http://x", "docker login -u bob -p *",
		"docker run --name mongo -p 1:1 mongo", "smbclient -U bob%* //nas/x", "htpasswd -bB file bob *", "mosquitto_pub -p 1883 -P * -t x", "app --token=* --no-password x",
	} {
		fill := func(secret string) []string {
			return schema.Each(strings.Fields(line), func(word string) string { return strings.ReplaceAll(word, "*", secret) })
		}
		if got := (schema.Redactor{}).Args(fill("two words")); !slices.Equal(got, fill(schema.Redacted)) {
			t.Errorf("%s became %q", line, got)
		}
	}
}

func TestJSONLosesSecretsByKeyAndKeepsWhatSaysThereIsNone(t *testing.T) {
	value, _ := jsontree.Parse([]byte(`{"password":null,"token":false,"secret":7,"env":[{"value":"x","name":"DB_PASS"},{"name":"TZ","value":"UTC"}]}`))
	const want = `{"password":null,"token":false,"secret":"[redacted]","env":[{"value":"[redacted]","name":"DB_PASS"},{"name":"TZ","value":"UTC"}]}`
	if got := string(schema.Redactor{}.Value(value).JSON()); got != want {
		t.Errorf("got %s", got)
	}
}

func TestCuttingTwiceCountsAllThatIsGone(t *testing.T) {
	if got := schema.Cut(schema.Cut(strings.Repeat("a", 5000), 100), 3); got != "aaa…[cut 4997 bytes]" {
		t.Errorf("got %s", got)
	}
}

func FuzzTextForPeopleHoldsNoControlCharacter(f *testing.F) {
	f.Add("a\x1b]0;title\x07\u202eb\r\n\u200b\xff password=\"")
	f.Add(`token: \" --secret '`)
	f.Fuzz(func(t *testing.T, raw string) {
		shown := schema.Printable(schema.Cut(schema.Text(t.Context(), raw), 20))
		if strings.ContainsFunc(shown, func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Cf, r) }) {
			t.Errorf("%q is shown as %q", raw, shown)
		}
	})
}
