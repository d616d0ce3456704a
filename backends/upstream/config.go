// Package upstream is a client of other MCP servers.
package upstream

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"labhand/schema"
)

// Config is one entry under servers.
type Config struct {
	Command   []string          `yaml:"command"   help:"A program that speaks MCP on stdio, and its arguments."`
	Args      []string          `yaml:"args"      help:"More arguments for it."`
	Env       map[string]string `yaml:"env"       secrets:"true" help:"Its environment, besides PATH and HOME."`
	URL       string            `yaml:"url"       help:"A server to reach over HTTP, instead of a command."`
	Headers   map[string]string `yaml:"headers"   secrets:"true" help:"Sent with each request."`
	Transport string            `yaml:"transport" enum:"stdio,http,sse" help:"Default stdio for a command, and http for a url."`
	Enabled   *bool             `yaml:"enabled"   help:"Default true."`
	Read      []string          `yaml:"read"      help:"Globs for its tools that change nothing. Any other tool is write."`
	Critical  []string          `yaml:"critical"  help:"Globs for its tools that may lose data or access. This beats read."`
	CacheTTL  schema.Duration   `yaml:"cache_ttl" help:"How long the result of a read is given again. Default 0s."`
	JSONText  bool              `yaml:"json_text" help:"Its text is JSON, to be given as a structured result. Not for a server that reads files."`

	schema.TargetConfig `yaml:",inline"`
}

// Validate is called by the config loader.
func (c *Config) Validate() error {
	if (len(c.Command) == 0) == (c.URL == "") {
		return errors.New("a server needs either a command or a url")
	}
	if c.URL == "" {
		switch {
		case len(c.Command) == 1 && strings.Contains(c.Command[0], " ") && !strings.HasPrefix(c.Command[0], "/"):
			return errors.New("command: no shell splits it, so write it as a list: [program, argument]")
		case cmp.Or(c.Transport, "stdio") != "stdio" || len(c.Headers) > 0:
			return errors.New("transport and headers apply only to a url")
		}
		return nil
	}
	switch u, err := url.Parse(c.URL); {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("url: must begin with http:// or https://")
	case c.Transport == "stdio" || len(c.Env)+len(c.Args) > 0:
		return errors.New("args, env and transport: stdio apply only to a command")
	}
	return nil
}

// On reports whether the server is to be used.
func (c *Config) On() bool { return c.Enabled == nil || *c.Enabled }

// Kind is the transport, with its default filled in.
func (c *Config) Kind() string {
	if c.URL == "" {
		return "stdio"
	}
	return cmp.Or(c.Transport, "http")
}
