package mssqltest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	db "labhand/backends/mssql"
)

// Row is a row of a fixed query, by column. A key that starts with @ instead keeps the row to calls
// with that parameter (or 0), and @database to calls in that database.
type Row map[string]any

// State is what the server says, and what it has been told.
type State struct {
	// Rows answers the fixed queries, by name. A time.Duration is a DATETIME that long ago.
	Rows map[string][]Row
	// Refuse fails a fixed query, or as "matching" a plan's list of rows.
	Refuse map[string]Refusal
	// Selected answers any other SELECT. Matching is what a count finds, and Affected what a change reports.
	Selected           Table
	Matching, Affected int
	// The rows that a plan lists have ids that follow Skipped, and the text old in any other column.
	Skipped int
	// Hang leaves requests with this text unanswered. Mute does so with the first packet.
	Hang        string
	Mute, NoTLS bool
	// DefaultOffline refuses a login that names no database.
	DefaultOffline bool

	// Requests holds all that was sent, and Changes the statements that took effect.
	Requests, Changes         []string
	Logins, Cancels, CutShort int
}

// Zone is that of the server's clock. It is unlikely to be the zone of a test.
var Zone = time.FixedZone("", 5*3600+45*60)

var (
	usePattern   = regexp.MustCompile(`^USE \[(.*)\];`)
	fixedPattern = regexp.MustCompile(`\n-- labhand: (\w+)\n`)
	// The outer SELECT and FROM of a fixed query are the ones that start a line.
	listPattern  = regexp.MustCompile(`(?s)(?:^|\n)SELECT (.*?)(?:\nFROM |;)`)
	innerPattern = regexp.MustCompile(`\([^()]*\)`)
	namePattern  = regexp.MustCompile(`(\w+)\]?\s*(?:,|$)`)
)

// Columns reads the names of a fixed query's columns from its text.
func Columns(query string) (names []string) {
	list := listPattern.FindStringSubmatch(db.QueryText(query))[1]
	for innerPattern.MatchString(list) {
		list = innerPattern.ReplaceAllString(list, "")
	}
	for _, match := range namePattern.FindAllStringSubmatch(list, -1) {
		names = append(names, match[1])
	}
	return names
}

func one(value any) []Table { return []Table{{Columns: []string{""}, Rows: [][]any{{value}}}} }

const matchingPrefix = "SELECT /* matching rows */ "

func (s *State) matching(query string) Table {
	if refusal, refused := s.Refuse["matching"]; refused {
		return Table{Then: &refusal}
	}
	list, _, _ := strings.Cut(strings.TrimPrefix(query, matchingPrefix), " FROM ")
	t := Table{Columns: strings.Split(list, ", ")}
	for i := range s.Matching {
		row := slices.Repeat([]any{"old"}, len(t.Columns))
		if t.Columns[0] == "[id]" {
			row[0] = s.Skipped + i + 1
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (p *peer) answer(s *State, text string, args map[string]string) []Table {
	text = strings.TrimSpace(text)
	if args != nil { // a USE inside sp_executesql ends with it
		defer func(outer string) { p.database = outer }(p.database)
	}
	if strings.Contains(text, "SET LOCK_TIMEOUT") {
		p.database = "master"
		if use := usePattern.FindStringSubmatch(text); use != nil {
			p.database = strings.ReplaceAll(use[1], "]]", "]")
		}
	}
	parts := []string{p.user, "in", p.database + ":", text}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		parts = append(parts, name+"="+args[name])
	}
	said := strings.Join(parts, " ")
	s.Requests = append(s.Requests, said)
	starts := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(text, word) })
	}
	switch fixed := fixedPattern.FindStringSubmatch(text); {
	case fixed != nil:
		return []Table{p.fixed(s, "session", nil), p.fixed(s, fixed[1], args)}
	case strings.Contains(text, "SET LOCK_TIMEOUT"):
		p.inTransaction = strings.Contains(text, "BEGIN TRANSACTION")
	case starts("SET SHOWPLAN_XML ON"):
		p.showplan = true
	case starts("COMMIT"):
		s.Changes, p.uncommitted, p.inTransaction = append(s.Changes, p.uncommitted...), nil, false
	case starts("IF @@TRANCOUNT > 0 ROLLBACK"):
		if p.uncommitted, p.inTransaction = nil, false; strings.HasSuffix(text, "USE [master];") {
			p.database = "master"
		}
	case starts("SELECT @@TRANCOUNT"):
		return one(0)
	case starts("SELECT COUNT_BIG(*)"):
		return one(s.Matching)
	case starts(matchingPrefix):
		return []Table{s.matching(text)}
	case starts("SELECT", "WITH") && strings.Contains(text, "Petsx"):
		return []Table{{Then: &Refusal{208, "Invalid object name 'Petsx'."}}}
	case starts("SELECT * FROM Salaries SELECT"):
		return []Table{{Then: &Refusal{229, "The SELECT permission was denied on the object 'Salaries'."}}, s.Selected}
	case starts("SELECT", "WITH") && p.showplan && p.database != "Inventory":
		return one(trivialPlan)
	case starts("SELECT", "WITH") && p.showplan:
		return one(showplan)
	case starts("SELECT", "WITH") && len(args) > 0:
		return one(said)
	case starts("SELECT", "WITH"):
		return []Table{s.Selected}
	case p.inTransaction:
		p.uncommitted = append(p.uncommitted, said)
		return one(s.Affected)
	default:
		if s.Changes = append(s.Changes, said); strings.Contains(text, "BEGIN KILL") {
			return one(s.Affected)
		}
	}
	return nil
}

func (p *peer) fixed(s *State, name string, args map[string]string) Table {
	if refusal, refused := s.Refuse[name]; refused {
		return Table{Then: &refusal}
	}
	t := Table{Columns: Columns(name)}
rows:
	for _, row := range s.Rows[name] {
		values := make([]any, len(t.Columns))
		for key, value := range row {
			if key == "@database" && value != p.database || key != "@database" && key[0] == '@' && args[key] != "0" && args[key] != fmt.Sprint(value) {
				continue rows
			}
			if ago, ok := value.(time.Duration); ok {
				value = DateTime(time.Now().Add(-ago).In(Zone))
			}
			if i := slices.Index(t.Columns, key); i >= 0 {
				values[i] = value
			} else if key[0] != '@' {
				return Table{Then: &Refusal{50000, "the query " + name + " has no column " + key}}
			}
		}
		if name == "session" {
			values[0] = time.Now().In(Zone)
		}
		t.Rows = append(t.Rows, values)
	}
	return t
}
