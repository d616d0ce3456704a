package host

import (
	"sync"

	"labhand/backends/machine"
	"labhand/schema"
)

// Store keeps what is slow to find out, between runs of labhand.
type Store interface {
	Load(name string, value any) error
	Save(name string, value any) error
}

// cache spares the overview a question that takes seconds.
type cache[T any] struct {
	store Store
	file  string

	mu    sync.Mutex
	known T
}

func newCache[T any](what string, h machine.Host, store Store) *cache[T] {
	return &cache[T]{store: store, file: what + "-" + schema.Digest([]byte(h.Name+" "+h.Address())) + ".json"}
}

// recall gives the last answer, which may be another process's, and whether it still holds.
func (c *cache[T]) recall(holds func(T) bool) (T, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var stored T
	if c.store != nil && c.store.Load(c.file, &stored) == nil && (holds(stored) || !holds(c.known)) {
		c.known = stored
	}
	return c.known, holds(c.known)
}

func (c *cache[T]) keep(known T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known = known; c.store != nil {
		_ = c.store.Save(c.file, known) // the answer stands without the cache
	}
}
