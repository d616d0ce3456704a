package files

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"labhand/backends/files"
	"labhand/schema"
)

type permissionsInput struct {
	Path      string `json:"path"  arg:"required,name"`
	Owner     string `json:"owner" help:"user:group, by name or number" max:"256"`
	Mode      string `json:"mode"  help:"Octal, as 0644" max:"16"`
	Recursive bool   `json:"recursive"`
}

// wish is the owner and mode that entries are to have. What is empty or nil stays.
type wish struct {
	uid, gid  string
	mode      *uint32
	recursive bool
}

func (w wish) of(e files.Entry) files.Permission {
	uid, gid, _ := strings.Cut(e.IDs, ":")
	p := files.Permission{Entry: e, IDs: cmp.Or(w.uid, uid) + ":" + cmp.Or(w.gid, gid), Mode: e.Mode}
	switch {
	case w.mode != nil && e.Type == files.TypeDirectory && w.recursive:
		p.Mode = *w.mode | *w.mode&0o444>>2 // whoever may read a directory may enter it
	case w.mode != nil:
		p.Mode = *w.mode
	}
	// No program is made to run as another account.
	if e.Type == files.TypeFile && (p.IDs != e.IDs || w.mode != nil) {
		p.Mode &^= 0o6000
	}
	return p
}

func wishOf(ctx context.Context, r reader, in permissionsInput) (w wish, err error) {
	if in.Mode != "" {
		mode, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(in.Mode), "0o"), 8, 12)
		if err != nil || len(strings.TrimSpace(in.Mode)) < 3 || mode&0o4000 != 0 {
			return w, schema.Errorf(schema.Invalid, "mode must be three or four octal digits, such as 0644, without the set-user-id bit")
		}
		w.mode = new(uint32(mode))
	}
	w.recursive = in.Recursive
	if w.uid, w.gid, err = r.OwnerIDs(ctx, in.Owner); err == nil && w.uid+w.gid == "" && w.mode == nil {
		err = schema.Errorf(schema.Invalid, "give owner, mode or both")
	}
	return w, err
}

type permissions struct {
	changes []files.Permission
	undo    *schema.Call
}

func planPermissions(ctx context.Context, r reader, in permissionsInput) (plan schema.Plan[permissions], err error) {
	p, err := locate(ctx, r, in.Path, files.ToWrite)
	if err != nil {
		return plan, err
	}
	if err := r.Expect(ctx, p, files.TypeFile, files.TypeDirectory); err != nil {
		return plan, err
	}
	w, err := wishOf(ctx, r, in)
	if err != nil {
		return plan, err
	}
	entries, left, scope := []files.Entry{p.Entry}, 0, p.Path
	if w.recursive = w.recursive && p.Type == files.TypeDirectory; w.recursive {
		if entries, left, err = r.Tree(ctx, p); err != nil {
			return plan, err
		}
		scope += " and all under it"
	}
	changes := schema.Where(schema.Each(entries, w.of), func(c files.Permission) bool { return c.IDs != c.Entry.IDs || c.Mode != c.Entry.Mode })
	plan.Objects, plan.Data = []schema.Object{objectOf(p)}, permissions{changes, undoOf(p, w, entries)}
	detail := schema.Detail{Title: "Owners and modes"}
	for _, c := range changes {
		detail.Lines = append(detail.Lines, fmt.Sprintf("%s: from %s %s to %s %s", valid(c.Entry.Path), c.Entry.IDs, octal(c.Entry.Mode), c.IDs, octal(c.Mode)))
		if c.Entry.Path != p.Path {
			plan.Objects = append(plan.Objects, schema.Object{Name: c.Entry.Path})
		}
	}
	var wanted []string
	if w.uid+w.gid != "" {
		wanted = append(wanted, "the owner "+strings.TrimSpace(in.Owner))
	}
	if w.mode != nil {
		wanted = append(wanted, "the mode "+octal(*w.mode))
	}
	plan.Summary = fmt.Sprintf("Give %s %s: %d of %d change", scope, strings.Join(wanted, " and "), len(changes), len(entries))
	if len(changes) > 0 {
		plan.Details = []schema.Detail{detail}
	}
	if left > 0 {
		plan.Summary += fmt.Sprintf(". Left as they are: %d that are links, devices, other mounts, keys or labhand's own", left)
	}
	if len(changes) > 0 && plan.Data.undo == nil {
		plan.Summary += ". No one call can undo this, since the entries differ now"
	}
	return plan, nil
}

// undoOf finds the call that gives every entry what it has now, if one does.
func undoOf(p files.Place, w wish, entries []files.Entry) *schema.Call {
	// The mode of a file may also give that of the directories.
	for _, model := range []files.Entry{p.Entry, entries[max(0, slices.IndexFunc(entries, func(e files.Entry) bool { return e.Type == files.TypeFile }))]} {
		back, args := wish{recursive: w.recursive}, []string{"path", p.Path}
		if w.uid+w.gid != "" {
			back.uid, back.gid, _ = strings.Cut(model.IDs, ":")
			args = append(args, "owner", model.IDs)
		}
		if w.mode != nil {
			back.mode, args = &model.Mode, append(args, "mode", octal(model.Mode))
		}
		if w.recursive {
			args = append(args, "recursive", "true")
		}
		if !slices.ContainsFunc(entries, func(e files.Entry) bool {
			changed := w.of(e)
			undone := back.of(files.Entry{Type: e.Type, IDs: changed.IDs, Mode: changed.Mode})
			return undone.IDs != e.IDs || undone.Mode != e.Mode
		}) {
			return schema.Undo("host_file_permissions", args...)
		}
	}
	return nil
}

type permitted struct {
	Changed bool         `json:"changed"`
	Entries int          `json:"entries" help:"How many were changed"`
	Undo    *schema.Call `json:"undo"`
}

func permit(ctx context.Context, c *files.Client, p permissions) (permitted, error) {
	if len(p.changes) == 0 {
		return permitted{}, nil
	}
	done, err := c.Permit(ctx, p.changes)
	return permitted{true, done, p.undo}, err
}
