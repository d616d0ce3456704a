package state

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"strings"
	"syscall"
	"time"

	"labhand/schema"
)

// The events of the audit log.
const (
	EventCall         = "call"   // a call and its outcome
	EventIntent       = "intent" // a change is about to run
	EventApproval     = "approval"
	EventLapse        = "lapse" // a request has expired or become void
	EventNotification = "notification"
	EventAcceptance   = "acceptance" // of another server's tools
	EventToken        = "token"      // added, revoked or logged in with
	EventEnrolment    = "enrolment"  // of the second factor
	EventCheck        = "check"      // labhand check has tested that the log can be written
)

// Entry is one line of the audit log.
type Entry struct {
	Time      time.Time       `json:"time"`
	Event     string          `json:"event"`
	Caller    string          `json:"caller,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Tier      schema.Tier     `json:"tier,omitempty"`
	Target    string          `json:"target,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Summary   string          `json:"summary,omitempty"`
	Objects   []string        `json:"objects,omitempty"`
	Effects   []string        `json:"effects,omitempty"`
	// AgentReason is the caller's own words.
	AgentReason string `json:"agent_reason,omitempty"`
	Decision    string `json:"decision,omitempty"`
	Rule        string `json:"rule,omitempty"`
	Request     string `json:"request,omitempty"`
	// Step numbers a step of a lab_plan, from 1.
	Step     int    `json:"step,omitempty"`
	Approver string `json:"approver,omitempty"`
	// Outcome is ok, or the code of the error.
	Outcome string `json:"outcome,omitempty"`
	Error   string `json:"error,omitempty"`
	// Applied is set on the one line that ends a change which was really attempted.
	Applied    bool    `json:"applied,omitempty"`
	DurationMS float64 `json:"duration_ms,omitempty"`
	// Count is set on a line that stands for that many refusals, which have no lines of their own.
	Count int `json:"count,omitempty"`
}

// Audit appends a line. Lines about a change are synced to disk, and may use the reserve.
func (s *Store) Audit(entry Entry) error {
	s.auditMu.Lock()
	defer s.auditMu.Unlock()
	if err := s.prepare(); err != nil {
		return err
	}
	entry.Time = s.Now().Truncate(time.Millisecond)
	line, err := jsonLine(entry)
	if err != nil {
		return err
	}
	day := entry.Time.UTC().Format(time.DateOnly)
	if day != s.auditDay {
		s.auditDay = day
		s.dropOldAudit()
	}
	if entry.Event == EventIntent || entry.Event == EventApproval || entry.Applied {
		return s.withReserve(func() error { return s.appendLine(day, line, true) })
	}
	return s.appendLine(day, line, false)
}

func (s *Store) appendLine(day string, line []byte, durable bool) error {
	open := func() (*os.File, error) {
		return os.OpenFile(s.path("audit", day+".jsonl"), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	}
	file, err := open()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(s.path("audit"), 0o700); err == nil {
			file, err = open()
		}
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := flock(file, syscall.LOCK_EX); err != nil {
		return err
	}
	defer unlock(file)
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	// A line torn by a crash must not take the next one with it.
	last := []byte{'\n'}
	if size > 0 {
		if _, err := file.ReadAt(last, size-1); err != nil {
			return err
		}
	}
	if last[0] != '\n' {
		line = append([]byte{'\n'}, line...)
	}
	if _, err := file.Write(line); err != nil {
		_ = file.Truncate(size) // if this fails too, the next line starts afresh
		return err
	}
	if !durable {
		return nil
	}
	return errors.Join(file.Sync(), syncDir(s.path("audit")))
}

// auditDays lists the days that have a file, oldest first. Days are in UTC.
func (s *Store) auditDays() ([]time.Time, error) {
	entries, err := os.ReadDir(s.path("audit"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var days []time.Time
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".jsonl"); ok {
			if day, err := time.Parse(time.DateOnly, name); err == nil {
				days = append(days, day)
			}
		}
	}
	return days, err
}

func (s *Store) auditFile(day time.Time) string {
	return s.path("audit", day.Format(time.DateOnly)+".jsonl")
}

func (s *Store) dropOldAudit() {
	days, _ := s.auditDays() // a directory that can't be listed fails the write that follows
	for _, day := range days {
		if s.KeepAudit > 0 && s.Now().Sub(day.AddDate(0, 0, 1)) > s.KeepAudit {
			_ = os.Remove(s.auditFile(day))
		}
	}
}

// ErrTornLine stands in ReadAudit for a line that a crash left incomplete. Reading goes on after it.
var ErrTornLine = errors.New("a damaged line")

// ReadAudit yields the entries in a window, oldest first, one line in memory at a time. If holding
// is not empty, lines without that text are passed over unparsed.
func (s *Store) ReadAudit(window schema.Window, holding string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		days, err := s.auditDays()
		if err != nil {
			yield(Entry{}, err)
			return
		}
		for _, day := range days {
			outside := day.AddDate(0, 0, 1).Before(window.Since) || !window.Until.IsZero() && day.After(window.Until)
			if !outside && !readAuditFile(s.auditFile(day), window, []byte(holding), yield) {
				return
			}
		}
	}
}

func readAuditFile(path string, window schema.Window, holding []byte, yield func(Entry, error) bool) bool {
	file, err := os.Open(path)
	if err != nil {
		return yield(Entry{}, err)
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 16*schema.MaxArgumentBytes)
	for lines.Scan() {
		var entry Entry
		switch {
		case !bytes.Contains(lines.Bytes(), holding):
		case json.Unmarshal(lines.Bytes(), &entry) != nil:
			if !yield(Entry{}, ErrTornLine) {
				return false
			}
		case window.Holds(entry.Time) && !yield(entry, nil):
			return false
		}
	}
	return lines.Err() == nil || yield(Entry{}, lines.Err())
}
