package linux

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"labhand/backends/machine"
	"labhand/schema"
)

// syncPatience is short, since the question goes to a service that may hang.
const syncPatience = 3 * time.Second

// Clock gives the host's time, and by how much it is surely ahead of labhand's. Behind is negative.
func (h *Host) Clock(ctx context.Context) (now time.Time, ahead time.Duration, err error) {
	asked := time.Now().Truncate(time.Second)
	out, err := machine.Output(ctx, h.machine, "date", "+%s")
	if err != nil {
		return now, 0, err
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	if err != nil {
		return now, 0, schema.Errorf(schema.Failed, "date printed %q, which is no time", schema.Cut(string(out), 40))
	}
	// The clock was read at some moment between the question and the answer.
	now = time.Unix(seconds, 0)
	return now, (max(0, time.Until(now)) + min(0, now.Sub(asked))).Round(time.Second), nil
}

// Synchronised reports whether the kernel's clock follows a time server. It is nil if the host does not say.
func (h *Host) Synchronised(ctx context.Context) *bool {
	ctx, cancel := context.WithTimeout(ctx, syncPatience)
	defer cancel()
	out, err := machine.Output(ctx, h.machine, "timedatectl", "show", "--property=NTPSynchronized")
	if answer := value(string(out), "NTPSynchronized="); answer != "" {
		return new(answer == "yes")
	}
	if errors.Is(err, machine.ErrNoProgram) {
		const unsynchronised = 0x40 // STA_UNSYNC
		out, _ = machine.Output(ctx, h.machine, "adjtimex")
		_, status, _ := strings.Cut(string(out), "status:")
		if n := number(status); n != nil {
			return new(int(*n)&unsynchronised == 0)
		}
	}
	return nil
}
