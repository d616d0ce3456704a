package docker

import (
	"strings"
	"testing"

	"labhand/schema"
)

func TestAComposeFileHidesItsEnvironment(t *testing.T) {
	const file = `x-env: &env
  SEED: hush # hush
services:
  app:
    image: box:1
    environment:
      <<: *env
      TZ: Europe/Oslo
      # SEED: hush
      "QUOTED": "hush, \" hush"
      lower.case: hush
      FROM: ${ELSEWHERE}
      DEFAULT: ${ELSEWHERE:-hush}
      BLOCK: |
        hush

        hush
    restart: always
  list:
    environment:
      - ONE=hush hush,hush
      - "TWO=hush"
      - PUID=1000
  flow: {environment: {A: hush, B: 'hush, hush', LOG_LEVEL: info}, user: kept}
  items: {environment: [A=hush, "B=hush,hush"], init: true}
  broken: [ "C=hush
`
	for _, text := range []string{file, strings.ReplaceAll(file, "\n", "\r\n")} {
		got := hideEnvironment(schema.Redactor{}, text, []string{"lower.case"})
		if strings.Contains(got, "hush") {
			t.Error(got)
		}
		for _, kept := range []string{"image: box:1", "TZ: Europe/Oslo", "FROM: ${ELSEWHERE}", "restart: always", "PUID=1000", "LOG_LEVEL: info}, user: kept", "init: true", "TWO="} {
			if !strings.Contains(got, kept) {
				t.Errorf("%q is lost from %s", kept, got)
			}
		}
	}
}
