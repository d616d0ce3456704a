package docker

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersShareOnlyARequestThatBeganAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			b        batch[int]
			callers  sync.WaitGroup
			requests int
		)
		release := make(chan error)
		get := func(want int) {
			callers.Go(func() {
				got, err := b.get(t.Context(), func() (int, error) { requests++; return requests, <-release })
				if got != want && err == nil {
					t.Errorf("got the answer to request %d, want %d", got, want)
				}
			})
			synctest.Wait()
		}
		get(1)
		for range 5 {
			get(3)
		}
		release <- nil
		release <- errors.New("the second request's caller gave up")
		release <- nil
		if callers.Wait(); requests != 3 {
			t.Errorf("%d requests", requests)
		}
	})
}

func TestOnlyCallersOfOneNameShareARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			b        batches[string]
			requests atomic.Int32
			callers  sync.WaitGroup
		)
		for i := range 30 {
			callers.Go(func() {
				name := []string{"app", "db"}[i%2]
				got, err := b.get(t.Context(), name, func() (string, error) {
					requests.Add(1)
					time.Sleep(time.Second)
					return name, nil
				})
				if got != name || err != nil {
					t.Errorf("%s got %q and %v", name, got, err)
				}
			})
		}
		callers.Wait()
		if n := requests.Load(); n != 4 {
			t.Errorf("there were %d requests, want a first and a shared one for each name", n)
		}
	})
}
