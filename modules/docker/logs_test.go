package docker

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/backends/leads"
	"labhand/schema"
)

// logEngine has one container, and cuts its log as Docker does: the tail first, then the window.
type logEngine struct {
	reader
	lines []docker.LogLine
}

func (logEngine) Redactor(ctx context.Context, _ container.InspectResponse) schema.Redactor {
	return schema.RedactorOf(ctx)
}

func (logEngine) Inspect(context.Context, string) (container.InspectResponse, error) {
	return container.InspectResponse{Config: &container.Config{}, State: &container.State{}, HostConfig: &container.HostConfig{}}, nil
}

func (logEngine) Ending(context.Context, container.InspectResponse) docker.Ending {
	return docker.Ending{}
}

func (logEngine) Now() time.Time { return time.Now() }

func (logEngine) Leads(context.Context, container.InspectResponse) leads.Finder {
	return leads.Finder{}
}

func (e logEngine) Logs(_ context.Context, q docker.LogQuery, emit func(docker.LogLine)) (entries int, _ error) {
	lines := e.lines
	if q.Tail > 0 {
		lines = lines[max(0, len(lines)-q.Tail):]
	}
	for _, line := range lines {
		if (schema.Window{Since: q.Since, Until: q.Until}).Holds(line.Time) {
			entries++
			emit(line)
		}
	}
	return entries, nil
}

// numbered makes a log in which neighbours often share a time.
func numbered(random *rand.Rand, n int) logEngine {
	var e logEngine
	for i, at := 0, time.Unix(1e9, 0); i < n; i++ {
		at = at.Add(time.Duration(random.IntN(2)) * time.Second)
		e.lines = append(e.lines, docker.LogLine{Time: at, Text: "line " + strconv.Itoa(i) + "."})
	}
	return e
}

func TestFollowingTheCursorGivesEachLineOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		e := numbered(random, random.IntN(400))
		in := logsInput{containerInput: containerInput{"web"}, Limit: 1 + random.IntN(30), Contains: []string{"", "1", "77"}[random.IntN(3)]}
		var got []string
		for more := true; more; {
			page, err := containerLogs(t.Context(), e, in)
			if err != nil {
				t.Fatal(err)
			}
			more, in.Cursor = page.More, page.Cursor
			// The gate may cut a page to size.
			if cut := random.IntN(3); cut > 0 && cut < len(page.Items) {
				page.Items, more, in.Cursor = page.Items[cut:], true, page.CursorAt(cut)
			}
			got = append(schema.Each(page.Items, func(row logRow) string { return row.Text }), got...)
		}
		want := schema.Where(schema.Each(e.lines, func(line docker.LogLine) string { return line.Text }), func(text string) bool { return strings.Contains(text, in.Contains) })
		if !slices.Equal(got, want) {
			t.Fatalf("with %+v got\n%q, want\n%q", in, got, want)
		}
	}
}

func TestASearchSaysHowFarBackItLookedAndCanGoOn(t *testing.T) {
	e := numbered(rand.New(rand.NewPCG(1, 2)), maxSearched+500)
	in := logsInput{containerInput: containerInput{"web"}, Limit: 5, Contains: "line 7."}
	page, err := containerLogs(t.Context(), e, in)
	if err != nil || len(page.Items) != 0 || !page.More || !page.SearchedBackTo.Equal(e.lines[500].Time) {
		t.Fatalf("got %+v, %v", page, err)
	}
	in.Cursor = page.Cursor
	if page, err = containerLogs(t.Context(), e, in); err != nil || len(page.Items) != 1 || page.More || !page.SearchedBackTo.IsZero() {
		t.Errorf("going on gave %+v, %v", page, err)
	}
}

func TestASecretOfSeveralLinesStaysHiddenWhereverAReadBegins(t *testing.T) {
	row := strings.Repeat("LEAKleak", 8)
	texts := slices.Concat([]string{"-----BEGIN PRIVATE KEY-----"}, slices.Repeat([]string{row}, 100), []string{"LEAK==", "-----END PRIVATE KEY-----", "password: |", "  LEAK one", "  LEAK two", "port: 1"})
	var e logEngine
	for i, text := range texts {
		e.lines = append(e.lines, docker.LogLine{Time: time.Unix(1e9, int64(i)*1e6), Text: text})
	}
	for i, line := range e.lines {
		for _, in := range []logsInput{{Limit: i + 1}, {Limit: 200, Window: schema.Window{Since: line.Time}}, {Limit: 1, Contains: "LEAK"}} {
			in.Container = "web"
			page, err := containerLogs(t.Context(), e, in)
			if err != nil || (in.Contains == "") != (len(page.Items) > 0) || slices.ContainsFunc(page.Items, func(row logRow) bool { return strings.Contains(row.Text, "LEAK") }) {
				t.Fatalf("%+v gave %v, %v", in, page.Items, err)
			}
		}
	}
}

func TestAVeryLongLineSaysWhatWasCutAndWhatWasNotSearched(t *testing.T) {
	e := logEngine{lines: []docker.LogLine{{Time: time.Unix(1e9, 0), Text: strings.Repeat("a", 3000), Dropped: 9000}}}
	in := logsInput{containerInput: containerInput{"web"}, Limit: 5}
	if page, err := containerLogs(t.Context(), e, in); err != nil || !strings.HasSuffix(page.Items[0].Text, "a…[cut 10000 bytes]") {
		t.Errorf("got %+v, %v", page, err)
	}
	in.Contains = "ERROR"
	if page, err := containerLogs(t.Context(), e, in); err != nil || len(page.Items) != 0 || len(page.Skipped) != 1 {
		t.Errorf("the search gave %+v, %v", page, err)
	}
}
