package config

import (
	"reflect"
	"strings"

	"labhand/schema/jsontree"
)

// JSONSchema describes the config file, for editors.
func JSONSchema(sections ...any) jsontree.Value {
	head := jsontree.Obj().With("$schema", jsontree.Str("http://json-schema.org/draft-07/schema#")).With("title", jsontree.Str(FileName))
	return jsontree.Obj(append(head.Members, describe(reflect.TypeFor[Config](), "", sections...).Members...)...)
}

func describe(t reflect.Type, enum string, sections ...any) jsontree.Value {
	typed := func(names ...string) jsontree.Value { return jsontree.Obj().With("type", jsontree.Strings(names)) }
	switch {
	case t.Kind() == reflect.Pointer:
		return describe(t.Elem(), enum)
	case t.Kind() == reflect.Slice:
		item := describe(t.Elem(), enum)
		return jsontree.Obj().With("anyOf", jsontree.Arr(typed("array", "null").With("items", item), item))
	case t.Kind() == reflect.Map:
		return typed("object", "null").With("additionalProperties", describe(t.Elem(), enum))
	case enum != "":
		return jsontree.Obj().With("enum", jsontree.Strings(strings.Split(enum, ",")))
	// Any value may be a string, since it may be a reference.
	case t.Kind() == reflect.Bool:
		return typed("boolean", "string")
	case t.Kind() == reflect.Int:
		return typed("integer", "string")
	case isScalar(t):
		return typed("string", "number", "boolean")
	}
	properties := jsontree.Obj()
	keys, fields := keyed(reflect.Zero(t), sections)
	for i, f := range fields {
		property := describe(f.value.Type(), f.tag.Get("enum"))
		if help := f.tag.Get("help"); help != "" {
			property = property.With("description", jsontree.Str(help))
		}
		properties = properties.With(keys[i], property)
	}
	return typed("object", "null").With("properties", properties).With("additionalProperties", jsontree.Bool(false))
}
