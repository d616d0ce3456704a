package docker

import (
	"strings"
	"testing"
)

func TestNewerTagsKeepTheirFlavour(t *testing.T) {
	tags := strings.Fields(`latest 1 2 1.2 1.3 1.2.3 1.2.4 1.2.10 1.3.0 1.10.1 2.0.0 3.0.0-rc1 20240101 v1.2.3 v1.2.5
		1.2.3-alpine 1.4.0-alpine 1.2.3-ls9 1.2.3-ls10 2024.1.0 2025.12.1 pg16 pg17 99999999999999999999.0.0`)
	for current, want := range map[string]newerTags{
		"1.2.3":        {"1.2.10", "1.10.1", "2.0.0"},
		"v1.2.3":       {Patch: "v1.2.5"},
		"1.2":          {Minor: "1.3"},
		"1":            {Major: "2"},
		"1.2.3-alpine": {Minor: "1.4.0-alpine"},
		"1.2.3-ls9":    {Patch: "1.2.3-ls10"},
		"2024.1.0":     {Major: "2025.12.1"},
		"pg16":         {Major: "pg17"},
		"2.0.0":        {},
	} {
		v, ok := parseVersion(current)
		if got := valueOf(newerThan(v, tags)); !ok || got != want {
			t.Errorf("%s: got %+v, want %+v", current, got, want)
		}
	}
	for _, tag := range []string{"latest", "stable-alpine", "3fa9c1e"} {
		if _, ok := parseVersion(tag); ok {
			t.Errorf("%s was taken for a version", tag)
		}
	}
}
