package gate

import (
	"fmt"
	"strings"

	"labhand/internal/state"
	"labhand/schema"
)

// mapShown returns a copy with clean applied to each text. A detail is cleaned whole, since a secret may span lines.
func mapShown(s state.Shown, clean func(string) string) state.Shown {
	s.AgentReason, s.Critical, s.Unseen = clean(s.AgentReason), clean(s.Critical), schema.Each(s.Unseen, clean)
	s.Effects = schema.Each(s.Effects, func(e schema.Effect) schema.Effect {
		e.What = clean(e.What)
		return e
	})
	s.Details = schema.Each(s.Details, func(d schema.Detail) schema.Detail {
		text := strings.Join(d.Lines, "\n")
		if cleaned := clean(text); cleaned != text {
			d.Lines = strings.Split(cleaned, "\n")
		}
		d.Title = clean(d.Title)
		return d
	})
	return s
}

// Notes are the sentences that go with a change: its effects, and what labhand can't see.
func Notes(s state.Shown) (notes []string) {
	if s.Critical != "" {
		notes = append(notes, schema.Sentence("This is critical: "+s.Critical))
	}
	for _, e := range s.Effects {
		notes = append(notes, schema.Sentence("Effect: "+e.Name+" "+e.What))
	}
	return append(notes, schema.Each(s.Unseen, schema.Sentence)...)
}

// Caveat says how a step may differ from what is shown of it, if it may.
func Caveat(step state.Step) string {
	if len(step.Follows) == 0 {
		return ""
	}
	earlier := "step " + strings.Trim(fmt.Sprint(step.Follows), "[]")
	if len(step.Follows) > 1 {
		earlier = "steps " + strings.Join(strings.Fields(earlier)[1:], ", ")
	}
	if step.Deferred {
		return "Not planned yet, so only its arguments are shown. It may touch only what is made by " + earlier + "."
	}
	return "Shown as things are now. It may differ by the work of " + earlier + ", and by nothing else."
}

// Lines gives all of a plan but its sentence as plain text, with no character that could disguise the rest.
func Lines(s state.Shown, steps []state.Step) []string {
	var lines []string
	if s.AgentReason != "" {
		lines = append(lines, fmt.Sprintf("The agent's reason, in its own words: %q", s.AgentReason))
	}
	lines = append(lines, Notes(s)...)
	for _, d := range s.Details {
		lines = append(lines, d.Title+":")
		for _, line := range d.Lines {
			lines = append(lines, "  "+strings.ReplaceAll(line, "\t", "    "))
		}
	}
	for i, step := range steps {
		tier := string(step.Tier)
		if step.Deferred && step.Tier != schema.TierCritical {
			tier += ", or as high as the request"
		}
		lines = append(lines, "", fmt.Sprintf("%d. %s", i+1, step.Summary), fmt.Sprintf("   %s %s (%s)", step.Tool, step.Arguments, tier))
		if caveat := Caveat(step); caveat != "" {
			lines = append(lines, "   "+caveat)
		}
		for _, line := range Lines(step.Shown, nil) {
			lines = append(lines, "   "+line)
		}
	}
	return schema.Each(lines, schema.Printable)
}

// Brief is a request's sentence, and about room bytes of the rest of its plan, on one line.
func Brief(r state.Request, room int) string {
	parts := briefParts(r.Shown)
	for i, step := range r.Steps {
		own := briefParts(step.Shown)
		if step.Deferred {
			own = append(own, "It is planned when its turn comes.")
		}
		for _, part := range own {
			parts = append(parts, fmt.Sprintf("Step %d: %s", i+1, part))
		}
	}
	text := r.Summary
	for _, part := range parts {
		if room -= len(part); room < 0 {
			return text + " The operator is shown more."
		}
		text += " " + part
	}
	return text
}

func briefParts(s state.Shown) []string {
	const maxLines, maxLineBytes = 5, 60
	parts := Notes(s)
	for _, d := range s.Details {
		lines := schema.Where(d.Lines, func(line string) bool { return !d.Diff || strings.IndexAny(line, "+-") == 0 })
		short := schema.Each(lines[:min(len(lines), maxLines)], func(line string) string { return schema.Cut(strings.Join(strings.Fields(line), " "), maxLineBytes) })
		if more := len(lines) - len(short); more > 0 {
			short = append(short, fmt.Sprintf("and %d more", more))
		}
		parts = append(parts, schema.Sentence(d.Title+": "+strings.Join(short, " | ")))
	}
	return parts
}

// Text is a request as an approver has to see it: nothing hidden but configured credentials.
func (r Listed) Text() string {
	lines := []string{schema.Printable(r.Summary)}
	if len(r.Steps) == 0 {
		lines = append(lines, "", schema.Printable(r.Tool+" "+string(r.Arguments)))
	}
	return strings.Join(append(lines, Lines(r.Shown, r.Steps)...), "\n")
}

// Fits reports whether a dialog or a chat message can be trusted to show all of a request's text.
func Fits(text string) bool {
	const maxBytes, maxLines = 4000, 30
	return len(text) <= maxBytes && strings.Count(text, "\n") < maxLines
}
