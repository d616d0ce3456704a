package linux

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

// Backup is the file that dates the newest backup in a place.
type Backup struct {
	File     string
	Bytes    int64
	Modified time.Time
	// Age is by the host's own clock.
	Age time.Duration
	// Missing says why there is none.
	Missing string
	// Unread is set if a part could not be searched, so that a newer one may exist.
	Unread error
}

// NewestBackup goes by the times of files, so it needs neither the backup program nor its password.
func (h *Host) NewestBackup(ctx context.Context, c machine.BackupConfig) (Backup, error) {
	kind, where := c.Where()
	if _, err := h.hiddenBelow(ctx, where); err != nil {
		return Backup{}, err
	}
	switch kind {
	case "restic":
		return h.newest(ctx, where+"/snapshots", "snapshot", "-maxdepth", "1", "!", "-name", "*tmp*")
	case "borg":
		return h.newestInBorg(ctx, where)
	default:
		return h.newest(ctx, where, "file")
	}
}

// newestInBorg dates the index, which each commit writes anew. That of a repository without
// archives has one entry, the manifest.
func (h *Host) newestInBorg(ctx context.Context, repository string) (Backup, error) {
	const countAt, countEnd = 8, 12
	b, err := h.newest(ctx, repository, "index of borg 1", "-maxdepth", "1", "-name", "index.*[0-9]")
	if err != nil || b.File == "" {
		return b, err
	}
	header, err := machine.Output(ctx, h.machine, "head", "-c", strconv.Itoa(countEnd), b.File)
	if len(header) == countEnd && strings.HasPrefix(string(header), "BORG_IDX") && binary.LittleEndian.Uint32(header[countAt:]) <= 1 {
		return Backup{Missing: repository + " holds no archive"}, nil
	}
	return b, err
}

// listFiles prints the time, and then each file after a mark that no path can hold. OpenWrt has no stat.
const listFiles = `date +%s || exit; top=$1; shift
command -v stat >/dev/null && exec find -H "$top" "$@" -type f -exec stat -L -c '//%Y %s %n' {} +
exec find -H "$top" "$@" -type f -exec sh -fc 'for f; do set -- $(ls -Lln "$f"); printf "//%s %s %s\n" "$(date -r "$f" +%s)" "$5" "$f"; done' sh {} +`

func (h *Host) newest(ctx context.Context, top, what string, tests ...string) (b Backup, _ error) {
	top = path.Clean(top)
	out, err := machine.Output(ctx, h.machine, append([]string{"sh", "-c", listFiles, "sh", top}, tests...)...)
	exit, exited := errors.AsType[*machine.ExitError](err)
	if err != nil && (!exited || len(out) == 0) {
		return b, err
	}
	records := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n//")
	now, err := strconv.ParseInt(records[0], 10, 64)
	if err != nil {
		return b, schema.Errorf(schema.Failed, "date printed %q, which is no time", schema.Cut(records[0], 40))
	}
	var all []Backup
	for _, record := range records[1:] {
		var modified, size int64
		_, err := fmt.Sscan(record, &modified, &size)
		file := record[max(0, strings.IndexByte(record, '/')):]
		// A file from the future would be the newest for as long as it stays there.
		if age := time.Duration(now-modified) * time.Second; err == nil && age > -time.Hour {
			all = append(all, Backup{File: file, Bytes: size, Modified: time.Unix(modified, 0), Age: max(0, age)})
		}
	}
	b = newestOf(all)
	switch absent := exited && strings.HasSuffix(strings.TrimSpace(exit.Stderr), "No such file or directory"); {
	case absent && b.File == "":
		b.Missing = top + " does not exist"
	case exited && !absent:
		b.Unread = schema.Errorf(schema.Failed, "%s", schema.Cut(strings.TrimSpace(exit.Stderr), 200))
	case b.File == "":
		b.Missing = top + " holds no " + what
	}
	return b, nil
}

// newestOf passes over what a file manager leaves, and what a dump that failed does: an empty file of a
// type of which others have content. Any other empty file may be a job's stamp.
func newestOf(files []Backup) (newest Backup) {
	filled := map[string]bool{}
	for _, f := range files {
		if ending := path.Ext(f.File); ending != "" && f.Bytes > 0 {
			filled[ending] = true
		}
	}
	for _, f := range files {
		litter := slices.Contains([]string{".DS_Store", "Thumbs.db", "desktop.ini"}, path.Base(f.File))
		if !litter && (f.Bytes > 0 || !filled[path.Ext(f.File)]) && f.Modified.After(newest.Modified) {
			newest = f
		}
	}
	return newest
}
