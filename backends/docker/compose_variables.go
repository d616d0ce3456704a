package docker

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/template"

	"labhand/backends/yamlnode"
	"labhand/schema"
)

// variables are those of a project's .env files. Where a value depends on who starts Compose, it
// has the name of the variable at fault between two marks.
type variables map[string]string

const mark = "\x00"

// ofAccount reports whether every login sets a variable, which then outranks the .env file.
func ofAccount(name string) bool {
	return slices.Contains([]string{"HOME", "USER", "LOGNAME", "PWD", "TMPDIR", "XDG_RUNTIME_DIR"}, name)
}

// lookup gives an unset variable as blank. Told that one is unset, the library would log its name,
// which may be the rest of a password.
func (v variables) lookup(name string) (string, bool) {
	if ofAccount(name) {
		return mark + name + mark, true
	}
	return v[name], true
}

// read adds an env file. lookup outranks the file's own earlier lines, so each pass resolves one more step of a chain.
func (v variables) read(content []byte) error {
	const longestChain = 8
	for range longestChain {
		found, err := dotenv.ParseWithLookup(bytes.NewReader(content), v.lookup)
		before := maps.Clone(v)
		if maps.Copy(v, found); err != nil || maps.Equal(before, v) || !bytes.Contains(content, []byte("$")) {
			return err
		}
		// Values that contain each other would grow without bound.
		if len(strings.Join(slices.Collect(maps.Values(v)), "")) > 1<<16 {
			break
		}
	}
	return nil
}

// expand fills a text's variables in, and marks those that are not the project's own.
func (v variables) expand(text string) string {
	return substitute(text, func(name string) (string, bool) {
		if value, ok := v[name]; ok && !ofAccount(name) {
			return value, true
		}
		return mark + name + mark, true
	})
}

func substitute(text string, lookup template.Mapping) string {
	text, _ = template.SubstituteWithOptions(text, lookup, template.WithoutLogging) // Compose reports the error
	if strings.HasPrefix(text, "~") {
		return mark + "HOME" + mark + text[1:]
	}
	return text
}

// path resolves the name of a file, unless it is remote or depends on the account.
func (v variables) path(text, dir, projectDir string) (file string, known bool) {
	file = strings.ReplaceAll(substitute(text, v.lookup), mark+"PWD"+mark, projectDir)
	if file == "" || strings.ContainsAny(file, mark+"*") || strings.Contains(file, "://") || strings.HasPrefix(file, "git@") {
		return "", false
	}
	if path.IsAbs(file) {
		return path.Clean(file), true
	}
	return path.Join(dir, file), true
}

// Profiles are those that the project's .env turns on.
func (c ProjectConfig) Profiles() []string {
	return strings.FieldsFunc(c.files.variables["COMPOSE_PROFILES"], func(r rune) bool { return r == ',' || r == ' ' })
}

func unsetIn(warnings string) []string {
	var unset []string
	for _, warning := range regexp.MustCompile(`The \W*(\w+)\W* variable is not set`).FindAllStringSubmatch(warnings, -1) {
		unset = append(unset, warning[1])
	}
	slices.Sort(unset)
	return slices.Compact(unset)
}

// CheckVariables fails if a service that matters uses a variable that is not set. One that came
// from the operator's shell would now be blank, be it a password or a data path.
func (c ProjectConfig) CheckVariables(matters func(service string) bool) error {
	var blank []string
	for _, name := range c.unset {
		if users := c.usersOf(name); len(users) == 0 || slices.ContainsFunc(users, func(user string) bool { return user == "" || matters(user) }) {
			blank = append(blank, c.files.describeVariable(name))
		}
	}
	if len(blank) == 0 {
		return nil
	}
	return schema.Errorf(schema.Conflict, "the files of %s use variables that would be blank: %s", c.Project.Name, strings.Join(blank, ", ")).
		Hint("Set them in %s/.env", c.Project.Dir)
}

// usersOf lists the services that use a variable. An empty name stands for a use that may reach any service.
func (c ProjectConfig) usersOf(variable string) (users []string) {
	uses := regexp.MustCompile(`\$\{?` + variable + `\b`).MatchString
	var extended []string
	for _, document := range c.files.documents {
		for section, content := range yamlnode.Pairs(document) {
			if section != "services" && !strings.HasPrefix(section, "x-") && slices.ContainsFunc(yamlnode.Texts(content), uses) {
				users = append(users, "")
			}
		}
		for name, service := range yamlnode.Pairs(yamlnode.Get(document, "services")) {
			extended = append(extended, yamlnode.Texts(yamlnode.Get(service, "extends"))...)
			if slices.ContainsFunc(yamlnode.Texts(service), uses) {
				users = append(users, name)
			}
		}
	}
	if slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Env && uses(string(s.Content)) }) ||
		slices.ContainsFunc(users, func(user string) bool { return slices.Contains(extended, user) }) {
		users = append(users, "")
	}
	return users
}

// describeVariable names a variable only where it was clearly meant as one. Otherwise it may be the
// rest of a password with a $ in it.
func (f *projectFiles) describeVariable(name string) string {
	meant := `\$\{` + name + `\b`
	if name == strings.ToUpper(name) {
		meant += `|(?:^|[\s=])["']?\$` + name + `\b`
	}
	place, isMeant := "one in a file that they name", regexp.MustCompile(meant).MatchString
	for _, source := range f.sources {
		for i, line := range strings.Split(string(source.Content), "\n") {
			if isMeant(line) {
				return name
			} else if strings.Contains(line, "$"+name) {
				place = fmt.Sprintf("one in line %d of %s (a $ in a value is written $$)", i+1, source.Path)
			}
		}
	}
	return place
}

// CheckMount fails if a mount at target would get this source, in place of the one that it had, for
// no other reason than who starts Compose. was is empty for a new mount.
func (c ProjectConfig) CheckMount(service, target, was, source string) error {
	for _, pattern := range c.files.mountSources(target) {
		// The parts are text and names of variables, in turn.
		parts := strings.Split(pattern, mark)
		expression := "^"
		if parts[0] != "" && !path.IsAbs(parts[0]) {
			expression, parts[0] = "^.*?", strings.TrimLeft(parts[0], "./")
		}
		for i, part := range parts {
			if i%2 == 1 {
				expression += "(.*)"
			} else {
				expression += regexp.QuoteMeta(part)
			}
		}
		shape, err := regexp.Compile(strings.TrimSuffix(expression, "/") + "$")
		if err != nil {
			continue
		}
		values := shape.FindStringSubmatch(source)
		for i := 1; i < len(values); i++ {
			name := parts[2*i-1]
			// The account is evidently the stack's own if its home or name is in a path that the stack has.
			foreign := ofAccount(name) && name != "PWD" && !strings.Contains(cmp.Or(was, c.Project.Dir)+"/", values[i]+"/")
			if !foreign && (was == "" || !shape.MatchString(was)) {
				continue
			}
			move := "would be " + source
			if was != "" {
				move = "would move from " + was + " to " + source
			}
			refusal := schema.Errorf(schema.Conflict, "the mount %s of %s %s, because it depends on $%s, which has another value, or none, when labhand runs Compose", target, service, move, name)
			if ofAccount(name) {
				return refusal.Hint("Write the full path in the Compose file")
			}
			return refusal.Hint("Set %s in %s/.env", name, c.Project.Dir)
		}
	}
	return nil
}

// mountSources lists the sources that the files may give a mount at target, where they have a marked variable.
func (f *projectFiles) mountSources(target string) (sources []string) {
	for _, document := range f.documents {
		for _, service := range yamlnode.Pairs(yamlnode.Get(document, "services")) {
			for _, volume := range yamlnode.Items(yamlnode.Get(service, "volumes")) {
				parts := strings.Split(f.variables.expand(yamlnode.Text(volume)), ":")
				if len(parts) == 1 {
					parts = []string{f.variables.expand(yamlnode.Text(volume, "source")), f.variables.expand(yamlnode.Text(volume, "target"))}
				}
				if path.Clean(parts[1]) == target || strings.Contains(parts[1], mark) {
					sources = append(sources, parts[0])
				}
			}
		}
		for _, named := range [][2]string{{"volumes", "name"}, {"secrets", "file"}, {"configs", "file"}} {
			for _, definition := range yamlnode.Pairs(yamlnode.Get(document, named[0])) {
				// These are not tied to a target, so a lone variable would fit every mount.
				if source := f.variables.expand(yamlnode.Text(definition, named[1])); !strings.HasPrefix(source, mark) || !strings.HasSuffix(source, mark) {
					sources = append(sources, source)
				}
			}
		}
	}
	return schema.Where(sources, func(source string) bool { return strings.Contains(source, mark) })
}

// Variable is the value that the project's environment files give a name.
func (c ProjectConfig) Variable(name string) string { return c.files.variables[name] }
