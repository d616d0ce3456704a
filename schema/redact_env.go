package schema

import (
	"net/url"
	"slices"
	"strings"

	"labhand/schema/redact"
)

// WithNames returns a redactor that also shows, and hides, the values of the variables whose names
// match these globs, in any case. hide wins, and a wildcard in show reveals no name that says it is secret.
func (r Redactor) WithNames(show, hide []string) Redactor {
	r.show, r.hide = Each(show, strings.ToUpper), Each(hide, strings.ToUpper)
	return r
}

func matchesName(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return Glob(glob, strings.ToUpper(name)) })
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(text, s) })
}

func (r Redactor) shows(name string) bool {
	return matchesName(r.show, name) && !matchesName(r.hide, name) && (!SecretName(name) || slices.Contains(r.show, strings.ToUpper(name)))
}

func (r Redactor) secret(name string) bool {
	return matchesName(r.hide, name) || SecretName(name) && !r.shows(name)
}

func (r Redactor) harmless(name string) bool {
	if r.secret(name) {
		return false
	}
	switch name = strings.ToUpper(name); name {
	case "PATH", "HOME", "HOSTNAME", "LANG", "LANGUAGE", "TERM", "TZ", "SHELL", "USER", "PUID", "PGID", "UID", "GID",
		"UMASK", "HOST", "PORT", "VERSION", "NODE_ENV", "DEBUG", "PGDATA", "PGHOST", "PGPORT":
		return true
	}
	return strings.HasPrefix(name, "LC_") || hasAnySuffix(name, "_VERSION", "_HOST", "_PORT", "_LEVEL") || r.shows(name)
}

// Env returns an environment variable's value if its name is known to be harmless.
func (r Redactor) Env(name, value string) string {
	return redact.Hide(value, r.valueSpans(name, value))
}

// LooksSecret reports whether a variable is a secret by its value alone. One that names something stands all over a log, and is none.
func (r Redactor) LooksSecret(name, value string) bool {
	return !r.harmless(name) && redact.Generated(value) &&
		!hasAnySuffix(strings.ToUpper(name), strings.Fields("NAME USER _DB DATABASE IMAGE TAG DIR PATH FILE DOMAIN NETWORK PROFILES REGION BUCKET")...)
}

func (r Redactor) valueSpans(name, value string) []redact.Span {
	if value != "" && !r.harmless(name) {
		return []redact.Span{{End: len(value)}}
	}
	spans := r.Spans(value)
	if password, ok := redact.URLPassword(value); ok {
		spans = redact.Merge(value, append(spans, password))
	}
	return spans
}

// WithEnv returns a redactor that also knows the secrets among these NAME=value pairs, since a
// program may log its own password with no label: the values whose names say that they are secret,
// and the passwords inside other values, such as a URL's.
func (r Redactor) WithEnv(env []string) Redactor {
	// A shorter value is more often a number or a word than a secret.
	const minBytes = 6
	var secrets []string
	// A password that is also the name of the user or the database is a common word in this log.
	names := map[string]bool{}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if r.secret(name) {
			if !redact.IsPath(value) {
				secrets = append(secrets, value)
			}
			continue
		}
		if hasAnySuffix(strings.ToUpper(name), "USER", "USERNAME", "_DB", "DATABASE", "_NAME", "HOST") && !strings.ContainsAny(value, "0123456789") {
			names[value] = true
		}
		for _, span := range (Redactor{}).Spans(value) {
			secrets = append(secrets, value[span.Start:span.End])
		}
		if span, ok := redact.URLPassword(value); ok {
			decoded, _ := url.PathUnescape(value[span.Start:span.End]) // empty if it was not escaped
			secrets = append(secrets, value[span.Start:span.End], decoded)
			user := value[:max(0, span.Start-1)]
			names[user[strings.LastIndexByte(user, '/')+1:]] = true
		}
	}
	return r.With(slices.DeleteFunc(secrets, func(s string) bool { return len(s) < minBytes || names[s] })...)
}

// EnvFile redacts an environment file as an environment is. The text keeps its line numbers.
func (r Redactor) EnvFile(text string) string { return redact.Hide(text, r.EnvFileSpans(text)) }

// EnvFileSpans returns the bytes that EnvFile hides, as Spans does for Text.
func (r Redactor) EnvFileSpans(text string) []redact.Span {
	r = r.WithEnv(redact.Environment(text))
	spans := r.Spans(text)
	for _, a := range redact.Assignments(text) {
		for _, span := range r.valueSpans(a.Name, text[a.Value.Start:a.Value.End]) {
			spans = append(spans, redact.Span{Start: a.Value.Start + span.Start, End: a.Value.Start + span.End})
		}
	}
	return redact.Merge(text, spans)
}
