package state

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"labhand/schema"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// clocked returns a store, and the time that it takes for now.
func clocked(t *testing.T) (*Store, *time.Time) {
	store, now := Open(t.TempDir()), time.Date(2026, 3, 1, 22, 0, 0, 0, time.UTC)
	store.Now = func() time.Time { return now }
	return store, &now
}

func callers(t *testing.T, store *Store) (names []string) {
	for e, err := range store.ReadAudit(schema.Window{}, "") {
		if errors.Is(err, ErrTornLine) {
			e.Caller = "torn"
		} else {
			must(t, err)
		}
		names = append(names, e.Caller)
	}
	return names
}

func TestPagingBackThroughTheAuditLogGivesEachLineOnce(t *testing.T) {
	store, now := clocked(t)
	random := rand.New(rand.NewPCG(1, 2))
	var want, got []string
	for i := range 200 {
		*now = now.Add(time.Duration(random.IntN(60)) * time.Minute)
		want = append(want, fmt.Sprint(i))
		// Some lines are longer than what is read at a time.
		must(t, store.Audit(Entry{Caller: want[i], Summary: strings.Repeat("x", []int{0, 10, 3000, backChunk + 5}[random.IntN(4)])}))
	}
	for cursor, full := "", true; full; {
		at, err := ParsePosition(cursor)
		must(t, err)
		full = false
		for line, err := range store.ReadAuditBack(t.Context(), schema.Window{}, at, "") {
			must(t, err)
			got, cursor = append(got, line.Caller), line.At.String()
			if full = len(got)%7 == 0; full {
				break
			}
		}
	}
	if slices.Reverse(got); !slices.Equal(got, want) || !slices.Equal(callers(t, store), want) {
		t.Errorf("backwards %v, forwards %v", got, callers(t, store))
	}
}

func TestATornAuditLineTakesNoOtherWithIt(t *testing.T) {
	store, now := clocked(t)
	must(t, store.Audit(Entry{Caller: "before"}))
	file, err := os.OpenFile(store.auditFile(*now), os.O_APPEND|os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteString(`{"time":"20`)
	must(t, errors.Join(err, file.Close(), store.Audit(Entry{Caller: "after"})))
	if got := callers(t, store); !slices.Equal(got, []string{"before", "torn", "after"}) {
		t.Errorf("got %v", got)
	}
}

func TestADayOfTheAuditLogGoesOnlyOnceAllOfItIsOldEnough(t *testing.T) {
	store, now := clocked(t)
	store.KeepAudit = 48 * time.Hour
	for _, day := range []string{"a", "b", "c", "d"} {
		must(t, store.Audit(Entry{Caller: day}))
		*now = now.AddDate(0, 0, 1)
	}
	if got := callers(t, store); !slices.Equal(got, []string{"b", "c", "d"}) {
		t.Errorf("got %v", got)
	}
}
