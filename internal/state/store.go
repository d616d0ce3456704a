// Package state keeps requests, the audit log and the second factor as plain files, private to
// their owner, safe for many processes at once and through kill -9.
package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"labhand/schema"
)

// Format is the version of the directory's layout and of every file in it.
const Format = 1

// Store is a state directory. Nothing is read or made until it is needed.
type Store struct {
	dir string
	// Now is the clock. Tests set it.
	Now func() time.Time
	// KeepAudit is how long a day's audit file is kept. Zero is for ever.
	KeepAudit time.Duration

	prepared atomic.Bool
	// turn queues this process's goroutines, so that only one waits for the file lock.
	turn     chan struct{}
	auditMu  sync.Mutex
	auditDay string
}

// Open returns the store in dir.
func Open(dir string) *Store { return &Store{dir: dir, Now: time.Now, turn: make(chan struct{}, 1)} }

// Dir is the store's directory.
func (s *Store) Dir() string { return s.dir }

func (s *Store) path(parts ...string) string {
	return filepath.Join(append([]string{s.dir}, parts...)...)
}

// prepare makes the directory, or checks that this version can read it.
func (s *Store) prepare() error {
	if s.prepared.Load() {
		return nil
	}
	text, err := os.ReadFile(s.path("format"))
	if version, _ := strconv.Atoi(strings.TrimSpace(string(text))); version > Format {
		return fmt.Errorf("%s has format %d, and this labhand knows only %d: upgrade labhand", s.dir, version, Format)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(text) == 0 {
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return err
		}
		if err := s.replace(s.path("format"), fmt.Appendf(nil, "%d\n", Format)); err != nil {
			return err
		}
		s.fillReserve()
	}
	s.prepared.Store(true)
	return nil
}

// lockWait is how long work that has no deadline of its own waits for the lock.
const lockWait = time.Minute

var errLocked = errors.New("another process holds the lock on the state directory")

func (s *Store) locked(f func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	return s.lockedUntil(ctx, f)
}

// lockedUntil runs f while no other goroutine or process changes the store, unless ctx ends first.
// The kernel drops the lock of a process that dies.
func (s *Store) lockedUntil(ctx context.Context, f func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return errLocked
	}
	if !exists(s.dir) {
		s.prepared.Store(false) // it was removed under a running process
	}
	if err := s.prepare(); err != nil {
		return err
	}
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	// A blocking flock could not be given up.
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if err := flock(dir, syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			break
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		if schema.Sleep(ctx, pause) != nil {
			return errLocked
		}
	}
	// Closing is not enough while a child that was just forked still shares the descriptor.
	defer unlock(dir)
	return f()
}

func flock(file *os.File, how int) error {
	for {
		if err := syscall.Flock(int(file.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

func unlock(file *os.File) { _ = flock(file, syscall.LOCK_UN) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// replace writes a file so that a reader, or a crash, sees the old content or the new.
func (s *Store) replace(path string, data []byte) error {
	return s.withReserve(func() error {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		temporary, err := os.CreateTemp(filepath.Dir(path), ".new-*")
		if err != nil {
			return err
		}
		defer os.Remove(temporary.Name())
		_, err = temporary.Write(data)
		if err = errors.Join(err, temporary.Sync(), temporary.Close()); err != nil {
			return err
		}
		if err := os.Rename(temporary.Name(), path); err != nil {
			return err
		}
		return syncDir(filepath.Dir(path))
	})
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

func (s *Store) writeJSON(path string, value any) error {
	line, err := jsonLine(value)
	if err != nil {
		return err
	}
	return s.replace(path, line)
}

func jsonLine(value any) ([]byte, error) {
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	return line.Bytes(), err
}

// readJSON leaves value as it is if the file does not exist.
func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// Load reads the JSON file of that name into value, which stays as it is if there is none.
func (s *Store) Load(name string, value any) error {
	if exists(s.path("format")) {
		if err := s.prepare(); err != nil {
			return err
		}
	}
	return readJSON(s.path(name), value)
}

// Save writes value as the JSON file of that name, in place of whatever is there.
func (s *Store) Save(name string, value any) error {
	return s.locked(func() error { return s.writeJSON(s.path(name), value) })
}

// Update loads a JSON file into value, calls change, and saves value, all under the store's lock.
// If change fails, nothing is saved.
func (s *Store) Update(name string, value any, change func() error) error {
	return s.locked(func() error {
		if err := readJSON(s.path(name), value); err != nil {
			return err
		}
		if err := change(); err != nil {
			return err
		}
		return s.writeJSON(s.path(name), value)
	})
}
