// Package history is the monitor's memory: figures, events and open problems, in files of their own
// in the state directory. One process writes at a time. Readers take no lock, and pass over a record
// that is unfinished.
package history

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Format is the version of the history's layout and of every file in it.
const Format = 1

// Store is the history in a state directory.
type Store struct{ dir string }

// Open returns the history in a state directory. Nothing is read or made until it is needed.
func Open(stateDir string) *Store { return &Store{filepath.Join(stateDir, "history")} }

func (s *Store) path(parts ...string) string {
	return filepath.Join(append([]string{s.dir}, parts...)...)
}

// ErrLater is wrapped by the error for a history that a later release wrote.
var ErrLater = errors.New("upgrade labhand")

func (s *Store) checkFormat() error {
	text, _ := os.ReadFile(s.path("format")) // what can't be read fails where it is used
	if version, _ := strconv.Atoi(strings.TrimSpace(string(text))); version > Format {
		return fmt.Errorf("%s has format %d, and this labhand knows only %d: %w", s.dir, version, Format, ErrLater)
	}
	return nil
}

// ErrBusy says that another process is the writer.
var ErrBusy = errors.New("another labhand is the monitor of this state directory")

// Lock makes this process the writer, until unlock is called or it ends.
func (s *Store) Lock() (unlock func(), err error) {
	if err := s.checkFormat(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(s.dir)
	if err != nil {
		return nil, err
	}
	if syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil, errors.Join(ErrBusy, dir.Close())
	}
	if info, err := os.Stat(s.path("format")); err != nil || info.Size() == 0 {
		_ = os.WriteFile(s.path("format"), fmt.Appendf(nil, "%d\n", Format), 0o600) // a full disk stops no alert
	}
	return func() {
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_UN) // a child that was just forked may share the descriptor
		_ = dir.Close()
	}, nil
}

// A record is its length, its checksum and its payload.
const headerBytes = 8

func appendRecord(data, payload []byte) []byte {
	data = binary.LittleEndian.AppendUint32(data, uint32(len(payload)))
	return append(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(payload)), payload...)
}

// readRecords returns a file's payloads up to the first that is torn, and where they end.
func readRecords(path string) (payloads [][]byte, end int, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	}
	for len(data)-end > headerBytes {
		size, rest := int(binary.LittleEndian.Uint32(data[end:])), data[end+headerBytes:]
		if size == 0 || size > len(rest) || crc32.ChecksumIEEE(rest[:size]) != binary.LittleEndian.Uint32(data[end+4:]) {
			break
		}
		payloads, end = append(payloads, rest[:size]), end+headerBytes+size
	}
	return payloads, end, err
}

// writeAt writes and syncs. With cut, the file ends where the data does.
func writeAt(path string, data []byte, offset int, cut bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, int64(offset)); err == nil && cut {
		err = file.Truncate(int64(offset + len(data)))
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// A document is kept in two files, which are overwritten in turn. If the write of one is torn, the
// other has the version before. They have room to spare, so that a full disk does not stop them.
const spareBytes = 32 << 10

// newest returns a document's latest whole version, and its number.
func (s *Store) newest(name string) (content []byte, version uint64, err error) {
	for slot := range 2 {
		payloads, _, readErr := readRecords(s.path(name + "." + strconv.Itoa(slot)))
		if err = errors.Join(err, readErr); len(payloads) > 0 && len(payloads[0]) > 8 && binary.LittleEndian.Uint64(payloads[0]) > version {
			content, version = payloads[0][8:], binary.LittleEndian.Uint64(payloads[0])
		}
	}
	return content, version, err
}

// load leaves value as it is if there is no such document.
func (s *Store) load(name string, value any) error {
	if err := s.checkFormat(); err != nil {
		return err
	}
	content, _, err := s.newest(name)
	if content == nil {
		return err
	}
	return json.Unmarshal(content, value)
}

func (s *Store) save(name string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, version, _ := s.newest(name) // one that can't be read is overwritten
	version++
	path, data := s.path(name+"."+strconv.FormatUint(version%2, 10)), appendRecord(nil, append(binary.LittleEndian.AppendUint64(nil, version), content...))
	if err := writeAt(path, data, 0, false); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && int(info.Size()) < len(data)+spareBytes/2 {
		_ = writeAt(path, make([]byte, spareBytes), len(data), false) // as far as there is room
	}
	return nil
}
