package docker

import (
	"bytes"
	"context"
	"errors"
	"path"
	"strconv"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

func (e *Engine) reachFiles(ctx context.Context) error {
	err := e.onMachine(ctx)
	if errors.Is(err, ErrNoMachine) {
		return schema.Errorf(schema.Conflict, "the engine is reached over TCP or ssh://, without its machine's files")
	}
	return err
}

// logSizes lists each file of the json-file and local drivers, rotated ones too.
const logSizes = `cd "$1/containers" && [ -r . ] || exit 3
ls -ldn -- */*-json.log* */local-logs/* 2>/dev/null; true`

// LogSizes gives the bytes of each container's log files, by its id. The API does not tell them, so
// it fails with a conflict where the engine's directory is out of reach.
func (e *Engine) LogSizes(ctx context.Context) (map[string]int64, error) {
	if err := e.reachFiles(ctx); err != nil {
		return nil, err
	}
	if e.IsPodman() {
		return nil, schema.Errorf(schema.Conflict, "Podman's logs are not measured")
	}
	root := e.root.Load()
	if root == nil {
		info, _, err := e.Info(ctx)
		if err != nil {
			return nil, err
		}
		root = &info.DockerRootDir
	}
	out, err := machine.Output(ctx, e.host.Machine, "sh", "-c", logSizes, "sh", *root)
	if e.root.Store(root); errors.As(err, new(*machine.ExitError)) || errors.Is(err, machine.ErrNoProgram) {
		return nil, schema.Errorf(schema.Conflict, "labhand's account may not look into %s", path.Join(*root, "containers")).Hint(rootHint)
	}
	sizes := map[string]int64{}
	for line := range strings.Lines(string(out)) {
		if words := strings.Fields(line); len(words) > 5 {
			id, _, _ := strings.Cut(words[len(words)-1], "/")
			n, _ := strconv.ParseInt(words[4], 10, 64)
			sizes[id] += n
		}
	}
	return sizes, err
}

const rootHint = "That takes root, as with sudo: true over SSH"

// CanTruncate fails unless labhand's account may write the log file at this path.
func (e *Engine) CanTruncate(ctx context.Context, file string) error {
	return e.onLog(ctx, file, "")
}

// Truncate empties a log file in place, since the engine keeps it open.
func (e *Engine) Truncate(ctx context.Context, file string) error {
	return e.onLog(ctx, file, `; : >"$1"`)
}

func (e *Engine) onLog(ctx context.Context, file, then string) error {
	if err := e.reachFiles(ctx); err != nil {
		return err
	}
	const refused = 3
	_, err := machine.Output(ctx, e.host.Machine, "sh", "-c", `[ -f "$1" ] && [ ! -L "$1" ] && [ -w "$1" ] || exit 3`+then, "sh", file)
	if exit, ok := errors.AsType[*machine.ExitError](err); ok && exit.Code == refused {
		return schema.Errorf(schema.Conflict, "labhand's account may not write %s", file).Hint(rootHint)
	}
	return err
}

// Ownership is who owns a path on the engine's host, or why that is unknown.
type Ownership struct {
	// Owner is uid:gid, since a container knows the host's accounts only by number. Mode is octal.
	Owner, Mode string
	Err         error
}

// Owners describes each path, following links.
func (e *Engine) Owners(ctx context.Context, paths []string) ([]Ownership, error) {
	if err := e.reachFiles(ctx); err != nil {
		return nil, err
	}
	const script = `for p; do if command -v stat >/dev/null; then stat -L -c '%u:%g %a' -- "$p" 2>&1; else echo stat is not installed; fi; printf '\0'; done`
	out, err := machine.Output(ctx, e.host.Machine, append([]string{"sh", "-c", script, "sh"}, paths...)...)
	answers := bytes.Split(out, []byte{0})
	if ctx.Err() != nil || err == nil && len(answers) <= len(paths) {
		return nil, schema.Errorf(schema.Timeout, "stat gave no answer, as on a mount that hangs")
	} else if err != nil {
		return nil, err
	}
	return schema.Each(answers[:len(paths)], func(answer []byte) Ownership {
		text := strings.TrimSpace(string(answer))
		if owner, mode, _ := strings.Cut(text, " "); strings.Trim(text, "0123456789: ") == "" && mode != "" {
			return Ownership{Owner: owner, Mode: strings.Repeat("0", max(0, 4-len(mode))) + mode}
		}
		return Ownership{Err: schema.Errorf(schema.Failed, "%s", strings.TrimSpace(text[strings.LastIndex(text, ":")+1:]))}
	}), nil
}
