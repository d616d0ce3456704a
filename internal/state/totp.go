package state

import (
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pquerna/otp/totp"

	"labhand/schema"
)

const (
	totpFile = "totp.json"
	totpStep = 30 * time.Second
	// After this many wrong codes in a row, each further guess waits twice as long as the last.
	freeGuesses = 3
	longestWait = time.Hour
)

type secondFactor struct {
	Secret string `json:"secret"`
	// LastStep is the time step of the last code that was accepted. No code up to it works again.
	LastStep    int64     `json:"last_step,omitempty"`
	Failures    int       `json:"failures,omitempty"`
	LockedUntil time.Time `json:"locked_until,omitzero"`
}

// Enrolled reports whether a second factor is set up.
func (s *Store) Enrolled() (bool, error) {
	var factor secondFactor
	err := s.Load(totpFile, &factor)
	return factor.Secret != "", err
}

// Enrol makes a new second factor and returns its otpauth:// URL. Replacing one needs a code from it.
func (s *Store) Enrol(account, oldCode string) (url string, err error) {
	err = s.locked(func() error {
		if exists(s.path(totpFile)) {
			if err := s.useCode(oldCode); err != nil {
				return err
			}
		}
		key, err := totp.Generate(totp.GenerateOpts{Issuer: "labhand", AccountName: account})
		if err != nil {
			return err
		}
		url = key.URL()
		return s.writeJSON(s.path(totpFile), secondFactor{Secret: key.Secret()})
	})
	return url, err
}

// useCode accepts a code once. The store must be locked.
func (s *Store) useCode(code string) error {
	var factor secondFactor
	if err := readJSON(s.path(totpFile), &factor); err != nil {
		return fmt.Errorf("%w; remove it and enrol again with: labhand totp", err)
	}
	now := s.Now()
	switch code = strings.ReplaceAll(strings.TrimSpace(code), " ", ""); {
	case factor.Secret == "":
		return schema.Errorf(schema.Denied, "a critical change needs a TOTP code, and no second factor is enrolled").Hint("Enrol one with: labhand totp")
	case code == "":
		return schema.Errorf(schema.Denied, "this needs the current TOTP code")
	case now.Before(factor.LockedUntil):
		return schema.Errorf(schema.Denied, "too many wrong codes").Hint("Try again in %s", schema.Duration(factor.LockedUntil.Sub(now).Truncate(time.Second)+time.Second))
	}

	steps := []int64{stepOf(now) - 1, stepOf(now), stepOf(now) + 1}
	// A used code is no guess: it comes from a second tap, or a form that was sent again.
	if slices.ContainsFunc(append(steps, factor.LastStep), func(step int64) bool { return step <= factor.LastStep && factor.gives(code, step) }) {
		return schema.Errorf(schema.Denied, "that code has been used").Hint("Wait for the next one")
	}
	// The guess is counted before it is judged, so that a kill or a full disk gives no free tries.
	if factor.Failures++; factor.Failures >= freeGuesses {
		factor.LockedUntil = now.Add(min(longestWait, totpStep<<min(factor.Failures-freeGuesses, 10)))
	}
	if err := s.writeJSON(s.path(totpFile), factor); err != nil {
		return err
	}
	if i := slices.IndexFunc(steps, func(step int64) bool { return factor.gives(code, step) }); i >= 0 {
		return s.writeJSON(s.path(totpFile), secondFactor{Secret: factor.Secret, LastStep: steps[i]})
	}
	return schema.Errorf(schema.Denied, "that code is wrong")
}

func stepOf(t time.Time) int64 { return t.Unix() / int64(totpStep.Seconds()) }

func (f secondFactor) gives(code string, step int64) bool {
	want, err := totp.GenerateCode(f.Secret, time.Unix(step*int64(totpStep.Seconds()), 0))
	return err == nil && subtle.ConstantTimeCompare([]byte(want), []byte(code)) == 1
}
