package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// expand replaces each ${VAR}, ${file:PATH} and ${credential:NAME}, and returns what they stood for.
// A path may hold a ${VAR} of its own, and $${ is a literal ${. What was put in is not expanded again.
func (d *decoder) expand(text string) (expanded string, resolved []string, err error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		if !found {
			return out.String() + text, resolved, nil
		}
		if strings.HasSuffix(before, "$") {
			out.WriteString(before + "{")
			text = rest
			continue
		}
		end := closingBrace(rest)
		if end < 0 {
			return "", nil, errors.New("has a ${ without its }; write $${ for the characters themselves")
		}
		value, err := d.resolve(rest[:end])
		if err != nil {
			return "", nil, err
		}
		out.WriteString(before + value)
		resolved, text = append(resolved, value), rest[end+1:]
	}
}

func closingBrace(text string) int {
	depth := 0
	for i, r := range text {
		switch {
		case r == '{':
			depth++
		case r == '}' && depth == 0:
			return i
		case r == '}':
			depth--
		}
	}
	return -1
}

func (d *decoder) resolve(reference string) (string, error) {
	path, isFile := strings.CutPrefix(reference, "file:")
	if name, ok := strings.CutPrefix(reference, "credential:"); ok {
		// The service gets the files of credentials/ from systemd. Root, on the command line, reads them in place.
		path, isFile = filepath.Join("credentials", strings.TrimSpace(name)), true
		if dir := os.Getenv("CREDENTIALS_DIRECTORY"); dir != "" {
			path = filepath.Join(dir, "credentials_"+strings.TrimSpace(name))
			if _, err := os.Stat(path); err != nil {
				return "", fmt.Errorf("the service was started without the credential %s: put it in credentials/, and restart the service, since a reload does not bring it in", strings.TrimSpace(name))
			}
		}
	}
	if !isFile {
		if value := os.Getenv(strings.TrimSpace(reference)); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s is not set", reference)
	}
	path, _, err := d.expand(strings.TrimSpace(path))
	if err != nil {
		return "", err
	}
	d.named = append(d.named, d.path(path))
	data, err := readBounded(d.path(path))
	if err != nil {
		return "", err
	}
	// Editors add a line ending, and on Windows a byte order mark. Neither is part of a password.
	value := strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n")
	if value == "" {
		return "", fmt.Errorf("%s is empty", d.path(path))
	}
	return value, nil
}

func (d *decoder) path(text string) string {
	if text = expandHome(text); text == "" || filepath.IsAbs(text) {
		return text
	}
	return filepath.Join(d.dir, text)
}

func expandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return home() + path[1:]
	}
	return path
}
