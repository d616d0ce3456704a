package mssql

import (
	"context"
	"encoding/xml"
	"strconv"
	"strings"

	db "labhand/backends/mssql"
	"labhand/schema"
)

type explanation struct {
	Cost      float64    `json:"estimated_cost"`
	Warnings  []string   `json:"warnings,omitempty"`
	Missing   []string   `json:"missing_indexes,omitempty"`
	Operators []operator `json:"operators"`
}

type operator struct {
	Depth  int     `json:"depth"`
	Name   string  `json:"operator"`
	Object string  `json:"object,omitempty"`
	Rows   float64 `json:"estimated_rows"`
	Cost   float64 `json:"subtree_cost"`
}

// planNode is any element of a showplan, whose operators nest under elements of many names.
type planNode struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Children []planNode `xml:",any"`
}

func (n planNode) attr(name string) string {
	for _, a := range n.Attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (n planNode) number(name string) float64 {
	x, _ := strconv.ParseFloat(n.attr(name), 64)
	return schema.Round(x)
}

func (n planNode) is(name string) bool { return n.attr(name) == "1" || n.attr(name) == "true" }

func explainTools(m module) {
	schema.Read(m, "mssql_explain", "Show the estimated plan of a SELECT without running it.",
		func(ctx context.Context, r db.Reader, in selectIn) (out explanation, err error) {
			d, err := in.check(ctx, r)
			if err != nil {
				return out, err
			}
			text, err := r.Explain(ctx, d.Name, in.SQL)
			if schema.Is(err, schema.Denied) && strings.Contains(err.Error(), "SHOWPLAN") {
				err = schema.AsError(err).Hint("A plan also needs GRANT SHOWPLAN in the database")
			}
			if err != nil {
				return out, err
			}
			var root planNode
			err = xml.Unmarshal([]byte(text[max(0, strings.Index(text, "<ShowPlanXML")):]), &root)
			out.walk(root, 0, -1)
			return out, err
		}).Keywords("sql server, execution plan, showplan, why is this query slow, index seek, scan, cost, optimizer")
}

// walk notes what an element says. owner is the index of the operator that it lies in.
func (e *explanation) walk(n planNode, depth, owner int) {
	switch n.XMLName.Local {
	case "StmtSimple":
		e.Cost += n.number("StatementSubTreeCost")
	case "RelOp":
		e.Operators = append(e.Operators, operator{Depth: depth, Name: n.attr("PhysicalOp"), Rows: n.number("EstimateRows"), Cost: n.number("EstimatedTotalSubtreeCost")})
		depth, owner = depth+1, len(e.Operators)-1
	case "IndexScan":
		// The XML calls a key lookup a seek, which hides the most common cause of a slow query.
		if owner >= 0 && n.is("Lookup") && e.Operators[owner].Name == "Clustered Index Seek" {
			e.Operators[owner].Name = "Key Lookup"
		}
	case "Object":
		if owner >= 0 {
			e.Operators[owner].Object = strings.Trim(n.attr("Schema")+"."+n.attr("Table")+"."+n.attr("Index"), ".")
		}
	case "Warnings":
		for _, a := range n.Attrs {
			if n.is(a.Name.Local) {
				e.Warnings = append(e.Warnings, a.Name.Local)
			}
		}
		for _, child := range n.Children {
			e.Warnings = append(e.Warnings, strings.TrimSpace(child.XMLName.Local+" "+child.attr("Expression")))
		}
	case "MissingIndex":
		words := []string{n.attr("Schema") + "." + n.attr("Table")}
		for _, group := range n.Children {
			words = append(words, group.attr("Usage"))
			for _, c := range group.Children {
				words = append(words, c.attr("Name"))
			}
		}
		e.Missing = append(e.Missing, strings.Join(words, " "))
	}
	for _, child := range n.Children {
		e.walk(child, depth, owner)
	}
}
