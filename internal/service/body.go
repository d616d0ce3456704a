package service

import (
	"io"
	"net/http"
	"time"
)

const (
	// bodyTime is how long a request's body may take to arrive.
	bodyTime = 20 * time.Second
	// strangerBodyBytes is enough for the login form, which is all that is read without a token.
	strangerBodyBytes = 16 << 10
)

// timedBody lifts its deadline once it has been read. The server goes on reading the connection
// to notice a hang-up, and a time-out there would cancel a slow call or a stream.
type timedBody struct {
	io.ReadCloser
	connection *http.ResponseController
}

func withDeadline(w http.ResponseWriter, body io.ReadCloser, limit time.Duration) io.ReadCloser {
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(limit)) // it fails only on a connection that is gone
	return timedBody{body, connection}
}

func (b timedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		_ = b.connection.SetReadDeadline(time.Time{})
	}
	return n, err
}
