package network

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
)

const maxHeaderBytes = 300 << 10

// The versions of HTTP, as TLS names them.
const http1, http2 = "http/1.1", "h2"

var (
	errNotHTTP   = errors.New("the answer is not HTTP")
	errOnlyHTTP2 = errors.New("the server speaks only HTTP/2")
)

// head is an answer without its body.
type head struct {
	status int
	header http.Header
}

// getHTTP1 reads the answer itself. net/http would refuse much that curl and browsers take from
// cameras and printers, such as a stray line or two lengths, and none of it matters without a body.
func getHTTP1(conn net.Conn, request *http.Request) (head, error) {
	if err := request.Write(conn); err != nil {
		return head{}, err
	}
	in := bufio.NewReader(io.LimitReader(conn, maxHeaderBytes))
	for {
		response, err := readHead(in)
		if err != nil || response.status >= http.StatusOK {
			return response, err
		}
	}
}

func readHead(in *bufio.Reader) (head, error) {
	switch start, err := in.Peek(5); {
	case len(start) == 0:
		return head{}, err
	case len(start) == 5 && start[0] == 0 && (start[3] == 4 || start[3] == 7): // a frame of settings, or of goodbye
		return head{}, errOnlyHTTP2
	case !strings.EqualFold(string(start), "HTTP/"):
		return head{}, errNotHTTP
	}
	line, err := in.ReadString('\n')
	_, code, _ := strings.Cut(line, " ")
	code = strings.TrimSpace(code)
	status, _ := strconv.Atoi(code[:len(code)-len(strings.TrimLeft(code, "0123456789"))])
	if status < 100 || status > 999 {
		return head{}, errNotHTTP
	}
	response := head{status, http.Header{}}
	for err == nil && strings.Trim(line, "\r\n") != "" {
		line, err = in.ReadString('\n')
		if name, value, ok := strings.Cut(line, ":"); ok {
			response.header.Add(name, strings.TrimSpace(value))
		}
	}
	if errors.Is(err, io.EOF) { // a head may end with the connection
		err = nil
	}
	return response, err
}

// getHTTP2 speaks HTTP/2 from the first byte of conn, which may be inside TLS.
func getHTTP2(ctx context.Context, conn net.Conn, request *http.Request) (head, error) {
	transport := &http.Transport{
		Protocols: new(http.Protocols), DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return struct{ net.Conn }{conn}, nil },
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	client, err := transport.NewClientConn(ctx, "http", "server:80")
	if err != nil {
		return head{}, err
	}
	defer client.Close()
	response, err := client.RoundTrip(request.WithContext(ctx))
	if err != nil && ctx.Err() == nil { // its text could quote what the server sent
		return head{}, errors.New("the server broke off the request over HTTP/2")
	} else if err != nil {
		return head{}, ctx.Err()
	}
	_ = response.Body.Close()
	return head{response.StatusCode, response.Header}, nil
}
