package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"path"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

// List gives the entries of a directory by name, without following links.
func (c *Client) List(ctx context.Context, dir Place) ([]Entry, error) {
	if err := c.probe(ctx, dir.Path, "/*/*"); err != nil {
		return nil, err
	}
	entries, err := c.entries(ctx, dir.Path, ".", "-mindepth", 1, "-maxdepth", 1)
	// What was removed during the listing is no fault.
	if schema.Is(err, schema.Conflict) && len(entries) > 0 {
		err = nil
	}
	return entries, err
}

// probe fails quickly if a mount under a directory hangs. A walk itself may rightly take long.
// It leaves out the mounts that match a pattern, which starts after the directory.
func (c *Client) probe(ctx context.Context, dir, except string) error {
	out, err := c.output(quickly(ctx), dir, call("probe", strings.TrimSuffix(dir, "/"), except))
	if points := strings.Split(strings.TrimSpace(string(out)), "\n"); errors.Is(err, machine.ErrHung) {
		return c.explain(cmp.Or(points[len(points)-1], dir), machine.ErrHung)
	}
	return err
}

// entries runs find with these arguments in a directory.
func (c *Client) entries(ctx context.Context, dir string, options ...any) ([]Entry, error) {
	mark := rand.Text()
	out, err := c.output(ctx, dir, call("enter", dir), call("entries", append([]any{mark}, options...)...))
	var entries []Entry
	parts := strings.Split(string(out), mark)
	for i := 1; i+1 < len(parts); i += 2 {
		e, name, err := parseEntry(parts[i])
		if err != nil {
			return nil, err
		}
		if e.Path = path.Join(dir, name); e.Type == typeLink {
			line := strings.TrimSuffix(parts[i+1], "\n")
			if quoted, busybox := strings.CutPrefix(line, "'"+name+"' -> '"); busybox {
				e.Link = strings.TrimSuffix(quoted, "'")
			} else {
				e.Link = strings.TrimPrefix(line, name+" -> ")
			}
		}
		entries = append(entries, e)
	}
	schema.Sort(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, err
}
