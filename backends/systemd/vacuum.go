package systemd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

// JournalFile is one of the journal's files.
type JournalFile struct {
	Path    string
	Bytes   uint64
	Written time.Time
}

// Archived reports whether journald has closed the file for good.
func (f JournalFile) Archived() bool { return strings.Contains(path.Base(f.Path), "@") }

// listJournal lists this machine's own files, as journalctl counts them.
const listJournal = `read -r id </etc/machine-id
for dir in "/var/log/journal/$id" "/run/log/journal/$id"; do
	[ -d "$dir" ] || continue
	find "$dir/" -maxdepth 1 -ignore_readdir_race -type f \( -name '*.journal' -o -name '*.journal~' \) -printf '%b %Ts %p\n' || exit
done`

// JournalFiles lists the journal's files, the longest unwritten first.
func (c *Client) JournalFiles(ctx context.Context) (files []JournalFile, _ error) {
	if err := c.JournalAccess(ctx); err != nil {
		return nil, err
	}
	out, err := machine.Output(ctx, c.machine, "sh", "-c", listJournal)
	for line := range strings.Lines(string(out)) {
		var blocks uint64
		var written int64
		var name string
		if _, err := fmt.Sscan(line, &blocks, &written, &name); err == nil {
			files = append(files, JournalFile{name, blocks * 512, time.Unix(written, 0)})
		}
	}
	schema.Sort(files, func(a, b JournalFile) int {
		return cmp.Or(a.Written.Compare(b.Written), strings.Compare(a.Path, b.Path))
	})
	return files, err
}

// MayDelete fails unless the account may delete these files.
func (c *Client) MayDelete(ctx context.Context, files []JournalFile) error {
	dirs := schema.Each(files, func(f JournalFile) string { return path.Dir(f.Path) })
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		_, err := machine.Output(ctx, c.machine, "test", "-w", dir)
		if _, exited := errors.AsType[*machine.ExitError](err); exited {
			return schema.Errorf(schema.Denied, "this account may not write to %s, which takes root, outside a sandbox with ProtectSystem=strict", dir).
				Hint("labhand's packaged service is neither. There the operator has to add this machine as a host with ssh and sudo: true")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Delete removes archived files, as journalctl --vacuum-size does. That would choose them anew.
func (c *Client) Delete(ctx context.Context, files []JournalFile) error {
	for some := range slices.Chunk(files, 500) {
		argv := append([]string{"rm", "-f", "--"}, schema.Each(some, func(f JournalFile) string { return f.Path })...)
		if _, err := machine.Output(ctx, c.machine, argv...); err != nil {
			return err
		}
	}
	return nil
}
