package pvetest

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/schema/jsontree"
)

// value is a reply. Replies are written key by key and share no type with the client, since
// Proxmox gives one key as a number here and as a string there.
type value = jsontree.Value

func obj(pairs ...any) value { return with(jsontree.Obj(), pairs...) }

// with adds pairs of key and value. It leaves out an empty string and false, and writes true as 1.
func with(object value, pairs ...any) value {
	for i := 0; i < len(pairs); i += 2 {
		item := jsontree.From(pairs[i+1])
		if on, ok := pairs[i+1].(bool); ok {
			if item = jsontree.Int(1); !on {
				continue
			}
		}
		if text, ok := pairs[i+1].(string); !ok || text != "" {
			object = object.With(pairs[i].(string), item)
		}
	}
	return object
}

func bit(on bool) int {
	if on {
		return 1
	}
	return 0
}

// failure ends a request, as die does in Perl.
type failure struct {
	status  int
	message string
	errors  value
}

func die(status int, format string, args ...any) {
	panic(failure{status: status, message: fmt.Sprintf(format, args...)})
}

func badParam(key, why string) {
	panic(failure{400, "Parameter verification failed.", obj(key, why)})
}

// call is one request, with the node and guest that its path names.
type call struct {
	*State
	params map[string]string
	node   *Node
	guest  *Guest
	// total and changes stand beside the data. raw takes the place of the whole reply.
	total        int
	changes, raw string
}

func (c *call) number(key string, otherwise int) int {
	if n, err := strconv.Atoi(c.params[key]); err == nil {
		return n
	}
	return otherwise
}

func (c *call) on(key string) bool { return c.params[key] == "1" }

func (c *Cluster) serve(w http.ResponseWriter, r *http.Request) {
	time.Sleep(c.latency)
	body, _ := io.ReadAll(r.Body) // half a body fails to parse
	reply, fail := c.answer(r, body)
	switch fail.status {
	case 0:
		w.Header().Set("Content-Type", "application/json;charset=UTF-8")
		var out io.Writer = w
		if strings.HasSuffix(r.URL.Path, "/journal") { // compressed whether or not the client asks
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			defer packed.Close()
			out = packed
		}
		_, _ = out.Write(reply)
		return
	case Hang:
		select {
		case <-r.Context().Done():
		case <-c.closed:
		}
	}
	// net/http would not put the message in the status line.
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	if fail.status > 0 {
		refusal := obj("data", jsontree.Null(), "errors", fail.errors)
		if c.state.version > 8 {
			refusal = with(refusal, "message", fail.message+"\n")
		}
		line, _, _ := strings.Cut(fail.message, "\n")
		fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Type: application/json;charset=UTF-8\r\nContent-Length: %d\r\n\r\n%s",
			fail.status, line, len(refusal.JSON()), refusal.JSON())
	}
}

func (c *Cluster) answer(r *http.Request, body []byte) (reply []byte, fail failure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() {
		if caught := recover(); caught != nil {
			var ok bool
			if fail, ok = caught.(failure); !ok {
				fail = failure{status: 500, message: "the simulator has a bug"}
				c.violations = append(c.violations, fmt.Sprint(r.URL.Path, ": panic: ", caught))
			}
		}
	}()
	c.state.tick()
	path := strings.TrimPrefix(r.URL.EscapedPath(), "/api2/json")
	params := paramsOf(r, body)
	line := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/api2/json")
	mishap := find(c.mishaps, func(m *Mishap) bool { return m.Times != 0 && strings.Contains(line, m.Match) })
	for _, key := range slices.Sorted(maps.Keys(params)) {
		line += " " + key + "=" + params[key]
	}
	c.requests = append(c.requests, line)
	if r.Header.Get("Authorization") != "PVEAPIToken="+TokenID+"="+TokenSecret {
		die(401, "authentication failure")
	}
	if c.frozen != nil && r.Method == http.MethodGet {
		if c.frozen[line] == nil {
			c.frozen[line] = c.dispatch(r.Method, path, params)
		}
		return c.frozen[line], fail
	}
	if mishap == nil {
		return c.dispatch(r.Method, path, params), fail
	}
	mishap.Times--
	if mishap.Before != nil {
		mishap.Before(c.state)
		return c.dispatch(r.Method, path, params), fail
	}
	if mishap.Done {
		c.dispatch(r.Method, path, params)
	}
	return reply, failure{status: mishap.Status, message: "Connection timed out"}
}

func paramsOf(r *http.Request, body []byte) map[string]string {
	if len(r.TransferEncoding) > 0 {
		die(501, "chunked transfer encoding not supported")
	}
	if len(body) > 0 && (r.Method == http.MethodGet || r.Method == http.MethodDelete) {
		die(501, "Unexpected content for method '%s'", r.Method)
	}
	params := map[string]string{}
	for key, values := range r.URL.Query() {
		params[key] = values[0]
	}
	if len(body) > 0 && json.Unmarshal(body, &params) != nil {
		die(400, "malformed JSON string")
	}
	return params
}

func (c *Cluster) dispatch(method, path string, params map[string]string) []byte {
	i := slices.IndexFunc(c.routes, func(r route) bool { return r.match(method, path, params) })
	if i < 0 {
		die(501, "Method '%s %s' not implemented", method, path)
	}
	route, s := c.routes[i], c.state
	if key, why := c.spec.checkRequest(route.name, params); key != "" {
		c.violations = append(c.violations, route.name+": "+key+": "+why)
		badParam(key, why)
	}
	fill := strings.NewReplacer("{node}", params["node"], "{vmid}", params["vmid"], "{storage}", params["storage"]).Replace
	if on, anyOf, ok := strings.Cut(route.needs, " "); ok {
		s.need(fill(on), strings.Fields(anyOf)...)
	}
	call := &call{State: s, params: params}
	call.locate(route.name)
	if method != http.MethodGet && call.guest != nil && !s.quorate() && !strings.HasSuffix(route.name, "/config") {
		die(500, "cluster not ready - no quorum?")
	}
	data := route.handle(call)
	for _, fault := range c.spec.checkReply(route.name, data, func(on string, anyOf ...string) bool { return s.may(fill(on), anyOf...) }) {
		c.violations = append(c.violations, route.name+": "+fault)
	}
	switch {
	case call.raw != "":
		return []byte(call.raw)
	case call.total > 0:
		return obj("total", call.total, "data", data).JSON()
	default:
		return obj("data", data, "changes", call.changes).JSON()
	}
}

func (c *call) locate(route string) {
	if !strings.Contains(route, "{node}") {
		return
	}
	switch c.node = c.Node(c.params["node"]); {
	case c.node == nil:
		die(500, "hostname lookup '%s' failed - failed to get address info", c.params["node"])
	case c.node.Offline:
		die(595, "No route to host")
	case c.node.Hung:
		die(Hang, "")
	}
	if strings.Contains(route, "{vmid}") {
		kind := strings.Split(route, "/")[3]
		if c.guest = c.Guest(c.number("vmid", 0)); c.guest == nil || c.guest.Node != c.node.Name || c.guest.Type != kind {
			die(500, "Configuration file 'nodes/%s/%s/%s.conf' does not exist", c.node.Name, strings.Replace(kind, "qemu", "qemu-server", 1), c.params["vmid"])
		}
	}
}

// route is an endpoint, named as in the API definition.
type route struct {
	name string
	// needs is a path and the privileges of which one is needed there.
	needs  string
	handle func(*call) value
}

// match adds the path's own parameters if the route is the one.
func (r route) match(method, path string, params map[string]string) bool {
	want, got := strings.Split(r.name, "/"), strings.Split(method+" "+path, "/")
	if !slices.EqualFunc(want, got, func(w, g string) bool { return w == g || w[0] == '{' }) {
		return false
	}
	for i, segment := range want {
		if segment[0] == '{' {
			params[strings.Trim(segment, "{}")], _ = url.PathUnescape(got[i]) // net/http has parsed it
		}
	}
	return true
}
