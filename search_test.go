package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"labhand/internal/gate"
	"labhand/schema/jsontree"
)

// Both sets are model-labelled, by a model that had not seen the keywords. Keywords and ranking
// are tuned on the first. The second is only measured, so its misses are not printed.
func TestToolSearchHasTheRightToolInItsTopFive(t *testing.T) {
	view, err := whole(t).View(gate.Grant{Profiles: []string{gate.Compact}, ResultBytes: 100000})
	if err != nil {
		t.Fatal(err)
	}
	for _, set := range []string{"tuning", "held-out"} {
		var asked, first, topFive float64
		for line := range strings.Lines(read(t, "internal/search/testdata/"+set+".jsonl")) {
			var q struct {
				Question string
				Tools    []string
			}
			if err := json.Unmarshal([]byte(line), &q); err != nil {
				t.Fatal(err)
			}
			arguments := jsontree.Obj().With("query", jsontree.Str(q.Question)).With("limit", jsontree.Int(5))
			result, _ := jsontree.Parse(view.Call(t.Context(), gate.Call{Tool: gate.SearchTool, Arguments: arguments.JSON()}).Result)
			var found []string
			for _, item := range result.Get("items").Items {
				found = append(found, item.Get("name").Text)
			}
			asked++
			switch rank := slices.IndexFunc(found, func(name string) bool { return slices.Contains(q.Tools, name) }); {
			case rank == 0:
				first, topFive = first+1, topFive+1
			case rank > 0:
				topFive++
			case set == "tuning":
				t.Logf("%q wants %v, and finds %v", q.Question, q.Tools, found)
			}
		}
		t.Logf("%s: of %.0f questions, %.1f%% first and %.1f%% in the top five", set, asked, 100*first/asked, 100*topFive/asked)
		if asked < 150 || topFive/asked < 0.95 {
			t.Errorf("%s: want 95%% of at least 150", set)
		}
	}
}

// The requests are model-written, and the bounds for a weak match were set on them.
func TestToolSearchSaysWhenThereIsNoToolForMostImpossibleRequests(t *testing.T) {
	view, err := whole(t).View(gate.Grant{Profiles: []string{gate.Compact}})
	if err != nil {
		t.Fatal(err)
	}
	var asked, told int
	for request := range strings.Lines(read(t, "internal/search/testdata/impossible.txt")) {
		result := view.Call(t.Context(), gate.Call{Tool: gate.SearchTool, Arguments: jsontree.Obj().With("query", jsontree.Str(request)).JSON()}).Result
		if asked++; strings.Contains(string(result), "ou have no tool for") {
			told++
		}
	}
	if t.Logf("%d of %d", told, asked); 4*told < 3*asked {
		t.Error("want three in four")
	}
}
