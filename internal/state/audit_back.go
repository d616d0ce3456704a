package state

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"slices"
	"time"

	"labhand/schema"
)

const backChunk = 64 << 10

// Position is where a line of the audit log begins. The zero value is the log's end.
type Position struct {
	day    time.Time
	offset int64
}

func (p Position) String() string { return fmt.Sprintf("%s.%d", p.day.Format(time.DateOnly), p.offset) }

// ParsePosition reads what String has written, or nothing.
func ParsePosition(text string) (p Position, err error) {
	if text == "" {
		return p, nil
	}
	var day string
	if _, err = fmt.Sscanf(text, "%10s.%d", &day, &p.offset); err == nil {
		p.day, err = time.Parse(time.DateOnly, day)
	}
	return p, err
}

// Line is an entry, and where it stands.
type Line struct {
	Entry
	At Position
}

// ReadAuditBack is ReadAudit from a position backwards. Its cost grows only with how far back the caller goes.
func (s *Store) ReadAuditBack(ctx context.Context, window schema.Window, before Position, holding string) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		days, err := s.auditDays()
		if err != nil {
			yield(Line{}, err)
			return
		}
		for _, day := range slices.Backward(days) {
			if !window.Until.IsZero() && day.After(window.Until) || !before.day.IsZero() && day.After(before.day) {
				continue
			}
			if day.AddDate(0, 0, 1).Before(window.Since) {
				return
			}
			end, goOn := int64(-1), true
			if day.Equal(before.day) {
				end = before.offset
			}
			err := eachLineBack(ctx, s.auditFile(day), end, func(text []byte, offset int64) bool {
				line := Line{At: Position{day, offset}}
				switch {
				case !bytes.Contains(text, []byte(holding)):
				case json.Unmarshal(text, &line.Entry) != nil:
					goOn = yield(line, ErrTornLine)
				case window.Holds(line.Time):
					goOn = yield(line, nil)
				}
				return goOn
			})
			if !goOn || err != nil && !yield(Line{}, err) {
				return
			}
		}
	}
}

// eachLineBack visits the lines that begin before end, last first. A negative end is the file's.
func eachLineBack(ctx context.Context, path string, end int64, visit func(line []byte, offset int64) bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if end < 0 || end > info.Size() {
		end = info.Size()
	}
	var rest []byte // the end of a line whose start has not been read yet
	for end > 0 && ctx.Err() == nil {
		start := max(0, end-max(backChunk, int64(len(rest))))
		data := make([]byte, end-start, int(end-start)+len(rest))
		if _, err := file.ReadAt(data, start); err != nil {
			return err
		}
		for data = append(data, rest...); ; {
			i := bytes.LastIndexByte(data, '\n')
			if i < 0 && start > 0 {
				break
			}
			if line := data[i+1:]; len(line) > 0 && !visit(line, start+int64(i+1)) || i < 0 {
				return nil
			}
			data = data[:i]
		}
		rest, end = data, start
	}
	return ctx.Err()
}
