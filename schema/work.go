package schema

import (
	"context"
	"errors"
	"sync"
	"time"
)

// maxAbandoned bounds the runs of one tool on one target that have outlived their calls. Each may
// hold a thread, so past it that tool is refused there until one ends. Other tools go on.
const maxAbandoned = 32

// abandoned counts those runs, by tool.
type abandoned struct {
	mu     sync.Mutex
	byName map[string]int
}

func (a *abandoned) add(name string, n int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byName == nil {
		a.byName = map[string]int{}
	}
	a.byName[name] += n
	return a.byName[name]
}

// work is something to do on one target.
type work[T any] struct {
	// name is the tool's, or says what else the work is.
	name  string
	limit time.Duration
	slow  bool
	run   func(ctx context.Context, reader, writer any) (T, error)
}

type outcomeOf[T any] struct {
	value T
	err   error
}

// on runs the work within the target's concurrency limit. It returns, and frees its slot, at the
// deadline even if the work does not end, as when a file system hangs.
func (w work[T]) on(ctx context.Context, t *Target) (T, error) {
	var none T
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, targetKey{}, t.Name), w.limit)
	defer cancel()
	slots := t.quick
	if w.slow {
		slots = t.slow
	}
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return none, Unsent(w.ended(ctx, t).Hint("It is busy with %s", Count(cap(slots), "other call")))
	}
	if n := t.abandoned.add(w.name, 0); n >= maxAbandoned {
		return none, Unsent(Errorf(Unavailable, "%d earlier calls of %s on %s timed out and have still not ended", n, w.name, t.Name).
			Hint("Something that they wait for hangs, such as a mount. Other tools are not affected"))
	}

	done := make(chan outcomeOf[T], 1)
	go func() {
		var o outcomeOf[T]
		defer func() { done <- o }()
		defer Recover(&o.err)
		reader, writer, err := t.backend()
		if err != nil {
			o.err = Unsent(err)
			return
		}
		o.value, o.err = w.run(ctx, reader, writer)
	}()

	select {
	case o := <-done:
		if _, coded := errors.AsType[*Error](o.err); o.err == nil || coded || ctx.Err() == nil {
			return o.value, o.err
		}
	case <-ctx.Done():
		// Work that heeds the deadline gets a moment to end its children and hand in what it has.
		select {
		case o := <-done:
			if _, coded := errors.AsType[*Error](o.err); o.err == nil || coded {
				return o.value, o.err
			}
		case <-time.After(100 * time.Millisecond):
			t.abandoned.add(w.name, 1)
			go func() { <-done; t.abandoned.add(w.name, -1) }()
		}
	}
	return none, w.ended(ctx, t)
}

func (w work[T]) ended(ctx context.Context, t *Target) *Error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return Errorf(Failed, "the call was cancelled: %w", ctx.Err())
	}
	return Errorf(Timeout, "%s gave no answer within %s", t.Name, Duration(w.limit))
}
