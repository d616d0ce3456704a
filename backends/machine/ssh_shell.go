package machine

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"labhand/schema"
)

// prelude gives a script the environment that Local gives a program, without the variables of a login script that change what programs print.
const prelude = `cd /; export LC_ALL=C PATH="$PATH:/usr/local/bin:/usr/sbin:/sbin"
unset SYSTEMD_COLORS SYSTEMD_LOG_LEVEL GREP_OPTIONS BLOCK_SIZE DU_BLOCK_SIZE DF_BLOCK_SIZE QUOTING_STYLE CDPATH`

// shell is a script that runs on the host.
type shell struct {
	ssh.Channel
	stdout *bufio.Reader
	stderr tail
	// ended is closed when the session is over. status is then the exit status, or nil if none came.
	ended  chan struct{}
	status *int
	// exited is closed when the status comes, which may be before the end of the outputs.
	exited chan struct{}
}

// start runs a script under sh, once its check has passed, and holds one of places until it is over.
//
// The script goes in on stdin. The account's login shell, which may be fish or csh and quote in
// other ways, never sees more than a fixed command.
func (m *sshMachine) start(ctx context.Context, places chan struct{}, check, script string, stderr io.Writer) (*shell, error) {
	select {
	case places <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	mark, errMark := rand.Text(), rand.Text()
	s, err := open(ctx, m, func(client *ssh.Client) (*shell, error) { return openShell(client, stderr, errMark) })
	if err != nil {
		<-places
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); refused {
			return nil, schema.Errorf(schema.Unavailable, "ssh %s: no session was granted: %w", m.config.SSH, err).Hint("sshd's MaxSessions must be 10 or more")
		}
		return nil, err
	}
	go func() { <-s.ended; <-places }()
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()

	command := "sh"
	if m.config.Sudo {
		command = "sudo -n sh"
	}
	// A failure of either shows as the end of the output.
	_, _ = s.SendRequest("exec", false, ssh.Marshal(struct{ Command string }{command}))
	_, _ = fmt.Fprintf(s, "{ %s\nstop() { echo %s \"$1\"; exit; }\n%s\necho %s >&2; echo %[2]s\n%[5]s\nexit; }\n", prelude, mark, check, errMark, script)
	// What a login script prints comes before the marks.
	for {
		line, err := s.stdout.ReadString('\n')
		switch _, verdict, marked := strings.Cut(line, mark); {
		case marked && verdict == "\n":
			return s, nil
		case marked:
			_ = s.Close()
			return nil, checkError(strings.TrimSpace(verdict))
		case err != nil:
			return nil, m.notStarted(ctx, s)
		}
	}
}

// checkError is the word with which a script's check called stop.
type checkError string

func (e checkError) Error() string { return string(e) }

func openShell(client *ssh.Client, stderr io.Writer, errMark string) (*shell, error) {
	channel, requests, err := client.OpenChannel("session", nil)
	if err != nil {
		return nil, err
	}
	s := &shell{Channel: channel, stdout: bufio.NewReader(channel), ended: make(chan struct{}), exited: make(chan struct{})}
	go func() {
		defer close(s.ended)
		var copying sync.WaitGroup
		defer copying.Wait()
		copying.Go(func() { s.copyStderr(stderr, errMark) })
		for request := range requests {
			var exit struct{ Status uint32 }
			if request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil && s.status == nil {
				s.status = new(int(exit.Status))
				close(s.exited)
			}
			_ = request.Reply(false, nil)
		}
	}()
	return s, nil
}

// copyStderr keeps what comes before the mark only if the mark never comes, when it tells why.
func (s *shell) copyStderr(to io.Writer, mark string) {
	lines := bufio.NewReader(s.Stderr())
	for {
		line, err := lines.ReadString('\n')
		if strings.HasSuffix(line, mark+"\n") {
			s.stderr = tail{}
			_, _ = io.Copy(io.MultiWriter(&s.stderr, to), lines)
			return
		}
		if _, _ = s.stderr.Write([]byte(line)); err != nil {
			return
		}
	}
}

func (m *sshMachine) notStarted(ctx context.Context, s *shell) error {
	if _, err := m.wait(ctx, s); err != nil {
		return err
	}
	e := schema.Errorf(schema.Unavailable, "ssh %s: %w: %s", m.config.SSH, ErrNoShell, strings.TrimSpace(string(s.stderr.data)))
	if m.config.Sudo {
		return e.Hint("With sudo: true, the account needs NOPASSWD in sudoers")
	}
	return e
}

func (m *sshMachine) wait(ctx context.Context, s *shell) (status int, err error) {
	select {
	case <-s.ended:
	case <-ctx.Done():
	}
	switch {
	case ctx.Err() != nil:
		return 0, context.Cause(ctx)
	case s.status == nil:
		return 0, m.lost()
	default:
		return *s.status, nil
	}
}

// supervised runs the program in "$@" until stdin ends, which is how a closed session shows. sshd
// itself would leave it running. The shell goes too, since a program on a mount that hangs may not
// die, and sshd counts the session until the shell has ended.
const supervised = `exec 3<&0 </dev/null
if command -v setsid >/dev/null; then set -- setsid "$@"; fi
"$@" 3<&- & job=$!
{ read -r _ <&3; kill -KILL -$job || kill -KILL $job; kill -KILL $$; } >/dev/null 2>&1 &
exec 2>/dev/null; wait $job; status=$?; kill $!; exit $status`

// Run implements Machine.
func (m *sshMachine) Run(ctx context.Context, command Command) error {
	check := fmt.Sprintf("command -v %s >/dev/null || stop program", Quote(command.Argv[0]))
	script := "set -- " + Quote(command.Argv...) + "\n" + supervised
	if len(command.Env) > 0 {
		script = fmt.Sprintf("set -- %s\nif command -v env >/dev/null; then set -- env %s \"$@\"; else export %[2]s; fi\n%s", Quote(command.Argv...), Quote(command.Env...), supervised)
	}
	return m.run(ctx, command, check, script)
}

// run runs a script to its end, in the name and with the outputs of command.
func (m *sshMachine) run(ctx context.Context, command Command, check, script string) error {
	if strings.ContainsRune(script, 0) {
		return schema.Errorf(schema.Invalid, "an argument of %s holds a NUL character", command.Argv[0])
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stderr := &detachable{to: command.Stderr}
	defer stderr.detach()
	s, err := m.start(ctx, m.commands, check, script, stderr)
	if _, failed := errors.AsType[checkError](err); failed {
		return fmt.Errorf("%s is %w", command.Argv[0], ErrNoProgram)
	} else if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = s.Close() })
	defer limitRead(ctx, stop)()
	if command.Forks {
		go s.closeAfterExit(ctx)
	}
	// The copy may outlast this call on a connection that has gone silent.
	stdout, copied := &detachable{to: command.Stdout}, make(chan struct{})
	defer stdout.detach()
	go func() {
		defer close(copied)
		var err error
		defer func() {
			if err != nil {
				stop(err)
			}
		}()
		defer schema.Recover(&err)
		_, _ = io.Copy(stoppingWriter{stdout, stop}, s.stdout) // wait tells how it ended
	}()
	select {
	case <-copied:
	case <-ctx.Done():
	}
	status, err := m.wait(ctx, s)
	if err == nil && status != 0 {
		return &ExitError{Program: command.Argv[0], Code: status, Stderr: string(s.stderr.data)}
	}
	return err
}

// closeAfterExit ends a session that sshd keeps for as long as any child holds its outputs.
func (s *shell) closeAfterExit(ctx context.Context) {
	const lastOutput = 3 * time.Second
	select {
	case <-s.exited:
		_ = schema.Sleep(ctx, lastOutput) // the session is closed either way
		_ = s.Close()
	case <-ctx.Done():
	}
}

// detachable passes writes on until the owner of the writer has stopped listening.
type detachable struct {
	mu sync.Mutex
	to io.Writer
}

func (d *detachable) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.to == nil {
		return len(p), nil
	}
	return d.to.Write(p)
}

func (d *detachable) detach() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.to = nil
}
