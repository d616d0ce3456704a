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
	case matchesAny(name, "rsyncd.secrets .passwd-s3fs passwd-s3fs passwd.client"):
		pattern = `(?m)^[^#\n][^\n]*:([^\r\n]+)`
	case matchesAny(name, "chap-secrets pap-secrets"), strings.HasSuffix(file, "davfs2/secrets"):
		pattern = `(?m)^[^#\s]\S*[ \t]+\S+[ \t]+("[^"\n]*"|\S+)`
	case name == "sasl_passwd":
		pattern = `(?m)^[^#\s]\S*[ \t]+[^:\s]*:([^\r\n]+)`
	case matchesAny(name, "secrets.y*ml"): // Home Assistant's and ESPHome's
		pattern = `(?m)^[\w-]+:[ \t]+["']?([^\s"'#|>&](?:[^\r\n]*[^\s"'])?)`
	case name == "auth.txt" || path.Base(path.Dir(file)) == "secrets" && !strings.Contains(strings.TrimSuffix(name, ".txt"), ".") || isBare(name):
		// The last of at most two lines, of which the first is a user. One that sets something is hidden by its label.
		pattern = `^\x{FEFF}?(?:\s*#.*\n)*\s*(?:\S+\r?\n)?([^\s#](?:\S*|[^\n=]*[^\s=]))\s*$`
	default:
		return nil
	}
	return schema.Each(regexp.MustCompile(pattern).FindAllStringSubmatchIndex(text, -1), func(at []int) redact.Span { return redact.Span{Start: at[2], End: at[3]} })
}

// isBare reports whether a name says that the file is a secret, and not a program or a config that deals with one.
func isBare(name string) bool {
	name = strings.TrimSuffix(name, ".txt")
	return path.Ext(strings.TrimPrefix(name, ".")) == "" && name != "passwd" && schema.SecretName(name)
}
