package docker

import (
	"strings"
	"testing"
)

func filesOf(compose, env string) *projectFiles {
	f := &projectFiles{project: Project{Name: "app", Dir: "/opt/app"}, variables: variables{}, needs: map[string][]string{}}
	f.add(wanted{role: variablesFile}, Source{Path: "/opt/app/.env", Content: []byte(env), Env: true})
	f.add(wanted{dir: "/opt/app"}, Source{Path: "/opt/app/compose.yaml", Content: []byte(compose)})
	return f
}

func TestTheFilesThatAComposeFileNamesAreFound(t *testing.T) {
	const env = "\ufeffBASE=/etc/app\r\nexport ENVS=${BASE}/env\r\n"
	for compose, want := range map[string]string{
		`services: {a: {env_file: [a.env, {path: "${ENVS}/b.env", required: false}]}}`: "/opt/app/a.env /etc/app/env/b.env",
		`{x-base: &b {env_file: "${PWD}/${NAME:-c}.env"}, services: {a: {<<: *b}}}`:    "/opt/app/c.env",
		`services: {a: {extends: {file: ../base.yaml, service: b}}}`:                   "/opt/base.yaml",
		`include: [db/c.yaml, {path: [d.yaml, e.yaml], env_file: d.env}]`:              "/opt/app/db/.env /opt/app/db/c.yaml /opt/app/d.env /opt/app/d.yaml /opt/app/e.yaml",
		`services: {a: {env_file: ~/a.env}}`:                                           "incomplete",
		`include: ["oci://registry.example/app"]`:                                      "incomplete",
		`services: &s {a: *s}`: "incomplete",
	} {
		f := filesOf("{}", env)
		var got []string
		for _, w := range f.add(wanted{dir: "/opt/app"}, Source{Content: []byte(compose)}) {
			got = append(got, w.path)
		}
		if f.incomplete {
			got = append(got, "incomplete")
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q", compose, got)
		}
	}
}

func TestOnlyAMoveThatTheAccountCausesIsRefused(t *testing.T) {
	for _, c := range []struct {
		volume, was, source string
		refused             bool
	}{
		{`"~/b:/data"`, "/root/a", "/root/b", false},
		{`"~/b:/data"`, "/home/olga/a", "/root/b", true},
		{`"~/b:/other"`, "/home/olga/b", "/root/b", false},
		{`{type: bind, source: "${XDG_DATA_HOME:-${HOME}/share}/a", target: /data}`, "/home/olga/share/a", "/root/share/a", true},
		{`"${PWD}/b:/data"`, "/opt/app/a", "/opt/app/b", false},
		{`"${PWD}/a:/data"`, "/home/olga/a", "/opt/app/a", true},
		{`"./${USER}/:/data"`, "/opt/app/olga", "/opt/app/root", true},
		{`"${POOL}/a:/data"`, "/mnt/old/a", "/mnt/pool/a", false},
		{`"${OTHER:-/srv}/a:/data"`, "", "/srv/a", false},
	} {
		f := filesOf("services: {app: {volumes: ["+c.volume+"]}}", "POOL=/mnt/pool")
		if err := (ProjectConfig{Project: f.project, files: f}).CheckMount("app", "/data", c.was, c.source); (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAComplaintNamesTheFileAndNotItsValues(t *testing.T) {
	for _, c := range []struct{ compose, env, stderr, want string }{
		{"a:\n\tb: c", "", "yaml: line 2: found character that cannot start any token", "/opt/app/compose.yaml: yaml: line 2: found character that cannot start any token"},
		{"{}", "x#hunter2", `line 1: unexpected character "#" in variable name "x#hunter2"`, "/opt/app/.env: line 1: unexpected character"},
		{"{}", "A=\"one\ntwo", "failed to read /opt/app/.env: line 2: unterminated quoted value \"one\ntwo", "failed to read /opt/app/.env: line 2: unterminated quoted value"},
	} {
		if got := filesOf(c.compose, c.env).complaint(t.Context(), c.stderr); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
