package linux

import (
	"context"
	"errors"
	"path"
	"strconv"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

// grep fails for no match, and for a process that ends meanwhile. Only root may read the first process's maps.
const findOutdated = `grep -lsE ' r.xp .* /(usr|lib|lib64|bin|sbin|opt)/.* \(deleted\)$' /proc/[0-9]*/maps; grep -qs . /proc/1/maps`

// Outdated lists the processes, outside containers, that run a program or library which has been
// replaced. Each has its PID, name and unit. If only some processes can be seen, it returns those with an error.
func (h *Host) Outdated(ctx context.Context) (found []Process, _ error) {
	out, err := machine.Output(ctx, h.machine, "sh", "-c", findOutdated)
	_, hidden := errors.AsType[*machine.ExitError](err)
	if err != nil && !hidden {
		return nil, err
	}
	var facts []string
	for maps := range strings.FieldsSeq(string(out)) {
		facts = append(facts, path.Dir(maps)+"/comm", path.Dir(maps)+"/cgroup")
	}
	b, err := h.read(ctx, facts...)
	for _, dir := range b.dirs("/proc/*/comm") {
		pid, _ := strconv.Atoi(path.Base(dir)) // the script's pattern admits only numbers
		if owner := ownerOf(b.text(dir + "/cgroup")); owner.Container == "" {
			found = append(found, Process{PID: pid, Name: b.text(dir + "/comm"), Owner: owner})
		}
	}
	if err == nil && hidden {
		err = schema.Errorf(schema.Denied, "this account can't see which files other accounts' processes run")
	}
	return found, err
}
