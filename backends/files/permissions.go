package files

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

// maxTreeEntries is the most that one change of permissions shows to the approver.
const maxTreeEntries = 10000

// Permission is a change to one entry. IDs is uid:gid.
type Permission struct {
	Entry Entry
	IDs   string
	Mode  uint32
}

// OwnerIDs resolves user:group, user or :group, by name or number. What is left out stays empty.
func (c *Client) OwnerIDs(ctx context.Context, owner string) (uid, gid string, err error) {
	user, group, _ := strings.Cut(strings.TrimSpace(owner), ":")
	if uid, err = c.id(ctx, "passwd", "account", user); err == nil {
		gid, err = c.id(ctx, "group", "group", group)
	}
	return uid, gid, err
}

func (c *Client) id(ctx context.Context, database, kind, name string) (string, error) {
	// The largest number means "no change" to the kernel.
	if n, err := strconv.ParseUint(name, 10, 32); err == nil && n < 1<<32-1 {
		return strconv.FormatUint(n, 10), nil
	} else if name == "" {
		return "", nil
	} else if !regexp.MustCompile(`^[\pL_][\pL\d_.@$ -]*$`).MatchString(name) {
		return "", schema.Errorf(schema.Invalid, "owner must be user:group, each by name or number")
	}
	out, err := c.output(ctx, name, call("number", database, name))
	if err == nil && len(out) == 0 {
		err = schema.Errorf(schema.Invalid, "the host has no %s named %q", kind, name).Hint("For one that exists only in a container, give its number")
	}
	return strings.TrimSpace(string(out)), err
}

// Tree lists a directory and the files and directories under it, on its own file system. It counts
// what it leaves out: links, devices, other mounts and what is never touched.
func (c *Client) Tree(ctx context.Context, dir Place) (entries []Entry, left int, err error) {
	if err := c.probe(ctx, dir.Path, ""); err != nil {
		return nil, 0, err
	}
	out, err := c.output(ctx, dir.Path, call("enter", dir.Path), fmt.Sprintf("find . -xdev | head -n %d | wc -l", maxTreeEntries+1))
	if n, _ := strconv.Atoi(strings.TrimSpace(string(out))); err == nil && n > maxTreeEntries {
		err = schema.Errorf(schema.Invalid, "%s holds more than the limit of %d entries", dir.Path, maxTreeEntries).Hint("Change its subdirectories one by one")
	}
	if err != nil {
		return nil, 0, err
	}
	all, err := c.entries(ctx, dir.Path, ".", "-xdev")
	there := map[string]bool{}
	for _, e := range all {
		there[e.Path] = true
	}
	// As the function foreign knows them.
	foreign := schema.Where(schema.Each(all, func(e Entry) string { return e.Path }), func(file string) bool {
		return there[file+"/format"] && (there[file+"/reserve"] || there[file+"/audit"]) || path.Base(file) == "credentials" && there[path.Dir(file)+"/mcp-servers.yaml"]
	})
	entries = schema.Where(all, func(e Entry) bool {
		return (e.Type == TypeFile || e.Type == TypeDirectory) && (e.Type == TypeFile || e.device == dir.device) && c.forbidden(e.Path) == "" && !withinAny(e.Path, foreign...)
	})
	return entries, len(all) - len(entries), err
}

// Permit makes changes of owner and mode, innermost first, and counts those that it made.
func (c *Client) Permit(ctx context.Context, changes []Permission) (done int, err error) {
	var script strings.Builder
	for _, p := range slices.Backward(changes) {
		// A new owner clears the set-id bits, and GNU chmod keeps a directory's unless it is given five digits.
		owner, mode := p.IDs, fmt.Sprintf("%05o", p.Mode)
		if p.Mode == p.Entry.Mode && p.Mode&0o6000 == 0 {
			mode = ""
		}
		if owner == p.Entry.IDs {
			owner = ""
		}
		script.WriteString(call("permit", p.Entry.Path, p.Entry.Inode, owner, mode))
	}
	var dots counter
	err = c.run(ctx, "a path", machine.Script{Text: script.String(), Stdout: &dots})
	if done = int(dots); err != nil && done < len(changes) {
		e := *schema.AsError(err)
		e.Message = strings.Replace(e.Message, "a path", changes[len(changes)-1-done].Entry.Path, 1)
		if err = &e; done > 0 {
			err = e.Hint("%d of %d entries had been changed by then", done, len(changes))
		}
	}
	return done, err
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
