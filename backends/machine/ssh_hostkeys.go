package machine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"labhand/schema"
)

// hostKeys is what is known of one host's keys.
type hostKeys struct {
	destination
	known ssh.HostKeyCallback
	// own are the keys on record for the host, and signed says that an authority vouches for it.
	own    []knownhosts.KnownKey
	signed bool
}

// keyName is the host and port by which known_hosts is searched.
func (d destination) keyName() string {
	if alias := d.settings.get("hostkeyalias"); alias != "" {
		return net.JoinHostPort(alias, "22")
	}
	return d.address()
}

// knownName is keyName as known_hosts spells it.
func (d destination) knownName() string { return knownhosts.Normalize(d.keyName()) }

func (d destination) loadHostKeys(ctx context.Context) (*hostKeys, error) {
	// A hardened service may not look into its home at all.
	files := slices.DeleteFunc(slices.Clone(d.knownHosts), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil && (len(d.knownHosts) > 1 || os.IsNotExist(err))
	})
	if command := d.settings.get("knownhostscommand"); command != "" {
		printed, err := os.CreateTemp("", "labhand-known-hosts-")
		if err != nil {
			return nil, err
		}
		defer os.Remove(printed.Name())
		defer printed.Close()
		if err := (Local{}).Run(ctx, Command{Argv: []string{"sh", "-c", d.tokens(command, Quote)}, Env: sshEnvironment(), Stdout: printed}); err != nil {
			return nil, fmt.Errorf("KnownHostsCommand: %w", err)
		}
		files = append(files, printed.Name())
	}
	known, err := knownhosts.New(files...)
	if err != nil {
		return nil, err
	}
	nobodys, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		return nil, err
	}
	h := &hostKeys{destination: d, known: known}
	for i, name := range h.names() {
		if miss, ok := errors.AsType[*knownhosts.KeyError](known(name, &net.TCPAddr{}, nobodys)); ok {
			for _, want := range miss.Want {
				if isAuthority(want) {
					h.signed = true
				} else if i == 0 {
					h.own = append(h.own, want)
				}
			}
		}
		if len(h.own) > 0 {
			break
		}
	}
	return h, nil
}

// names are those under which a key may be on record. As with ssh, a line without a port also serves another port.
func (h *hostKeys) names() []string {
	host, _, _ := net.SplitHostPort(h.keyName())
	if len(h.own) > 0 {
		return []string{h.keyName()}
	}
	return slices.Compact([]string{h.keyName(), net.JoinHostPort(host, "22")})
}

// isAuthority reports whether a line names a signer of host certificates, rather than the host's own key.
func isAuthority(known knownhosts.KnownKey) bool {
	data, _ := os.ReadFile(known.Filename) // it has just been read
	lines := bytes.Split(data, []byte("\n"))
	return known.Line <= len(lines) && bytes.HasPrefix(bytes.TrimSpace(lines[known.Line-1]), []byte("@cert-authority"))
}

// algorithms are the kinds of key to ask for. Left to choose, a server may show a kind that
// known_hosts lacks, which would look like a changed key.
func (h *hostKeys) algorithms() []string {
	good := ssh.SupportedAlgorithms().HostKeys
	all := h.prefer("hostkeyalgorithms", slices.Concat(good, ssh.InsecureAlgorithms().HostKeys), good)
	var certificates, recorded, usual, others []string
	for _, algorithm := range all {
		kind := algorithm
		if kind == ssh.KeyAlgoRSASHA256 || kind == ssh.KeyAlgoRSASHA512 {
			kind = ssh.KeyAlgoRSA
		}
		switch {
		case h.signed && strings.Contains(kind, "-cert-"):
			certificates = append(certificates, algorithm)
		case slices.ContainsFunc(h.own, func(k knownhosts.KnownKey) bool { return k.Key.Type() == kind }):
			recorded = append(recorded, algorithm)
		case kind == ssh.KeyAlgoED25519: // the one that ssh would show and record
			usual = append(usual, algorithm)
		default:
			others = append(others, algorithm)
		}
	}
	return slices.Concat(certificates, recorded, usual, others)
}

// check accepts a certificate that an authority vouches for, or else a key that is on record.
func (h *hostKeys) check(ctx context.Context, shown ssh.PublicKey) error {
	refused := func(err error) error {
		return schema.Errorf(schema.Unavailable, "ssh %s: its host key is refused: %w", h.address(), err)
	}
	key := shown
	certificate, isCertificate := shown.(*ssh.Certificate)
	if isCertificate {
		key = certificate.Key
	}
	if err := h.checkRevoked(ctx, shown); err != nil {
		return refused(err)
	}
	var invalid error
	for _, name := range h.names() {
		err := h.known(name, &net.TCPAddr{}, key)
		if !errors.As(err, new(*knownhosts.KeyError)) && err != nil {
			return refused(err)
		}
		if err != nil && isCertificate && h.signed {
			err = h.known(name, &net.TCPAddr{}, certificate)
			invalid = err
		}
		if err == nil {
			return nil
		}
	}
	address, _ := netip.ParseAddr(h.host)
	switch fingerprint := ssh.FingerprintSHA256(key); {
	case h.settings.is("nohostauthenticationforlocalhost", "yes") && (address.IsLoopback() || h.host == "localhost") && !h.indirect():
		return nil
	case invalid != nil:
		return refused(invalid)
	case len(h.own) > 0:
		return schema.Errorf(schema.Unavailable, "ssh %s: its host key has changed to %s, so this may be another machine", h.address(), fingerprint).
			Hint("If it was reinstalled, the operator has to run `%s` and add the new key", Quote("ssh-keygen", "-f", h.own[0].Filename, "-R", h.knownName()))
	case !h.strict:
		h.record(key)
		return nil
	default:
		unknown := schema.Errorf(schema.Unavailable, "ssh %s: its host key %s is not known", h.address(), fingerprint)
		if h.indirect() || h.keyName() != h.address() || len(h.knownHosts) == 0 {
			return unknown.Hint("The operator has to check that key, and add it to known_hosts for %s, as `%s` offers to", h.knownName(), Quote("ssh", h.alias))
		}
		return unknown.Hint("The operator has to check that key, and run: %s >> %s", Quote("ssh-keyscan", "-p", h.port, h.host), Quote(h.knownHosts[0]))
	}
}

func (d destination) indirect() bool {
	return cmp.Or(d.settings.get("proxyjump"), d.settings.get("proxycommand")) != ""
}

// record keeps a new host's key, so that a change is noticed. As with ssh, the login goes on if it can't.
func (h *hostKeys) record(key ssh.PublicKey) {
	files := h.paths(h.settings.files("userknownhostsfile")...)
	if len(files) == 0 {
		return
	}
	name := h.knownName()
	if h.settings.is("hashknownhosts", "yes") {
		name = knownhosts.HashHostname(name)
	}
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
	if before, _ := os.ReadFile(files[0]); len(before) > 0 && !bytes.HasSuffix(before, []byte("\n")) {
		line = "\n" + line
	}
	_ = os.Mkdir(filepath.Dir(files[0]), 0o700)
	if file, err := os.OpenFile(files[0], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteString(line)
		_ = file.Close()
	}
}

// checkRevoked applies RevokedHostKeys, which is a list of keys or a KRL that only ssh-keygen reads.
func (h *hostKeys) checkRevoked(ctx context.Context, shown ssh.PublicKey) error {
	paths := h.paths(h.settings.get("revokedhostkeys"))
	if len(paths) == 0 {
		return nil
	}
	path := paths[len(paths)-1]
	list, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(list, []byte("SSHKRL")) {
		if (Local{}).run(ctx, Command{Argv: []string{"ssh-keygen", "-Q", "-f", path, "/dev/stdin"}}, bytes.NewReader(ssh.MarshalAuthorizedKey(shown))) != nil {
			return fmt.Errorf("it is revoked in %s, or ssh-keygen can't read that", path)
		}
		return nil
	}
	keys := []ssh.PublicKey{shown}
	if certificate, ok := shown.(*ssh.Certificate); ok {
		keys = append(keys, certificate.Key, certificate.SignatureKey)
	}
	if slices.ContainsFunc(keys, func(key ssh.PublicKey) bool {
		return bytes.Contains(list, bytes.Fields(ssh.MarshalAuthorizedKey(key))[1])
	}) {
		return fmt.Errorf("it is revoked in %s", path)
	}
	return nil
}
