package files

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"labhand/schema"
)

// What is never read or written, whatever the config says.
const (
	ownFiles    = "labhand's own config, credentials and state"
	kernelFiles = "/proc and /sys"
	keyFiles    = "private keys"
	hashFiles   = "password hashes"
)

func refusal(file, kind string) error {
	return schema.Errorf(schema.Denied, "%s %w: %s are never read or written", file, errRefused, kind)
}

// within reports whether file is dir, or under it.
func within(file, dir string) bool {
	return file == dir || strings.HasPrefix(file, strings.TrimSuffix(dir, "/")+"/")
}

func withinAny(file string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(file, dir) })
}

// matchesAny matches one name against globs that are separated by spaces. In brackets, - needs a backslash.
func matchesAny(name, globs string) bool {
	for glob := range strings.FieldsSeq(globs) {
		if matched, _ := path.Match(glob, name); matched {
			return true
		}
	}
	return false
}

// privatePaths gives labhand's own paths as they are named, and with their links resolved.
func privatePaths(named []string) (paths []string) {
	for _, file := range schema.Where(named, func(file string) bool { return file != "" }) {
		if full, err := filepath.Abs(file); err == nil {
			paths = append(paths, full)
			if resolved, err := filepath.EvalSymlinks(full); err == nil {
				paths = append(paths, resolved)
			}
		}
	}
	return paths
}

// forbidden says what a clean path belongs to, if its name alone rules it out.
func (c *Client) forbidden(file string) string {
	passes := func(dirs ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return strings.Contains(file+"/", "/"+dir+"/") })
	}
	name := strings.ToLower(path.Base(file))
	switch {
	case withinAny(file, "/proc", "/sys"):
		return kernelFiles
	case withinAny(file, c.private()...), within(file, "/run/credentials"), matchesAny(name, "mcp-servers.yaml*"),
		passes("etc/labhand", "lib/labhand", "lib/private/labhand", ".config/labhand", ".local/state/labhand", "mcp-servers.d"),
		schema.Glob("*/systemd/system/labhand*.service*", file):
		return ownFiles
	case passes("etc/ssl/private", "etc/pki/tls/private", "etc/pve/priv", ".gnupg", "etc/credstore", "etc/cryptsetup-keys.d"),
		path.Ext(name) != ".pub" && matchesAny(name, "id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key dropbear_*_host_key "+
			"*.key *.p12 *.pfx *.ppk *.jks *.keytab privkey*.pem key.pem *[\\-_.]key.pem privatekey"):
		return keyFiles
	case matchesAny(name, "shadow shadow[\\-~+] shadow.bak shadow.old gshadow gshadow[\\-~+] gshadow.bak opasswd *htpasswd* .htdigest smbpasswd passdb.tdb"):
		return hashFiles
	default:
		return ""
	}
}

// MayRead reports whether a path may be read, as far as its name tells. It does not ask the host.
func (c *Client) MayRead(file string) bool {
	file = path.Clean(file)
	return withinAny(file, slices.Concat(c.config.Read, c.config.Write)...) && c.forbidden(file) == ""
}

// MayWrite is MayRead for a change.
func (c *Client) MayWrite(file string) bool {
	return withinAny(path.Clean(file), c.config.Write...) && c.MayRead(file)
}

// headBytes is how much of a file's start tells what it is.
const headBytes = 16 << 10

// A file of keys begins with a key or a certificate. A key amid other settings is redacted instead.
var (
	keyFile = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\A\x{FEFF}?\s*(?:#.*\s+)*(?:(?:(?:-----BEGIN|Bag Attributes|Certificate:)(?s:.*))?----[- ]BEGIN [A-Z0-9 ]*(?:PRIVATE KEY|OpenVPN Static key)|PuTTY-User-Key-File|AGE-SECRET-KEY-)`)
	})
	hashFile = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\A\s*(?:#.*\s+)*[\w.@$-]+:(?:!?\$\w+\$|\{SHA\}|[^:\n]*:\d*:\d*:\d*:\d*:\d*:\d*:\n)`)
	})
)

// judgeContent refuses a file of keys or hashes, whatever its name.
func judgeContent(file string, content []byte) error {
	switch head := content[:min(len(content), headBytes)]; {
	case keyFile().Match(head):
		return refusal(file, keyFiles)
	case hashFile().Match(head):
		return refusal(file, hashFiles)
	default:
		return nil
	}
}
