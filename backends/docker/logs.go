package docker

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"
)

// maxLineBytes bounds the memory that a program which never ends a line can take.
const maxLineBytes = 1 << 20

// LogQuery selects part of a container's log. The engine takes the last Tail entries first, and
// only then applies Since and Until. Zero values select all.
type LogQuery struct {
	ID           string
	TTY          bool
	Tail         int
	Since, Until time.Time
}

// LogLine is a whole line of a log, as its bytes were written.
type LogLine struct {
	Time   time.Time
	Stderr bool
	Text   string
	// Dropped counts the bytes past the first megabyte, which Text lacks.
	Dropped int
}

// Logs passes each line to emit, and counts the engine's entries: a long line is several.
func (e *Engine) Logs(ctx context.Context, q LogQuery, emit func(LogLine)) (entries int, err error) {
	options := client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Timestamps: true}
	if q.Tail > 0 {
		options.Tail = strconv.Itoa(q.Tail)
	}
	if !q.Since.IsZero() {
		options.Since = stamp(q.Since)
	}
	if !q.Until.IsZero() {
		options.Until = stamp(q.Until)
	}
	return call(ctx, e, func(api *client.Client) (int, error) {
		body, err := api.ContainerLogs(ctx, q.ID, options)
		if err != nil {
			return 0, err
		}
		defer body.Close()
		return splitLog(body, q.TTY, emit)
	})
}

func splitLog(body io.Reader, tty bool, emit func(LogLine)) (entries int, err error) {
	stdout, stderr := &lineJoiner{emit: emit}, &lineJoiner{emit: emit, stderr: true}
	if tty {
		err = copyLines(stdout, body)
	} else {
		_, err = stdcopy.StdCopy(stdout, stderr, body)
	}
	stdout.flush()
	stderr.flush()
	return stdout.entries + stderr.entries, err
}

// copyLines feeds a terminal's log, which has no frames, to a joiner.
func copyLines(to *lineJoiner, from io.Reader) error {
	// The parts of a long line each begin with the first one's time, which a read may end inside of.
	var prefix, held []byte
	for lines, begins := bufio.NewReaderSize(from, 64<<10), true; ; {
		chunk, err := lines.ReadSlice('\n')
		goesOn := errors.Is(err, bufio.ErrBufferFull)
		if begins {
			_, n := leadingTime(chunk)
			_, _ = to.Write(chunk[:n]) // it never fails
			if prefix, chunk = chunk[:n:n], chunk[n:]; len(chunk) > 8<<10 {
				prefix = bytes.Clone(prefix)
			} else {
				prefix = nil
			}
		}
		if len(prefix) > 0 {
			chunk = append(held, chunk...)
			to.entries += bytes.Count(chunk, prefix)
			chunk, held = bytes.ReplaceAll(chunk, prefix, nil), nil
			if goesOn {
				chunk, held = chunk[:max(0, len(chunk)-len(prefix))], chunk[max(0, len(chunk)-len(prefix)):]
			}
		}
		to.add(chunk)
		if begins = !goesOn; errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !goesOn {
			return err
		}
	}
}

// lineJoiner puts one stream's entries together into lines. An entry may end inside a character.
type lineJoiner struct {
	emit    func(LogLine)
	stderr  bool
	entries int

	time    time.Time
	pending []byte
	dropped int
}

// Write takes one entry.
func (j *lineJoiner) Write(entry []byte) (int, error) {
	at, n := leadingTime(entry)
	if n > 0 {
		j.entries++
		if len(j.pending) == 0 {
			j.time = at
		}
	}
	j.add(entry[n:])
	return len(entry), nil
}

func (j *lineJoiner) add(text []byte) {
	for part := range bytes.Lines(text) {
		kept := min(len(part), maxLineBytes-len(j.pending))
		j.pending = append(j.pending, part[:kept]...)
		j.dropped += len(bytes.TrimRight(part[kept:], "\r\n"))
		if part[len(part)-1] == '\n' {
			j.flush()
		}
	}
}

func (j *lineJoiner) flush() {
	if len(j.pending) > 0 {
		j.emit(LogLine{j.time, j.stderr, string(bytes.TrimRight(j.pending, "\r\n")), j.dropped})
		j.pending, j.dropped = j.pending[:0], 0
	}
}

// leadingTime reads the time that an entry begins with, and its length with the space after it.
func leadingTime(entry []byte) (time.Time, int) {
	word, _, found := bytes.Cut(entry[:min(len(entry), 40)], []byte(" "))
	if t, err := time.Parse(time.RFC3339Nano, string(word)); found && err == nil {
		return t, len(word) + 1
	}
	return time.Time{}, 0
}
