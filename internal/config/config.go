// Package config reads mcp-servers.yaml and its drop-ins.
package config

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"labhand/backends/upstream"
	"labhand/schema"
)

// Config is mcp-servers.yaml, but for the modules' own sections.
type Config struct {
	Servers   map[string]upstream.Config `yaml:"servers" help:"Other MCP servers, whose tools are offered as <name>_<tool>."`
	Profiles  map[string]Profile         `yaml:"profiles"  help:"Profiles of your own, for --profile."`
	Enable    []Pattern                  `yaml:"enable"    help:"Tools that are off by default and should exist."`
	Rules     []Rule                     `yaml:"rules"     help:"What runs at once, is reported, needs approval or is denied. The first match decides."`
	Protected []Pattern                  `yaml:"protected" help:"Names that it is critical to stop or disable. Replaces the default list."`
	Ignore    []Pattern                  `yaml:"ignore"    help:"Names whose problems lab_overview only counts."`
	Redact    Redact                     `yaml:"redact"`
	Expect    []string                   `yaml:"expect" help:"Containers, stacks, units and guests that should be up."`
	Monitor   *Monitor                   `yaml:"monitor" help:"Has labhand serve watch the lab, keep a history and send alerts."`
	Approval  Approval                   `yaml:"approval"`
	Notify    []Channel                  `yaml:"notify" help:"Where the operator is told of requests, of notify rules and of lab_notify."`
	HTTP      HTTP                       `yaml:"http"`
	Limits    Limits                     `yaml:"limits"`
	Audit     Audit                      `yaml:"audit"`
	StateDir  schema.Path                `yaml:"state_dir" help:"Where requests and the audit log live. $LABHAND_STATE_DIR comes first. Default ~/.local/state/labhand."`

	// Files lists what was read, in order. It is empty when there is no config.
	Files []string `yaml:"-"`
	// Edited reports whether those files, or which there are, have changed since. Load sets it.
	Edited func() bool `yaml:"-"`
	// DropInDir is where the drop-ins are read from, or would be.
	DropInDir string `yaml:"-"`
	// Named are the files that it refers to, such as keys.
	Named []string `yaml:"-"`
	// Secrets are the credentials that the config holds.
	Secrets []string `yaml:"-"`
	// Private lists the files and directories that hold the config, its credentials and the state.
	Private []string `yaml:"-"`
}

// Validate is called by the loader.
func (c *Config) Validate() error { return c.checkServerNames() }

// A model reads the instructions in every conversation.
const maxInstructionBytes = 2000

// Profile is a named part of the catalogue.
type Profile struct {
	Tools        []Pattern `yaml:"tools"        help:"The tools that it grants."`
	Exclude      []Pattern `yaml:"exclude"      help:"Tools taken out again."`
	ReadOnly     bool      `yaml:"read_only"    help:"Grant only the read tier."`
	ResultBytes  int       `yaml:"result_bytes" help:"The largest result, instead of limits.result_bytes."`
	Instructions string    `yaml:"instructions" help:"A few sentences about your lab, for the model."`
}

// Validate is called by the loader.
func (p *Profile) Validate() error {
	if len(p.Tools) == 0 {
		return errors.New(`tools: a profile needs at least one, or "*" for all`)
	}
	if len(p.Instructions) > maxInstructionBytes {
		return fmt.Errorf("instructions: has %d bytes, and the limit is %d", len(p.Instructions), maxInstructionBytes)
	}
	if p.ResultBytes != 0 {
		return checkResultBytes(p.ResultBytes)
	}
	return nil
}

// Redact adjusts which environment values are shown.
type Redact struct {
	Show []string `yaml:"show" help:"Globs of variable names whose values are harmless. A name that says it is secret must be given in full."`
	Hide []string `yaml:"hide" help:"Globs of variable names whose values are secret, and are removed from logs too. Comes before show."`
}

// Validate is called by the loader.
func (r *Redact) Validate() error {
	for key, globs := range map[string][]string{"show": r.Show, "hide": r.Hide} {
		for _, glob := range globs {
			if glob == "" || strings.ContainsAny(glob, " \t,:=$[]") {
				return fmt.Errorf("%s: %q is not one variable's name, or a glob such as DB_*", key, glob)
			}
		}
	}
	return nil
}

// Approval says where consent may be given.
type Approval struct {
	InClient string `yaml:"in_client" enum:"never,stdio,always" help:"When a client with elicitation may ask about a write itself. Default stdio."`
}

// Limits bound what callers can ask for.
type Limits struct {
	ResultBytes      int             `yaml:"result_bytes"       help:"The largest result. Default 8000."`
	Wait             schema.Duration `yaml:"wait"               help:"How long a call may run before it goes on as a job. Default 45s."`
	CallsPerMinute   int             `yaml:"calls_per_minute"   help:"For each caller. Default 30000."`
	ChangesPerMinute int             `yaml:"changes_per_minute" help:"Calls of write and critical tools, for each caller. Default 300."`
	Pending          int             `yaml:"pending"            help:"How many requests of one caller may wait for an answer. Default 50."`
}

// Validate is called by the loader.
func (l *Limits) Validate() error {
	switch {
	case l.Wait <= 0:
		return errors.New("wait: must be more than 0")
	case l.CallsPerMinute < 1:
		return errors.New("calls_per_minute: must be at least 1")
	case l.ChangesPerMinute < 1:
		return errors.New("changes_per_minute: must be at least 1")
	case l.Pending < 1:
		return errors.New("pending: must be at least 1")
	}
	return checkResultBytes(l.ResultBytes)
}

func checkResultBytes(n int) error {
	if n < schema.MinResultBytes {
		return fmt.Errorf("result_bytes: must be at least %d", schema.MinResultBytes)
	}
	return nil
}

// Audit configures the audit log.
type Audit struct {
	Keep schema.Duration `yaml:"keep" help:"How long a day's file is kept. Default 400d."`
}

// Validate is called by the loader.
func (a *Audit) Validate() error {
	if time.Duration(a.Keep) < 24*time.Hour {
		return errors.New("keep: must be at least 1d")
	}
	return nil
}

// Default is the config that an empty file gives.
func Default() *Config {
	return &Config{
		Protected: Globs(
			"labhand.service", "labhand@*.service", "ssh.service", "ssh.socket", "sshd.service", "sshd.socket",
			"networking.service", "NetworkManager.service", "systemd-networkd.service", "systemd-networkd.socket",
			"systemd-resolved.service", "tailscaled.service", "wg-quick@*.service", "dbus.service", "dbus.socket", "dbus-broker.service",
			"docker.service", "docker.socket", "containerd.service", "podman.socket"),
		Approval: Approval{InClient: "stdio"},
		Limits:   Limits{ResultBytes: 8000, Wait: schema.Duration(45 * time.Second), CallsPerMinute: 30000, ChangesPerMinute: 300, Pending: 50},
		HTTP:     HTTP{Listen: "127.0.0.1:8750"},
		Audit:    Audit{Keep: schema.Duration(400 * 24 * time.Hour)},
	}
}
