package linux

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
)

// Account is a line of /etc/passwd, with the groups that /etc/group lists it in.
type Account struct {
	Name, UID, Home, Shell string
	Groups                 []string
}

// Accounts lists the host's own accounts.
func (h *Host) Accounts(ctx context.Context) (accounts []Account, _ error) {
	b, err := h.read(ctx, "/etc/passwd", "/etc/group")
	if err = cmp.Or(err, b.need("/etc/passwd"), b.byPath["/etc/group"].Err); err != nil {
		return nil, err
	}
	groups := map[string][]string{}
	for line := range strings.Lines(b.text("/etc/group")) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == 4 {
			for member := range strings.SplitSeq(fields[3], ",") {
				groups[member] = append(groups[member], fields[0])
			}
		}
	}
	for line := range strings.Lines(b.text("/etc/passwd")) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == 7 && fields[0] != "" {
			accounts = append(accounts, Account{fields[0], fields[2], fields[5], fields[6], slices.Sorted(slices.Values(groups[fields[0]]))})
		}
	}
	return accounts, nil
}

// BusySeconds is the time that all processors together have worked since the boot.
func (h *Host) BusySeconds(ctx context.Context) (seconds float64, _ error) {
	const ticks, idle, waiting, guest = 100, 3, 4, 8
	b, err := h.read(ctx, "/proc/stat")
	if err = cmp.Or(err, b.need("/proc/stat")); err != nil {
		return 0, err
	}
	line, _, _ := strings.Cut(strings.TrimPrefix(b.text("/proc/stat"), "cpu"), "\n")
	for i, field := range strings.Fields(line) {
		// A guest's time is part of user time already.
		if n, err := strconv.ParseFloat(field, 64); err == nil && i != idle && i != waiting && i < guest {
			seconds += n / ticks
		}
	}
	return seconds, nil
}
