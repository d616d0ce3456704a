package machinetest

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
)

// Dial implements Machine, for D-Bus and for HTTP. A socket that was not recorded does not exist.
func (r *Recording) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	var source net.Conn
	if r.Source != nil {
		var err error
		if source, err = r.Source.Dial(ctx, network, address); err != nil {
			return nil, err
		}
		r.keep("dial " + address)(Run{})
	} else if _, recorded := r.answer("dial " + address); !recorded {
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ENOENT}
	}
	serve := r.serveHTTP
	if strings.Contains(address, "bus") {
		serve = r.serveBus
	}
	theirs, ours := net.Pipe()
	go func() {
		defer ours.Close()
		if source != nil {
			defer source.Close()
		}
		serve(ours, source)
	}()
	return theirs, nil
}

type keeper func(Run)

func (k keeper) Write(p []byte) (int, error) {
	k(Run{Stdout: string(p)})
	return len(p), nil
}

// serveHTTP answers one request, so that the reply is all that the connection holds.
func (r *Recording) serveHTTP(client, source net.Conn) {
	request, err := http.ReadRequest(bufio.NewReader(client))
	if err != nil {
		return
	}
	body, _ := io.ReadAll(request.Body) // the client has gone if this fails
	question := fmt.Sprint(request.Method, " ", request.URL)
	if source == nil {
		reply, _ := r.answer(question)
		_, _ = io.WriteString(client, reply.Stdout)
		return
	}
	if request.Close = true; len(body) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	if request.Write(source) == nil {
		_, _ = io.Copy(io.MultiWriter(keeper(r.keep(question)), client), source)
	}
}
