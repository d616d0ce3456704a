package state

import (
	"os"
	"path/filepath"
	"time"
)

// The index has an empty file of the same name for each request that a repeated call has to know
// of, so that a change does not pay for a week of finished ones. It is rebuilt if it is missing.
const indexDir = "active"

// tidyEvery is how often old requests are looked for.
const tidyEvery = time.Hour

// buildIndex makes the index if there is none. The store must be locked.
func (s *Store) buildIndex() error {
	if exists(s.path(indexDir)) {
		return nil
	}
	requests, err := s.read("requests", every)
	if err != nil {
		return err
	}
	return s.withReserve(func() error {
		unfinished := s.path("." + indexDir)
		if err := os.MkdirAll(unfinished, 0o700); err != nil {
			return err
		}
		for _, r := range requests {
			if !r.active(s.Now()) {
				continue
			}
			if err := os.WriteFile(filepath.Join(unfinished, r.fileName()), nil, 0o600); err != nil {
				return err
			}
		}
		if err := syncDir(unfinished); err != nil {
			return err
		}
		return os.Rename(unfinished, s.path(indexDir))
	})
}

// addToIndex is synced before the request is: after a power cut, a change that had begun must be found.
func (s *Store) addToIndex(r *Request) error {
	path := s.path(indexDir, r.fileName())
	if exists(path) {
		return nil
	}
	if err := s.withReserve(func() error { return os.WriteFile(path, nil, 0o600) }); err != nil {
		return err
	}
	return syncDir(s.path(indexDir))
}

// dropFromIndex may fail, since an entry too many costs only time.
func (s *Store) dropFromIndex(name string) { _ = os.Remove(s.path(indexDir, name)) }

// tidy removes old requests, and what a killed process left behind. It needs no lock.
func (s *Store) tidy() {
	now, stamp := s.Now(), s.path(indexDir, "tidied")
	if info, err := os.Stat(stamp); err == nil && now.Sub(info.ModTime()).Abs() < tidyEvery {
		return
	}
	if os.WriteFile(stamp, nil, 0o600) == nil {
		_ = os.Chtimes(stamp, now, now)
	}
	for _, dir := range []string{"requests", indexDir} {
		entries, _ := os.ReadDir(s.path(dir)) // it is only tidying
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > keepFor {
				_ = os.Remove(s.path(dir, entry.Name()))
			}
		}
	}
}
