package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"labhand/schema/jsontree"
)

// MaxArgumentBytes bounds the arguments of one call.
const MaxArgumentBytes = 256 << 10

// Args are a call's arguments after validation.
type Args struct {
	// Given holds what the caller gave, in canonical form and without the target. Rules,
	// approvals and the audit log see this, never the raw text.
	Given jsontree.Value
	// Target is the target that the caller named or the only one there is, else empty.
	Target string
	// Values holds each parameter as text, with defaults filled in, for rules to match.
	Values map[string][]string
	// Reason is why the caller wants a change, in its own words. It is no part of the call's identity.
	Reason string
	// Turn is set for a step of lab_plan.
	Turn Turn
	// Input is the tool's input struct.
	Input any

	limit, offset int
	named         bool // a parameter names an object
}

// Decode validates a call's arguments. It is lenient where nothing is lost, and reports all
// faults at once.
func (t *Tool) Decode(raw json.RawMessage, now time.Time) (Args, error) {
	given, err := ParseArguments(raw)
	if err != nil {
		return Args{}, err
	}
	input := reflect.New(t.in).Elem()
	args := Args{Given: jsontree.Obj(), Values: map[string][]string{}}
	faults := t.unknownParams(given)
	for _, p := range t.Params() {
		if err := args.take(t, p, given.Get(p.Name), input, now); err != nil {
			faults = append(faults, p.Name+" "+err.Error())
		}
	}
	if args.Input = input.Interface(); t.IsForeign() {
		args.Input = args.Given
	}
	if w, ok := args.Input.(interface{ window() Window }); ok && !w.window().Until.IsZero() && w.window().Until.Before(w.window().Since) {
		faults = append(faults, "until is before since")
	}
	if len(faults) > 0 {
		return Args{}, Errorf(Invalid, "%s", strings.Join(faults, ". "))
	}
	if len(t.Module.Targets) == 1 {
		args.Target = t.Module.Targets[0].Name
	}
	if t.Module.Several() && args.Target == "" && !args.named && !t.IsList() {
		return Args{}, Errorf(Invalid, "%s is needed here", t.Module.Param).Hint("Give one of: %s", strings.Join(t.Module.TargetNames(), ", "))
	}
	return args, nil
}

func (w Window) window() Window { return w }

// ParseArguments reads a call's arguments as an object. Some models send that object as a string.
func ParseArguments(raw json.RawMessage) (jsontree.Value, error) {
	if len(raw) > MaxArgumentBytes {
		return jsontree.Value{}, Errorf(Invalid, "the arguments are %d bytes, and the limit is %d", len(raw), MaxArgumentBytes)
	}
	if len(bytes.TrimSpace(raw)) == 0 {
		return jsontree.Obj(), nil
	}
	given, err := jsontree.Parse(raw)
	switch {
	case err == nil && given.Kind == jsontree.String:
		return ParseArguments([]byte(given.Text))
	case err == nil && given.IsNull():
		return jsontree.Obj(), nil
	case err != nil || given.Kind != jsontree.Object:
		return jsontree.Value{}, Errorf(Invalid, "the arguments must be a JSON object")
	}
	return given, nil
}

func (t *Tool) unknownParams(given jsontree.Value) []string {
	const maxShown = 5
	var known, listed, unknown []string
	for _, p := range t.Params() {
		known = append(known, p.Name)
		if !p.Unlisted {
			listed = append(listed, p.Name)
		}
	}
	for _, m := range given.Members {
		if !slices.Contains(known, m.Key) && len(unknown) < maxShown {
			unknown = append(unknown, fmt.Sprintf("%q", Cut(m.Key, 40)))
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("unknown parameter %s (%s takes %s)",
		strings.Join(unknown, ", "), t.Name, cmp.Or(strings.Join(listed, ", "), "none"))}
}

// take converts one parameter, and stores it in args and in the input struct.
func (a *Args) take(t *Tool, p Param, value jsontree.Value, input reflect.Value, now time.Time) error {
	omitted := p.omitted(value) && (t.Tier == TierRead || !p.clears(value))
	switch {
	case omitted && p.Required && len(p.Enum) > 0:
		return fmt.Errorf("is required, one of: %s", strings.Join(p.Enum, ", "))
	case omitted && p.Required:
		return errors.New("is required")
	case omitted && p.Default == "":
		if p.Type == "boolean" && !p.foreign && input.FieldByIndex(p.index).Kind() == reflect.Bool {
			a.Values[p.Name] = []string{"false"}
		}
		return nil
	case omitted:
		value = jsontree.Str(p.Default)
	}
	canonical, native, err := p.convert(value, now)
	if err != nil {
		return err
	}
	if p.Name == reasonParam && t.Tier != TierRead {
		if a.Reason = strings.TrimSpace(canonical.Text); !p.foreign {
			return nil
		}
	}
	a.Values[p.Name] = texts(canonical)
	if t.Tier != TierRead && !p.unstored && slices.ContainsFunc(a.Values[p.Name], func(text string) bool { return strings.Contains(text, Redacted) }) {
		return fmt.Errorf("holds %s, which stands for a secret that labhand hid, and would be stored in its place. Leave that part as it is, or ask the operator", Redacted)
	}
	a.named = a.named || p.names
	switch {
	case p.foreign:
	case p.index != nil:
		field := input.FieldByIndex(p.index)
		if field.Kind() == reflect.Pointer {
			field.Set(reflect.New(p.kind))
			field = field.Elem()
		}
		field.Set(reflect.ValueOf(native).Convert(p.kind))
	case p.Name == t.Module.Param:
		a.Target = canonical.Text
		return nil
	case p.Name == "limit":
		a.limit = native.(int)
	default:
		a.offset = native.(int)
	}
	if !omitted {
		a.Given = a.Given.With(p.Name, canonical)
	}
	return nil
}

func (p Param) omitted(value jsontree.Value) bool {
	if p.verbatim || p.foreign && p.Required {
		return value.IsNull() // an empty text or list may be just what is meant
	}
	if p.Type == "array" {
		value = asArray(value)
		return len(value.Items) == 0
	}
	if len(value.Items) == 1 && p.kind != reflect.TypeFor[JSON]() {
		return p.omitted(value.Items[0]) // convert takes an array of one for its item
	}
	return value.IsNull() || value.Kind == jsontree.String && strings.TrimSpace(value.Text) == ""
}

func texts(value jsontree.Value) []string {
	switch value.Kind {
	case jsontree.Array:
		var all []string
		for _, item := range value.Items {
			all = append(all, texts(item)...)
		}
		return all
	case jsontree.Object:
		return []string{string(value.JSON())}
	default:
		return []string{value.Text}
	}
}

// clears reports whether an empty value may be meant to empty something on another server.
func (p Param) clears(value jsontree.Value) bool {
	isText := p.Type == "string" && p.kind == reflect.TypeFor[string]() && len(p.Enum) == 0 && p.Name != reasonParam
	return p.foreign && (isText && value.Kind == jsontree.String || p.Type == "array" && value.Kind == jsontree.Array)
}
