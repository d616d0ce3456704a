package history

import (
	"encoding/json"
	"errors"
	"time"

	"labhand/schema"
)

// Event is something that the monitor has noticed: a change, or a problem that opened or closed.
// Rules judge it as a call of Tool on Target for Object.
type Event struct {
	Time   time.Time     `json:"time"`
	Tool   string        `json:"tool,omitempty"`
	Target string        `json:"target,omitempty"`
	Kind   string        `json:"kind"`
	Object schema.Object `json:"object"`
	What   string        `json:"what"`
	// Change is set for a difference between two looks, and Request if labhand made it.
	Change   bool      `json:"change,omitempty"`
	Request  string    `json:"request,omitempty"`
	Evidence *Evidence `json:"evidence,omitempty"`
}

func eventFiles() tier { return tier{"events", time.DateOnly, 0} }

// AddEvents is for the writer. The events are of one time.
func (s *Store) AddEvents(events []Event) error {
	if len(events) == 0 {
		return nil
	}
	payload, err := json.Marshal(events)
	if err != nil {
		return err
	}
	path := s.fileOf(eventFiles(), events[0].Time)
	_, end, err := readRecords(path)
	if err != nil {
		return err
	}
	return writeAt(path, appendRecord(nil, payload), end, true)
}

// Events lists those in a window, oldest first.
func (s *Store) Events(w schema.Window) (events []Event, err error) {
	files, err := s.filesIn(eventFiles(), w)
	for _, file := range files {
		payloads, _, readErr := readRecords(file.path)
		err = errors.Join(err, readErr)
		for _, payload := range payloads {
			var some []Event
			err = errors.Join(err, json.Unmarshal(payload, &some))
			events = append(events, schema.Where(some, func(e Event) bool { return w.Holds(e.Time) })...)
		}
	}
	return events, err
}
