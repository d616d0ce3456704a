package network

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"labhand/backends/network"
)

// mute takes every connection, and never answers.
type mute struct{ configured }

func (mute) Fetch(ctx context.Context, u *url.URL) ([]network.Hop, error) {
	<-ctx.Done()
	return []network.Hop{{URL: u, FailedPhase: "response", Err: ctx.Err()}}, nil
}

func TestAWatchedURLThatNeverAnswersIsAProblemBeforeTheOverviewGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m mute
		if err := m.watched.UnmarshalText([]byte("https://wiki.example/health")); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // a read's time-out
		defer cancel()
		report, err := urlProblems(ctx, m)
		if err != nil || ctx.Err() != nil || len(report.Problems) != 1 || !strings.HasSuffix(report.Problems[0].Facts, "no answer in time") {
			t.Errorf("got %+v, %v, %v", report, err, ctx.Err())
		}
	})
}
