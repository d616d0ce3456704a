package jsontree

import (
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// From converts a Go value as encoding/json would, except where that would mislead a reader:
// a nil slice is [] (none) rather than null (unknown), and a nil pointer, a zero time and NaN
// are left out. Times are given to the second, all in the local zone.
func From(value any) Value { return from(reflect.ValueOf(value)) }

func from(v reflect.Value) Value {
	if !v.IsValid() {
		return Value{}
	}
	if v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		return from(v.Elem())
	}
	if v.Type().NumMethod() > 0 {
		if custom, ok := fromMethods(v.Interface()); ok {
			return custom
		}
	}
	switch {
	case v.CanInt():
		return Value{Kind: Literal, Text: strconv.FormatInt(v.Int(), 10)}
	case v.CanUint():
		return Value{Kind: Literal, Text: strconv.FormatUint(v.Uint(), 10)}
	case v.CanFloat():
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return Value{}
		}
		return Value{Kind: Literal, Text: strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits())}
	}
	switch v.Kind() {
	case reflect.String:
		return Str(v.String())
	case reflect.Bool:
		return Bool(v.Bool())
	case reflect.Slice, reflect.Array:
		items := make([]Value, v.Len())
		for i := range items {
			items[i] = from(v.Index(i))
		}
		return Arr(items...)
	case reflect.Map:
		object := Obj()
		for key, item := range v.Seq2() {
			object.Members = append(object.Members, Member{from(key).Text, from(item)})
		}
		slices.SortFunc(object.Members, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
		return object
	default:
		return fromStruct(v)
	}
}

func fromMethods(value any) (Value, bool) {
	switch value := value.(type) {
	case Value:
		return value, true
	case time.Time:
		if value.IsZero() {
			return Value{}, true
		}
		return Str(value.Local().Format(time.RFC3339)), true
	case json.Marshaler, encoding.TextMarshaler:
		data, err := json.Marshal(value)
		if err != nil {
			return Value{}, true
		}
		tree, _ := Parse(data) // Marshal has validated it
		return tree, true
	default:
		return Value{}, false
	}
}

func fromStruct(v reflect.Value) Value {
	object := Obj()
	for _, f := range Fields(v.Type()) {
		field, err := v.FieldByIndexErr(f.Index)
		if err != nil || f.Optional && isEmpty(field) {
			continue
		}
		if value := from(field); value.Kind != Absent {
			object.Members = append(object.Members, Member{f.Key, value})
		}
	}
	return object
}

func isEmpty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

// Field is a struct field that has a JSON key.
type Field struct {
	reflect.StructField
	Key      string
	Optional bool // omitempty or omitzero
}

// knownFields spares each row of a list the walk over its type.
var knownFields = sync.OnceValue(func() *sync.Map { return &sync.Map{} })

// Fields lists the fields of a struct that have a json tag, with those of embedded structs.
func Fields(t reflect.Type) []Field {
	if known, ok := knownFields().Load(t); ok {
		return known.([]Field)
	}
	visible := reflect.VisibleFields(t)
	fields := make([]Field, 0, len(visible))
	for _, f := range visible {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key != "" && key != "-" && f.IsExported() {
			fields = append(fields, Field{f, key, strings.HasPrefix(options, "omit")})
		}
	}
	knownFields().Store(t, slices.Clip(fields))
	return fields
}
