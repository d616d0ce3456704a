package linux

import (
	"bytes"
	"context"
	"errors"
	"path"
	"strconv"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

// RealDir resolves the links in the absolute path of a directory.
func (h *Host) RealDir(ctx context.Context, dir string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, h.patience)
	defer cancel()
	// What a sandbox hides would read as not there.
	if _, err := h.hiddenBelow(ctx, path.Clean(dir)); err != nil {
		return "", err
	}
	kind, err := machine.Output(ctx, h.machine, "ls", "-ldLn", "--", dir)
	exit, exited := errors.AsType[*machine.ExitError](err)
	switch {
	case exited && strings.HasSuffix(strings.TrimSpace(exit.Stderr), "Permission denied"):
		return "", schema.Errorf(schema.Denied, "this account may not look at %s", dir)
	case exited && (strings.Contains(exit.Stderr, "No such file") || strings.Contains(exit.Stderr, "Not a directory")):
		return "", schema.Errorf(schema.NotFound, "no directory %q", schema.Cut(dir, 200))
	case err != nil:
		return "", err
	case !bytes.HasPrefix(kind, []byte("d")):
		return "", schema.Errorf(schema.Invalid, "%s is not a directory", dir)
	}
	resolved, err := machine.Output(ctx, h.machine, "readlink", "-f", "--", dir)
	return strings.TrimSuffix(string(resolved), "\n"), err
}

// Child is something in a directory, with the disk space that it takes.
type Child struct {
	Name  string
	Bytes uint64
}

// DirSizes is the space that a directory takes on its own file system.
type DirSizes struct {
	Total    uint64
	Children []Child
	// Unread counts the places that could not be read, of which Complaint is one. The sizes leave them out.
	Unread    int
	Complaint string
	// Hidden are the directories below it that labhand's own sandbox covers.
	Hidden []string
}

// DirSizes measures a directory that RealDir has resolved.
func (h *Host) DirSizes(ctx context.Context, dir string) (DirSizes, error) {
	hidden, err := h.hiddenBelow(ctx, dir)
	if err != nil {
		return DirSizes{}, err
	}
	top := strings.TrimSuffix(dir, "/") + "/."
	var out bytes.Buffer
	var complaints lineCounter
	err = h.machine.Run(ctx, machine.Command{Argv: []string{"du", "-a", "-x", "-k", "-d", "1", "--", top}, Stdout: &out, Stderr: &complaints})
	sizes, complete := parseDu(out.String(), top)
	sizes.Hidden = hidden
	if exit, ok := errors.AsType[*machine.ExitError](err); ok && complete {
		sizes.Unread = int(complaints)
		sizes.Complaint, _, _ = strings.Cut(strings.ReplaceAll(exit.Stderr, top+"/", strings.TrimSuffix(top, ".")), "\n")
		return sizes, nil
	}
	if err == nil && !complete {
		return DirSizes{}, schema.Errorf(schema.Failed, "du printed its sizes in an unknown format")
	}
	return sizes, err
}

// parseDu copes with line breaks in names: a name holds no slash, so only a true row begins with top.
func parseDu(out, top string) (sizes DirSizes, complete bool) {
	rows := strings.Split(out, "\t"+top)
	size := rows[0]
	for _, row := range rows[1:] {
		end := strings.LastIndexByte(row, '\n')
		kb, err := strconv.ParseUint(size, 10, 64)
		if end < 0 || err != nil {
			return sizes, false
		}
		if name, isChild := strings.CutPrefix(row[:end], "/"); isChild {
			sizes.Children = append(sizes.Children, Child{name, kb << 10})
		} else {
			sizes.Total, complete = kb<<10, true
		}
		size = row[end+1:]
	}
	return sizes, complete
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
