package machine

import (
	"cmp"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// destination is where and as whom to log in.
type destination struct {
	user, host, port string
	// alias is the host as it was named, before HostName.
	alias    string
	settings sshSettings
	// unread is why ssh could not say what its config means, if it is installed.
	unread error

	// homes are what ~ stands for: $HOME, and the account's own home if that differs.
	homes            []string
	keys, knownHosts []string
	// onlyKeys keeps the agent's other keys from being offered.
	onlyKeys bool
	// strict refuses an unknown host key.
	strict bool
}

func (d destination) address() string { return net.JoinHostPort(d.host, d.port) }

func parseDestination(text string) (destination, error) {
	var d destination
	rest := strings.TrimSuffix(strings.TrimPrefix(text, "ssh://"), "/")
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		d.user, rest = rest[:at], rest[at+1:]
	}
	if strings.Contains(d.user, ":") {
		return d, errors.New("holds a password; labhand logs in only with a key")
	}
	// ssh -G puts brackets round any address of a ProxyJump, and a URL has them only for IPv6.
	if strings.HasPrefix(rest, "[") { // start-up parses each host's destination, and needs no pattern for it
		rest = regexp.MustCompile(`^\[([\d.]+)\]`).ReplaceAllString(rest, "$1")
	}
	if _, err := netip.ParseAddr(rest); err == nil {
		d.host = rest
	} else if u, err := url.Parse("ssh://" + rest); err == nil && u.Host == rest {
		d.host, d.port = u.Hostname(), u.Port()
	}
	if n, _ := strconv.Atoi(cmp.Or(d.port, "22")); d.host == "" || n < 1 || n > 65535 || strings.ContainsAny(d.user, " \t") {
		return d, fmt.Errorf("%q is not host, user@host or user@host:port", text)
	}
	return d, nil
}

// resolveDestination fills in what labhand's config leaves open, from ssh's. jumps, if set, replaces its ProxyJump.
func resolveDestination(ctx context.Context, config Config, jumps string) (destination, error) {
	d, err := parseDestination(config.SSH)
	if err != nil {
		return d, err
	}
	account := currentAccount()
	d.alias, d.homes = d.host, slices.Compact([]string{cmp.Or(os.Getenv("HOME"), account.HomeDir), account.HomeDir})
	if d.settings, err = d.askSSH(ctx); ctx.Err() != nil {
		return d, fmt.Errorf("`ssh -G %s` gave no answer in time", d.alias)
	} else if err != nil {
		if !errors.Is(err, ErrNoProgram) {
			d.unread = err
		}
		if d.settings, err = d.readSSHConfig(); err != nil {
			return d, cmp.Or(d.unread, err)
		}
	}
	if jumps != "" {
		d.settings["proxyjump"] = []string{jumps}
	}
	s := d.settings
	d.host, d.port, d.user = cmp.Or(s.get("hostname"), d.alias), cmp.Or(d.port, s.get("port"), "22"), cmp.Or(d.user, s.get("user"), account.Username)
	d.keys, d.onlyKeys = d.paths(s["identityfile"]...), s.is("identitiesonly", "yes")
	d.knownHosts = d.paths(slices.Concat(s.files("userknownhostsfile"), s.files("globalknownhostsfile"))...)
	d.strict = !s.is("stricthostkeychecking", "no", "off", "false", "accept-new")
	if config.Key != "" {
		d.keys, d.onlyKeys = []string{string(config.Key)}, true
		delete(s, "controlpath")
	}
	if config.KnownHosts != "" {
		d.knownHosts, d.strict = []string{string(config.KnownHosts)}, true
		for _, key := range []string{"knownhostscommand", "nohostauthenticationforlocalhost", "controlpath"} {
			delete(s, key)
		}
	}
	return d, nil
}

func currentAccount() user.User {
	var account user.User
	if found, err := user.Current(); err == nil {
		account = *found
	}
	account.HomeDir = cmp.Or(account.HomeDir, os.Getenv("HOME"), "/nonexistent") // never the working directory
	return account
}

// tokens expands the % tokens of ssh_config(5), each after it has passed through quote.
func (d destination) tokens(text string, quote func(...string) string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	jump := d.settings.get("proxyjump")
	pairs := []string{"%%", "%"}
	for token, value := range map[string]string{
		"%C": fmt.Sprintf("%x", sha1.Sum([]byte(local+d.host+d.port+d.user+jump))), "%d": d.homes[0], "%H": d.knownName(), "%h": d.host,
		"%i": strconv.Itoa(os.Getuid()), "%j": jump, "%k": cmp.Or(d.settings.get("hostkeyalias"), d.alias), "%L": short, "%l": local,
		"%n": d.alias, "%p": d.port, "%r": d.user, "%u": currentAccount().Username,
		// A KnownHostsCommand is run once, before the host has shown a key.
		"%I": "ORDER", "%f": "NONE", "%K": "NONE", "%t": "NONE",
	} {
		pairs = append(pairs, token, quote(value))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func unquoted(words ...string) string { return strings.Join(words, " ") }

// paths expands the names of files. One in the home directory is looked for in each of homes.
func (d destination) paths(names ...string) (paths []string) {
	variable := regexp.MustCompile(`\$\{\w+\}`)
	for _, name := range names {
		name = variable.ReplaceAllStringFunc(d.tokens(name, unquoted), os.ExpandEnv)
		rest, inHome := strings.CutPrefix(name, "~/")
		if !inHome { // ssh has expanded some itself
			rest, inHome = strings.CutPrefix(name, d.homes[len(d.homes)-1]+"/")
		}
		if inHome {
			for _, home := range d.homes {
				paths = append(paths, home+"/"+rest)
			}
		} else if name != "" && name != "none" {
			paths = append(paths, name)
		}
	}
	return paths
}
