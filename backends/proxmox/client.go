package proxmox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	api "github.com/luthermonson/go-proxmox"

	"labhand/backends/webapi"
	"labhand/schema"
)

// failoverLimit is how long a node may be silent about the cluster before the next is asked.
// Proxmox holds back a 401 for three seconds.
const failoverLimit = 4 * time.Second

// Reader is the API without the means to change anything.
type Reader interface {
	// Get decodes a reply's data into what a pointer points to.
	Get(ctx context.Context, path string, query Params, into any) error
	// TokenID names the API token.
	TokenID() string
}

// Params are a request's parameters. Proxmox takes every value as text, and booleans as 1 and 0.
type Params map[string]string

// With sets a parameter, unless its value is empty.
func (p Params) With(key, value string) Params {
	if value != "" {
		p[key] = value
	}
	return p
}

func (p Params) query() string {
	values := url.Values{}
	for key, value := range p {
		values.Set(key, value)
	}
	return strings.TrimSuffix("?"+values.Encode(), "?")
}

// Path joins a path's segments, each of which stays one segment whatever it holds.
func Path(segments ...any) string {
	var path strings.Builder
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(fmt.Sprint(segment)))
	}
	return path.String()
}

// Get reads a path as a T.
func Get[T any](ctx context.Context, r Reader, path string, query Params) (T, error) {
	var value T
	err := r.Get(ctx, path, query, &value)
	return value, err
}

// GetPage reads part of a list, and the length of the whole.
func GetPage[T any](ctx context.Context, r Reader, path string, query Params) (rows []T, total int, err error) {
	reply := &envelope{Data: &rows}
	err = r.Get(ctx, path, query, reply)
	return rows, max(int(reply.Total), len(rows)), err
}

// GetEdited reads a config as it has been edited, and whether some edits wait to be applied.
func GetEdited[T any](ctx context.Context, r Reader, path string) (value T, waiting bool, err error) {
	reply := &envelope{Data: &value}
	err = r.Get(ctx, path, nil, reply)
	return value, reply.Changes != "", err
}

// envelope is a whole reply.
type envelope struct {
	Data    any
	Total   Int
	Changes Text
}

func decode(body []byte, into any) error {
	reply, whole := into.(*envelope)
	if !whole {
		reply = &envelope{Data: into}
	}
	if !bytes.Contains(body, []byte(`"data"`)) {
		return errors.New("its reply has no data")
	}
	return json.Unmarshal(body, reply)
}

// Client talks to one cluster, through whichever of its nodes answers.
type Client struct {
	tokenID string
	urls    []string
	reads   *api.Client
	// changes never reuses a connection. So a failure before connecting proves that nothing was
	// sent, and net/http has no cause to send anything again.
	changes *api.Client
	idle    func()
	// first is the index of the URL to try first.
	first atomic.Int64
}

// Open builds a client from a validated config. It does not connect.
func Open(c Config) (*Client, error) {
	config, err := c.trust().TLS()
	if err != nil {
		return nil, err
	}
	// The library logs to stdout, which is the protocol's. At level 0 it says nothing.
	on := func(client *http.Client) *api.Client {
		return api.NewClient("", api.WithHTTPClient(client), api.WithAPIToken(c.TokenID, c.TokenSecret.Reveal()),
			api.WithUserAgent("labhand"), api.WithLogger(&api.LeveledLogger{}))
	}
	pooled := webapi.Client(config, true)
	return &Client{tokenID: c.TokenID, urls: c.URL, reads: on(pooled), changes: on(webapi.Client(config, false)), idle: pooled.CloseIdleConnections}, nil
}

// TokenID implements Reader.
func (c *Client) TokenID() string { return c.tokenID }

// Close closes the idle connections.
func (c *Client) Close() error {
	c.idle()
	return nil
}

// Get implements Reader.
func (c *Client) Get(ctx context.Context, path string, query Params, into any) error {
	return c.failover(ctx, func(base string, last bool) (bool, error) {
		attempt := ctx
		// What is asked of one node may be slow for that node's own reasons, wherever it is asked.
		if !last && !strings.HasPrefix(path, "/nodes/") {
			var cancel context.CancelFunc
			attempt, cancel = context.WithTimeout(ctx, min(failoverLimit, TimeLeft(ctx)*2/3))
			defer cancel()
		}
		var body []byte // go-proxmox would parse it twice, and drop the total that stands beside its data
		if err := c.reads.Get(webapi.KeepBody(attempt, &body), base+path+query.query(), nil); err != nil {
			return unanswered(err), err
		}
		// With no entry in its range, the journal's reader exits before it has closed the list.
		if strings.HasSuffix(path, "/journal") && string(body) == `{"data":[` {
			return false, nil
		}
		return false, decode(body, into)
	})
}

// Prober is a Reader that can try each of its URLs.
type Prober interface {
	// Probe gives the error of each URL that does not work.
	Probe(ctx context.Context) []error
}

// Probe implements Prober.
func (c *Client) Probe(ctx context.Context) []error {
	ctx, cancel := context.WithTimeout(ctx, failoverLimit)
	defer cancel()
	_, errs := schema.Map(ctx, len(c.urls), c.urls, func(ctx context.Context, url string) (struct{}, error) {
		alone := &Client{tokenID: c.tokenID, urls: []string{url}, reads: c.reads}
		return struct{}{}, alone.Get(ctx, "/version", nil, new(json.RawMessage))
	})
	return schema.Where(errs, func(err error) bool { return err != nil })
}

// Send makes one change, and returns its task if it has one. Only a request that never left is
// tried on another node.
func (c *Client) Send(ctx context.Context, method, path string, params Params) (string, error) {
	var body []byte
	if method == http.MethodDelete {
		path += params.query()
	} else if len(params) > 0 {
		body, _ = json.Marshal(params) // strings always encode
	}
	var reply Text
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	err := c.failover(ctx, func(base string, _ bool) (bool, error) {
		err := c.changes.Req(traced, method, base+path, body, &reply)
		return err != nil && !connected.Load(), err
	})
	refusal, answered := errors.AsType[*api.APIError](err)
	switch {
	case err == nil:
		return string(reply), nil
	case !connected.Load(), answered && refusal.StatusCode <= http.StatusNotImplemented, answered && refusal.StatusCode == statusNoRoute:
		return "", schema.Unsent(err)
	default:
		return "", schema.Errorf(schema.Unavailable, "its reply was lost: %s", schema.AsError(err).Message)
	}
}

// failover tries each URL in turn for as long as try asks for another.
func (c *Client) failover(ctx context.Context, try func(base string, last bool) (another bool, err error)) error {
	var failures []*schema.Error
	first := int(c.first.Load())
	for n := range c.urls {
		i := (first + n) % len(c.urls)
		another, err := try(c.urls[i]+"/api2/json", n == len(c.urls)-1)
		if err == nil {
			return nil
		}
		if !another {
			return explain(ctx, c.urls[i], c.tokenID, err)
		}
		failures = append(failures, explain(ctx, c.urls[i], c.tokenID, err))
		c.first.CompareAndSwap(int64(i), int64((i+1)%len(c.urls)))
		if ctx.Err() != nil {
			break
		}
	}
	return joinFailures(failures)
}

// TimeLeft is how long ctx has to run.
func TimeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return time.Hour
}
