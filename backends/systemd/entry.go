package systemd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const entryFields = "MESSAGE,MESSAGE_ID,PRIORITY,SYSLOG_IDENTIFIER,_COMM,_PID,_SYSTEMD_UNIT,UNIT,UNIT_RESULT,CONTAINER_NAME,CONTAINER_ID_FULL," +
	"_SYSTEMD_USER_UNIT,USER_UNIT"

// Entry is one entry of the journal. Its text is as the program wrote it.
type Entry struct {
	Time           time.Time
	Cursor, BootID string
	// Unit is the unit that wrote the entry, or that systemd wrote it about.
	Unit, Source, Priority string
	Message, MessageID     string
	UnitResult             string
	// PID is the writer's. Container and ContainerID are set where an engine wrote for a container.
	PID, Container, ContainerID string
	// Context is set on an entry that was given only for Query.Context.
	Context bool
	// UserUnit is Unit within an account's own systemd.
	UserUnit string
}

// field is a value in journalctl's JSON: a string, an array of bytes where it is not printable,
// or an array of either where the entry has the field more than once.
type field string

func (f *field) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(f))
	}
	var raw []byte
	if json.Unmarshal(data, &raw) == nil {
		*f = field(raw)
		return nil
	}
	var values []field
	err := json.Unmarshal(data, &values)
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	*f = field(strings.Join(texts, "\n"))
	return err
}

func parseEntry(line []byte) (Entry, error) {
	var raw struct {
		Time        int64 `json:"__REALTIME_TIMESTAMP,string"`
		Cursor      field `json:"__CURSOR"`
		BootID      field `json:"_BOOT_ID"`
		Message     field `json:"MESSAGE"`
		MessageID   field `json:"MESSAGE_ID"`
		Priority    field `json:"PRIORITY"`
		Identifier  field `json:"SYSLOG_IDENTIFIER"`
		Program     field `json:"_COMM"`
		PID         field `json:"_PID"`
		Writer      field `json:"_SYSTEMD_UNIT"`
		About       field `json:"UNIT"`
		UserWriter  field `json:"_SYSTEMD_USER_UNIT"`
		UserAbout   field `json:"USER_UNIT"`
		UnitResult  field `json:"UNIT_RESULT"`
		Container   field `json:"CONTAINER_NAME"`
		ContainerID field `json:"CONTAINER_ID_FULL"`
	}
	if err := json.Unmarshal(line, &raw); err != nil {
		return Entry{}, fmt.Errorf("journalctl printed something that is no entry: %w", err)
	}
	e := Entry{
		Time: time.UnixMicro(raw.Time), Cursor: string(raw.Cursor), BootID: string(raw.BootID),
		Unit: string(raw.Writer), Source: string(cmp.Or(raw.Identifier, raw.Program)),
		Message: string(raw.Message), MessageID: string(raw.MessageID), UnitResult: string(raw.UnitResult),
		PID: string(raw.PID), Container: string(raw.Container), ContainerID: string(raw.ContainerID),
	}
	// Any program can set UNIT.
	if raw.PID == "1" {
		e.Unit = string(raw.About)
	}
	if e.UserUnit = string(raw.UserWriter); e.UserUnit == "init.scope" || e.UserUnit == "" {
		e.UserUnit = string(raw.UserAbout)
	}
	priorities := [...]string{"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"}
	if n, err := strconv.Atoi(string(raw.Priority)); err == nil && n >= 0 && n < len(priorities) {
		e.Priority = priorities[n]
	}
	return e, nil
}
