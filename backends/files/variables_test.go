package files

import (
	"slices"
	"strings"
	"testing"

	"labhand/schema"
	"labhand/schema/redact"
)

func TestAValueIsASecretWhereverItsStackUsesItAsOne(t *testing.T) {
	s := newSite(t)
	s.host.Config.Stacks = []string{s.dir + "/out"}
	s.sh("mkdir -p out/wiki ro/wiki ro/other")
	s.put("out/wiki/.env", "A=plumtree\nB=peartree\nC=limetree\nD=figtrees\nE=${D}\nF=Xk29fjq81Lmz\nTITLE=handbook\nDATA="+s.dir+"/ro/wiki\n")
	const compose = `services:
  app:
    command: serve --password ${C}
    volumes: ["${DATA}:/data"]
    environment:
      DB_PASSWORD: ${A}
      URL: postgres://app:${B}@db/wiki
      API_TOKEN: "${E:?}"
      SMTP_PASSWORD: ${G:-oaktrees}
      TITLE: ${TITLE}
`
	const log = "plumtree peartree limetree figtrees oaktrees Xk29fjq81Lmz handbook"
	s.put("ro/wiki/app.log", log)
	s.put("ro/other/app.log", log)
	for _, text := range []string{compose, compose + " broken: ["} {
		s.put("out/wiki/compose.yaml", text)
		if got := s.shown("ro/wiki/app.log"); got != strings.Repeat("[redacted] ", 6)+"handbook" {
			t.Errorf("got %s", got)
		}
	}
	dir, _ := s.Locate(t.Context(), s.dir+"/ro", ToRead)
	if found, err := s.Search(t.Context(), dir, Query{Contains: "plumtr", Limit: 9}); err != nil || len(found.Matches) != 1 || !strings.Contains(found.Matches[0].Path, "/other/") {
		t.Errorf("got %v, %v", found, err)
	}
}

// In each text, what is to be hidden stands between « and ».
var markedVariables = map[string]string{
	"compose.yaml": `x-common: &common-env
  lower.name: «one»
services:
  app:
    image: app:1 # NOTE: a sentence
    environment:
      <<: *common-env
      DB_HOST: db
      MODE: «fast lane» # why
      QUOTED: "«a # b»"
      "KEY": '«two»'
      # OLD: «three»
      PASSED: ${PASSED}
      FALLBACK: «${X:-four}»
      BLOCK: |
        «a: five»
        «six»
      LONG: «seven»
        «eight»
      lower: «nine»
    ports: ["80:80"]
  list:
    envirnmt:
    - TZ=UTC
    - "A=«ten»"
    - b.c=«eleven=x»
    - BARE
    labels:
      - traefik.enable=true
  flow: {image: a, environment: {a: «twelve», B: "«x, y»", PORT: 1}, restart: always}
  lines:
    environment: [
      "c=«thirteen»",
      D=${D} ]
    env_file: vars
MISPLACED: «fourteen»
`,
	"stack.yml":   "services: {a: {environment: [A=«one»]}, b: {environment: [b=«two»]}}",
	"Compose.YML": "A:\u00a0«one»",
	"other.yml":   "environment:\n  A: one\n",
	"a.service":   "[Service]\nEnvironment=A=«one» \"B=«two words»\" PORT=1 \\\n  C='«three»'\n#Environment=D=«four» «five»\nEnvironmentFile=/etc/a\nExecStart=/bin/a B=1",
}

func TestVariablesAreHiddenInComposeFilesAndUnitsAsInAnEnvironment(t *testing.T) {
	for file, marked := range markedVariables {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			marked := strings.ReplaceAll(marked, "\n", ending)
			text := strings.NewReplacer("«", "", "»", "").Replace(marked)
			var got string
			at := 0
			for _, s := range redact.Merge(text, variableSpans(schema.Redactor{}, file, text)) {
				got, at = got+text[at:s.Start]+"«"+text[s.Start:s.End]+"»", s.End
			}
			if got += text[at:]; got != marked {
				t.Errorf("%s:\n%s", file, got)
			}
		}
	}
}

func FuzzVariablesLieWithinTheirText(f *testing.F) {
	for _, text := range markedVariables {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, v := range slices.Concat(composeVariables(text), unitVariables(text)) {
			if v.Value.Start > v.Value.End || v.Value.End > len(text) {
				t.Fatalf("%v in %q", v, text)
			}
		}
	})
}
