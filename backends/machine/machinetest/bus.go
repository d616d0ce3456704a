package machinetest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"

	"github.com/godbus/dbus/v5"
)

// message is one of D-Bus's, with its bytes, since encoding it again would change its types.
type message struct {
	*dbus.Message
	raw []byte
}

func readMessage(from io.Reader) (m message, err error) {
	var raw bytes.Buffer
	m.Message, err = dbus.DecodeMessage(io.TeeReader(from, &raw))
	m.raw = raw.Bytes()
	return m, err
}

func (m message) question() string {
	return fmt.Sprint(m.Headers[dbus.FieldPath], m.Headers[dbus.FieldMember], m.Body)
}

func (r *Recording) serveBus(client, source net.Conn) {
	calls := bufio.NewReader(client)
	if source == nil {
		r.logIn(calls, client, func(line string) string { run, _ := r.answer(line); return run.Stdout })
		r.playBus(calls, client)
		return
	}
	replies := bufio.NewReader(source)
	_, _ = source.Write([]byte{0})
	r.logIn(calls, client, func(line string) string {
		_, _ = io.WriteString(source, line)
		reply, _ := replies.ReadString('\n')
		r.keep(line)(Run{Stdout: reply})
		return reply
	})
	_, _ = io.WriteString(source, "BEGIN\r\n")
	r.recordBus(calls, client, replies, source)
}

// logIn passes on the lines that come before the messages. A client that has gone fails the next read too.
func (*Recording) logIn(calls *bufio.Reader, client io.Writer, ask func(line string) string) {
	for {
		line, err := calls.ReadString('\n')
		if err != nil || line == "BEGIN\r\n" {
			return
		}
		_, _ = io.WriteString(client, ask(strings.TrimPrefix(line, "\x00")))
	}
}

// recordBus keeps each reply under its call, and each signal under the call that was last answered.
func (r *Recording) recordBus(calls io.Reader, client io.Writer, replies io.Reader, source io.Writer) {
	var waiting sync.Map // serial → the function that keeps its answer
	go func() {
		keep := func(Run) {}
		for m, err := readMessage(replies); err == nil; m, err = readMessage(replies) {
			if its, isReply := waiting.Load(m.Headers[dbus.FieldReplySerial].Value()); isReply {
				keep = its.(func(Run))
			}
			keep(Run{Stdout: string(m.raw)})
			_, _ = client.Write(m.raw)
		}
	}()
	for m, err := readMessage(calls); err == nil; m, err = readMessage(calls) {
		waiting.Store(m.Serial(), r.keep(m.question()))
		_, _ = source.Write(m.raw)
	}
}

// playBus hangs up on a call that was not recorded.
func (r *Recording) playBus(calls io.Reader, client io.Writer) {
	const replySerial, destination, sender = "\x05\x01u\x00", "\x06\x01s\x00", "\x07\x01s\x00" // header fields, by code and type
	for m, err := readMessage(calls); err == nil; m, err = readMessage(calls) {
		run, recorded := r.answer(m.question())
		// The answer may have been another connection's, and a client drops what is addressed to another.
		before, after, isReply := strings.Cut(strings.ReplaceAll(run.Stdout, destination, sender), replySerial)
		if !recorded || !isReply {
			return
		}
		_, _ = client.Write(append(binary.LittleEndian.AppendUint32([]byte(before+replySerial), m.Serial()), after[4:]...))
	}
}
