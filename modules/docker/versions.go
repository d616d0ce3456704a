package docker

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

type newerTags struct {
	Patch string `json:"patch,omitempty"`
	Minor string `json:"minor,omitempty"`
	Major string `json:"major,omitempty"`
}

// version is a tag such as v1.27.3-alpine3.20.
type version struct {
	// flavour is the tag without its numbers. Only tags of one flavour are compared.
	flavour string
	// numbers begin with the version's own, of which there are length. Those in the suffix follow.
	numbers []int
	length  int
}

var (
	versionTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([A-Za-z]+[-_]?|)(\d+(?:\.\d+)*)([-_].*|)$`) })
	digits     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+`) })
)

func parseVersion(tag string) (v version, ok bool) {
	parts := versionTag().FindStringSubmatch(tag)
	if parts == nil {
		return v, false
	}
	v = version{flavour: digits().ReplaceAllString(tag, "#"), length: strings.Count(parts[2], ".") + 1}
	for _, text := range digits().FindAllString(tag, -1) {
		n, err := strconv.Atoi(text)
		if err != nil {
			return v, false
		}
		v.numbers = append(v.numbers, n)
	}
	return v, true
}

// newerThan picks the newest tag at each distance from the current one, or nil if there is none.
func newerThan(current version, tags []string) *newerTags {
	var (
		found  newerTags
		newest [3][]int
	)
	slots := [3]*string{&found.Major, &found.Minor, &found.Patch}
	for _, tag := range tags {
		v, ok := parseVersion(tag)
		// A first number that is far longer is a date or a build number, from another scheme.
		if !ok || v.flavour != current.flavour || slices.Compare(v.numbers, current.numbers) <= 0 || v.numbers[0]/10 > max(current.numbers[0], 9) {
			continue
		}
		level := 0
		for level < current.length && v.numbers[level] == current.numbers[level] {
			level++
		}
		if level == current.length || level > 2 {
			level = 2
		}
		if slices.Compare(v.numbers, newest[level]) > 0 {
			newest[level], *slots[level] = v.numbers, tag
		}
	}
	if found == (newerTags{}) {
		return nil
	}
	return &found
}
