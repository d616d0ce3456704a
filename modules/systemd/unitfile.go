package systemd

import (
	"context"
	"regexp"
	"strings"
	"sync"

	"labhand/schema"
)

type unitFiles struct {
	Name              string           `json:"name"`
	FileState         string           `json:"file_state,omitempty"`
	NeedsDaemonReload bool             `json:"needs_daemon_reload,omitempty" help:"The files differ from what systemd has loaded"`
	Files             []fileText       `json:"files"`
	Skipped           []schema.Skipped `json:"skipped,omitempty"`
}

type fileText struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

func unitFile(ctx context.Context, r reader, in ownUnitInput) (unitFiles, error) {
	r, err := in.manager(ctx, r)
	if err != nil {
		return unitFiles{}, err
	}
	u, err := resolve(ctx, r, in.Unit)
	if err != nil {
		return unitFiles{}, err
	}
	if ctx, _, err = withSecretsOf(ctx, r, u.Name); err != nil {
		return unitFiles{}, err
	}
	files, err := r.Files(ctx, u)
	if err != nil {
		return unitFiles{}, err
	}
	if len(files) == 0 {
		return unitFiles{}, schema.Errorf(schema.Conflict, "%s has no unit file", u.Name).Hint("See systemd_unit")
	}
	result := unitFiles{Name: u.Name, FileState: u.FileState, NeedsDaemonReload: u.NeedDaemonReload}
	for _, file := range files {
		if file.Err != nil {
			result.Skipped = append(result.Skipped, schema.Skip(file.Path, file.Err))
		} else {
			result.Files = append(result.Files, fileText{file.Path, redactUnitFile(ctx, string(file.Data))})
		}
	}
	if len(result.Files) == 0 {
		return result, schema.Errorf(schema.Failed, "%s can't be read: %s", result.Skipped[0].Source, result.Skipped[0].Reason)
	}
	return result, nil
}

// settings splits a unit file into lines, with each continued line joined as systemd joins it.
func settings(text string) []string {
	var lines []string
	var open string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		comment := strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";")
		if start, continued := strings.CutSuffix(line, `\`); comment {
			lines = append(lines, line)
		} else if continued {
			open += strings.TrimSpace(start) + " "
		} else {
			lines, open = append(lines, open+line), ""
		}
	}
	if open != "" {
		lines = append(lines, open)
	}
	return lines
}

// A word runs to the next space that is neither quoted nor escaped.
var settingWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|\\.?|[^\s"'\\])+`)
})

// redactUnitFile also covers settings that are commented out, which often hold the last password.
func redactUnitFile(ctx context.Context, text string) string {
	lines := settings(text)
	for i, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		switch strings.Trim(key, "#; \t") {
		case "Environment":
			lines[i] = key + "=" + settingWord().ReplaceAllStringFunc(value, func(word string) string { return redactAssignment(ctx, word) })
		case "SetCredential", "SetCredentialEncrypted":
			id, _, _ := strings.Cut(value, ":")
			lines[i] = key + "=" + id + ":" + schema.Redacted
		case "StandardInputText", "StandardInputData":
			lines[i] = key + "=" + schema.Redacted
		}
	}
	return schema.Text(ctx, strings.Join(lines, "\n"))
}

func redactAssignment(ctx context.Context, word string) string {
	name, value, assigns := strings.Cut(strings.Trim(word, `"'`), "=")
	switch {
	case !assigns:
		return schema.Redacted // the rest of a value that lacks its quotes
	case schema.RedactorOf(ctx).Env(name, value) == value:
		return word
	default:
		return name + "=" + schema.Redacted
	}
}
