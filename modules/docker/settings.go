package docker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"labhand/backends/machine"
	"labhand/schema"
	"labhand/schema/redact"
)

// setting is one fact about a container, under its Compose key. It holds no secret, so it can be stored.
type setting struct {
	Key   string `json:"key"`
	Shown string `json:"shown"`
	// ID is the digest of the whole value.
	ID string `json:"id"`
	// Source and Target are set for a mount.
	Source string `json:"source,omitempty"`
	Target string `json:"target,omitempty"`
}

func (s setting) line(sign string) string { return sign + " " + s.Key + ": " + s.Shown }

func (s setting) under(keys ...string) bool {
	top, _, _ := strings.Cut(s.Key, ".")
	return slices.Contains(keys, top)
}

// hiddenLike hides what may be a former secret, which no file has any more, in an old value whose
// successor holds more secrets: what stands in their places, or else what looks generated.
func (s setting) hiddenLike(successors []setting) setting {
	for _, next := range successors {
		if next.Key != s.Key || s.Target != "" || strings.Count(next.Shown, schema.Redacted) <= strings.Count(s.Shown, schema.Redacted) {
			continue
		}
		unquoted := strings.NewReplacer("'", "", `"`, "").Replace
		if schema.Glob(strings.ReplaceAll(unquoted(next.Shown), schema.Redacted, "*"), unquoted(s.Shown)) {
			s.Shown = next.Shown
			continue
		}
		for _, word := range schema.Where(strings.FieldsFunc(s.Shown, func(r rune) bool { return strings.ContainsRune(` '"=`, r) }), redact.Generated) {
			s.Shown = strings.ReplaceAll(s.Shown, word, schema.Redacted)
		}
	}
	return s
}

func hasSetting(all []setting, s setting) bool {
	return slices.ContainsFunc(all, func(other setting) bool { return other.Key == s.Key && other.ID == s.ID })
}

func hasKey(all []setting, key string) bool {
	return slices.ContainsFunc(all, func(s setting) bool { return s.Key == key })
}

func mountAt(all []setting, target string) (setting, bool) {
	if i := slices.IndexFunc(all, func(s setting) bool { return s.Target == target }); i >= 0 && target != "" {
		return all[i], true
	}
	return setting{}, false
}

// settings collects them in one form, whether they come from the engine or from the files.
type settings struct {
	redactor schema.Redactor
	list     []setting
}

func (s *settings) put(key, value, shown string) {
	if strings.ContainsFunc(shown, unicode.IsControl) || shown == "" {
		shown = strconv.Quote(shown)
	}
	s.list = append(s.list, setting{Key: key, Shown: shown, ID: schema.Digest([]byte(value))})
}

// add leaves out a value that is as good as none.
func (s *settings) add(key string, values ...string) {
	for _, value := range values {
		if !slices.Contains([]string{"", "0", "0s", "false"}, value) || key == "user" && value == "0" {
			s.put(key, value, s.redactor.Text(value))
		}
	}
}

// pair is an entry of a mapping, such as labels.
func (s *settings) pair(key, name, value string) {
	switch {
	case key == "environment":
		s.put(key+"."+name, value, s.redactor.Env(name, value))
	case key == "labels" && strings.HasPrefix(name, composePrefix):
	case secretLabel(name):
		s.put(key+"."+name, value, schema.Redacted)
	default:
		s.put(key+"."+name, value, s.redactor.Text(value))
	}
}

func (s *settings) pairs(key string, all map[string]string) {
	for name, value := range all {
		s.pair(key, name, value)
	}
}

func (s *settings) command(key string, argv []string) {
	if len(argv) > 0 {
		s.put(key, machine.Quote(argv...), machine.Quote(s.redactor.Args(argv)...))
	}
}

// The sources of mounts that have no name of their own.
const (
	newVolume = "a new anonymous volume"
	inMemory  = "tmpfs"
)

func isAnonymous(source string) bool { return len(source) == 64 && isHex(source) }

func (s *settings) mount(source, target string, options ...string) {
	options = schema.Where(options, func(option string) bool { return option != "" && option != "rprivate" })
	rest := strings.TrimSuffix(":"+target+":"+strings.Join(options, ","), ":")
	shown := source
	if isAnonymous(source) {
		shown = "the anonymous volume " + shortID(source)
	}
	s.put("volumes", source+rest, s.redactor.Known(shown+rest))
	s.list[len(s.list)-1].Source, s.list[len(s.list)-1].Target = source, target
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (s *settings) port(address, published, target, protocol string) {
	if address == "0.0.0.0" {
		address = ""
	}
	s.add("ports", strings.TrimLeft(address+":"+published+":", ":")+target+when(protocol != "tcp" && protocol != "", "/"+protocol))
}

func (s *settings) network(name string) {
	if name == "default" || name == "podman" {
		name = "bridge"
	}
	s.add("networks", name)
}

func (s *settings) gpu(driver, count string, ids, capabilities []string) {
	if count == "-1" || count == "" || count == "0" {
		count = "all"
	}
	s.add("gpus", fmt.Sprintf("%s of the driver %q, for %s", cmp.Or(strings.Join(ids, ","), count), driver, strings.Join(capabilities, ",")))
}

func (s *settings) sorted() []setting {
	schema.Sort(s.list, func(a, b setting) int {
		return cmp.Or(strings.Compare(a.Key, b.Key), strings.Compare(a.Target, b.Target), strings.Compare(a.Shown, b.Shown), strings.Compare(a.ID, b.ID))
	})
	return slices.Compact(s.list)
}

func without(all, unwanted []setting) []setting {
	return schema.Where(all, func(s setting) bool { return !hasSetting(unwanted, s) })
}

// diffLines writes what goes and what comes, key by key. A value that is hidden on both sides reads "changed".
func diffLines(gone, come []setting) []string {
	type line struct{ order, text string }
	var lines []line
	alike := func(s setting, others []setting) bool {
		return slices.ContainsFunc(others, func(o setting) bool { return o.Key == s.Key && o.Shown == s.Shown })
	}
	gone = schema.Each(gone, func(s setting) setting { return s.hiddenLike(come) })
	for _, s := range gone {
		if !alike(s, come) {
			lines = append(lines, line{s.Key + " " + s.Target + " 0" + s.Shown, s.line("-")})
		}
	}
	for _, s := range come {
		if alike(s, gone) {
			s.Shown = strings.TrimPrefix(s.Shown+": a secret in it has changed", schema.Redacted+": a secret in it has ")
		}
		lines = append(lines, line{s.Key + " " + s.Target + " 1" + s.Shown, s.line("+")})
	}
	schema.Sort(lines, func(a, b line) int { return strings.Compare(a.order, b.order) })
	return schema.Each(lines, func(l line) string { return l.text })
}
