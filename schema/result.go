package schema

import (
	"encoding/json"
	"slices"
	"sort"

	"labhand/schema/jsontree"
)

// MinResultBytes is the smallest bound in which a result can still say what it left out.
const MinResultBytes = 500

// Result is a tool's answer before it is redacted and cut to size.
type Result struct {
	fields  jsontree.Value // everything but the rows and their counts
	skipped []Skipped

	// A list has count rows at hand, which are converted only as they are found to fit.
	row   func(i int) jsontree.Value
	count int

	paged         bool
	total, offset int
	stream        rows
}

// ResultOf returns a JSON object as a Result.
func ResultOf(object jsontree.Value) *Result { return &Result{fields: object} }

// With returns a copy of the result with one more field.
func (r *Result) With(key string, value jsontree.Value) *Result {
	extended := *r
	extended.fields = r.fields.With(key, value)
	return &extended
}

// Field returns one of the result's own fields, before it is redacted or cut.
func (r *Result) Field(key string) jsontree.Value { return r.fields.Get(key) }

// Encode returns the result as compact JSON of at most limit bytes, with clean applied to every
// string first. A list is cut at whole rows. Anything else, and a single row that is too large,
// has its longest strings and arrays cut. Every cut is stated where it was made.
func (r *Result) Encode(limit int, clean func(string) string) json.RawMessage {
	fields := r.fields
	if len(r.skipped) > 0 {
		// A result that is no list may have a skipped field of its own.
		fields = fields.With("skipped", jsontree.Arr(slices.Concat(fields.Get("skipped").Items, jsontree.From(r.skipped).Items)...))
	}
	fields = fields.MapStrings(clean)
	if r.row == nil {
		return shrink(fields, limit).JSON()
	}

	var kept []jsontree.Value
	for size := 0; len(kept) < r.count && size <= limit; {
		i := len(kept)
		if r.stream.newest {
			i = r.count - 1 - i
		}
		kept = append(kept, r.row(i).MapStrings(clean))
		size += len(kept[len(kept)-1].JSON()) + 1
	}
	if whole := r.assemble(fields, kept).JSON(); len(whole) <= limit {
		return whole
	}
	if len(kept) == 0 {
		return r.assemble(shrink(fields, limit-len(r.assemble(jsontree.Obj(), nil).JSON())), nil).JSON()
	}
	fields = shrink(fields, limit/2)
	n := sort.Search(len(kept), func(n int) bool { return len(r.assemble(fields, kept[:n+1]).JSON()) > limit })
	if n == 0 {
		// Paging has to move on, so one row is always given.
		room := limit - len(r.assemble(fields, []jsontree.Value{jsontree.Obj()}).JSON())
		kept[0], n = shrink(kept[0], room), 1
	}
	return r.assemble(fields, kept[:n]).JSON()
}

// assemble puts a list together from the rows that are kept, most important first.
func (r *Result) assemble(fields jsontree.Value, kept []jsontree.Value) jsontree.Value {
	list := jsontree.Obj()
	if r.paged {
		omitted := max(0, r.total-r.offset-len(kept))
		list = list.With("total", jsontree.Int(r.total)).With("items", jsontree.Arr(kept...)).With("omitted", jsontree.Int(omitted))
		if omitted > 0 {
			list = list.With("next_offset", jsontree.Int(r.offset+len(kept)))
		}
		return jsontree.Obj(slices.Concat(list.Members, fields.Members)...)
	}
	outermost := len(kept) - 1
	if r.stream.newest {
		kept = slices.Clone(kept)
		slices.Reverse(kept)
		outermost = r.count - len(kept)
	}
	more, cursor := r.stream.more, r.stream.cursor
	if len(kept) < r.count {
		more, cursor = true, ""
		if r.stream.cursorAt != nil {
			cursor = r.stream.cursorAt(outermost)
		}
	}
	list = list.With("items", jsontree.Arr(kept...)).With("more", jsontree.Bool(more))
	if more && cursor != "" {
		list = list.With("cursor", jsontree.Str(cursor))
	}
	return jsontree.Obj(slices.Concat(fields.Members, list.Members)...)
}

// shrink finds the loosest bounds on strings and arrays with which a value fits.
func shrink(value jsontree.Value, limit int) jsontree.Value {
	if len(value.JSON()) <= limit {
		return value
	}
	level := sort.Search(limit, func(level int) bool { return len(clip(value, level+1).JSON()) > limit })
	value = clip(value, level)
	// Still too large: it has too many keys or cells.
	members, items := value.Members, value.Items
	for n := len(members) + len(items) - 1; n >= 0 && len(value.JSON()) > limit; n-- {
		n = min(n, limit/2) // no more than this many can fit
		if value.Kind == jsontree.Object {
			value = jsontree.Obj(members[:n]...).With("fields_omitted", jsontree.Int(len(members)-n))
		} else {
			value = jsontree.Arr(append(items[:n:n], jsontree.Str("…[cut "+Count(len(items)-n, "value")+"]"))...)
		}
	}
	return value
}

// clip keeps level items of each array that has a key, and strings in proportion.
func clip(value jsontree.Value, level int) jsontree.Value {
	switch value.Kind {
	case jsontree.String:
		return jsontree.Str(Cut(value.Text, 64+4*level))
	case jsontree.Array:
		items := make([]jsontree.Value, len(value.Items))
		for i, item := range value.Items {
			items[i] = clip(item, level)
		}
		return jsontree.Arr(items...)
	case jsontree.Object:
		object := jsontree.Obj()
		for _, m := range value.Members {
			dropped := len(m.Value.Items) - level
			if dropped > 0 {
				m.Value = jsontree.Arr(m.Value.Items[:level]...)
			}
			object.Members = append(object.Members, jsontree.Member{Key: m.Key, Value: clip(m.Value, level)})
			if dropped > 0 {
				object.Members = append(object.Members, jsontree.Member{Key: m.Key + "_omitted", Value: jsontree.Int(dropped)})
			}
		}
		return object
	default:
		return value
	}
}
