package docker

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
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
