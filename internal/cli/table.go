package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"labhand/backends/machine"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// printJSON prints a value as one line.
func printJSON(value any) { fmt.Printf("%s\n", jsontree.From(value).JSON()) }

// printRows prints a slice of structs as JSON, or as a table with a sentence for when it is empty.
func printRows(rows any, asJSON bool, none string) {
	switch items := jsontree.From(rows).Items; {
	case asJSON:
		printJSON(rows)
	case len(items) == 0:
		fmt.Println(none)
	default:
		writeTable(os.Stdout, "", items)
	}
}

// writeResult lays out any tool's result for a person: rows as tables, the rest as labelled lines.
func writeResult(out io.Writer, result jsontree.Value) {
	var notes []string
	for _, skipped := range result.Get("skipped").Items {
		notes = append(notes, "Not checked: "+cell(skipped.Get("source"))+": "+cell(skipped.Get("reason")))
	}
	rest, items := result.With("skipped", jsontree.Value{}), result.Get("items")
	if items.Kind == jsontree.Array {
		if next := result.Get("next_offset"); !next.IsNull() {
			notes = append(notes, fmt.Sprintf("%s more of %s. Go on with offset=%s", result.Get("omitted").Text, result.Get("total").Text, next.Text))
		} else if cursor := result.Get("cursor"); !cursor.IsNull() {
			notes = append(notes, "There is more. Go on with "+machine.Quote("cursor="+cell(cursor)))
		} else if result.Get("more").Text == "true" {
			notes = append(notes, "There is more.")
		}
		for _, key := range []string{"items", "total", "omitted", "next_offset", "more", "cursor"} {
			rest = rest.With(key, jsontree.Value{})
		}
		if len(items.Items) > 0 || !slices.ContainsFunc(rest.Members, hasRows) {
			writeItems(out, items.Items, result.Get("total").Text)
			if len(rest.Members)+len(notes) > 0 {
				fmt.Fprintln(out)
			}
		}
	}
	writeFields(out, rest)
	for _, note := range notes {
		fmt.Fprintln(out, note)
	}
}

func hasRows(m jsontree.Member) bool {
	return len(m.Value.Items) > 0 && m.Value.Items[0].Kind == jsontree.Object
}

func writeItems(out io.Writer, items []jsontree.Value, total string) {
	switch {
	case len(items) > 0:
		writeTable(out, "", items)
	case total == "" || total == "0":
		fmt.Fprintln(out, "Nothing found.")
	default:
		fmt.Fprintf(out, "Nothing at this offset; the list has %s.\n", total)
	}
}

func writeFields(out io.Writer, object jsontree.Value) {
	var lines [][]string
	var blocks []jsontree.Member
	for _, m := range object.Members {
		manyLines := m.Value.Kind == jsontree.String && strings.Contains(m.Value.Text, "\n")
		if manyLines || hasRows(m) || len(m.Value.Items) > 0 && len(cell(m.Value)) > 100 {
			blocks = append(blocks, m)
		} else {
			lines = append(lines, []string{schema.Printable(m.Key) + ":", cell(m.Value)})
		}
	}
	writeAligned(out, "", lines)
	for i, m := range blocks {
		if i > 0 || len(lines) > 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "%s:\n", schema.Printable(m.Key))
		for line := range strings.Lines(m.Value.Text) {
			fmt.Fprintln(out, "  "+schema.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
		}
		writeTable(out, "  ", m.Value.Items)
	}
}

// writeTable has a column for each key that some row has, in the rows' own order.
func writeTable(out io.Writer, indent string, rows []jsontree.Value) {
	var keys []string
	for _, row := range rows {
		at := 0
		for _, m := range row.Members {
			if i := slices.Index(keys, m.Key); i >= 0 {
				at = i + 1
			} else {
				keys, at = slices.Insert(keys, at, m.Key), at+1
			}
		}
	}
	var lines [][]string
	if len(keys) > 0 {
		lines = append(lines, strings.Split(strings.ToUpper(joinCells(jsontree.Strings(keys).Items, "\t")), "\t"))
	}
	for _, row := range rows {
		values := slices.Clone(row.Items)
		for _, key := range keys {
			values = append(values, row.Get(key))
		}
		if len(values) == 0 {
			values = append(values, row)
		}
		lines = append(lines, strings.Split(joinCells(values, "\t"), "\t"))
	}
	writeAligned(out, indent, lines)
}

func writeAligned(out io.Writer, indent string, lines [][]string) {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cells := range lines {
		fmt.Fprintln(w, indent+strings.Join(cells, "\t"))
	}
	_ = w.Flush() // a builder takes everything
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
}

func joinCells(values []jsontree.Value, separator string) string {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = cell(value)
	}
	return strings.Join(cells, separator)
}

// typed quotes a word for a shell. What can't be printed is escaped in the form that bash and zsh read back.
func typed(word string) string {
	if schema.Printable(word) == word {
		return machine.Quote(word)
	}
	return "$'" + schema.Printable(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(word)) + "'"
}

// cell writes a value on one line, with nothing that a terminal would act on.
func cell(value jsontree.Value) string {
	switch {
	case value.Kind == jsontree.Absent:
		return "-"
	case value.Kind == jsontree.Array && len(value.Items) > 0:
		return joinCells(value.Items, ", ")
	case value.Kind == jsontree.Object && value.Get("tool").Kind == jsontree.String && len(value.Members) <= 2:
		// A suggested call, as it would be typed after labhand call.
		words := []string{value.Get("tool").Text}
		for _, m := range value.Get("args").Members {
			words = append(words, m.Key+"="+typed(m.Value.Text))
		}
		return schema.Printable(strings.Join(words, " "))
	case value.Kind == jsontree.Object && len(value.Members) > 0:
		var pairs []string
		for _, m := range value.Members {
			pairs = append(pairs, schema.Printable(m.Key)+"="+cell(m.Value))
		}
		return strings.Join(pairs, " ")
	case value.Kind == jsontree.Array || value.Kind == jsontree.Object:
		return "none"
	default:
		return schema.Printable(value.Text)
	}
}
