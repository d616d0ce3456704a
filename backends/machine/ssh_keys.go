package machine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"labhand/schema"
)

// keyring holds the connection to the SSH agent while a login uses it.
type keyring struct {
	agent      net.Conn
	agentFirst bool
	// expired is when a certificate that was offered ran out, if one has.
	expired time.Time
}

func (k *keyring) close() {
	if k.agent != nil {
		_ = k.agent.Close()
	}
}

func (d destination) agentSockets() []string {
	switch named := d.settings.get("identityagent"); {
	case d.settings.is("identityagent", "none"):
		return nil
	case named == "" || named == "SSH_AUTH_SOCK":
		return []string{os.Getenv("SSH_AUTH_SOCK")}
	case strings.HasPrefix(named, "$") && !strings.HasPrefix(named, "${"):
		return []string{os.Getenv(named[1:])}
	default:
		return d.paths(named)
	}
}

// held returns the agent's keys. An agent that fails holds none.
func (k *keyring) held(ctx context.Context, d destination) (signers []ssh.Signer, err error) {
	for _, socket := range d.agentSockets() {
		var conn net.Conn
		if conn, err = new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
			k.close()
			k.agent = conn
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			return agent.NewClient(conn).Signers()
		}
	}
	return nil, err
}

// load returns the keys to offer, each after its certificates.
func (k *keyring) load(ctx context.Context, d destination) ([]ssh.Signer, error) {
	var own []ssh.Signer
	held, agentErr := k.held(ctx, d)
	why := fmt.Errorf("%s does not exist", strings.Join(d.keys, ", "))
	if agentErr != nil && d.settings.get("identityagent") != "" {
		why = fmt.Errorf("its IdentityAgent does not answer: %w", agentErr)
	}
	certificates := d.paths(d.settings["certificatefile"]...)
	for _, path := range d.keys {
		certificates = append(certificates, strings.TrimSuffix(path, ".pub")+"-cert.pub")
		if signer, err := loadKey(path, held); err == nil {
			own = append(own, signer)
		} else if !errors.Is(err, fs.ErrNotExist) {
			why = fmt.Errorf("%s: %w", path, err)
		}
	}
	keys := slices.Concat(own, held)
	if k.agentFirst {
		keys = slices.Concat(held, own)
	}
	var signers []ssh.Signer
	for _, key := range keys {
		signers = append(signers, certified(key, certificates)...)
		if !d.onlyKeys || holding(own, key.PublicKey()) != nil {
			signers = append(signers, key)
		}
	}
	// Each offer counts against the server's MaxAuthTries.
	var distinct []ssh.Signer
	for _, signer := range signers {
		if c, ok := signer.PublicKey().(*ssh.Certificate); ok && c.ValidBefore < uint64(time.Now().Unix()) {
			k.expired = time.Unix(int64(c.ValidBefore), 0)
		}
		if holding(distinct, signer.PublicKey()) == nil {
			distinct = append(distinct, signer)
		}
	}
	if len(distinct) == 0 {
		return nil, schema.Errorf(schema.Unavailable, "ssh %s: there is no key to log in with: %s", d.address(), why.Error()).
			Hint("The operator has to set key, for this host in labhand's config, to a private key without a passphrase, or add one to the SSH agent")
	}
	return distinct, nil
}

// certified pairs a key with each of these files that holds a certificate for it.
func certified(key ssh.Signer, paths []string) (signers []ssh.Signer) {
	for _, path := range paths {
		if certificate, ok := readPublicKey(path).(*ssh.Certificate); ok {
			if signer, err := ssh.NewCertSigner(certificate, key); err == nil {
				signers = append(signers, signer)
			}
		}
	}
	return signers
}

// loadKey turns to the agent for a key that is locked, on a token, or named only by its public half.
func loadKey(path string, held []ssh.Signer) (ssh.Signer, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		var signer ssh.Signer
		if signer, err = ssh.ParsePrivateKey(data); err == nil {
			return signer, nil
		}
	}
	public := readPublicKey(path)
	if public != nil {
		err = errors.New("the agent does not hold this public key")
	} else if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		public = locked.PublicKey
	}
	if signer := cmp.Or(holding(held, public), holding(held, readPublicKey(path+".pub"))); signer != nil {
		return signer, nil
	}
	return nil, err
}

// readPublicKey is nil unless the file holds one.
func readPublicKey(path string) ssh.PublicKey {
	data, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}

func holding(signers []ssh.Signer, key ssh.PublicKey) ssh.Signer {
	for _, signer := range signers {
		if key != nil && bytes.Equal(signer.PublicKey().Marshal(), key.Marshal()) {
			return signer
		}
	}
	return nil
}
