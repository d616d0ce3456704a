package machine

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"labhand/schema"
)

// ReadFiles implements Machine.
func (l Local) ReadFiles(ctx context.Context, patterns ...string) ([]File, error) {
	return l.readEach(ctx, patterns, func(ctx context.Context, path string) ([]byte, error) {
		// Opening a pipe would wait for a writer, and reading it would take another reader's data.
		if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
			return nil, &fs.PathError{Op: "open", Path: path, Err: errPipe}
		}
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })() // only a device has deadlines
		return io.ReadAll(io.LimitReader(file, MaxFileBytes))
	})
}

// ReadLinks implements Machine.
func (l Local) ReadLinks(ctx context.Context, patterns ...string) ([]File, error) {
	return l.readEach(ctx, patterns, func(_ context.Context, path string) ([]byte, error) {
		destination, err := os.Readlink(path)
		return []byte(destination), err
	})
}

// readEach reads in a goroutine of its own, since nothing interrupts a call into a mount that hangs.
func (l Local) readEach(ctx context.Context, patterns []string, read func(context.Context, string) ([]byte, error)) ([]File, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer limitRead(ctx, stop)()
	var (
		files []File
		err   error
	)
	r, done := &reading{ctx: ctx}, make(chan struct{})
	go func() {
		defer close(done)
		defer l.hung.remove(r)
		defer schema.Recover(&err)
		files, err = l.walk(r, patterns, read)
	}()
	select {
	case <-done:
		return files, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (l Local) walk(r *reading, patterns []string, read func(context.Context, string) ([]byte, error)) (files []File, _ error) {
	literal := strings.NewReplacer(`\`, `\\`, `[`, `\[`, `?`, `\?`)
	for _, pattern := range patterns {
		paths := []string{pattern}
		if strings.Contains(pattern, "*") {
			if err := l.hung.enter(r, pattern); err != nil {
				return nil, err
			}
			paths, _ = filepath.Glob(literal.Replace(pattern)) // escaped, it can't be malformed
		}
		for _, path := range paths {
			if err := l.hung.enter(r, path); err != nil {
				return nil, err
			}
			if data, err := read(r.ctx, path); !gone(err) {
				files = append(files, File{path, data, err})
			}
		}
	}
	return files, nil
}

// reading is one call of readEach.
type reading struct {
	ctx context.Context //nolint:containedctx // its end is what makes the read an abandoned one
	// path is what it has been at since that time.
	path  string
	since time.Time
}

// hungPaths knows the reads in progress, so that a path which holds up an abandoned one does not
// cost a thread at each further call. A nil one knows none.
type hungPaths struct {
	mu    sync.Mutex
	reads map[*reading]bool
}

// enter moves a read on to a path, unless that hangs.
func (h *hungPaths) enter(r *reading, path string) error {
	// A read that was cancelled a moment ago is about to return.
	const hungAfter = 500 * time.Millisecond
	if h == nil || r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for other := range h.reads {
		if other.path == path && other.ctx.Err() != nil && time.Since(other.since) > hungAfter {
			return fmt.Errorf("%s %w", path, ErrHung)
		}
	}
	if h.reads == nil {
		h.reads = map[*reading]bool{}
	}
	r.path, r.since, h.reads[r] = path, time.Now(), true
	return nil
}

func (h *hungPaths) remove(r *reading) {
	if h != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.reads, r)
	}
}
