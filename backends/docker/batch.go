package docker

import (
	"context"
	"sync"
)

// batch lets callers that come at once share one request. Each gets the answer to a request that
// began after it asked, so none sees the world from before its own change.
type batch[T any] struct {
	mu sync.Mutex
	// begun counts the requests, and answered is the number of the one that gave last.
	begun, answered int
	last            T
	// running is closed when the request under way has ended. It is nil while there is none.
	running chan struct{}
}

func (b *batch[T]) get(ctx context.Context, request func() (T, error)) (value T, err error) {
	b.mu.Lock()
	for asked := b.begun; b.answered <= asked; b.mu.Lock() {
		running := b.running
		if running == nil {
			return b.ask(request)
		}
		b.mu.Unlock()
		select {
		case <-running:
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
	defer b.mu.Unlock()
	return b.last, nil
}

// ask is called with the lock, and gives it up. A failure is not shared, since it may be the caller's own time-out.
func (b *batch[T]) ask(request func() (T, error)) (value T, err error) {
	b.begun++
	b.running = make(chan struct{})
	b.mu.Unlock()
	succeeded := false
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if succeeded {
			b.last, b.answered = value, b.begun
		}
		close(b.running)
		b.running = nil
	}()
	value, err = request()
	succeeded = err == nil
	return value, err
}

// batches is a batch for each name that is being asked for.
type batches[T any] struct{ byName sync.Map }

func (b *batches[T]) get(ctx context.Context, name string, request func() (T, error)) (T, error) {
	shared, joined := b.byName.LoadOrStore(name, new(batch[T]))
	if !joined {
		defer b.byName.Delete(name) // those that have joined keep it, and later ones begin another
	}
	return shared.(*batch[T]).get(ctx, request)
}
