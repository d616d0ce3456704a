package files

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"labhand/backends/files"
	"labhand/backends/leads"
	"labhand/schema"
)

type listInput struct {
	Path string `json:"path" arg:"required,name"`
}

type entryRow struct {
	Name      string    `json:"name"`
	Type      string    `json:"type"  help:"file, directory, link, pipe, socket or device"`
	Owner     string    `json:"owner" help:"user:group"`
	Mode      string    `json:"mode"`
	SizeBytes *int64    `json:"size_bytes" help:"Only of a file"`
	Modified  time.Time `json:"modified"`
	Link      string    `json:"link,omitempty" help:"Where a link leads"`
}

type entryList struct {
	schema.Page[entryRow]
	Path  string `json:"path"  help:"With links resolved"`
	Owner string `json:"owner" help:"Of path itself"`
	Mode  string `json:"mode"`
}

func list(ctx context.Context, r reader, in listInput) (entryList, error) {
	p, err := open(ctx, r, in.Path, files.TypeDirectory, files.TypeFile)
	entries := []files.Entry{p.Entry}
	if err == nil && p.Type == files.TypeDirectory {
		entries, err = r.List(ctx, p)
	}
	result := entryList{Path: p.Path, Owner: p.Owner, Mode: octal(p.Mode)}
	for _, e := range entries {
		row := entryRow{Name: valid(path.Base(e.Path)), Type: e.Type, Owner: e.Owner, Mode: octal(e.Mode), Modified: e.Modified, Link: schema.Text(ctx, e.Link)}
		if e.Type == files.TypeFile {
			row.SizeBytes = &e.Size
		}
		result.Items = append(result.Items, row)
	}
	return result, err
}

func octal(mode uint32) string { return fmt.Sprintf("%04o", mode) }

func valid(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

type readInput struct {
	Path     string `json:"path"     arg:"required,name"`
	From     string `json:"from"     enum:"start,end"`
	Contains string `json:"contains"`
	Limit    int    `json:"limit"    default:"50" min:"1" max:"5000"`
	Cursor   string `json:"cursor"   max:"256"`
}

type lineRow struct {
	Line int    `json:"line,omitempty" help:"Absent when read from the end"`
	Text string `json:"text"`
}

type lineList struct {
	schema.Stream[lineRow]
	Path string `json:"path" help:"With links resolved"`
	CRLF bool   `json:"crlf,omitempty" help:"Lines end as Windows saves them, which breaks a script"`
	schema.Leads
}

func read(ctx context.Context, r reader, in readInput) (lineList, error) {
	p, err := open(ctx, r, in.Path, files.TypeFile)
	if err != nil {
		return lineList{}, err
	}
	fromEnd := in.From == "end" || in.From == "" && files.IsLog(p.Path)
	lines, err := r.Read(ctx, p, files.Query{FromEnd: fromEnd, Contains: in.Contains, Limit: in.Limit, Cursor: in.Cursor})
	var calls []schema.Call
	if fromEnd && in.Cursor == "" {
		recent := lines.Lines[max(0, len(lines.Lines)-leads.RecentLines):]
		calls = r.Leads().FromLog(ctx, schema.Each(recent, func(l files.Line) string { return l.Text }))
		calls = schema.Where(calls, func(call schema.Call) bool { return call.Args["path"] != p.Path })
	}
	return lineList{Path: p.Path, CRLF: lines.CRLF(), Leads: schema.Suggest(ctx, calls...), Stream: schema.Stream[lineRow]{
		Items: schema.Each(lines.Lines, func(l files.Line) lineRow { return lineRow{l.Number, l.Text} }),
		More:  lines.Cursor != "", Cursor: lines.Cursor, CursorAt: lines.CursorAt, Newest: lines.FromEnd,
	}}, err
}

type searchInput struct {
	Path     string `json:"path"     arg:"required,name"`
	Contains string `json:"contains" arg:"required"`
	Limit    int    `json:"limit"    default:"50" min:"1" max:"1000"`
	Cursor   string `json:"cursor"`
}

type matchRow struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

func search(ctx context.Context, r reader, in searchInput) (schema.Stream[matchRow], error) {
	if strings.Contains(in.Contains, "\n") {
		return schema.Stream[matchRow]{}, schema.Errorf(schema.Invalid, "contains is matched within one line, and holds a line break")
	}
	p, err := open(ctx, r, in.Path, files.TypeDirectory, files.TypeFile)
	if err != nil {
		return schema.Stream[matchRow]{}, err
	}
	found, err := r.Search(ctx, p, files.Query{Contains: in.Contains, Limit: in.Limit, Cursor: in.Cursor})
	result := schema.Stream[matchRow]{
		Items:   schema.Each(found.Matches, func(m files.Match) matchRow { return matchRow{valid(m.Path), m.Number, m.Text} }),
		Skipped: found.Skipped, More: found.More, CursorAt: func(i int) string { return found.Matches[i].Cursor() },
	}
	if found.More {
		result.Cursor = result.CursorAt(len(found.Matches) - 1)
	}
	return result, err
}
