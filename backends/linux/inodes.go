package linux

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"labhand/backends/machine"
)

// InodesUsedPercent is that of a directory's file system, or 0 if it has no fixed number of them.
func (h *Host) InodesUsedPercent(ctx context.Context, dir string) (float64, error) {
	out, err := machine.Output(ctx, h.machine, "stat", "-f", "-c", "%c %d", "--", dir)
	var total, free float64
	if _, scanErr := fmt.Sscan(string(out), &total, &free); err != nil || scanErr != nil || total == 0 {
		return 0, err
	}
	return 100 * (total - free) / total, nil
}

// CountFiles gives the number of entries, at any depth, in a directory and in each that it holds on the same file system.
func (h *Host) CountFiles(ctx context.Context, dir string) (map[string]int, error) {
	counter := entryCounter{top: dir, counts: map[string]int{}}
	err := h.machine.Run(ctx, machine.Command{Argv: []string{"find", dir, "-xdev", "-mindepth", "1", "-print0"}, Stdout: &counter})
	if errors.As(err, new(*machine.ExitError)) && len(counter.counts) > 0 {
		err = nil // DirSizes reports what can't be read
	}
	return counter.counts, err
}

// entryCounter takes paths that end in NUL, and keeps only directories.
type entryCounter struct {
	top     string
	counts  map[string]int
	pending []byte
}

func (c *entryCounter) Write(p []byte) (int, error) {
	c.pending = append(c.pending, p...)
	end := bytes.LastIndexByte(c.pending, 0) + 1
	for entry := range strings.SplitSeq(string(c.pending[:end]), "\x00") {
		for len(entry) > len(c.top) {
			entry = path.Dir(entry)
			c.counts[entry]++
		}
	}
	c.pending = c.pending[:copy(c.pending, c.pending[end:])]
	return len(p), nil
}
