package files

import (
	"path"
	"regexp"
	"strings"

	"labhand/schema"
	"labhand/schema/redact"
)

// credentialSpans finds the secrets that only the name of their file marks.
func credentialSpans(file, text string) []redact.Span {
	var pattern string
	switch name := path.Base(file); {
	case name == ".pgpass":
		pattern = `(?m)^[^#\n](?:[^:\n]*:){4}([^\r\n]+)`
	case name == "sasl_passwd":
		pattern = `(?m)^[^#\s]\S*[ \t]+[^:\s]*:([^\r\n]+)`
	case matchesAny(name, "secrets.y*ml"): // Home Assistant's and ESPHome's
		pattern = `(?m)^[\w-]+:[ \t]+["']?([^\s"'#|>&](?:[^\r\n]*[^\s"'])?)`
	case path.Base(path.Dir(file)) == "secrets" || schema.SecretName(strings.TrimSuffix(name, ".txt")):
		pattern = `^\x{FEFF}?\s*(\S+)\s*$`
	default:
		return nil
	}
	return schema.Each(regexp.MustCompile(pattern).FindAllStringSubmatchIndex(text, -1), func(at []int) redact.Span { return redact.Span{Start: at[2], End: at[3]} })
}
