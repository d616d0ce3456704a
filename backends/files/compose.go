package files

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"labhand/backends/machine"
	"labhand/schema"
)

// composeFault has the host's Compose, if it has one, hold the masked content against its schema.
// A fault that was there before is left to composeCheck, since the mask may be its cause.
func (c *Client) composeFault(ctx context.Context, d Draft) error {
	program, err := c.engine.ComposeProgram(ctx)
	if err != nil {
		return nil //nolint:nilerr // without Compose, a Compose file is checked as YAML
	}
	complaint := func(content []byte) string {
		argv := slices.Concat(program, []string{"--project-name=check", "--project-directory=/", "--env-file=/dev/null", "--file=-", "config", "--no-interpolate"})
		// Its status is not that of the schema alone: an override file is no project by itself.
		out, _ := c.output(ctx, d.From.Path, printer("content", selfContained(content)), "content | "+machine.Quote(argv...)+" 2>&1 >/dev/null; true")
		if found := regexp.MustCompile(`(?m)^validating [^:]*: (.*)`).FindSubmatch(out); found != nil {
			return strings.TrimSpace(string(found[1]))
		}
		return ""
	}
	if now := complaint(d.masked()); now != "" && (d.From.Type == "" || now != complaint(d.From.masked())) {
		return errors.New("a valid Compose file: " + now)
	}
	return nil
}

// selfContained writes a Compose file again without the keys that make Compose open another file.
func selfContained(content []byte) []byte {
	// Decoding resolves anchors and merges, through which those keys could come too.
	var document map[string]any
	if yaml.Unmarshal(content, &document) != nil {
		return nil
	}
	delete(document, "include")
	services, _ := document["services"].(map[string]any)
	if services == nil {
		delete(document, "services") // keys that are not text, which the loop would miss
	}
	for name, value := range services {
		service, ok := value.(map[string]any)
		if _, oddKeys := value.(map[any]any); oddKeys {
			delete(services, name)
		} else if ok {
			delete(service, "extends")
			delete(service, "env_file")
			delete(service, "label_file")
		}
	}
	text, _ := yaml.Marshal(document) // it came from YAML
	return text
}

// composeCheck loads the whole project that the file belongs to. It lets pass what the project
// failed with before, and a missing file or variable, which a later step may supply.
func (c *Client) composeCheck(ctx context.Context, d Draft) laterCheck {
	file := d.From.Path
	complaint := func(ctx context.Context) string {
		project, err := c.engine.ComposeProjectIn(ctx, path.Dir(file))
		if err != nil || len(project.Files) == 0 || isComposeName(file) && !slices.Contains(project.Files, file) {
			return ""
		}
		if _, err = c.engine.ComposeLoad(ctx, project); !schema.Is(err, schema.Failed) {
			return ""
		}
		return schema.AsError(err).Message
	}
	before := complaint(ctx)
	return laterCheck{"Compose's check", func(ctx context.Context) error {
		if now := complaint(ctx); now != "" && now != before && !regexp.MustCompile(`no such file|not found|required variable`).MatchString(now) {
			return errors.New(now)
		}
		return nil
	}}
}
