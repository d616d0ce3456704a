package service

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// oneConnection is a listener without a socket, so that the test's clock can be fake.
type oneConnection chan net.Conn

func (l oneConnection) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l oneConnection) Close() error { close(l); return nil }
func (oneConnection) Addr() net.Addr { return &net.TCPAddr{} }

func TestABodyMustArriveInTimeAndItsCallMayThenTakeLong(t *testing.T) {
	for body, want := range map[string]int{"whole": http.StatusOK, "ha": http.StatusRequestTimeout} {
		synctest.Test(t, func(t *testing.T) {
			client, theirs := net.Pipe()
			listener := make(oneConnection, 1)
			listener <- theirs
			server := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if _, err := io.ReadAll(withDeadline(w, r.Body, bodyTime)); err != nil {
					w.WriteHeader(http.StatusRequestTimeout)
				} else if time.Sleep(10 * bodyTime); r.Context().Err() != nil {
					w.WriteHeader(http.StatusGone)
				}
			})}
			go func() { _ = server.Serve(listener) }()
			defer func() { _ = server.Close(); time.Sleep(time.Minute) }()
			_, _ = io.WriteString(client, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\n"+body)
			reply, err := http.ReadResponse(bufio.NewReader(client), nil)
			if err != nil {
				t.Fatal(err)
			}
			if _ = reply.Body.Close(); reply.StatusCode != want {
				t.Errorf("%q gave %s", body, reply.Status)
			}
		})
	}
}
