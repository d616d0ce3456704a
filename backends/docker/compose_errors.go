package docker

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"labhand/backends/yamlnode"
	"labhand/schema"
)

// quoting matches the words after which Compose quotes a line or a value of the files.
const quoting = `(?s)(unterminated quoted value|unexpected character|[Ii]nvalid template|escape any \$ with another \$|` +
	`[Ii]nvalid interpolation format for "[^"]*" option in \w+ "[^"]*"|can't contain whitespace|invalid environment variable|cannot (?:unmarshal|construct) !!\w+|invalid map key).*`

// complaint is the end of what Compose wrote to stderr, without anything secret that it quoted.
func (f *projectFiles) complaint(ctx context.Context, stderr string) string {
	// A warning may name the rest of a password as a variable.
	lines := schema.Where(strings.Split(strings.TrimSpace(stderr), "\n"), func(line string) bool {
		return !strings.Contains(line, "level=warning") && !strings.Contains(line, "variable is not set")
	})
	text := regexp.MustCompile(quoting).ReplaceAllString(strings.Join(lines, "\n"), "$1")
	text = regexp.MustCompile(`unknown anchor '.*' referenced`).ReplaceAllString(text, "a value begins with *, and is no anchor's name: put it in quotes")
	// Compose does not always say which file a line is in.
	if i := slices.IndexFunc(f.sources, isMalformed); i >= 0 && (strings.HasPrefix(text, "line ") || strings.HasPrefix(text, "yaml: ")) {
		text = f.sources[i].Path + ": " + text
	}
	lines = strings.Split(schema.Text(schema.WithRedactor(ctx, f.redactor(ctx)), text), "\n")
	return schema.Cut(strings.Join(lines[max(0, len(lines)-3):], " "), 600)
}

func isMalformed(s Source) bool {
	if s.Env {
		return variables{}.read(s.Content) != nil
	}
	return len(s.Content) > 0 && yamlnode.Parse(s.Content) == nil
}

// Redactor also knows the secrets in the project's files.
func (c ProjectConfig) Redactor(ctx context.Context) schema.Redactor {
	if c.files == nil {
		return schema.RedactorOf(ctx)
	}
	return c.files.redactor(ctx)
}

func (f *projectFiles) redactor(ctx context.Context) schema.Redactor {
	var env []string
	for _, source := range f.sources {
		if source.Env {
			// Line by line, since one bad line fails a whole file.
			for line := range strings.Lines(string(source.Content)) {
				name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
				env = append(env, strings.TrimSpace(name)+"="+strings.Trim(value, ` "'`))
			}
		}
	}
	for name, value := range f.variables {
		if env = append(env, name+"="+value); schema.RedactorOf(ctx).LooksSecret(name, value) {
			env = append(env, "SECRET="+value)
		}
	}
	for _, document := range f.documents {
		for _, service := range yamlnode.Pairs(yamlnode.Get(document, "services")) {
			environment := yamlnode.Get(service, "environment")
			env = append(env, schema.Each(yamlnode.Items(environment), func(item *yaml.Node) string { return yamlnode.Text(item) })...)
			for name, value := range yamlnode.Pairs(environment) {
				if text := yamlnode.Text(value); !strings.HasPrefix(text, "${") {
					env = append(env, name+"="+text)
				}
			}
		}
	}
	return schema.RedactorOf(ctx).WithEnv(env)
}
