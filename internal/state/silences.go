package state

import (
	"maps"
	"strings"
	"time"
)

const silencesFile = "silences.json"

// Silences has, for each name in lower case, the time until which it raises no alerts.
type Silences map[string]time.Time

// Until gives the latest end of a silence on one of the names that is still in force, or the zero time.
func (s Silences) Until(now time.Time, names ...string) (until time.Time) {
	for _, name := range names {
		name = strings.ToLower(name)
		for _, end := range []time.Time{s[name], s[strings.TrimSuffix(name, ".service")]} {
			if end.After(now) && end.After(until) {
				until = end
			}
		}
	}
	return until
}

// Silences reads them without taking the lock.
func (s *Store) Silences() (Silences, error) {
	silences := Silences{}
	return silences, s.Load(silencesFile, &silences)
}

// Silence sets the end of a name's silence, and returns the end that it had.
func (s *Store) Silence(name string, until time.Time) (before time.Time, err error) {
	silences, name := Silences{}, strings.ToLower(name)
	err = s.Update(silencesFile, &silences, func() error {
		before, silences[name] = silences[name], until
		maps.DeleteFunc(silences, func(_ string, end time.Time) bool { return !end.After(s.Now()) })
		return nil
	})
	return before, err
}
