package systemd

import (
	"math"
	"slices"
	"strings"
	"time"

	"labhand/schema"
)

// properties are a unit's, as go-systemd gives them. One that this type of unit or this version
// of systemd lacks reads as zero.
type properties map[string]any

func get[T any](p properties, key string) T {
	value, _ := p[key].(T)
	return value
}

// at is a field of a D-Bus struct.
func at[T any](fields []any, i int) (value T) {
	if i < len(fields) {
		value, _ = fields[i].(T)
	}
	return value
}

func (p properties) text(key string) string { return get[string](p, key) }

// names merges lists, which systemd gives in no fixed order.
func (p properties) names(keys ...string) []string {
	var all []string
	for _, key := range keys {
		all = append(all, get[[]string](p, key)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// amount is nil for the largest uint64, by which systemd means unset.
func (p properties) amount(key string) *uint64 {
	if n, ok := p[key].(uint64); ok && n != math.MaxUint64 {
		return &n
	}
	return nil
}

// time is zero for a timestamp of 0, which means never.
func (p properties) time(key string) time.Time {
	if n := p.amount(key); n != nil && *n != 0 {
		return time.UnixMicro(int64(*n))
	}
	return time.Time{}
}

func (p properties) commands(keys ...string) [][]string {
	var commands [][]string
	for _, key := range keys {
		for _, row := range get[[][]any](p, key) {
			commands = append(commands, at[[]string](row, 1))
		}
	}
	return commands
}

func (p properties) failedConditions() []string {
	var failed []string
	for _, kind := range []string{"Condition", "Assert"} {
		// Of several alternatives some may fail while the whole holds.
		if get[bool](p, kind+"Result") {
			continue
		}
		var untested []string
		for _, row := range get[[][]any](p, kind+"s") {
			setting := at[string](row, 0) + "="
			if at[bool](row, 2) {
				setting += "!"
			}
			if setting += at[string](row, 3); at[int32](row, 4) < 0 {
				failed = append(failed, setting)
			} else if at[int32](row, 4) == 0 {
				untested = append(untested, setting)
			}
		}
		// After a reload, systemd knows that the whole failed, and no longer which part.
		if len(failed) == 0 && len(untested) > 0 && !p.time(kind+"Timestamp").IsZero() {
			failed = []string{strings.Join(untested, " or ")}
		}
	}
	return failed
}

func microseconds(n uint64) string {
	return schema.Duration(time.Duration(n) * time.Microsecond).String()
}
