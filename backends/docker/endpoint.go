package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
)

const certsHint = "Check ca.pem, cert.pem and key.pem in this host's certs directory, or those of its Docker context"

// endpoint is where an engine listens.
type endpoint struct {
	network, address string
	// certs is nil without TLS.
	certs *certs
	// context names the Docker context that chose it, if one did.
	context string
	// far is the engine as its own host sees it, for ssh:// on labhand's machine.
	far *Engine
}

func (at endpoint) String() string { return at.network + "://" + at.address }

// certs is a directory with ca.pem, cert.pem and key.pem.
type certs struct {
	on  machine.Machine
	dir string
	// partial lets the CA or the client's pair be missing, as docker does.
	partial, unverified bool
}

// named returns the endpoint that is chosen by labhand's config, or else as the docker program
// would choose: by $DOCKER_HOST, $DOCKER_CONTEXT and the current context. It is nil if none is.
func (e *Engine) named(ctx context.Context) (*endpoint, error) {
	if config := e.host.Config; config.Docker != "" && config.Certs != "" {
		return e.endpoint(config.Docker, &certs{on: thisMachine(), dir: string(config.Certs)})
	} else if config.Docker != "" {
		return e.endpoint(config.Docker, nil)
	}
	user, err := e.account(ctx)
	if errors.Is(err, machine.ErrNoShell) { // an account that may only forward sockets
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if url, verify := user.env["DOCKER_HOST"], user.env["DOCKER_TLS_VERIFY"]; url != "" && verify+user.env["DOCKER_TLS"] != "" {
		return e.endpoint(url, &certs{e.host.Machine, cmp.Or(user.env["DOCKER_CERT_PATH"], user.config), true, verify == ""})
	} else if url != "" {
		return e.endpoint(url, nil)
	}
	config, err := e.clientConfig(ctx, user)
	if name := cmp.Or(user.env["DOCKER_CONTEXT"], config.CurrentContext); err == nil && name != "" && name != "default" {
		return e.inContext(ctx, user, name)
	}
	return nil, err
}

func thisMachine() machine.Machine { return machine.Hosts(machine.DefaultSection().Hosts)[0].Machine }

func (e *Engine) inContext(ctx context.Context, user account, name string) (*endpoint, error) {
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	data, err := machine.ReadFile(ctx, e.host.Machine, path.Join(user.config, "contexts/meta", id, "meta.json"))
	if err == nil {
		err = json.Unmarshal(data, &meta)
	}
	if err != nil {
		return nil, schema.Errorf(schema.Unavailable, "the Docker context %q can't be read: %s", name, schema.AsError(err).Message).Hint(contextHint)
	}
	engine := meta.Endpoints.Docker
	secured := &certs{e.host.Machine, path.Join(user.config, "contexts/tls", id, "docker"), true, engine.SkipTLSVerify}
	if !engine.SkipTLSVerify && strings.HasPrefix(engine.Host, "tcp://") {
		if files, err := e.host.Machine.ReadFiles(ctx, secured.dir+"/*.pem"); err != nil {
			return nil, err
		} else if len(files) == 0 {
			secured = nil
		}
	}
	at, err := e.endpoint(cmp.Or(engine.Host, "unix://"+usualSocket), secured)
	if err == nil {
		at.context = name
	}
	return at, err
}

const contextHint = "Choose another with `docker context use`, or set docker for this host in labhand's config"

func (e *Engine) endpoint(url string, secured *certs) (*endpoint, error) {
	network, address, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		network, address = "tcp", url
	}
	switch network {
	case "unix":
		return &endpoint{network: network, address: cmp.Or(address, usualSocket)}, nil
	case "tcp":
		if address = strings.TrimSuffix(address, "/"); address == "" || address[0] == ':' {
			address = "localhost" + address
		}
		if _, _, err := net.SplitHostPort(address); err != nil && secured != nil {
			address += ":2376"
		} else if err != nil {
			address += ":2375"
		}
		return &endpoint{network: network, address: address, certs: secured}, nil
	case "ssh":
		login, socket, _ := strings.Cut(address, "/")
		far := machine.Config{SSH: login, TargetConfig: e.host.Config.TargetConfig}
		if socket != "" {
			far.Docker = "unix:///" + socket
		}
		if err := far.Validate(); err != nil || login == "" {
			return nil, schema.Errorf(schema.Unavailable, "Docker's ssh:// address is not ssh://user@host:port").Hint(contextHint)
		}
		at := &endpoint{network: network, address: address}
		if e.host.IsLocal() {
			at.far = New(machine.Hosts(map[string]machine.Config{e.host.Name: far})[0])
		}
		return at, nil
	default:
		return nil, schema.Errorf(schema.Unavailable, "$DOCKER_HOST or the Docker context is not unix://, tcp:// or ssh://").Hint(contextHint)
	}
}

// config reads the certificates for each connection, so that renewed ones need no restart.
func (c certs) config(ctx context.Context, name string) (*tls.Config, error) {
	files, err := c.on.ReadFiles(ctx, c.dir+"/ca.pem", c.dir+"/cert.pem", c.dir+"/key.pem")
	pems := map[string][]byte{}
	for _, file := range files {
		pems[path.Base(file.Path)], err = file.Data, cmp.Or(err, file.Err)
	}
	for _, file := range []string{"ca.pem", "cert.pem", "key.pem"} {
		if _, found := pems[file]; !found && !c.partial {
			err = cmp.Or(err, fmt.Errorf("%s/%s: no such file", c.dir, file))
		}
	}
	if err != nil {
		return nil, err
	}
	config := &tls.Config{ServerName: name, InsecureSkipVerify: c.unverified}
	if ca, found := pems["ca.pem"]; found {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("ca.pem holds no certificate")
		}
	}
	if cert, found := pems["cert.pem"]; found {
		config.Certificates = make([]tls.Certificate, 1)
		config.Certificates[0], err = tls.X509KeyPair(cert, pems["key.pem"])
	}
	return config, err
}
