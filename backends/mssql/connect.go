package mssql

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	mssqldb "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"labhand/schema"
)

const (
	connectLimit = 5 * time.Second
	idleConns    = 8
)

func openPool(c Config, user string, password schema.Secret, keys string) (*sql.DB, error) {
	// Left to itself, the driver trusts any certificate and may log in in plain text.
	dsn, err := msdsn.Parse("server=unset;database=master;encrypt=true;app name=labhand;disableretry=true;protocol=tcp")
	if err != nil {
		return nil, err
	}
	dsn.Host, dsn.Port, dsn.User, dsn.Password = c.Host, uint64(c.Port), user, password.Reveal()
	if c.Port == 0 {
		dsn.Instance = c.Instance
	}
	if dsn.TLSConfig, err = tlsConfig(c); err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector{dsn, c.Address(), keys})
	pool.SetMaxIdleConns(idleConns)
	pool.SetConnMaxIdleTime(5 * time.Minute)
	return pool, nil
}

// tlsConfig verifies by itself, since the driver flattens the error that holds the certificate.
func tlsConfig(c Config) (*tls.Config, error) {
	var roots *x509.CertPool
	if c.CAFile != "" {
		pem, err := os.ReadFile(string(c.CAFile))
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte("\uFEFF"))) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	verify := func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		sum := sha256.Sum256(leaf.Raw)
		seen := formatFingerprint(sum[:])
		if c.Insecure || slices.Contains(c.Fingerprint, seen) {
			return nil
		}
		if len(c.Fingerprint) > 0 {
			return errors.New("its certificate is not a pinned one, and has the fingerprint " + seen)
		}
		options := x509.VerifyOptions{DNSName: c.Host, Roots: roots, Intermediates: x509.NewCertPool()}
		for _, cert := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(cert)
		}
		if _, err := leaf.Verify(options); err != nil {
			return fmt.Errorf("%w; its certificate has the fingerprint %s", err, seen)
		}
		return nil
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.Host, InsecureSkipVerify: true, VerifyConnection: verify}, nil
}

type connector struct {
	dsn     msdsn.Config
	address string
	// keys says where the config has the login.
	keys string
}

func (connector) Driver() driver.Driver { return &mssqldb.Driver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	d := &dialer{login: ctx, host: c.dsn.Host}
	inner := mssqldb.NewConnectorConfig(c.dsn)
	inner.Dialer = d
	conn, err := inner.Connect(ctx)
	for _, stop := range d.stops {
		stop()
	}
	if err == nil {
		return conn, nil
	}
	if ctx.Err() != nil {
		return nil, schema.Unsent(ctx.Err())
	}
	if refusal, ok := errors.AsType[mssqldb.Error](err); ok {
		return nil, schema.Errorf(schema.Denied, "%s refused the login: %s", c.address, refusal.Message).
			Hint("Check %s in the config, and that the server allows SQL Server authentication", c.keys)
	}
	e := schema.Errorf(schema.Unavailable, "can't connect to %s: %v", c.address, err)
	if strings.Contains(e.Message, "has the fingerprint") {
		e = e.Hint("To trust a self-signed server, the operator sets fingerprint, ca_file or insecure in the config")
	} else if c.dsn.Instance != "" {
		e = e.Hint("A named instance is found through SQL Server Browser on UDP 1434, unless port is set in the config")
	}
	return nil, schema.Unsent(e)
}

// dialer closes its connections if the call ends during the login, which the driver would wait out.
type dialer struct {
	login context.Context
	host  string
	stops []func() bool
}

// HostName makes the driver leave resolving to DialContext, which has a deadline.
func (d *dialer) HostName() string { return d.host }

func (d *dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectLimit}).DialContext(ctx, network, address)
	if err == nil {
		d.stops = append(d.stops, context.AfterFunc(d.login, func() { _ = conn.Close() }))
	}
	return conn, err
}
