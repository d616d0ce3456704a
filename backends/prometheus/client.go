// Package prometheus is a client of the Prometheus HTTP API. It only reads.
package prometheus

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"labhand/backends/webapi"
	"labhand/schema"
)

// Config is one entry under prometheus.
type Config struct {
	URL         string            `yaml:"url"         help:"The server, as http://prometheus.example:9090."`
	Headers     map[string]string `yaml:"headers"     help:"Sent with each request, such as Authorization." secrets:"true"`
	Fingerprint []string          `yaml:"fingerprint" help:"The SHA-256 fingerprint of its certificate."`
	CAFile      schema.Path       `yaml:"ca_file"     help:"A PEM file to verify its certificate with. Default: the system's."`

	schema.TargetConfig `yaml:",inline"`
}

func (c Config) trust() webapi.Trust {
	return webapi.Trust{Fingerprints: c.Fingerprint, CAFile: c.CAFile}
}

// Validate is called by the config loader. It takes an address as it is copied from a browser.
func (c *Config) Validate() error {
	u, err := url.Parse(strings.TrimSpace(c.URL))
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("url: must be an address such as http://prometheus.example:9090")
	case u.User != nil:
		return errors.New("url: must not hold a user or password; put them under headers, as Authorization: Basic BASE64")
	}
	prefix := strings.TrimRight(u.Path, "/")
	for _, page := range []string{"/api/v1", "/graph", "/query", "/alerts", "/targets"} {
		prefix = strings.TrimSuffix(prefix, page)
	}
	c.URL = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: prefix}).String()
	return c.trust().Validate()
}

// Client talks to one server.
type Client struct {
	config Config
	http   *http.Client
}

// Open builds a client from a validated config. It does not connect.
func Open(c Config) (*Client, error) {
	config, err := c.trust().TLS()
	return &Client{c, webapi.Client(config, true)}, err
}

// Close closes the idle connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// get decodes a reply's data, and returns its warnings, which say that the data may be incomplete.
func (c *Client) get(ctx context.Context, path string, query url.Values, data any) (warnings []string, _ error) {
	address := c.config.URL
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/api/v1/"+path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	for name, value := range c.config.Headers {
		req.Header.Set(name, value)
	}
	response, err := c.http.Do(req)
	if err != nil {
		return nil, webapi.Unanswered(address, err, "If that is the server's own, the operator can put it under fingerprint in the config")
	}
	defer response.Body.Close()
	reply := struct {
		Status, ErrorType, Error string
		Warnings                 []string
		Data                     any
	}{Data: data}
	err = json.NewDecoder(response.Body).Decode(&reply)
	switch status, text := response.StatusCode, schema.Cut(schema.Text(ctx, reply.Error), 600); {
	case err == nil && reply.Status == "success":
		return reply.Warnings, nil
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, schema.Errorf(schema.Denied, "%s refuses labhand's login, with status %d", address, status).Hint("The operator has to check headers in the config")
	case reply.ErrorType == "bad_data":
		return nil, schema.Errorf(schema.Invalid, "Prometheus refused: %s", text)
	case reply.ErrorType == "timeout":
		return nil, schema.Errorf(schema.Timeout, "Prometheus gave up: %s", text)
	case reply.Error != "":
		return nil, schema.Errorf(schema.Failed, "Prometheus failed: %s", text)
	case status >= http.StatusInternalServerError:
		return nil, schema.Errorf(schema.Unavailable, "%s answered %d. Prometheus may be starting, or down behind its proxy", address, status)
	default:
		return nil, schema.Errorf(schema.Failed, "%s answered %d, and not as the Prometheus API does", address, status).Hint("The operator has to check url, with any path that the server is under")
	}
}
