package docker

import (
	"context"
	"sort"
	"strings"
	"time"

	"labhand/backends/docker"
)

// readAcross is Logs for a log that may be damaged, as by a power cut. The engine stops at the
// damage, and does not always say so. The lines after it are those of the longest tail that
// still reaches the newest line.
func readAcross(ctx context.Context, r reader, q docker.LogQuery, emit func(docker.LogLine)) (entries int, damaged bool, err error) {
	var last time.Time
	entries, err = r.Logs(ctx, q, func(line docker.LogLine) {
		last = latest(last, line.Time)
		emit(line)
	})
	if damaged = err != nil && strings.Contains(err.Error(), "Error grabbing logs"); damaged {
		err = nil
	}
	if err != nil || entries >= q.Tail {
		return entries, damaged, err
	}
	endOf := func(tail int) (end time.Time) {
		shorter := q
		shorter.Tail = tail
		_, _ = r.Logs(ctx, shorter, func(line docker.LogLine) { end = latest(end, line.Time) }) // a read that fails ends early
		return end
	}
	// A line may also have been written since the first read.
	newest := endOf(1)
	if !newest.After(last) || !endOf(q.Tail).Before(newest) {
		return entries, damaged, ctx.Err()
	}
	if q.Tail = sort.Search(q.Tail, func(tail int) bool { return endOf(tail + 1).Before(newest) }); q.Tail == 0 {
		return entries, true, ctx.Err()
	}
	after, err := r.Logs(ctx, q, emit)
	return entries + 1 + after, true, err
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
