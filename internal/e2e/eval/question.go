package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"labhand/schema/jsontree"
)

// question is an operator's words, with the tools that answer them, the best first.
type question struct {
	Question string   `json:"question"`
	Tools    []string `json:"tools"`
	// Args are those arguments of the best tool for which the words give a value.
	Args map[string]json.RawMessage `json:"args"`
}

func readQuestions(path string) ([]question, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var questions []question
	for i, line := range bytes.Split(data, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var q question
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&q); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		if q.Question == "" || len(q.Tools) == 0 {
			return nil, fmt.Errorf("%s:%d: question and tools are both needed", path, i+1)
		}
		questions = append(questions, q)
	}
	return questions, nil
}

// judge says whether the first call is to a right tool, and what is wrong with it, if anything.
func (q question) judge(m menu, calls []toolCall) (rightTool bool, miss error) {
	if len(calls) == 0 {
		return false, fmt.Errorf("want %s, got no tool call", q.Tools[0])
	}
	name, arguments := calls[0].Function.Name, cmp.Or(calls[0].Function.Arguments, "{}")
	if !slices.Contains(q.Tools, name) || m.schemas[name] == nil {
		return false, fmt.Errorf("want %s, got %q", q.Tools[0], name)
	}
	given, err := validate(m.schemas[name], arguments)
	if err != nil {
		return true, fmt.Errorf("%s has invalid arguments %q: %q", name, arguments, err.Error())
	}
	if name != q.Tools[0] {
		return true, nil
	}
	for _, key := range slices.Sorted(maps.Keys(q.Args)) {
		if want, err := jsontree.Parse(q.Args[key]); err != nil || plain(key, given.Get(key)) != plain(key, want) {
			return true, fmt.Errorf("%s wants %s=%s, got %q", name, key, q.Args[key], arguments)
		}
	}
	return true, nil
}

// validate holds arguments to the schema that the model was shown, and to its parameters alone.
func validate(input *jsonschema.Resolved, arguments string) (jsontree.Value, error) {
	var object map[string]any // as the validator takes it
	if err := json.Unmarshal([]byte(arguments), &object); err != nil {
		return jsontree.Value{}, err
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if input.Schema().Properties[key] == nil {
			return jsontree.Value{}, fmt.Errorf("no parameter is called %s", key)
		}
	}
	if err := input.Validate(object); err != nil {
		return jsontree.Value{}, err
	}
	return jsontree.Parse([]byte(arguments))
}

// plain is a value without the differences that don't make an argument wrong.
func plain(key string, value jsontree.Value) string {
	switch {
	case value.Kind == jsontree.Absent:
		return ""
	case key == "unit":
		return strings.TrimSuffix(strings.ToLower(value.Text), ".service")
	default:
		return strings.ToLower(string(value.JSON()))
	}
}
