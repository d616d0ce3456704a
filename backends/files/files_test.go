package files

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"labhand/backends/machine"
	"labhand/internal/state"
	"labhand/schema"
)

// site is a directory whose child rw may be written, ro read, and out neither.
type site struct {
	*Client
	t   *testing.T
	dir string
}

func newSite(t *testing.T) site {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("files needs Linux")
	}
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	config := machine.Config{Files: &machine.FilesConfig{Read: []string{dir + "/ro"}, Write: []string{dir + "/rw"}}}
	access := Access{Store: state.Open(dir + "/rw/kept"), Private: []string{dir + "/rw/kept", dir + "/rw/own.yaml"}}
	s := site{access.On(machine.Hosts(map[string]machine.Config{"lab": config})[0]), t, dir}
	s.sh("mkdir rw ro out; echo outside >out/secret")
	return s
}

func (s site) sh(script string) string {
	s.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = s.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (s site) put(name, content string) {
	s.t.Helper()
	if err := os.WriteFile(s.dir+"/"+name, []byte(content), 0o640); err != nil {
		s.t.Fatal(err)
	}
}

func (s site) text(name string) Text {
	s.t.Helper()
	text, err := s.Load(s.t.Context(), s.dir+"/"+name, ToWrite)
	if err != nil {
		s.t.Fatal(err)
	}
	return text
}

func (s site) write(d Draft, err error) Draft {
	s.t.Helper()
	if err == nil {
		_, err = s.Check(s.t.Context(), d)
	}
	if err == nil {
		_, err = s.Write(s.t.Context(), d)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return d
}

func (s site) read(name string, q Query) (Lines, error) {
	p, err := s.Locate(s.t.Context(), s.dir+"/"+name, ToRead)
	if err == nil {
		err = s.Expect(s.t.Context(), p, TypeFile)
	}
	if err != nil {
		return Lines{}, err
	}
	return s.Read(s.t.Context(), p, q)
}

func (s site) shown(name string) string {
	s.t.Helper()
	lines, err := s.read(name, Query{Limit: 1000})
	if err != nil {
		s.t.Fatal(err)
	}
	return strings.Join(schema.Each(lines.Lines, func(l Line) string { return l.Text }), "\n")
}

func wantError(t *testing.T, err error, code schema.Code, part string) {
	t.Helper()
	if !schema.Is(err, code) || !strings.Contains(err.Error(), part) {
		t.Errorf("want %s with %q, got: %v", code, part, err)
	}
}

func TestAPathOutsideIsDeniedAlikeWhetherOrNotItExists(t *testing.T) {
	s := newSite(t)
	s.sh("ln -s ../out rw/away; ln -s ../out/none rw/dangling; ln -s loop out/loop; mkdir rw2; touch rw2/a")
	for _, name := range []string{"out/secret", "out/none", "out/secret/below", "out/loop", "rw/../out/secret", "rw/away/secret", "rw/away/none", "rw/away/../out/secret", "rw/dangling", "rw2/a", "rw/none/../../out/secret"} {
		_, err := s.read(name, Query{Limit: 1})
		wantError(t, err, schema.Denied, name+" is refused: with its links resolved, it is not under")
	}
	_, err := s.Load(t.Context(), s.dir+"/ro/a", ToWrite)
	wantError(t, err, schema.Denied, "files.write")
}

func TestKeysHashesAndLabhandsOwnFilesAreNeverRead(t *testing.T) {
	s := newSite(t)
	s.sh(`cd rw; mkdir -p other/audit other/requests conf/credentials; touch other/format other/requests/a conf/mcp-servers.yaml conf/credentials/pve own.yaml id_ed25519
		printf -- '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n-----BEGIN EC PRIVATE KEY-----\nAAAA\n' >both.txt
		echo 'root:*:19000:0:99999:7:::' >copy; echo 'ann:$apr1$abc$def' >users; gzip <copy >copy.gz; ln -s own.yaml plain`)
	for _, name := range []string{"other/requests/a", "conf/mcp-servers.yaml", "conf/credentials/pve", "own.yaml", "plain", "kept/none", "id_ed25519", "both.txt", "copy", "copy.gz", "users"} {
		_, err := s.read("rw/"+name, Query{Limit: 1})
		wantError(t, err, schema.Denied, "are never read or written")
	}
}

func TestAPathSwappedAfterItWasJudgedIsDenied(t *testing.T) {
	for _, swap := range []string{"rm rw/d/file; ln -s ../../out/file rw/d/file", "mv rw/d rw/e; ln -s ../out rw/d", "rm rw/d/file; mkfifo rw/d/file"} {
		s := newSite(t)
		s.sh("mkdir rw/d; mv out/secret out/file; echo outside >rw/d/file")
		text := s.text("rw/d/file")
		d, err := text.Replace("outside", "changed")
		if err != nil {
			t.Fatal(err)
		}
		s.sh(swap)
		_, err = s.Read(t.Context(), text.Place, Query{Limit: 1})
		wantError(t, err, schema.Denied, "moved or replaced")
		_, err = s.Write(t.Context(), d)
		wantError(t, err, schema.Denied, "moved or replaced")
		if got := s.sh("ls -A out; cat out/file"); got != "file\noutside\n" {
			t.Errorf("after %s: %q", swap, got)
		}
	}
}

func TestAnEditKeepsEveryOtherByte(t *testing.T) {
	s := newSite(t)
	for _, c := range [][4]string{
		{"\uFEFFa=1\r\nb=2\r\nc=3", "a=1\nb=2", "a=1\nx\nb=4", "\uFEFFa=1\r\nx\r\nb=4\r\nc=3"},
		{"caf\xe9 \xff\x81\x01 = 1\n", "\uFFFD\x01 = 1", "\uFFFD\x01 = 2", "caf\xe9 \xff\x81\x01 = 2\n"},
		{"a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nd", "a\r\nb\nd\r\n"},
		{"-n %s \\n 'x' $(y) é\n", "é", "è", "-n %s \\n 'x' $(y) è\n"},
		{"all", "all", "", ""},
	} {
		for _, links := range []string{"", "ln rw/f rw/g"} {
			s.sh("rm -f rw/f rw/g")
			s.put("rw/f", c[0])
			s.sh(links)
			s.write(s.text("rw/f").Replace(c[1], c[2]))
			if got := s.sh("stat -c %a rw/f; test ! -e rw/g || cmp rw/f rw/g; ls -A rw | grep labhand || cat rw/f"); got != "640\n"+c[3] {
				t.Errorf("%q became %q", c[0], got)
			}
		}
	}
}

func TestAHiddenValueCanNotBeGuessedAndStaysHiddenWithoutItsLabel(t *testing.T) {
	s := newSite(t)
	s.put("rw/app.conf", "port = 1\npassword = tr0ub4dor-x\n")
	text := s.text("rw/app.conf")
	_, right := text.Replace("= tr0", "x")
	_, wrong := text.Replace("= zzz", "x")
	if right == nil || right.Error() != wrong.Error() {
		t.Errorf("a right guess gives %v, and a wrong one %v", right, wrong)
	}
	guessed, _ := text.Replace("[redacted]", "tr0ub4dor-x")
	if diff := strings.Join(guessed.Diff().Lines, "\n"); !strings.HasSuffix(diff, "-password = [redacted]\n+password = tr0ub4dor-x") {
		t.Errorf("the agent's own text:\n%s", diff)
	}
	d := s.write(text.Replace("password = ", "x"))
	if diff := strings.Join(d.Diff().Lines, "\n"); diff != "@@ -1,2 +1,2 @@\n port = 1\n-password = [redacted]\n+x[redacted]" {
		t.Errorf("the diff:\n%s", diff)
	}
	for _, stranger := range []string{"", "sed -i s/port/Port/ rw/app.conf"} {
		if s.sh(stranger); !strings.HasSuffix(s.shown("rw/app.conf"), "\nx[redacted]") {
			t.Errorf("after %q: %s", stranger, s.shown("rw/app.conf"))
		}
	}
}

func TestAStacksSecretsAreHiddenInItsOtherFiles(t *testing.T) {
	s := newSite(t)
	s.sh(`mkdir -p rw/Wiki/conf; cd rw/Wiki; echo DB_PASSWORD=first-s3cret >.env; printf 'API_TOKEN=second-s3cret\nODD=x\nDB_HOST=db\n' >vars
		echo 'services: {a: {env_file: vars, environment: {ADMIN_PASS: third-s3cret}}}' >compose.yaml; echo 'use first-s3cret second-s3cret third-s3cret' >conf/a`)
	if got := s.shown("rw/Wiki/conf/a") + " " + s.shown("rw/Wiki/vars"); got != "use [redacted] [redacted] [redacted] API_TOKEN=[redacted]\nODD=[redacted]\nDB_HOST=db" {
		t.Error(got)
	}
	d, _ := s.text("rw/Wiki/.env").Replace("DB_", "PG_")
	if got := d.Made().Aliases; len(got) != 1 || got[0] != "wiki" {
		t.Errorf("the aliases are %q", got)
	}
}

func TestRestoreUndoesAnEditAndACreation(t *testing.T) {
	s := newSite(t)
	restore := func(number int) (Draft, error) {
		d, _, err := s.Restore(t.Context(), s.dir+"/rw/a/b/.env", number)
		return d, err
	}
	s.write(s.text("rw/a/b/.env").Create("PASSWORD=first-one\n"))
	s.write(s.text("rw/a/b/.env").Replace("[redacted]", "second-one"))
	if diff := strings.Join(s.write(restore(0)).Diff().Lines[1:], " "); diff != "-PASSWORD=[redacted] +PASSWORD=[redacted]" || s.sh("cat rw/a/b/.env") != "PASSWORD=first-one\n" {
		t.Error(diff)
	}
	s.write(restore(1))
	s.sh("test ! -e rw/a")
	s.write(restore(0))
	if got := s.sh("stat -c %a rw/a rw/a/b/.env; cat rw/a/b/.env"); got != "755\n600\nPASSWORD=first-one\n" {
		t.Error(got)
	}
}

func TestAFailedCheckOrAStrangersEditLeavesTheFile(t *testing.T) {
	s := newSite(t)
	s.config.Validators = map[string][]string{s.dir + "/rw/v": {"sh", "-c", "! grep -rh bad " + s.dir + "/rw/v"}}
	s.sh(`mkdir rw/v; echo 'good password=s3cret-value' >rw/v/a; echo '{"a": 1}' >rw/a.json; echo 'a: 1' >rw/a.yml; printf '[Service]\nA=1\n' >rw/a.service`)
	for _, name := range []string{"rw/a.json", "rw/a.yml", "rw/a.service"} {
		d, _ := s.text(name).Replace("1", "[1\n}}")
		_, err := s.Check(t.Context(), d)
		wantError(t, err, schema.Invalid, "valid")
	}
	edit, _ := s.text("rw/v/a").Replace("good password=", "bad ")
	_, err := s.Write(t.Context(), edit)
	wantError(t, err, schema.Failed, "is as it was: bad [redacted]")
	made, _ := s.text("rw/v/new/b").Create("bad\n")
	_, err = s.Write(t.Context(), made)
	wantError(t, err, schema.Failed, "is as it was")
	s.sh("echo more >>rw/v/a")
	_, err = s.Write(context.Background(), edit)
	wantError(t, err, schema.Conflict, "has changed")
	if kept, _ := s.Revisions(edit.From.Path); len(kept) > 0 || s.sh("ls -A rw/v; cat rw/v/a") != "a\ngood password=s3cret-value\nmore\n" {
		t.Errorf("%v, %s", kept, s.sh("ls -A rw/v; cat rw/v/a"))
	}
}

func TestPagesGiveEachLineOnceInBothDirections(t *testing.T) {
	s := newSite(t)
	s.sh(`seq -f '%090g' 3000 >ro/a.log; head -c 300000 /dev/zero | tr '\0' x >>ro/a.log; printf '\nlast' >>ro/a.log; gzip <ro/a.log >ro/a.log.1.gz; cp ro/a.log ro/a.txt`)
	for _, name := range []string{"ro/a.log", "ro/a.log.1.gz", "ro/a.txt"} {
		for _, fromEnd := range []bool{false, true} {
			var all []Line
			for q := (Query{FromEnd: fromEnd, Limit: 1000}); len(all) == 0 || q.Cursor != ""; {
				page, err := s.read(name, q)
				if err != nil {
					t.Fatal(err)
				}
				if q.Cursor = page.Cursor; fromEnd {
					all = append(page.Lines, all...)
				} else {
					all = append(all, page.Lines...)
				}
			}
			if len(all) != 3002 || all[3001].Text != "last" || !strings.HasSuffix(all[2499].Text, "02500") || !fromEnd && all[3001].Number != 3002 {
				t.Errorf("%s from the end (%t) has %d lines", name, fromEnd, len(all))
			}
		}
	}
}

func TestWhatIsNoTextGivesAClearError(t *testing.T) {
	s := newSite(t)
	s.sh(`cd rw; mkfifo pipe; cp /bin/sh program; printf '\377\376a\0' >wide; echo text >fake.gz; seq 300000 >large; ln -s loop loop; touch nginx.conf`)
	for name, part := range map[string]string{"pipe": "is a pipe", "program": "binary", "wide": "UTF-16", "fake.gz": "damaged", "loop": "too many links", ".": "is a directory"} {
		_, err := s.read("rw/"+name, Query{Limit: 1})
		wantError(t, err, schema.Invalid, part)
	}
	_, err := s.Load(t.Context(), s.dir+"/rw/large", ToWrite)
	wantError(t, err, schema.Invalid, "over 1 MiB")
	_, err = s.read("rw/ngnix.conf", Query{Limit: 1})
	wantError(t, err, schema.NotFound, "rw/nginx.conf")
}

func TestNamesAreKnownWithTheirUsualEndings(t *testing.T) {
	c := newSite(t).Client
	forbidden := func(file string) bool { return c.forbidden(file) != "" }
	for _, kind := range []struct {
		is      func(string) bool
		yes, no string
	}{
		{forbidden, "/etc/shadow- /etc/gshadow- /etc/shadow~ /a/ca-key.pem /a/server_key.pem /a/privkey2.pem /a/.htpasswd /home/a/.config/labhand/x /sys", "/a/id_rsa.pub /a/monkey.pem /etc/shadowsocks /system"},
		{isEnvName, "/a/.env /a/.env.bak /a/.env-prod /a/db.env /a/db.env~", "/a/.environment /a/envoy.yaml"},
		{isComposeName, "/a/compose.yml /a/compose.override.yaml /a/compose-dev.yml /a/docker-compose.yml", "/a/composer.yml"},
		{IsLog, "/var/log/syslog /a/b.log.1 /a/b.log-20260101.gz /a/error_log /a/logs/b.txt", "/var/log/wtmp /etc/rsyslog.conf /a/catalog /a/b.login"},
	} {
		for file := range strings.FieldsSeq(kind.yes + " " + kind.no) {
			if want := slices.Contains(strings.Fields(kind.yes), file); kind.is(file) != want {
				t.Errorf("%s: want %t", file, want)
			}
		}
	}
}

func TestACheckThatFailedBeforeDoesNotHoldAnEditBack(t *testing.T) {
	s := newSite(t)
	s.config.Validators = map[string][]string{s.dir + "/rw/v": {"sh", "-c", "! grep -rh bad " + s.dir + "/rw/v"}}
	s.sh("mkdir rw/v")
	for name, c := range map[string]struct{ content, note, warning string }{
		"rw/v/a":       {"bad 1\nbad 2\n", "makes it fail", "failed before the change, and still fails: bad 2"},
		"rw/a.json":    {"// why\n{\"bad 1\": 1}", "not valid JSON now, and still won't be: line 1", "still not valid JSON: line 1"},
		"rw/a.yaml":    {"{% if a %}\nb: bad 1\n{% endif %}\n", "not valid YAML now", "still not valid YAML"},
		"rw/a.service": {"[Service]\nbad 1\nworse\n", "not a valid unit file now", "still not a valid unit file"},
	} {
		s.put(name, c.content)
		d, _ := s.text(name).Replace("bad 1", "good=1")
		checked, checkErr := s.Review(t.Context(), d)
		written, err := s.Apply(t.Context(), d)
		if checkErr != nil || err != nil || !strings.Contains(strings.Join(checked.Notes, " "), c.note) || !strings.Contains(strings.Join(written.Warnings, " "), c.warning) ||
			s.sh("cat "+name) != strings.Replace(c.content, "bad 1", "good=1", 1) {
			t.Errorf("%s: %v, %v, %v, %v", name, checked, checkErr, written, err)
		}
	}
	unrelated, _ := s.text("rw/v/a").Replace("good=1", "good=2")
	_, refused := s.Write(t.Context(), unrelated)
	wantError(t, refused, schema.Failed, "fix that first")
	// A check that can't be made is not one that failed before.
	s.config.Validators[s.dir+"/rw/v"] = []string{"no-such-program"}
	d, _ := s.text("rw/v/a").Replace("bad 2", "good")
	_, err := s.Write(t.Context(), d)
	wantError(t, err, schema.Failed, "is as it was")
}

func TestOnlyALogOfTextIsEmptied(t *testing.T) {
	s := newSite(t)
	s.sh("echo a >rw/a.conf; cp /bin/sh rw/000003.log; seq 300000 >rw/a.log")
	place := func(name string) Place {
		p, _ := s.Locate(t.Context(), s.dir+"/rw/"+name, ToWrite)
		return p
	}
	wantError(t, s.CanTruncate(t.Context(), place("a.conf")), schema.Invalid, "not a log")
	wantError(t, s.CanTruncate(t.Context(), place("000003.log")), schema.Invalid, "binary")
	log := place("a.log")
	s.sh("mv rw/a.log rw/a.log.1; echo new >rw/a.log")
	_, err := s.Truncate(t.Context(), log)
	wantError(t, err, schema.Conflict, "has changed")
	if freed, err := s.Truncate(t.Context(), place("a.log.1")); err != nil || freed < 1<<20 || s.sh("cat rw/a.log rw/a.log.1") != "new\n" {
		t.Errorf("freed %d: %v", freed, err)
	}
}
