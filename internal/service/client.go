package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"labhand/internal/check"
	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// Client reaches a service, for --connect.
type Client struct {
	base, profile, token string
	query                url.Values
	transport            http.RoundTripper
	// operator is the name to act under, in place of a token.
	operator string
}

// NewClient takes the service's URL, with or without /mcp and a profile, and a grant that narrows the token's.
func NewClient(address, token string, grant gate.Grant) (*Client, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("--connect takes a URL, such as http://127.0.0.1:8750")
	}
	c := &Client{base: u.Scheme + "://" + u.Host, token: strings.TrimSpace(token), query: u.Query(), transport: http.DefaultTransport}
	if rest := strings.Trim(u.Path, "/"); rest != "" && rest != "mcp" {
		var ok bool
		if c.profile, ok = strings.CutPrefix(rest, "mcp/"); !ok {
			return nil, fmt.Errorf("--connect: the path must be /mcp or /mcp/PROFILE, not %s", u.Path)
		}
	}
	if profiles := strings.Join(grant.Profiles, ","); c.profile == "" {
		c.profile = profiles
	} else if profiles != "" {
		c.query.Set("profile", profiles)
	}
	if grant.ReadOnly {
		c.query.Set("read_only", "true")
	}
	if grant.ResultBytes != 0 {
		c.query.Set("result_bytes", strconv.Itoa(grant.ResultBytes))
	}
	return c, nil
}

// MCP is the URL for an agent.
func (c *Client) MCP() string {
	return c.base + (&url.URL{Path: strings.TrimSuffix("/mcp/"+c.profile, "/"), RawQuery: c.query.Encode()}).String()
}

// HTTP returns a client that sends the token, and gives the service's refusals as errors.
func (c *Client) HTTP() *http.Client { return &http.Client{Transport: c} }

// RoundTrip implements http.RoundTripper.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+c.token)
	if c.operator != "" {
		req.Header.Set(operatorHeader, url.QueryEscape(c.operator))
	}
	response, err := c.transport.RoundTrip(req)
	if err != nil || response.StatusCode < 300 {
		return response, err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough
	refusal, ofTool := &schema.Error{}, toolError{}
	switch text := schema.Cut(strings.TrimSpace(string(body)), 200); {
	case json.Unmarshal(body, refusal) == nil && refusal.Code != "":
		return nil, refusal
	case json.Unmarshal(body, &ofTool) == nil && ofTool.Fault.Code != "":
		return nil, ofTool
	case response.StatusCode >= 500:
		return nil, fmt.Errorf("%s: %s", response.Status, text) // a proxy's; the service may have got the request
	default:
		return nil, schema.Errorf(schema.Unavailable, "the service answered %s: %s", response.Status, text)
	}
}

func (c *Client) do(ctx context.Context, method, path string, body, into any) error {
	var content []byte
	if body != nil {
		content = jsontree.From(body).JSON()
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	response, err := c.HTTP().Do(req)
	if refusal, ok := errors.AsType[*schema.Error](err); ok {
		return refusal
	} else if ofTool, ok := errors.AsType[toolError](err); ok {
		return ofTool
	} else if err != nil {
		return schema.Errorf(schema.Unavailable, "no answer from the labhand service: %w", err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(into); err != nil {
		return fmt.Errorf("%s did not answer as labhand does: %w", c.base, err)
	}
	return nil
}

// Requests is that of gate.Approvals.
func (c *Client) Requests(ctx context.Context, all bool) (requests []gate.Listed, err error) {
	err = c.do(ctx, http.MethodGet, "/api/approvals?all="+strconv.FormatBool(all), nil, &requests)
	return requests, err
}

// Request is that of gate.Approvals.
func (c *Client) Request(ctx context.Context, id string) (request gate.Listed, err error) {
	err = c.do(ctx, http.MethodGet, "/api/approvals/"+url.PathEscape(id), nil, &request)
	return request, err
}

// Decide is that of gate.Approvals.
func (c *Client) Decide(ctx context.Context, ids []string, approve bool, decision gate.Decision) (requests []gate.Listed, err error) {
	verb := "/deny"
	if approve {
		verb = "/approve"
	}
	err = c.do(ctx, http.MethodPost, "/api/approvals"+verb, answer{decision, ids}, &requests)
	return requests, err
}

// Call calls a tool as the token's agent, and waits for its end. Of a pending request it gives only the id.
func (c *Client) Call(ctx context.Context, tool string, arguments json.RawMessage, dryRun bool) (reply gate.Reply) {
	query := maps.Clone(c.query)
	query.Set("dry_run", strconv.FormatBool(dryRun))
	if query.Set("patient", "true"); c.profile != "" && query.Has("profile") {
		return gate.Reply{Err: schema.Errorf(schema.Invalid, "name the profile in the URL or with --profile, not both")}
	} else if c.profile != "" {
		query.Set("profile", c.profile)
	}
	if err := c.do(ctx, http.MethodPost, toolsPath+url.PathEscape(tool)+"?"+query.Encode(), arguments, &reply.Result); err != nil {
		reply.Err = schema.AsError(err)
		if ofTool, ok := errors.AsType[toolError](err); ok {
			reply.Err = &schema.Error{Code: ofTool.Fault.Code, Message: ofTool.Fault.Message}
			if ofTool.Fault.Request != "" {
				reply.Pending = &state.Request{ID: ofTool.Fault.Request}
			}
		}
	}
	return reply
}

// Check has the service check itself.
func (c *Client) Check(ctx context.Context, deep bool) (report check.Report, err error) {
	query := url.Values{"profile": {c.profile}, "deep": {strconv.FormatBool(deep)}}
	err = c.do(ctx, http.MethodPost, "/api/check?"+query.Encode(), nil, &report)
	return report, err
}
