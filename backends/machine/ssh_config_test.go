package machine_test

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"

	"labhand/backends/machine"
	"labhand/internal/e2e/rig"
)

// Port 2201 is an old router, 2202 trusts and shows only certificates, 2203 shows an expired one, and
// 2204 wants a password. 2205 takes a login only from 127.0.0.7.
const otherServers = `
cd /root; rm -f .ssh/*
key() { ssh-keygen -q -t "${2:-ed25519}" -N '' -f "$1"; }
server() { printf '%s\n' "Port $1" 'PidFile none' 'UsePAM yes' 'PerSourcePenalties no' "${@:2}" >sshd-$1; /usr/sbin/sshd -f /root/sshd-$1; }
agent() { systemd-run -q ssh-agent -D -a "$1"; until SSH_AUTH_SOCK=$1 ssh-add -q "${@:2}" 2>/dev/null; do sleep 0.1; done; }
key ca; key signed; key host; key lapsed; key rsa rsa; for i in 1 2 3 4 5 6; do key spare$i; done
ssh-keygen -q -s ca -I ann -n ann signed.pub; ssh-keygen -q -s ca -h -I host -n 127.0.0.1,nas.example host.pub
ssh-keygen -q -s ca -h -I host -n 127.0.0.1 -V -2d:-1d lapsed.pub
cp signed bare; cp signed-cert.pub elsewhere.pub; cp key.pub half.pub; cp key 'key of ann@127.0.0.1'; cp known 'known hosts'
cat rsa.pub >>/etc/ssh/authorized_keys
keys='AuthorizedKeysFile /etc/ssh/authorized_keys'
server 2201 "$keys" 'HostKeyAlgorithms ssh-rsa' 'PubkeyAcceptedAlgorithms ssh-rsa' 'KexAlgorithms diffie-hellman-group1-sha1' 'Ciphers aes128-cbc' 'MACs hmac-sha1'
server 2202 'TrustedUserCAKeys /root/ca.pub' 'HostKey /root/host' 'HostCertificate /root/host-cert.pub'
server 2203 "$keys" 'HostKey /root/lapsed' 'HostCertificate /root/lapsed-cert.pub'
server 2204 'PubkeyAuthentication no'; echo ann:word | chpasswd; printf '#!/bin/sh\necho word\n' >askpass; chmod +x askpass
server 2205 "$keys" 'AllowUsers *@127.0.0.7'
agent '/root/vault agent' spare? key; agent /root/only key; agent /root/certified signed
echo "@cert-authority 127.0.0.1,*.example $(cat ca.pub)" >authority
echo "[127.0.0.1]:2201 $(cat /etc/ssh/ssh_host_rsa_key.pub)" >old
echo "[127.0.0.1]:2202 $(cat host.pub)" >plain
for name in alias pi.local guest 127.0.0.2; do echo "$name $(cat /etc/ssh/ssh_host_ed25519_key.pub)"; done >names
ssh-keygen -q -k -f revoked.krl /etc/ssh/ssh_host_ed25519_key.pub; ssh-keygen -q -k -f other.krl stranger.pub
mkdir .ssh/config.d; printf 'Match exec "test -e /nowhere"\n User nell\nHost included\n User sue\n' >.ssh/config.d/work
printf '#!/bin/sh\ncase "$*" in *pi.local | *guest) echo "127.0.0.1 STREAM";; *) exec /usr/bin/getent "$@";; esac\n' >/usr/local/bin/getent
chmod +x /usr/local/bin/getent`

const usualOptions = `
Host *
 HostName 127.0.0.1
 User ann
 UserKnownHostsFile ~/known ~/names ~/old
 UpdateHostKeys no
`

// sshConfigs has ssh and labhand log in with the same config. Where labhand should get in, ssh must too.
func sshConfigs(t *testing.T) {
	sh(t, otherServers)
	const key, certified = "IdentityFile ~/key\n", "Port 2202\nUserKnownHostsFile ~/authority\n"
	const old = "Port 2201\nIdentityFile ~/rsa\nKexAlgorithms +diffie-hellman-group1-sha1\nCiphers +aes128-cbc\nPubkeyAcceptedAlgorithms +ssh-rsa\n"
	for _, c := range []struct{ name, before, config, fails string }{
		{name: "IdentityAgent", config: "IdentityAgent ~/only"},
		{name: "IdentityAgent by a variable", config: "IdentityAgent $VAULT"},
		{name: "IdentityAgent that is not running", config: "IdentityAgent ~/gone", fails: "IdentityAgent does not answer"},
		{name: "one of an agent's many keys, by its public half", config: "IdentityAgent \"~/vault agent\"\nIdentityFile ~/half.pub\nIdentitiesOnly yes"},
		{name: "more keys in the agent than the server lets one try", config: `IdentityAgent "~/vault agent"`, fails: "hung up before a key was accepted"},
		{name: "the agent's key after many files", config: "IdentityAgent ~/only\nIdentityFile ~/spare1\nIdentityFile ~/spare2\nIdentityFile ~/spare3\n" +
			"IdentityFile ~/spare4\nIdentityFile ~/spare5\nIdentityFile ~/spare6"},
		{name: "tokens and spaces in paths", config: "IdentityFile \"${HOME}/key of %r@%h\"\nUserKnownHostsFile ~/none \"~/known hosts\""},

		{name: "certificates of the user and the host", config: certified + "IdentityFile ~/signed"},
		{name: "CertificateFile", config: certified + "IdentityFile ~/bare\nCertificateFile ~/elsewhere.pub"},
		{name: "a user certificate that has expired", config: certified + "IdentityFile ~/stale", fails: "certificate expired",
			before: "cd /root; cp signed stale; cp signed.pub stale.pub; ssh-keygen -q -s ca -I ann -n ann -V -2d:-1d stale.pub"},
		{name: "a certificate in the agent", config: certified + "IdentityAgent ~/certified"},
		{name: "a host certificate for its HostKeyAlias", config: certified + "IdentityFile ~/signed\nHostKeyAlias nas.example"},
		{name: "a host certificate for another name", config: certified + "IdentityFile ~/signed\nHostKeyAlias other.example", fails: "host key is refused.*principal"},
		{name: "a host certificate that has expired", config: key + "Port 2203\nUserKnownHostsFile ~/authority", fails: "host key is refused.*expired"},
		{name: "a certified host that is known by its key", config: "Port 2202\nUserKnownHostsFile ~/plain\nIdentityFile ~/signed"},

		{name: "an old router", config: old + "HostKeyAlgorithms +ssh-rsa"},
		{name: "an old router, without the opt-in", config: old, fails: "no host key algorithm.*offers ssh-rsa"},
		{name: "only algorithms that the library lacks", config: key + "KexAlgorithms sntrup761x25519-sha512@openssh.com\nMACs umac-128-etm@openssh.com"},

		{name: "Include and a false Match exec", config: "Include config.d/*\nHost *\n" + key},
		{name: "a jump host only when away", config: key + "Match originalhost nas !exec true\nProxyJump 127.0.0.9:2299"},
		{name: "Match on the final name", config: "Match final host 127.0.0.1\n" + key},
		{name: "RemoteCommand", config: key + "RemoteCommand whoami\nRequestTTY force"},
		{name: "a chain of jump hosts", config: key + "Host nas\nProxyJump nell@first,ssh://sue@second:22\nHost second\nHostName 127.0.0.2\nProxyJump 127.0.0.9:2299"},
		{name: "a jump host by its address", config: key + "Host nas\nProxyJump nell@127.0.0.1:22"},
		{name: "a jump host that is down", config: key + "Host nas\nProxyJump first:1", fails: "127.0.0.1:1: connection refused"},
		{name: "ProxyCommand", config: key + "Host nas\nHostName hidden.invalid\nHostKeyAlias alias\nProxyCommand ssh -o BatchMode=yes -W 127.0.0.1:%p %r@first"},
		{name: "a ProxyCommand that fails", config: key + "ProxyCommand sh -c 'echo log in first >&2; exit 3'", fails: "ProxyCommand ended with exit status 3: log in first"},
		{name: "BindAddress", config: key + "Port 2205\nBindAddress 127.0.0.7\nAddressFamily inet"},
		{name: "a master that was opened with a password", config: "Port 2204\nControlPath ~/.ssh/%C",
			before: "SSH_ASKPASS=/root/askpass SSH_ASKPASS_REQUIRE=force ssh -MNf nas >/dev/null 2>&1"},

		{name: "GlobalKnownHostsFile", config: key + "UserKnownHostsFile none\nGlobalKnownHostsFile /root/known"},
		{name: "KnownHostsCommand", config: key + "UserKnownHostsFile none\nKnownHostsCommand /usr/bin/grep -F %H /root/known"},
		{name: "no check of host keys", config: key + "UserKnownHostsFile /dev/null\nStrictHostKeyChecking no"},
		{name: "no check on loopback", config: key + "UserKnownHostsFile /dev/null\nNoHostAuthenticationForLocalhost yes"},
		{name: "a new host is accepted", config: key + "UserKnownHostsFile ~/learnt\nStrictHostKeyChecking accept-new"},
		{name: "and is known from then on", config: key + "UserKnownHostsFile ~/learnt"},
		{name: "a changed key is not new", config: key + "UserKnownHostsFile ~/changed\nStrictHostKeyChecking accept-new", fails: "has changed"},
		{name: "an unknown key behind an alias", config: key + "HostKeyAlias new", fails: "not known.*for new, as `ssh nas`"},
		{name: "a revoked key", config: key + "RevokedHostKeys /etc/ssh/ssh_host_ed25519_key.pub", fails: "revoked"},
		{name: "a key in a KRL", config: key + "RevokedHostKeys /root/revoked.krl", fails: "revoked"},
		{name: "a key that is not in the KRL", config: key + "RevokedHostKeys /root/other.krl"},
		{name: "a config that ssh refuses", config: "UseKeychain yes", fails: "ssh -G nas. failed.*usekeychain"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("VAULT", "/root/only")
			writeConfig(t, "/root", c.config)
			sh(t, c.before)
			wantLogin(t, machine.Config{SSH: "nas"}, cmp.Or(c.fails, "^ann$"))
			if out, err := exec.Command("ssh", "-oBatchMode=yes", "-oRemoteCommand=none", "nas", "true").CombinedOutput(); (err == nil) != (c.fails == "") {
				t.Errorf("ssh itself: %v: %s", err, out)
			}
		})
	}

	t.Run("names that only the system knows", func(t *testing.T) {
		writeConfig(t, "/root", key+"HostName %h")
		wantLogin(t, machine.Config{SSH: "pi.local"}, "^ann$")
		wantLogin(t, machine.Config{SSH: "guest"}, "^ann$")
		wantLogin(t, machine.Config{SSH: "gone.local"}, "^unavailable: .*mDNS")
	})
	t.Run("labhand's own settings win", func(t *testing.T) {
		writeConfig(t, "/root", key+"Port 1\nStrictHostKeyChecking no")
		wantLogin(t, machine.Config{SSH: "nell@nas:22"}, "^nell$")
		wantLogin(t, machine.Config{SSH: "nas:22", Key: "/root/stranger"}, "no key was accepted")
		wantLogin(t, machine.Config{SSH: "nas:22", KnownHosts: "/root/none"}, "is not known")
	})
	t.Run("a refused key is not offered again at once", func(t *testing.T) {
		writeConfig(t, "/root", "")
		sh(t, "useradd -m -p '*' keyless")
		host := machine.Hosts(map[string]machine.Config{"nas": {SSH: "keyless@127.0.0.1", Key: "/root/stranger", KnownHosts: "/root/known"}})[0].Machine
		defer host.Close()
		for range 3 {
			if _, err := machine.Output(t.Context(), host, "true"); err == nil || !strings.Contains(err.Error(), "no key was accepted") {
				t.Fatal(err)
			}
		}
		refusals := func() string { return sh(t, "journalctl -o cat | grep -c 'authenticating user keyless' || true") }
		if rig.Eventually(t, "sshd has logged it", func() bool { return refusals() != "0" }); refusals() != "1" {
			t.Errorf("sshd refused %s logins", refusals())
		}
	})
	t.Run("a HOME that is not the account's", func(t *testing.T) {
		sh(t, "mkdir -p /srv/home/.ssh; cp /root/key /srv/home/.ssh/id_ed25519; cp /root/known /srv/home/mine")
		writeConfig(t, "/srv/home", "User nell\nUserKnownHostsFile ~/mine")
		t.Setenv("HOME", "/srv/home")
		wantLogin(t, machine.Config{SSH: "nas"}, "^nell$")
	})
	t.Run("ssh runs once for a connection, and not before it is needed", func(t *testing.T) {
		writeConfig(t, "/root", key+`Match exec "echo run >>/root/runs"`)
		sh(t, "ssh -G nas; mv /root/runs /root/once")
		m := host(t, machine.Config{SSH: "nas"})
		sh(t, "test ! -e /root/runs")
		for range 3 {
			if _, err := machine.Output(t.Context(), m, "true"); err != nil {
				t.Fatal(err)
			}
		}
		sh(t, "cmp /root/runs /root/once")
	})
}

func writeConfig(t *testing.T, home, options string) {
	if err := os.WriteFile(home+"/.ssh/config", []byte(options+usualOptions), 0o600); err != nil {
		t.Fatal(err)
	}
}
