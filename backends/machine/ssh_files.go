package machine

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"labhand/schema"
)

// readFiles prints the paths and then each file, with a mark after each part. A process for each
// of a thousand files under /proc would be slow, so one cat reads them all, and between them its
// own environment, which is the mark.
const readFiles = `printf '%s\0' "$@" "M=$M"
if [ $# -gt 8 ] && [ -r /proc/self/environ ] && has xargs && has env && has cat; then
	printf '%s\0/proc/self/environ\0' "$@" | xargs -0 env -i "M=$M" "$(command -v cat)"
else
	if has head; then show="head -c $MAX"; else need cat; show=cat; fi
	for f; do if [ -p "$f" ]; then printf 'sh: %s: is a named pipe\n' "$f" >&2; else $show "$f"; fi; printf 'M=%s\0' "$M"; done
fi; true`

// readLinks prints a mark, the path, a mark and "path -> destination" for each link. busybox puts quotes round both.
// stat reads them all in one process, but OpenWrt has none.
const readLinks = `export QUOTING_STYLE=literal
if has stat && has xargs; then
	printf '%s\0' "$@" | xargs -0 stat -c "$M%n$M%N"
else
	need readlink
	for f; do printf "$M%s$M" "$f"; if to=$(readlink -v "$f"); then printf '%s -> %s\n' "$f" "$to"; fi; done
fi; true`

// programTests lets a script ask for a program, or end for want of it.
const programTests = `has() { command -v "$1" >/dev/null; }
need() { has "$1" || { echo "$1" >&2; exit 127; }; }`

// untilClosed runs a script in a child, and ends when the session is closed, with its children if it
// leads their group. A process on a mount that hangs may not die, and so must not be the one whose
// end frees one of sshd's few sessions.
const untilClosed = `exec 3<&0 </dev/null
( %s
) 3<&- & job=$!
{ read -r _ <&3; kill -KILL -$$ || kill -KILL $job $$; } >/dev/null 2>&1 &
exec 2>/dev/null; wait $job; status=$?; kill $!; exit $status`

// ReadFiles implements Machine.
func (m *sshMachine) ReadFiles(ctx context.Context, patterns ...string) ([]File, error) {
	mark := rand.Text()
	out, faults, err := m.each(ctx, mark, readFiles, patterns)
	if err != nil || len(patterns) == 0 {
		return nil, err
	}
	parts := bytes.Split(out, []byte("M="+mark+"\x00"))
	paths := strings.Split(strings.TrimSuffix(string(parts[0]), "\x00"), "\x00")
	for i, path := range paths {
		// /proc/*/environ matches cat's own environment, which is one mark more.
		if (path == "/proc/self/environ" || path == "/proc/thread-self/environ") && len(parts) > len(paths)+2 {
			parts = slices.Delete(parts, i+1, i+2)
		}
	}
	if len(parts) != len(paths)+2 {
		return nil, schema.Errorf(schema.Failed, "the host sent %d files for %d names", len(parts)-2, len(paths))
	}
	var files []File
	for i, path := range paths {
		file := File{Path: path, Data: parts[i+1][:min(len(parts[i+1]), MaxFileBytes)]}
		if len(file.Data) == 0 {
			file.Err = faults[path]
		}
		if !gone(file.Err) {
			files = append(files, file)
		}
	}
	return files, nil
}

// ReadLinks implements Machine.
func (m *sshMachine) ReadLinks(ctx context.Context, patterns ...string) ([]File, error) {
	mark := rand.Text()
	out, faults, err := m.each(ctx, mark, readLinks, patterns)
	if err != nil {
		return nil, err
	}
	var files []File
	parts := strings.Split(string(out), mark)
	for i := 1; i+1 < len(parts); i += 2 {
		file, line := File{Path: parts[i]}, strings.TrimSuffix(parts[i+1], "\n")
		if destination, ok := strings.CutPrefix(line, file.Path+" -> "); ok {
			file.Data = []byte(destination)
		} else if destination, ok := strings.CutPrefix(line, "'"+file.Path+"' -> '"); ok {
			file.Data = []byte(strings.TrimSuffix(destination, "'"))
		} else if file.Err = faults[file.Path]; file.Err == nil {
			file.Err = &fs.PathError{Op: "readlink", Path: file.Path, Err: syscall.EINVAL}
		}
		if delete(faults, file.Path); !gone(file.Err) {
			files = append(files, file)
		}
	}
	for path, err := range faults {
		if !gone(err) {
			files = append(files, File{Path: path, Err: err})
		}
	}
	return files, nil
}

// each runs a script with the paths that match the patterns in "$@", and returns its output and
// its complaints by path.
func (m *sshMachine) each(ctx context.Context, mark, script string, patterns []string) ([]byte, map[string]error, error) {
	if len(patterns) == 0 {
		return nil, nil, nil
	}
	words := make([]string, len(patterns))
	for i, pattern := range patterns {
		if !strings.HasPrefix(pattern, "/") {
			return nil, nil, fmt.Errorf("%q is not an absolute path", pattern)
		}
		parts := strings.Split(pattern, "*")
		for j, part := range parts {
			parts[j] = Quote(part)
		}
		words[i] = strings.Join(parts, "*")
	}
	stdout, stderr := &boundedBuffer{program: "reading files"}, &boundedBuffer{program: "reading files"}
	script = fmt.Sprintf(untilClosed, fmt.Sprintf("M=%s MAX=%d; set -- %s\n%s\n%s", mark, MaxFileBytes, strings.Join(words, " "), programTests, script))
	err := m.run(ctx, Command{Argv: []string{"sh"}, Stdout: stdout, Stderr: stderr}, "", script)
	if exit, ok := errors.AsType[*ExitError](err); ok && exit.Code == 127 {
		return nil, nil, fmt.Errorf("%s is %w", strings.TrimSpace(exit.Stderr), ErrNoProgram)
	} else if err != nil {
		return nil, nil, err
	}
	faults := map[string]error{}
	for line := range strings.Lines(stderr.data.String()) {
		// As in: head: cannot open '/etc/shadow' for reading: Permission denied
		if from, to := strings.Index(line, ": "), strings.LastIndex(line, ": "); from < to {
			_, path, _ := strings.Cut(line[from:to], "/")
			path = strings.TrimSuffix(strings.TrimSuffix(path, " for reading"), ": cannot read link")
			path = "/" + strings.TrimRight(path, `'"`)
			faults[path] = &fs.PathError{Op: "open", Path: path, Err: errnoOf(strings.TrimSpace(line[to+2:]))}
		}
	}
	return stdout.data.Bytes(), faults, nil
}

func errnoOf(text string) error {
	for _, errno := range []syscall.Errno{syscall.ENOENT, syscall.ESRCH, syscall.EACCES, syscall.EPERM, syscall.EISDIR, syscall.ENOTDIR} {
		if strings.EqualFold(errno.Error(), text) {
			return errno
		}
	}
	return errors.New(text)
}
