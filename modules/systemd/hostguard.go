package systemd

import (
	"context"
	"path"
	"slices"
	"strings"

	"labhand/backends/systemd"
	"labhand/schema"
)

// hostTargets take the whole host down, to sleep, or into a mode without its services.
const hostTargets = "shutdown final umount reboot soft-reboot kexec poweroff halt exit rescue emergency " +
	"sleep suspend hibernate hybrid-sleep suspend-then-hibernate factory-reset system-update storage-target-mode initrd-switch-root"

// spareHost refuses a change to u if a unit that it starts or stops, or one that those would set
// off, acts on the whole host. That is never a mere write.
func spareHost(ctx context.Context, r reader, u systemd.Unit, starting, stopping []systemd.Unit) error {
	touched := slices.Concat(starting, stopping)
	later, err := walk(ctx, r, touched, func(t systemd.Unit) []string {
		if slices.ContainsFunc(stopping, func(s systemd.Unit) bool { return s.Name == t.Name }) {
			if systemd.TypeOf(t.Name) == "target" {
				return t.OnSuccess // stopping a target can't fail
			}
			return slices.Concat(t.OnSuccess, t.OnFailure)
		}
		return slices.Concat(t.Triggers, t.OnSuccess, t.OnFailure, pulledIn(t))
	}, startable)
	if err != nil {
		return err
	}
	for _, t := range slices.Concat(touched, later) {
		why := hostAction(t)
		if why == "" {
			continue
		}
		if t.Name != u.Name {
			why = "leads to " + t.Name + ", which " + why
		}
		return schema.Errorf(schema.Denied, "%s %s, and unit tools never reboot, power off, suspend or isolate a host", u.Name, why).
			Hint("To reboot, use host_reboot")
	}
	return nil
}

func hostAction(u systemd.Unit) string {
	named := func(word string) bool { return slices.Contains(strings.Fields(hostTargets), word) }
	if stem, isTarget := strings.CutSuffix(u.Name, ".target"); isTarget && named(stem) || u.Name == "rescue.service" || u.Name == "emergency.service" {
		return "acts on the whole host"
	}
	if len(u.Actions) > 0 {
		return "has " + u.Actions[0]
	}
	for _, argv := range slices.Concat(u.Commands, u.Hooks) {
		if program := hostCommand(argv, named); program != "" {
			return "runs " + program
		}
	}
	return ""
}

// hostCommand knows the plain ways to take a host down, also as a line for sh -c. It can't see into scripts.
func hostCommand(argv []string, named func(string) bool) string {
	if len(argv) > 2 && strings.HasSuffix(argv[0], "sh") && argv[1] == "-c" {
		for command := range strings.FieldsFuncSeq(argv[2], func(r rune) bool { return strings.ContainsRune(";&|\n", r) }) {
			if program := hostCommand(strings.Fields(command), named); program != "" {
				return program
			}
		}
	}
	if len(argv) == 0 {
		return ""
	}
	switch program := path.Base(argv[0]); program {
	case "reboot", "poweroff", "halt", "shutdown":
		return program
	case "exec", "sudo", "then", "else", "env":
		return hostCommand(argv[1:], named)
	case "systemctl":
		for _, word := range argv[1:] {
			if word == "isolate" || named(strings.TrimSuffix(word, ".target")) {
				return "systemctl " + word
			}
		}
	}
	return ""
}
