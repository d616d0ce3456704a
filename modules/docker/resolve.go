package docker

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

// The labels that Compose sets.
const (
	composePrefix = "com.docker.compose."
	stackLabel    = composePrefix + "project"
	serviceLabel  = composePrefix + "service"
)

// The engine takes any prefix of an id, so "db" or "cafe" could name a container by chance.
const minIDPrefix = 8

type containerInput struct {
	Container string `json:"container" arg:"required,name" max:"255" from:"docker_containers.name"`
}

// findContainer resolves a name or an id, and shows the result to the rules.
func findContainer(ctx context.Context, r reader, given string) (container.InspectResponse, error) {
	name := strings.TrimPrefix(strings.TrimSpace(given), "/")
	if !validName(name) || isHex(name) {
		id, err := searchContainer(ctx, r, name)
		if err != nil {
			return container.InspectResponse{}, err
		}
		name = id
	}
	c, err := r.Inspect(ctx, name)
	if schema.Is(err, schema.NotFound) {
		if name, err = searchContainer(ctx, r, name); err == nil {
			c, err = r.Inspect(ctx, name)
		}
	}
	if err != nil {
		return c, err
	}
	c.Name = strings.TrimPrefix(c.Name, "/")
	return c, schema.Touch(ctx, objectOf(c.Name, c.ID, c.Config.Labels))
}

func searchContainer(ctx context.Context, r reader, name string) (id string, err error) {
	all, err := containersOf(ctx, r)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(all, func(c container.Summary) bool { return nameOf(c) == name }); i >= 0 {
		return all[i].ID, nil
	}
	if byID := schema.Where(all, func(c container.Summary) bool { return hasID(c.ID, name) }); len(byID) == 1 {
		return byID[0].ID, nil
	}
	return "", schema.Missing("container", name, namesOf(all)).Hint("List them with docker_containers")
}

// containersOf lists all containers by name.
func containersOf(ctx context.Context, r reader) ([]container.Summary, error) {
	all, err := r.Containers(ctx)
	schema.Sort(all, func(a, b container.Summary) int { return strings.Compare(nameOf(a), nameOf(b)) })
	return all, err
}

func objectOf(name, id string, labels map[string]string) schema.Object {
	object := schema.Object{Name: name, ID: id}
	if stack := labels[stackLabel]; stack != "" {
		object.Groups = []string{stack}
	}
	if service := labels[serviceLabel]; service != "" {
		object.Roles = []string{service}
	}
	return object
}

func objectsOf(containers []container.Summary) []schema.Object {
	return schema.Each(containers, func(c container.Summary) schema.Object { return objectOf(nameOf(c), c.ID, c.Labels) })
}

// nameOf is a container's own name. A link gives it more, such as /web/db.
func nameOf(c container.Summary) string {
	for _, name := range c.Names {
		if name = strings.TrimPrefix(name, "/"); !strings.Contains(name, "/") {
			return name
		}
	}
	return shortID(c.ID)
}

func namesOf(containers []container.Summary) []string { return schema.Each(containers, nameOf) }

// validName reports whether a container could have the name, which makes it safe in a URL's path.
func validName(name string) bool {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return name != "" && strings.Contains(alphanumeric, name[:1]) && strings.Trim(name, alphanumeric+"_.-") == ""
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

func hasID(id, prefix string) bool {
	return len(prefix) >= minIDPrefix && strings.HasPrefix(id, prefix)
}

func shortID(id string) string {
	id = strings.TrimPrefix(id, "sha256:")
	return id[:min(len(id), 12)]
}

// imageName shortens what the engine gives for an image that has no name, or has lost it.
func imageName(name string) string {
	if strings.HasPrefix(name, "sha256:") {
		return shortID(name)
	}
	if tag, digest, pinned := strings.Cut(name, "@"); pinned {
		return tag + "@sha256:" + shortID(digest) + "…"
	}
	return name
}

// timeOf reads one of the engine's times. "Never" is the zero time.
func timeOf(text string) time.Time {
	if t, err := time.Parse(time.RFC3339Nano, text); err == nil && t.Unix() > 0 {
		return t
	}
	return time.Time{}
}

// inSentence is how many names a sentence lists.
const inSentence = 30

// someOf lists names for a sentence.
func someOf(names []string) string {
	if len(names) > inSentence {
		return strings.Join(names[:inSentence], ", ") + " and " + schema.Count(len(names)-inSentence, "other")
	}
	return strings.Join(names, ", ")
}

// listed is a plan's detail, unless it would be empty.
func listed(title string, lines ...string) []schema.Detail {
	if len(lines) == 0 {
		return nil
	}
	return []schema.Detail{{Title: title, Lines: lines}}
}

// restOf shows in full a list that someOf has cut.
func restOf(title string, names []string) []schema.Detail {
	if len(names) <= inSentence {
		return nil
	}
	return listed(title, names...)
}
