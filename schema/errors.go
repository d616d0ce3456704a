package schema

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Code is the first word of an error. It tells a model what kind of next step makes sense.
type Code string

// The error codes.
const (
	Invalid          Code = "invalid"
	NotFound         Code = "not_found"
	Conflict         Code = "conflict"
	Denied           Code = "denied"
	ApprovalRequired Code = "approval_required"
	Unavailable      Code = "unavailable"
	Timeout          Code = "timeout"
	Failed           Code = "failed"
	Running          Code = "running"
	OutcomeUnknown   Code = "outcome_unknown"
)

// Error reads "code: what happened. What to do next."
type Error struct {
	Code    Code     `json:"code"`
	Message string   `json:"message"`
	Near    []string `json:"near,omitempty"`
	// Hints are whole sentences. The gate drops each one that names a tool hidden from the caller.
	Hints []string `json:"hints,omitempty"`

	absent, unsent    bool
	cause             error
	sources, reverted []Object
}

// Errorf returns an error with a code. The format may use %w.
func Errorf(code Code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: cause.Error(), cause: cause}
}

// Missing is the not_found error for a name, with the known names that are nearest to it.
func Missing(kind, name string, known []string) *Error {
	e := Errorf(NotFound, "no %s named %q", kind, Cut(name, 100))
	e.Near = Near(name, known)
	return e
}

// Absent says that a target does not have the backend at all, such as a NAS without systemd.
// Unlike a target that is down, it cannot hold a name that a change is looking for.
func Absent(format string, args ...any) *Error {
	e := Errorf(Unavailable, format, args...)
	e.absent = true
	return e
}

// ErrNotRunning is wrapped by the error of a backend that is installed, and is known to be stopped.
var ErrNotRunning = errors.New("is not running")

// Unsent marks an error from a change's apply step as one that came before anything was sent.
// Without the mark, an unavailable or timeout error there becomes outcome_unknown.
func Unsent(err error) *Error {
	e := *AsError(err)
	e.unsent = true
	return &e
}

// Hint returns a copy of e with one more sentence on what to do next.
func (e *Error) Hint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hints = append(slices.Clone(e.Hints), fmt.Sprintf(format, args...))
	return &hinted
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Reason() }

func (e *Error) Unwrap() error { return e.cause }

// Reason is the error without its code.
func (e *Error) Reason() string {
	parts := []string{Sentence(e.Message)}
	if len(e.Near) > 0 {
		parts = append(parts, "Near names: "+strings.Join(e.Near, ", ")+".")
	}
	for _, hint := range e.Hints {
		parts = append(parts, Sentence(hint))
	}
	return strings.Join(parts, " ")
}

// AsError gives any error a code: its own, timeout for a passed deadline, or else failed.
// Text wrapped around an *Error with %w is kept.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		if outer := err.Error(); outer != e.Error() {
			wrapped := *e
			wrapped.Message = strings.Replace(outer, e.Error(), e.Message, 1)
			return &wrapped
		}
		return e
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return &Error{Code: Timeout, Message: strings.ReplaceAll(err.Error(), "context deadline exceeded", "no answer in time"), cause: err}
	}
	return &Error{Code: Failed, Message: err.Error(), cause: err}
}

// Is reports whether err has the code.
func Is(err error, code Code) bool { return err != nil && AsError(err).Code == code }

// Sentence ends text with a full stop, unless it has an ending already.
func Sentence(text string) string {
	text = strings.TrimSpace(text)
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".?!") {
		return text
	}
	return text + "."
}
