package config

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"labhand/schema"
)

// decoder fills the config's structs from YAML nodes. The YAML library can't do it alone: its
// errors know neither the file of a merged node nor the key, and it has no references.
//
// A struct takes part through these tags, fields and methods:
//
//	yaml:"key"        its key; ",inline" for an embedded struct
//	enum:"a,b"        its choices
//	filled:"true"     if the key is there it needs a value, since an empty one would mean "any"
//	secrets:"true"    a map of strings, some of which may be credentials
//	keys:"any"        a map whose keys need not be names, which its Validate checks
//	At Position       is set to where the value stands
//	Broken error      is set when a reference inside can't be resolved, instead of failing the load
//	Validate() error  runs last; an error that begins "key: " is placed at that key
type decoder struct {
	dir string
	// sections share the top level with Config.
	sections []any
	files    map[*yaml.Node]string
	secrets  []string
	// named are the files that the config refers to.
	named  []string
	faults []error
	// unresolved is the Broken field of the target being read, if any.
	unresolved *error
	// digests has that of each file, as it was read.
	digests map[string]string
}

func (d *decoder) at(node *yaml.Node) Position { return Position{d.files[node], node.Line} }

func (d *decoder) fault(node *yaml.Node, path, format string, args ...any) {
	text := strings.TrimPrefix(path+": "+fmt.Sprintf(format, args...), ": ")
	d.faults = append(d.faults, fmt.Errorf("%s: %s", d.at(node), schema.Printable(text)))
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) {
	switch {
	case !strings.HasPrefix(node.ShortTag(), "!!"):
		d.fault(node, path, "quote a value that begins with !")
	case tag.Get("filled") != "" && (isNull(node) || node.Kind != yaml.ScalarNode && len(node.Content) == 0):
		d.fault(node, path, "has no value; give one, or remove the key")
	case isNull(node) && into.Type() == reflect.TypeFor[*Monitor]():
		into.Set(reflect.ValueOf(&Monitor{})) // naming it turns it on
	case isNull(node):
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(node, into.Elem(), path, tag)
	case isScalar(into.Type()):
		d.scalar(node, into, path, tag)
	case into.Kind() == reflect.Slice:
		items := itemsOf(node)
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			d.decode(item, into.Index(i), fmt.Sprintf("%s[%d]", path, i), tag+` filled:"true"`)
		}
	case node.Kind != yaml.MappingNode:
		d.fault(node, path, "must hold keys and values, each written as key: value with a space after the colon")
	case into.Kind() == reflect.Map:
		d.mapping(node, into, path, tag)
	default:
		d.structure(node, into, path)
	}
}

func isScalar(t reflect.Type) bool {
	kind := t.Kind()
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) ||
		kind != reflect.Struct && kind != reflect.Map && kind != reflect.Slice
}

func (d *decoder) mapping(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) {
	into.Set(reflect.MakeMap(into.Type()))
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if tag.Get("keys") != "any" && !IsName(key.Value) {
			d.fault(key, path, "%q is not a name: use letters, digits, _, - and ., and put a space after the colon", key.Value)
			continue
		}
		item := reflect.New(into.Type().Elem()).Elem()
		if isNull(value) && !isScalar(item.Type()) && item.Kind() == reflect.Struct {
			value.Kind, value.Tag = yaml.MappingNode, "!!map" // "local:" means "local: {}"
		}
		d.decode(value, item, join(path, key.Value), tag)
		if tag.Get("secrets") != "" {
			d.noteSecrets(key.Value, value.Value, item.String())
		}
		into.SetMapIndex(reflect.ValueOf(key.Value), item)
	}
}

// IsName reports whether text may name a target, a profile or a token.
func IsName(text string) bool {
	return text != "" && len(text) <= 64 && text[0] != '.' && text[0] != '-' &&
		strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_.-") == ""
}

// field is a field of a struct that has a key.
type field struct {
	value reflect.Value
	tag   reflect.StructTag
}

// keyed lists the fields of a struct, after those of the sections that share its level.
func keyed(own reflect.Value, sections []any) (keys []string, fields []field) {
	for _, value := range append(schema.Each(sections, func(s any) reflect.Value { return reflect.ValueOf(s).Elem() }), own) {
		for _, f := range reflect.VisibleFields(value.Type()) {
			if key, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); key != "" && key != "-" {
				keys, fields = append(keys, key), append(fields, field{value.FieldByIndex(f.Index), f.Tag})
			}
		}
	}
	return keys, fields
}

func (d *decoder) structure(node *yaml.Node, into reflect.Value, path string) {
	d.place(node, into)
	if broken := into.FieldByName("Broken"); broken.IsValid() {
		outer := d.unresolved
		d.unresolved = broken.Addr().Interface().(*error)
		defer func() { d.unresolved = outer }()
	}
	faults := len(d.faults)
	var sections []any
	if path == "" {
		sections = d.sections
	}
	keys, fields := keyed(into, sections)
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0].Value
		if i := slices.Index(keys, key); i >= 0 {
			d.decode(pair[1], fields[i].value, join(path, key), fields[i].tag)
		} else if near := schema.Near(key, keys); len(near) > 0 && !strings.Contains(key, ":") {
			d.fault(pair[0], join(path, key), "unknown key; did you mean %s?", near[0])
		} else if name, _, glued := strings.Cut(key, ":"); glued {
			d.fault(pair[0], join(path, name), "put a space after the colon")
		} else {
			d.fault(pair[0], join(path, key), "unknown key; the keys here are %s", strings.Join(keys, ", "))
		}
	}
	for _, value := range append(slices.Clone(sections), into.Addr().Interface()) {
		validator, ok := value.(interface{ Validate() error })
		if !ok || len(d.faults) > faults || d.unresolved != nil && *d.unresolved != nil {
			continue
		}
		if err := validator.Validate(); err != nil {
			key, rest, _ := strings.Cut(err.Error(), ": ")
			if i := keyIndex(node, key); i >= 0 {
				d.fault(node.Content[i], join(path, key), "%s", rest)
			} else {
				d.fault(node, path, "%s", err)
			}
		}
	}
}

func (d *decoder) place(node *yaml.Node, into reflect.Value) {
	if into.Kind() == reflect.Struct {
		if at := into.FieldByName("At"); at.IsValid() {
			at.Set(reflect.ValueOf(d.at(node)))
		}
	}
}

func (d *decoder) scalar(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) {
	if node.Kind != yaml.ScalarNode {
		d.fault(node, path, "must be a single value; quote it if it holds brackets, braces or a colon and a space")
		return
	}
	if node.Style == 0 && strings.IndexAny(node.Value, "“”‘’„") == 0 {
		d.fault(node, path, `has curly quotes; use straight ones (")`)
		return
	}
	text, resolved, err := d.expand(node.Value)
	if err != nil && d.unresolved != nil {
		*d.unresolved = cmp.Or(*d.unresolved, fmt.Errorf("%s: %s: %w", d.at(node), path, err))
		return
	}
	if err == nil {
		err = d.set(into, text, resolved, tag)
	}
	if err != nil {
		d.fault(node, path, "%s", err)
	}
	d.place(node, into)
}

func (d *decoder) set(into reflect.Value, text string, resolved []string, tag reflect.StructTag) error {
	if choices := tag.Get("enum"); choices != "" {
		if text = strings.ToLower(strings.TrimSpace(text)); !slices.Contains(strings.Split(choices, ","), text) {
			return fmt.Errorf("must be one of %s, not %q", strings.ReplaceAll(choices, ",", ", "), text)
		}
	}
	switch target := into.Addr().Interface().(type) {
	case *schema.Secret:
		*target = schema.Secret(text)
		d.secrets = append(append(d.secrets, text), resolved...)
	case *schema.Path:
		*target = schema.Path(d.path(text))
		d.named = append(d.named, d.path(text))
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(strings.TrimSpace(text)))
	case *bool:
		// As a plain scalar, so that a quoted word, or one from a reference, counts too.
		if plain := (yaml.Node{Kind: yaml.ScalarNode, Value: text}); isNull(&plain) || plain.Decode(target) != nil {
			return fmt.Errorf("must be true or false, not %q", text)
		}
	case *int:
		// Not YAML's own reading, which takes both 8.000 and 010 for 8.
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if *target = n; err != nil || n < 0 {
			return fmt.Errorf("must be a whole number in digits only, not %q", text)
		}
	default:
		into.SetString(strings.TrimSpace(text))
	}
	return nil
}
