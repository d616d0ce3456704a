package machine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"labhand/schema"
)

// Section is the part of the config that the Docker, systemd and host modules share.
type Section struct {
	Hosts map[string]Config `yaml:"hosts" help:"Machines for the docker_, systemd_ and host_ tools. Default: this one, as local."`
}

// DefaultSection has this machine alone.
func DefaultSection() *Section { return &Section{Hosts: map[string]Config{"local": {}}} }

// Config is one entry under hosts.
type Config struct {
	SSH        string      `yaml:"ssh" filled:"true" help:"user@host:port, or a Host of ~/.ssh/config. Without it, the host is this machine."`
	Key        schema.Path `yaml:"key" help:"The private key. Default: those of ~/.ssh/config and the SSH agent, and the usual files."`
	KnownHosts schema.Path `yaml:"known_hosts" help:"The file that holds the host's key. Default ~/.ssh/known_hosts and /etc/ssh/ssh_known_hosts."`
	Sudo       bool        `yaml:"sudo" help:"Act as root over SSH, through sudo -n."`
	Certs      schema.Path `yaml:"certs" help:"A directory with ca.pem, cert.pem and key.pem, for a tcp:// engine with TLS."`
	Docker     string      `yaml:"docker"  help:"The Docker engine, as unix:///path or tcp://host:port. Default: the account's $DOCKER_HOST or Docker context, or the usual Docker and Podman sockets."`
	Modules    []string    `yaml:"modules" help:"Which of docker, systemd and host to offer here. Default: all."`
	Stacks     []string    `yaml:"stacks" help:"Directories on the host whose children are Compose projects, running or not."`

	Files *FilesConfig `yaml:"files" filled:"true" help:"What the host_file_ tools may read and change here. Without it, they are not offered."`

	Backups map[string]BackupConfig `yaml:"backups" help:"Backups that are stored on this host, and how old each may be."`

	schema.TargetConfig `yaml:",inline"`
}

// Validate is called by the config loader.
func (c *Config) Validate() error {
	for _, module := range c.Modules {
		if !slices.Contains([]string{"docker", "systemd", "host"}, module) {
			return fmt.Errorf("modules: %q is not docker, systemd or host", module)
		}
	}
	for i, dir := range c.Stacks {
		if c.Stacks[i] = path.Clean(dir); !path.IsAbs(dir) || strings.Contains(dir, "*") {
			return fmt.Errorf("stacks: %q is not the full path of a directory on the host, such as /opt/stacks", dir)
		}
	}
	if strings.HasPrefix(c.Docker, "/") {
		c.Docker = "unix://" + c.Docker
	}
	overTCP := strings.HasPrefix(c.Docker, "tcp://")
	switch {
	case c.Docker != "" && !strings.HasPrefix(c.Docker, "unix:///") && !overTCP:
		return errors.New("docker: must begin with unix:/// or tcp://; a host that is reached over SSH has the key ssh")
	case c.Certs != "" && !overTCP:
		return errors.New("certs: applies only to docker: tcp://")
	case len(c.Stacks) > 0 && overTCP:
		return errors.New("stacks: an engine over TCP comes without its machine, so it has no Compose")
	case c.SSH == "" && (c.Key != "" || c.KnownHosts != "" || c.Sudo):
		return errors.New("key, known_hosts and sudo need ssh: without it, this would be the machine that labhand runs on")
	case c.SSH == "" && overTCP && slices.ContainsFunc(c.Modules, func(module string) bool { return module != "docker" }):
		return errors.New("modules: an engine over TCP offers only docker; systemd and host need ssh")
	case c.SSH == "" && c.Files != nil && (overTCP || runtime.GOOS != "linux"):
		return errors.New("files: needs a Linux host, which is this machine or one with ssh")
	case len(c.Backups) > 0 && !(Host{Config: *c}).Offers("host"):
		return errors.New("backups: needs the module host, on a Linux host")
	case c.SSH != "":
		if _, err := parseDestination(c.SSH); err != nil {
			return fmt.Errorf("ssh: %w", err)
		}
	}
	return nil
}

// Host is a configured machine. The modules that serve it share its connection.
type Host struct {
	Name    string
	Config  Config
	Machine Machine
}

// Hosts returns the configured hosts by name. Nothing connects yet.
func Hosts(configs map[string]Config) []Host {
	var hosts []Host
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		host := Host{Name: name, Config: configs[name], Machine: Local{&hungPaths{}}}
		if !host.IsLocal() {
			host.Machine = newSSH(host.Config)
		}
		hosts = append(hosts, host)
	}
	return hosts
}

// IsLocal reports whether Machine is the one that labhand runs on.
func (h Host) IsLocal() bool { return h.Config.SSH == "" }

// Address says where the host is, for binding approvals.
func (h Host) Address() string {
	return strings.TrimSpace(cmp.Or(h.Config.SSH, "local") + " " + h.Config.Docker)
}

// Offers reports whether a module serves this host. An engine reached over TCP comes without its
// machine, and a Mac has neither systemd nor /proc.
func (h Host) Offers(module string) bool {
	if len(h.Config.Modules) > 0 {
		return slices.Contains(h.Config.Modules, module)
	}
	return module == "docker" || !h.IsLocal() || runtime.GOOS == "linux" && !strings.HasPrefix(h.Config.Docker, "tcp://")
}
