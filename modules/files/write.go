package files

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"labhand/backends/files"
	"labhand/schema"
	"labhand/schema/jsontree"
)

type editInput struct {
	Path string `json:"path" arg:"required,name"`
	Old  string `json:"old"  arg:"required,verbatim,unstored" max:"131072"`
	New  string `json:"new"  arg:"verbatim" max:"131072"`
}

func planEdit(ctx context.Context, r reader, in editInput) (schema.Plan[files.Draft], error) {
	p, err := locate(ctx, r, in.Path, files.ToWrite)
	if err != nil {
		return schema.Plan[files.Draft]{}, err
	}
	text, err := r.Open(ctx, p)
	if err != nil {
		return schema.Plan[files.Draft]{}, err
	}
	if err := r.Expect(ctx, text.Place, files.TypeFile); err != nil {
		return failed(text, err)
	}
	draft, err := text.Replace(in.Old, in.New)
	if err != nil {
		return failed(text, err)
	}
	if draft.DropsCRLF {
		return planned(ctx, r, draft, "Change the line endings of "+text.Path+" from CRLF to LF")
	}
	return planned(ctx, r, draft, "Edit "+text.Path)
}

type createInput struct {
	Path    string `json:"path"    arg:"required,name"`
	Content string `json:"content" arg:"required,verbatim" max:"131072"`
}

func planCreate(ctx context.Context, r reader, in createInput) (schema.Plan[files.Draft], error) {
	if strings.HasSuffix(in.Path, "/") {
		return schema.Plan[files.Draft]{}, schema.Errorf(schema.Invalid, "path must name a file").Hint("Its directories are made with it")
	}
	p, err := locate(ctx, r, in.Path, files.ToWrite)
	action := "Create " + p.Path
	if err == nil && p.Type == files.TypeDirectory {
		p, err = r.Vacated(ctx, p)
		action = "An empty directory goes, and any container that has it mounted will have to be made anew. Create " + p.Path
	}
	text := files.Text{Place: p}
	if err == nil && p.Type == "" {
		text, err = r.Open(ctx, p)
	}
	if err != nil {
		return schema.Plan[files.Draft]{}, err
	}
	draft, err := text.Create(in.Content)
	if err != nil {
		return schema.Plan[files.Draft]{}, err
	}
	return planned(ctx, r, draft, action)
}

// supplied finds the secrets in a call whose new text is in this parameter.
func supplied(param string) func(schema.Redactor, jsontree.Value) []string {
	return func(r schema.Redactor, args jsontree.Value) []string {
		return files.Supplied(r, strings.TrimSpace(args.Get("path").Text), args.Get("old").Text, args.Get(param).Text)
	}
}

type restoreInput struct {
	Path     string `json:"path"     arg:"required,name"`
	Revision int    `json:"revision" help:"Default: the last" min:"0"`
}

func planRestore(ctx context.Context, r reader, in restoreInput) (schema.Plan[files.Draft], error) {
	if _, err := locate(ctx, r, in.Path, files.ToWrite); err != nil {
		return schema.Plan[files.Draft]{}, err
	}
	draft, revision, err := r.Restore(ctx, in.Path, in.Revision)
	text := draft.From
	if err != nil {
		return failed(text, err)
	}
	if draft.Removes == (text.Type == "") && bytes.Equal(draft.Content, text.Content) {
		return failed(text, schema.Errorf(schema.Conflict, "%s is as in revision %d already", text.Path, revision.Number))
	}
	verb, when := "Restore", revision.Replaced.UTC().Format(time.RFC3339)
	if draft.Removes {
		verb = "Remove"
	}
	return planned(ctx, r, draft, fmt.Sprintf("%s %s, as it was before %s (revision %d)", verb, text.Path, when, revision.Number))
}

// failed is a plan that the file's content rules out. An earlier step of lab_plan may change that.
func failed(text files.Text, err error) (plan schema.Plan[files.Draft], _ error) {
	if text.Path != "" {
		plan.Sources = []schema.Object{text.Source()}
	}
	return plan, err
}

func planned(ctx context.Context, r reader, draft files.Draft, action string) (schema.Plan[files.Draft], error) {
	checked, err := r.Review(ctx, draft)
	if err != nil {
		return failed(draft.From, err)
	}
	diff := draft.Diff()
	count := func(sign string) int {
		return len(schema.Where(diff.Lines, func(line string) bool { return strings.HasPrefix(line, sign) }))
	}
	summary := fmt.Sprintf("%s: %s added and %d removed", action, schema.Count(count("+"), "line"), count("-"))
	plan := schema.Plan[files.Draft]{
		Objects: []schema.Object{objectOf(draft.From.Place)}, Data: draft, Drifts: checked.Drifts,
		Sources: []schema.Object{draft.From.Source()}, Makes: []schema.Object{draft.Made()},
	}
	if len(diff.Lines) > 0 {
		plan.Details = []schema.Detail{diff}
	}
	if draft.From.Type == "" {
		// Another new file may have brought the same directories by then.
		directories := "Its directory exists"
		if dirs := draft.NewDirectories(); len(dirs) > 0 {
			directories = "This makes the directory " + strings.Join(dirs, ", then ")
		}
		summary = fmt.Sprintf("%s with %s, %s. %s", action, schema.Count(count("+"), "line"), draft.Attributes(), directories)
		plan.Drifts = append(plan.Drifts, schema.Drift{Shown: directories})
	}
	plan.Summary = strings.Join(append([]string{summary}, checked.Notes...), ". ")
	return plan, nil
}

type written struct {
	Changed  bool         `json:"changed"`
	Path     string       `json:"path"     help:"With links resolved"`
	Revision int          `json:"revision" help:"Holds what was there before"`
	Warnings []string     `json:"warnings,omitempty" help:"What is wrong with the file, though it was written"`
	Undo     *schema.Call `json:"undo"`
}

func write(ctx context.Context, c *files.Client, draft files.Draft) (written, error) {
	w, err := c.Apply(ctx, draft)
	path := draft.From.Path
	return written{true, path, w.Revision, w.Warnings, schema.Undo("host_file_restore", "path", path, "revision", strconv.Itoa(w.Revision))}, err
}
