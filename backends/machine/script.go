package machine

import (
	"context"
	"fmt"
	"io"
	"strings"

	"labhand/schema"
)

// Shell is a Machine that runs scripts. Every Host's is one.
type Shell interface {
	// RunScript is Run for a POSIX shell script. Its text is in no command line, so it may be large
	// or hold secrets, and none of it runs unless all of it has arrived. It obeys WithReadLimit, and
	// returns when ctx ends, also if the script hangs.
	RunScript(ctx context.Context, script Script) error
}

// Script is a shell script, which has no stdin.
type Script struct {
	Text   string
	Stdout io.Writer
	// Finish lets a script that has begun run to its end, whatever becomes of ctx, the connection or labhand.
	Finish bool
}

// outliving runs a script in a child, which the signals that end its parent do not reach.
const outliving = "trap '' HUP PIPE TERM INT; exec </dev/null\n( %s\n) & wait $!"

// RunScript implements Shell.
func (m *sshMachine) RunScript(ctx context.Context, script Script) error {
	wrapper := untilClosed
	if script.Finish {
		wrapper = outliving
	}
	return m.run(ctx, Command{Argv: []string{"sh"}, Stdout: script.Stdout}, "", fmt.Sprintf(wrapper, script.Text))
}

// RunScript implements Shell.
func (l Local) RunScript(ctx context.Context, script Script) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer limitRead(ctx, stop)()
	life, text := ctx, "exec </dev/null\n"+script.Text
	if script.Finish {
		life, text = context.WithoutCancel(ctx), fmt.Sprintf(outliving, script.Text)
	}
	// A process on a mount that hangs may not die, so nothing waits for it.
	stdout, done := &detachable{to: script.Stdout}, make(chan error, 1)
	defer stdout.detach()
	go func() {
		var err error
		defer func() { done <- err }()
		defer schema.Recover(&err)
		err = l.run(life, Command{Argv: []string{"sh"}, Stdout: stdout}, strings.NewReader("{ "+prelude+"\n"+text+"\nexit; }\n"))
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
