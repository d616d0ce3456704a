package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"labhand/internal/config"
	"labhand/internal/gate"
	"labhand/internal/history"
	"labhand/internal/state"
	"labhand/schema"
)

const longestSilence = 30 * 24 * time.Hour

type silenceInput struct {
	Name     string `json:"name"     arg:"required,name" max:"255" help:"As in lab_overview, or a whole host"`
	Duration string `json:"duration" arg:"required" max:"20" help:"Such as 2h. 0 ends it"`
}

type silence struct {
	name   string
	length time.Duration
}

type silenced struct {
	Changed bool         `json:"changed"`
	Name    string       `json:"name"`
	Until   time.Time    `json:"until"`
	Note    string       `json:"note,omitempty"`
	Undo    *schema.Call `json:"undo"`
}

func planSilence(_ context.Context, _ *config.Config, in silenceInput) (plan schema.Plan[silence], err error) {
	plan.Data.name, plan.Objects = in.Name, []schema.Object{{Name: in.Name}}
	if text := strings.TrimSpace(in.Duration); text != "0" {
		if plan.Data.length, err = schema.ParseDuration(text); err != nil || plan.Data.length < 0 || plan.Data.length > longestSilence {
			return plan, schema.Errorf(schema.Invalid, "duration must be such as 30m, 2h or 3d, at most 30d, or 0")
		}
	}
	if strings.ContainsAny(in.Name, "*?") {
		return plan, schema.Errorf(schema.Invalid, "name must be one name, with no wildcard")
	}
	if plan.Summary = "Send alerts about " + in.Name + " again"; plan.Data.length > 0 {
		plan.Summary = fmt.Sprintf("Send no alerts about %s for %s", in.Name, schema.Duration(plan.Data.length))
	}
	return plan, nil
}

func setSilence(ctx context.Context, _ *config.Config, s silence) (silenced, error) {
	now := time.Now()
	before, err := gate.ScopeOf(ctx).View.Gate().Store.Silence(s.name, now.Add(s.length))
	if err != nil {
		return silenced{}, err
	}
	result := silenced{Changed: s.length > 0 || before.After(now), Name: s.name}
	if s.length > 0 {
		result.Until = now.Add(s.length)
	}
	if result.Changed {
		result.Undo = schema.Undo("lab_silence", "name", s.name, "duration", schema.Duration(max(0, before.Sub(now)).Round(time.Second)).String())
	}
	if memory, err := historyOf(ctx).Memory(); err == nil && memory.LastLook.IsZero() {
		result.Note = "The monitor has never looked, so it sends no alerts anyway. " + turnOn + "."
	} else if err == nil && s.length > 0 && !slices.ContainsFunc(current(memory), func(t *history.Tracked) bool {
		return !state.Silences{strings.ToLower(s.name): result.Until}.Until(now, t.Names()...).IsZero()
	}) {
		result.Note = "The monitor's last look had no problem under this name. The silence covers any that comes, if the name is spelt right."
	}
	return result, nil
}
