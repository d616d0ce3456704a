package redact

import "strings"

// tokenByShape knows the tokens that say who issued them, and the URLs that are credentials.
func (s *Scanner) tokenByShape(w Span) int {
	line, word := s.line, strings.TrimRight(s.line[w.Start:w.End], ".")
	switch {
	case at(line, w.End) == '/' && len(word) < 20:
		return s.webhook(w)
	case at(line, w.End) == '$' && hasAnyPrefix(word, "pbkdf2_", "SCRAM-SHA-"):
		return s.take(w.Start, skip(line, w.End, isHashByte), token)
	case len(word) < 20:
		return 0
	case strings.HasPrefix(word, "eyJ") && (strings.Count(word, ".") >= 2 || strings.HasPrefix(word, "eyJhIjoi")): // a JWT, or a Cloudflare tunnel's
		return s.take(w.Start, max(w.Start+len(word), skip(line, w.Start, isBase64)), token)
	case strings.HasPrefix(word, "labhand_") && len(word) == len("labhand_")+26 && word[8:] == strings.ToUpper(word[8:]),
		hasAnyPrefix(word, "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "glrt-", "xoxa-", "xoxb-", "xoxp-", "AGE-SECRET-KEY-1", "dckr_pat_"),
		hasAnyPrefix(word, "tskey-", "sk-", "sk_live_", "hvs.", "AIza", "hf_", "glsa_", "ptr_", "tk_", "SG.", "npm_", "syt_", "GOCSPX-", "SWMTKN-") && generated(word, 24),
		strings.HasPrefix(word, "AA") && len(word) >= 30 && at(line, w.Start-1) == ':' && isDigit(at(line, w.Start-2)): // Telegram
		return s.take(w.Start, w.Start+len(word), token)
	default:
		return 0
	}
}

func (s *Scanner) webhook(w Span) int {
	line, start := s.line, w.End+1
	switch word, rest := line[w.Start:w.End], line[start:]; {
	case word == "hooks.slack.com" && strings.HasPrefix(rest, "services/"):
		start += len("services/")
		return s.take(start, skip(line, start, func(c byte) bool { return isName(c) || c == '/' }), token)
	case word == "api" && strings.HasPrefix(rest, "webhooks/"):
		if start = skip(line, start+len("webhooks/"), isDigit) + 1; at(line, start-1) == '/' {
			return s.take(start, skip(line, start, isName), token)
		}
		return 0
	case word == "api" && hasAnyPrefix(rest, "push/", "webhook/"):
		start += strings.IndexByte(rest, '/') + 1
	case word != "hc-ping.com":
		return 0
	}
	if end := skip(line, start, isName); generated(line[start:end], 10) {
		return s.take(start, end, token)
	}
	return 0
}

func isHashByte(c byte) bool { return isBase64(c) || among(c, "$.,:_-") }

// hash knows password hashes, also with the doubled $ of a Compose file.
func (s *Scanner) hash(i int) int {
	line := s.line
	start := i + 1
	if at(line, start) == '$' {
		start++
	}
	name := skip(line[:min(len(line), start+16)], start, func(c byte) bool { return isAlnum(c) || c == '-' })
	scheme, ending := line[start:name], at(line, name)
	crypt := line[i] == '$' && ending == '$' && (oneOf(scheme, "1", "2a", "2b", "2x", "2y", "apr1", "5", "6", "7", "y", "scrypt") || hasAnyPrefix(scheme, "argon2", "pbkdf2"))
	if !crypt && (line[i] != '{' || ending != '}' || !oneOf(scheme, "sha", "ssha", "ssha256", "ssha512", "md5")) {
		return 0
	}
	end := skip(line, name+1, func(c byte) bool {
		return isBase64(c) || c == '$' || c == '.' || c == ',' && strings.HasPrefix(scheme, "argon2")
	})
	if end-name <= 16 {
		return 0
	}
	s.hide(i, end)
	return end
}

// colon finds the password of a URL, or of a DSN such as user:password@tcp(host).
func (s *Scanner) colon(i int) int {
	if strings.HasPrefix(s.line[i:], "://") {
		found := urlSecret(s.line, i+len("://"))
		return s.take(found.Start, found.End, token)
	}
	line := near(s.line, i)
	end := skip(line, i+1, func(c byte) bool { return !isBlank(c) && c != '"' && c != '(' && c != ':' })
	if user := line[i+1 : end]; at(line, end) == '(' && hasAnySuffix(user, "@tcp", "@unix") {
		return s.take(i+1, i+1+strings.LastIndexByte(user, '@'), token)
	}
	return 0
}

// urlSecret is the password in the URL whose authority begins at start, or a token in the user's place.
func urlSecret(line string, start int) Span {
	end := start
	for end < len(line) && !isBlank(line[end]) && line[end] != '"' && !strings.HasPrefix(line[end:], "://") {
		end++
	}
	rest := line[start:end]
	authority, _, _ := strings.Cut(rest, "/")
	colon, sign := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
	switch {
	case sign >= 20 && (colon < 0 || colon > sign) && all(authority[:sign], func(c byte) bool { return isName(c) && c != '.' }):
		return Span{start, start + sign}
	case colon < 0 || strings.HasPrefix(authority, "["):
		return Span{}
	case sign < 0:
		// A slash may be part of the password, unless what comes before it is a port.
		if port := skip(authority, colon+1, isDigit); port == colon+1 || isAlnum(at(authority, port)) {
			sign = strings.IndexByte(rest, '@')
		}
	}
	if sign <= colon || strings.HasPrefix(rest[sign:], "@sha256:") {
		return Span{}
	}
	return Span{start + colon + 1, start + sign}
}

// URLPassword returns the password of a URL or DSN, which may lack its scheme.
func URLPassword(value string) (Span, bool) {
	start := 0
	if i := strings.Index(value, "://"); i >= 0 {
		start = i + len("://")
	}
	found := urlSecret(value, start)
	return found, !noSecret(value[found.Start:found.End])
}
