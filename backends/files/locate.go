package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

// Use is what a path is wanted for.
type Use int

// The uses.
const (
	ToRead Use = iota
	ToWrite
)

// The types of entry that are opened, and that of a symbolic link.
const (
	TypeFile      = "file"
	TypeDirectory = "directory"
	typeLink      = "link"
)

// Entry is a file's status.
type Entry struct {
	// Path has no links in it.
	Path string
	// Type is empty if nothing is there.
	Type string
	// Owner is user:group, each by name if it has one, and IDs the same by number.
	Owner, IDs string
	Mode       uint32
	Size       int64
	Modified   time.Time
	Inode      string
	// Link is where a symbolic link leads.
	Link string

	device string
}

// parseEntry reads FORMAT of functions.sh, and returns what follows it.
func parseEntry(text string) (e Entry, rest string, err error) {
	f := append(strings.SplitN(text, "/", 10), "")
	if len(f) < 10 {
		return e, "", fmt.Errorf("stat printed %q", schema.Cut(text, 100))
	}
	mode, modeErr := strconv.ParseUint(f[0], 16, 32)
	size, sizeErr := strconv.ParseInt(f[5], 10, 64)
	seconds, timeErr := strconv.ParseInt(f[6], 10, 64)
	named := func(name, id string) string { return cmp.Or(strings.TrimPrefix(name, "UNKNOWN"), id) }
	types := map[uint64]string{1: "pipe", 2: "device", 4: TypeDirectory, 6: "device", 8: TypeFile, 10: typeLink, 12: "socket"}
	return Entry{
		Type: types[mode>>12], Owner: named(f[3], f[1]) + ":" + named(f[4], f[2]), IDs: f[1] + ":" + f[2],
		Mode: uint32(mode & 0o7777), Size: size, Modified: time.Unix(seconds, 0), Inode: f[7], device: strings.TrimSpace(f[8]),
	}, f[9], errors.Join(modeErr, sizeErr, timeErr)
}

// Place is a path that the config allows. Something may be there or not.
type Place struct {
	Entry
	// Names are other paths that lead to it: the one given, and the one through the configured directory.
	Names []string

	// nearest is the place itself, or else the nearest directory above it that exists.
	nearest Entry
	// rights are the account's to nearest: r, w and x, and d if it may write in the directory above.
	rights string
	// occupied is set if an empty directory has to go before a file is made here.
	occupied bool
}

func (p Place) may(right string) bool { return strings.Contains(p.rights, right) }

// Locate resolves a path's links and judges it. What is not allowed is denied, whether or not it exists.
func (c *Client) Locate(ctx context.Context, given string, use Use) (Place, error) {
	if !path.IsAbs(given) {
		return Place{}, schema.Errorf(schema.Invalid, "path must begin with /")
	}
	if kind := c.forbidden(path.Clean(given)); kind != "" {
		return Place{}, refusal(given, kind)
	}
	out, err := c.output(quickly(ctx), given, call("locate", given))
	parts := strings.Split(string(out), "\x00")
	p := Place{Entry: Entry{Path: parts[0]}}
	if len(parts) == 1 {
		// It could not be resolved. Why not is told only of a path that is inside.
		if !schema.Is(err, schema.Unavailable) && !withinAny(path.Clean(given), c.roots(use)...) {
			return Place{}, c.outside(given, use)
		}
		return Place{}, cmp.Or(err, fmt.Errorf("%s could not be resolved", given))
	}
	spelled, allowed := c.rootOf(ctx, p.Path, c.roots(use))
	switch kind := c.forbidden(p.Path); {
	case !allowed:
		return Place{}, c.outside(given, use)
	case kind != "":
		return Place{}, refusal(given, kind)
	case err != nil:
		return Place{}, err
	}
	if p.nearest, _, err = parseEntry(parts[len(parts)-1]); err != nil {
		return Place{}, err
	}
	p.nearest.Path, p.rights = parts[1], parts[2]
	p.Names = schema.Where(slices.Compact([]string{given, path.Clean(given), spelled}), func(name string) bool { return name != p.Path })
	switch {
	case p.nearest.Path == p.Path:
		p.Entry = p.nearest
	case p.nearest.Type != TypeDirectory:
		return Place{}, schema.Errorf(schema.Invalid, "%s is not a directory", p.nearest.Path)
	case !p.may("x"):
		return Place{}, schema.Errorf(schema.Denied, "labhand's account may not enter %s", p.nearest.Path).Hint("%s", c.remedy())
	}
	return p, nil
}

// Vacated is the place of an empty directory as it is without that. Docker makes one for a bind-mounted file that is missing.
func (c *Client) Vacated(ctx context.Context, dir Place) (Place, error) {
	entries, err := c.List(ctx, dir)
	if err != nil {
		return dir, err
	} else if len(entries) > 0 {
		return dir, schema.Errorf(schema.Conflict, "%s is a directory that is not empty", dir.Path)
	}
	above, err := c.Locate(ctx, path.Dir(dir.Path), ToWrite)
	if err == nil && above.device != dir.device {
		err = schema.Errorf(schema.Conflict, "%s is a mount point", dir.Path)
	}
	return Place{Entry: Entry{Path: dir.Path}, Names: dir.Names, nearest: above.Entry, rights: above.rights, occupied: true}, err
}

func (c *Client) roots(use Use) []string {
	if use == ToWrite {
		return c.config.Write
	}
	return slices.Concat(c.config.Read, c.config.Write)
}

func (c *Client) outside(given string, use Use) error {
	key := map[Use]string{ToRead: "files.read or files.write", ToWrite: "files.write"}[use]
	return schema.Errorf(schema.Denied, "%s %w: with its links resolved, it is not under this host's %s", given, errRefused, key).
		Hint("Allowed: %s", cmp.Or(strings.Join(c.roots(use), ", "), "nothing"))
}

// rootOf reports whether a resolved path is under one of the roots, and spells it through that root.
func (c *Client) rootOf(ctx context.Context, file string, roots []string) (spelled string, found bool) {
	if withinAny(file, roots...) {
		return file, true
	}
	for i, root := range c.resolveAll(ctx, roots) {
		if root != "" && within(file, root) {
			return path.Join(roots[i], strings.TrimPrefix(file, root)), true
		}
	}
	return "", false
}

// resolveAll resolves configured paths, which may be links too. One that hangs is left empty.
func (c *Client) resolveAll(ctx context.Context, paths []string) []string {
	resolved, _ := schema.Map(ctx, 4, paths, c.resolve)
	return resolved
}

func (c *Client) resolve(ctx context.Context, file string) (string, error) {
	out, err := c.output(quickly(ctx), file, call("resolve", file), `printf %s "$real"`)
	if err != nil {
		return "", err
	}
	return string(out), nil
}

// Allows reports whether the config lets a path be used so. It fails if that can't be told.
func (c *Client) Allows(ctx context.Context, file string, use Use) (bool, error) {
	if len(c.roots(use)) == 0 {
		return false, nil
	}
	_, err := c.Locate(ctx, file, use)
	if errors.Is(err, errRefused) {
		return false, nil
	}
	return err == nil, err
}

// Expect fails unless one of these types of entry is there.
func (c *Client) Expect(ctx context.Context, p Place, types ...string) error {
	switch {
	case slices.Contains(types, p.Type):
		return nil
	case p.Type == "":
		e := schema.Errorf(schema.NotFound, "%s does not exist", p.Path)
		if dir, err := c.Locate(ctx, p.nearest.Path, ToRead); err == nil {
			entries, _ := c.List(ctx, dir) // they are only hints
			entries = schema.Where(entries, func(e Entry) bool { return schema.Permits(ctx, schema.Object{Name: e.Path}) == nil })
			name, _, _ := strings.Cut(strings.TrimLeft(strings.TrimPrefix(p.Path, dir.Path), "/"), "/")
			near := schema.Near(name, schema.Each(entries, func(e Entry) string { return path.Base(e.Path) }))
			e.Near = schema.Each(near, func(name string) string { return path.Join(dir.Path, name) })
		}
		return e
	case p.Type == TypeDirectory:
		return schema.Errorf(schema.Invalid, "%s is a directory", p.Path).Hint("host_file_list shows what it holds")
	case p.Type == typeLink:
		return c.explain(p.Path, &machine.ExitError{Code: statusSwapped})
	default:
		return schema.Errorf(schema.Invalid, "%s is a %s, and only regular files and directories are opened", p.Path, p.Type)
	}
}
