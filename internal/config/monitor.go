package config

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"labhand/schema"
)

// Monitor says how labhand watches the lab.
type Monitor struct {
	Every  schema.Duration `yaml:"every"  help:"The time between two looks. Default 60s."`
	Keep   schema.Duration `yaml:"keep"   help:"How long the history is kept. Default 400d."`
	Digest string          `yaml:"digest" help:"The time of day, such as 08:00, at which the channels get a summary. Default: none."`
	// Whoever knows the URL can often keep its alarm quiet.
	Heartbeat schema.Secret `yaml:"heartbeat" help:"A URL that is fetched after each look, so that something else notices when labhand stops."`
}

// WithDefaults fills in what is not set. A monitor that is not configured has only defaults.
func (m *Monitor) WithDefaults() Monitor {
	filled := *cmp.Or(m, &Monitor{})
	filled.Every, filled.Keep = cmp.Or(filled.Every, schema.Duration(time.Minute)), cmp.Or(filled.Keep, schema.Duration(400*24*time.Hour))
	return filled
}

// Validate is called by the loader. It writes Digest with two digits for the hour.
func (m *Monitor) Validate() error {
	at, notTime := time.Parse("15:04", m.Digest)
	if notTime == nil {
		m.Digest = at.Format("15:04")
	}
	m.Heartbeat = schema.Secret(strings.TrimSpace(m.Heartbeat.Reveal()))
	switch filled := m.WithDefaults(); {
	case time.Duration(filled.Every) < time.Second || time.Duration(filled.Every) > 24*time.Hour:
		return errors.New("every: must be from 1s to 1d")
	case time.Duration(filled.Keep) < 24*time.Hour:
		return errors.New("keep: must be at least 1d")
	case m.Digest != "" && notTime != nil:
		return errors.New(`digest: must be a time of day on the 24-hour clock, such as "08:00"`)
	case m.Heartbeat != "" && webURL(m.Heartbeat.Reveal()) == nil:
		return errors.New("heartbeat: must begin with http:// or https://")
	}
	return nil
}
