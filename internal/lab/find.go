package lab

import (
	"context"
	"strings"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/look"
	"labhand/schema"
)

type findInput struct {
	Query string `json:"query" arg:"required" max:"253" from:"=22"`
}

type match struct {
	look.Place
	Kind  string       `json:"kind"`
	Name  string       `json:"name"`
	Facts string       `json:"facts"`
	Next  *schema.Call `json:"next"`
}

type matchList struct {
	schema.Page[match]
	Next *schema.Call `json:"next" help:"That of the best match"`
}

func find(ctx context.Context, _ *config.Config, in findInput) (matchList, error) {
	query := strings.TrimSpace(in.Query)
	if err := schema.Touch(ctx, schema.Object{Name: query}); err != nil {
		return matchList{}, err
	}
	all := look.Gather(ctx, schema.TopicLookup, schema.Question{Query: query})
	var exact, partial []match
	for _, f := range all.Findings {
		for _, m := range f.Matches {
			row := match{f.Place, m.Kind, m.Name, m.Facts, gate.ScopeOf(ctx).Next(f.Target.Name, m.Next)}
			if m.Exact {
				exact = append(exact, row)
			} else {
				partial = append(partial, row)
			}
		}
	}
	list := matchList{Page: schema.List(append(exact, partial...), all.Skipped()...)}
	if len(list.Items) > 0 {
		list.Next = list.Items[0].Next
	}
	return list, all.Blind()
}
