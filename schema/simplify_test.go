package schema_test

import (
	"strings"
	"testing"
	"time"

	"labhand/schema"
	"labhand/schema/jsontree"
)

func simplified(input string) string {
	tree, err := jsontree.Parse([]byte(input))
	if err == nil {
		tree, err = schema.Simplify(tree)
	}
	if err != nil {
		return err.Error()
	}
	m := schema.NewModule[int, int]("other", "")
	return string(schema.Adopt(m, schema.Foreign[int, struct{}]{Tier: schema.TierRead, Input: tree}).InputSchema())
}

func TestAnotherServersParameterIsMadePortable(t *testing.T) {
	for property, want := range map[string]string{
		`true`: `{"type":"string"}`,
		`{"type":["null","integer"],"maximum":9,"default":3,"description":"Rows"}`: `{"type":"integer","description":"Rows. Default 3"}`,
		`{"anyOf":[{"type":"null"},{"type":"array","items":{"type":"string"}}]}`:   `{"type":"array","items":{"type":"string"}}`,
		`{"oneOf":[{"type":"number"},{"type":"string","pattern":"x"}]}`:            `{"type":"string"}`,
		`{"anyOf":[{"const":"a"},{"const":"b"}]}`:                                  `{"type":"string","enum":["a","b"]}`,
		`{"anyOf":[{"const":"a"},{"type":"string"}]}`:                              `{"type":"string"}`,
		`{"enum":[1,2]}`: `{"type":"number","description":"One of [1,2]"}`,
		`{"type":"object","additionalProperties":true}`:              `{"type":"string","description":"A JSON object"}`,
		`{"type":"array","items":{"type":"object"}}`:                 `{"type":"string","description":"A JSON array"}`,
		`{"allOf":[{"$ref":"#/$defs/point"}],"description":"Where"}`: `{"type":"object","properties":{"x":{"type":"number"}},"required":["x"],"description":"Where"}`,
	} {
		got := simplified(`{"$schema":"x","type":"object","properties":{"p":` + property + `},"$defs":{"point":{"properties":{"x":{"type":"number"}},"required":["x","y"]}}}`)
		if got != `{"type":"object","properties":{"p":`+want+`}}` {
			t.Errorf("%s became %s", property, got)
		}
	}
}

func TestASchemaThatCannotBeMadePortableSaysWhy(t *testing.T) {
	for input, want := range map[string]string{
		`{"type":"array"}`:                                "not an object",
		`{"properties":{"p":{"$ref":"#"}}}`:               "refers to itself",
		`{"properties":{"p":{"$ref":"http://x/y"}}}`:      "does not hold",
		`{"oneOf":[{"properties":{}},{"properties":{}}]}`: "combines several",
	} {
		if got := simplified(input); !strings.Contains(got, want) {
			t.Errorf("%s: %s", input, got)
		}
	}
}

func FuzzAnySchemaIsSimplifiedOrRefused(f *testing.F) {
	f.Add(`{"properties":{"a":{"anyOf":[{"type":"null"}]},"b":{"type":[],"enum":[null,{}]},"c":{"items":[true]},"d":{"$ref":3}},"required":"a"}`)
	f.Fuzz(func(t *testing.T, input string) {
		if got := simplified(input); strings.HasPrefix(got, "{") && simplified(got)[0] != '{' {
			t.Errorf("%s became %s, which is not simple", input, got)
		}
	})
}

func TestAnotherServersChangeGetsAnEmptyTextOrList(t *testing.T) {
	input, _ := jsontree.Parse([]byte(`{"type":"object","properties":{"text":{"type":"string"},"tags":{"type":"array","items":{"type":"string"}},
		"n":{"type":"integer"},"mode":{"type":"string","enum":["a"]},"none":{"type":"string"}}}`))
	for tier, want := range map[schema.Tier]string{schema.TierRead: `{}`, schema.TierWrite: `{"text":"","tags":[]}`} {
		tool := schema.Adopt(schema.NewModule[int, int]("other", ""), schema.Foreign[int, struct{}]{Tier: tier, Input: input})
		args, err := tool.Decode([]byte(`{"text":"","tags":[],"n":"","mode":"","none":null}`), time.Now())
		if got := string(args.Given.JSON()); err != nil || got != want {
			t.Errorf("a %s gets %s, %v", tier, got, err)
		}
	}
}
