package docker

import (
	"context"
	"slices"
	"time"

	"labhand/backends/docker"
	"labhand/backends/files"
	"labhand/schema"
)

// fileReader is the host's files as reads and plans see them.
type fileReader interface {
	Allows(ctx context.Context, file string, use files.Use) (bool, error)
	Load(ctx context.Context, file string, use files.Use) (files.Text, error)
	Check(ctx context.Context, d files.Draft) (notes []string, err error)
	Revisions(file string) ([]files.Revision, error)
	Restore(ctx context.Context, file string, revision int) (files.Draft, files.Revision, error)
}

func mayWrite(ctx context.Context, r reader, path string) bool {
	allowed, _ := r.files().Allows(ctx, path, files.ToWrite) // what can't be told is not allowed
	return allowed
}

// fileStates describes sources for a snapshot. known spares the host a question for each file that has not changed.
func fileStates(ctx context.Context, r reader, sources []docker.Source, known []fileState) []fileState {
	return schema.Each(sources, func(s docker.Source) fileState {
		file := fileState{Path: s.Path, Digest: schema.Digest(s.Content)}
		kept := slices.ContainsFunc(known, func(k fileState) bool { return k.Path == file.Path && k.Digest == file.Digest && k.Content != nil })
		if len(s.Content) > 0 && (kept || mayWrite(ctx, r, s.Path)) {
			file.Content = s.Content
		}
		return file
	})
}

// beforeEdits gives the files as they were before labhand's own edits since the stack's containers
// were made, or nothing if there were none.
func (v *view) beforeEdits(ctx context.Context, r reader) []fileState {
	newest, err := r.Inspect(ctx, newestOf(v.members).ID)
	if err != nil {
		return nil
	}
	made := timeOf(newest.Created).Add(-time.Until(r.Now())) // by labhand's clock
	sources, edited := slices.Clone(v.config.Sources), false
	for i, source := range sources {
		text, err := r.files().Load(ctx, source.Path, files.ToWrite)
		if err != nil {
			continue
		}
		revisions, _ := r.files().Revisions(text.Path) // without them, the file counts as unedited
		if first := slices.IndexFunc(revisions, func(kept files.Revision) bool { return kept.Replaced.After(made) }); first >= 0 {
			earlier, _, err := r.files().Restore(ctx, text.Path, revisions[first].Number)
			if err != nil {
				return nil
			}
			sources[i].Content, edited = earlier.Content, true
		}
	}
	if !edited {
		return nil
	}
	return fileStates(ctx, r, sources, nil)
}

// draftRewrites drafts the return of each recorded file that has changed. One that was not there is emptied.
func (back *restoration) draftRewrites(ctx context.Context, r reader) error {
	now, err := r.ComposeSources(ctx, schema.Each(back.record.Files, func(f fileState) string { return f.Path }))
	if err != nil {
		return err
	}
	ctx = schema.WithRedactor(ctx, back.redactor)
	for i, file := range back.record.Files {
		switch {
		case schema.Digest(now[i].Content) == file.Digest:
			continue
		case !mayWrite(ctx, r, file.Path):
			return schema.Errorf(schema.Denied, "going back means rewriting %s, which is not under this host's files.write", file.Path).
				Hint("Ask the operator to allow that, or to put the file back")
		case schema.Digest(file.Content) != file.Digest:
			return schema.Errorf(schema.Conflict, "%s has changed, and its earlier content was not kept, since files.write did not allow it then", file.Path)
		}
		text, err := r.files().Load(ctx, file.Path, files.ToWrite)
		if err != nil {
			return err
		}
		draft := text.Rewrite(file.Content)
		notes, err := r.files().Check(ctx, draft)
		if err != nil {
			return err
		}
		back.rewrites, back.notes = append(back.rewrites, draft), append(back.notes, notes...)
	}
	return nil
}

// fileDetails and fileObjects are what the approver and the rules see of the rewrites.
func (back restoration) fileDetails() []schema.Detail {
	return append(schema.Each(back.rewrites, files.Draft.Diff), listed("Checks", back.notes...)...)
}

func (back restoration) fileObjects() []schema.Object {
	return schema.Each(back.rewrites, func(d files.Draft) schema.Object {
		object := d.From.Source()
		object.Aliases = d.From.Names
		return object
	})
}

func (back restoration) rewrite(ctx context.Context, e backend) (done []string, err error) {
	for _, draft := range back.rewrites {
		if _, err := e.hostFiles.Write(ctx, draft); err != nil {
			failure := schema.AsError(err).Hint("No container was touched")
			if len(done) > 0 {
				failure = failure.Hint("Already rewritten: %s", someOf(done))
			}
			return done, failure
		}
		done = append(done, draft.From.Path)
	}
	return done, nil
}
