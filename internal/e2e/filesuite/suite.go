// Package filesuite is the files module's part of the contract test.
package filesuite

import (
	_ "embed"
	"testing"

	"labhand/internal/e2e/contract"
	"labhand/internal/e2e/rig"
)

//go:embed world.sh
var plantScript string

const filesKey = `files: {read: [/etc, /var/log], write: [/srv/site, /opt/stacks, /etc/nginx, /etc/systemd/system], validate: {/etc/nginx: [nginx, -t]}}`

type world struct{ lab *rig.Lab }

// Suite returns the module's world and cases.
func Suite(boot rig.Booter) contract.Suite {
	w := &world{}
	return contract.Suite{Module: "files", Cases: append(w.reads(), w.changes()...), Start: func(t *testing.T) contract.World {
		w.lab = boot(t)
		w.lab.Sh(t, plantScript)
		return contract.World{
			Setup: w.lab.Setup(rig.Host{Keys: filesKey}), Break: w.breakHost, DeadTarget: `hosts: {dead: {ssh: "127.0.0.1:1", ` + filesKey + `}}`,
			Snapshot: func(t *testing.T) string {
				return w.lab.Sh(t, `find /srv /opt/stacks /etc/nginx -printf '%p %u:%g %m\n' -type f -exec cksum {} + | sort`)
			},
			Up:      func(*testing.T) map[string]string { return nil },
			Secrets: []string{"conf-s3cret-41c7aa", "env-s3cret-90d1be", "odd-s3cret-77ab02", "unit-s3cret-5e02cd"},
		}
	}}
}

func (w *world) breakHost(t *testing.T, fault contract.Fault) rig.Setup {
	switch fault {
	case contract.Down:
		return w.lab.Setup(rig.Host{Keys: filesKey}).With(`hosts: {lab: {ssh: "127.0.0.1:1"}}`)
	case contract.Hung:
		hang(t, w.lab, "/srv/site")
		return w.lab.Setup(rig.Host{Keys: "timeout: 1s, " + filesKey})
	default:
		return w.lab.Setup(rig.Host{User: "plain", Keys: filesKey})
	}
}

// hang covers a directory with a FUSE mount that nobody serves, which blocks as a dead NFS server does.
func hang(t *testing.T, lab *rig.Lab, dir string) {
	if out, err := lab.Try(`test -e /dev/fuse || mknod /dev/fuse c 10 229; exec 3<>/dev/fuse
		mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other dead ` + dir + `
		sleep 1d </dev/null &>/dev/null & echo $! >/run/fuse.pid`); err != nil {
		rig.Skip(t, "the lab can't mount FUSE: "+out)
	}
	t.Cleanup(func() { lab.Sh(t, "kill $(</run/fuse.pid); umount -lc "+dir) })
}

// holds returns a check that a script succeeds on the host.
func (w *world) holds(script string) func(*testing.T) {
	return func(t *testing.T) { w.lab.Sh(t, script) }
}

func (w *world) drift(script, back string) func(*testing.T) func() {
	return func(t *testing.T) func() {
		w.lab.Sh(t, script)
		return func() { w.lab.Sh(t, back) }
	}
}

func (w *world) reads() []contract.Case {
	const list, read, search = "host_file_list", "host_file_read", "host_file_search"
	return []contract.Case{
		{Tool: list, Args: `{"path": "/srv/site/conf/"}`, Key: "name", Want: `{"path": "/srv/site/conf", "owner": "root:root", "mode": "0755", "items": [
			{"name": "app.conf", "type": "file", "owner": "plain:adm", "mode": "0640", "size_bytes": 58, "modified": "*"}, {"name": "away", "type": "link", "link": "/srv/outside"},
			{"name": "current", "link": "app.conf"}, {"name": "other.conf"}, {"name": "pipe", "type": "pipe"}]}`},
		{Tool: list, Name: "through a link that leads out", Args: `{"path": "/srv/site/conf/away"}`, Fails: `denied: .* is not under`},

		{Tool: read, Args: `{"path": "/srv/site/conf/current"}`, Want: `{"path": "/srv/site/conf/app.conf", "more": false, "items": [
			{"line": 1, "text": "name = caf\ufffd"}, {"line": 2, "text": "password = [redacted]"}, {"line": 3, "text": "port = 8080"}]}`},
		{Tool: read, Name: "a log from its end, without its unit's secrets", Args: `{"path": "/var/log/shop/out.log", "limit": 2}`,
			Want: `{"more": true, "items": [{"line": null, "text": "line 100"}, {"text": "logged in with [redacted]"}]}`},
		{Tool: read, Name: "a rotated log from its start", Args: `{"path": "/var/log/shop/out.log.2.gz", "from": "start", "contains": "OLDER 10"}`,
			Want: `{"items": [{"line": 10, "text": "older 10"}, {"line": 100}]}`},
		{Tool: read, Name: "the next page", Args: `{"path": "/var/log/shop/out.log", "limit": 1, "cursor": "?"}`, Want: `{"items": [{"line": 2, "text": "line 2"}]}`,
			Late: func(t *testing.T) string {
				return `{"path": "/var/log/shop/out.log", "limit": 1, "cursor": "` + w.lab.Sh(t, "stat -c %i /var/log/shop/out.log") + `-7-1"}`
			}},
		{Tool: read, Name: "an environment file", Args: `{"path": "/opt/stacks/wiki/.env"}`,
			Want: `{"items": [{"text": "DB_HOST=dbb"}, {"text": "DB_PASSWORD=[redacted]"}, {"text": "SALT=[redacted]"}]}`},
		{Tool: read, Name: "a stack's file", Args: `{"path": "/opt/stacks/wiki/compose.yaml", "contains": "command"}`, Want: `{"items": [{"text": "    command: [run, [redacted]]"}]}`},
		{Tool: read, Name: "hashes", Args: `{"path": "/etc/shadow"}`, Fails: `denied: .*password hashes`},
		{Tool: read, Name: "a key", Args: `{"path": "/etc/ssh/ssh_host_ed25519_key"}`, Fails: `denied: .*private keys`},
		{Tool: read, Name: "a link into /proc", Args: `{"path": "/etc/mtab"}`, Fails: `denied`},
		{Tool: read, Name: "a pipe", Args: `{"path": "/srv/site/conf/pipe"}`, Fails: `invalid: .* is a pipe`},
		{Tool: read, Name: "a path stays a path", Args: `{"path": "/srv/site/*'; $(reboot)"}`, Fails: `not_found`},

		{Tool: search, Args: `{"path": "/srv/site", "contains": "PORT ="}`, Want: `{"more": false, "items": [
			{"path": "/srv/site/conf/app.conf", "line": 3, "text": "port = 8080"}, {"path": "/srv/site/conf/other.conf", "line": 1}]}`},
		{Tool: search, Name: "a page", Args: `{"path": "/var/log/shop", "contains": "line", "limit": 1, "cursor": "4:/var/log/shop/out.log"}`,
			Want: `{"items": [{"line": 5}], "cursor": "5:/var/log/shop/out.log", "skipped": [{"source": "1 .gz file"}]}`},
		{Tool: search, Name: "no secret", Args: `{"path": "/opt/stacks", "contains": "s3cret"}`, Want: `{"items": [], "more": false, "skipped": null}`},
		{Tool: search, Name: "no key or hash", Args: `{"path": "/etc", "contains": "root:*:"}`, Want: `{"items": ["!", {"path": "~shadow"}]}`},
	}
}

func (w *world) changes() []contract.Case {
	const edit, create, restore, permissions = "host_file_edit", "host_file_create", "host_file_restore", "host_file_permissions"
	const app = "/srv/site/conf/app.conf"
	appHas := func(rest string) func(*testing.T) {
		return w.holds(`cmp ` + app + ` <(printf '\xef\xbb\xbfname = caf\xe9\r\npassword = conf-s3cret-41c7aa\r\n` + rest + `')
			[[ $(stat -c '%U:%G %a' ` + app + `) == 'plain:adm 640' && $(getfattr -n user.note --only-values ` + app + `) == kept ]]`)
	}
	return []contract.Case{
		{Tool: edit, Args: `{"path": "/srv/site/conf/current", "old": "8080", "new": "80\nmode = fast"}`, Plan: `^Edit ` + app + `: 2 lines added and 1 removed`,
			Want: `{"changed": true, "path": "` + app + `", "revision": 1}`, After: appHas(`port = 80\r\nmode = fast`), Undone: appHas(`port = 8080`),
			Drift: w.drift(`sed -i s/41c7aa/41c7ab/ `+app, `sed -i s/41c7ab/41c7aa/ `+app+`; setfattr -n user.note -v kept `+app)},
		{Tool: edit, Name: "a right guess", Args: `{"path": "` + app + `", "old": "= conf-s3"}`, Fails: `conflict: old does not occur`},
		{Tool: edit, Name: "twice", Args: `{"path": "` + app + `", "old": " = "}`, Fails: `conflict: old occurs 3 times`},
		{Tool: edit, Name: "only readable", Args: `{"path": "/etc/hosts", "old": "labhost"}`, Fails: `denied: .*files.write`},
		{Tool: edit, Name: "a typo in a Compose file", Args: `{"path": "/opt/stacks/wiki/compose.yaml", "old": "image", "new": "imgae"}`, Fails: `invalid: .*valid Compose file.*imgae`},
		{Tool: edit, Name: "a stack that would not load", Args: `{"path": "/opt/stacks/wiki/compose.yaml", "old": "    image", "new": "    networks: [none-such]\n    image"}`,
			Plan: `^Edit`, Fails: `failed: Compose's check failed.*none-such`, After: w.holds(`! grep none-such /opt/stacks/wiki/compose.yaml`)},
		{Tool: edit, Name: "a key that systemd does not know", Args: `{"path": "/etc/systemd/system/till.service", "old": "StandardOutput", "new": "StandardOutptu"}`,
			Plan: `^Edit`, Fails: `failed: systemd-analyze verify failed.*StandardOutptu`, After: w.holds(`grep StandardOutput= /etc/systemd/system/till.service`)},
		{Tool: edit, Name: "validate fails", Args: `{"path": "/etc/nginx/nginx.conf", "old": "sendfile on", "new": "sendfiel on"}`,
			Plan: `nginx -t runs`, Fails: `failed: nginx -t failed.*unknown directive`, After: w.holds(`nginx -t`)},

		{Tool: create, Args: `{"path": "/srv/site/new/deep/a.txt", "content": " \n'$x' %s\n"}`, Plan: `^Create /srv/site/new/deep/a.txt with 2 lines, mode 0644.*directory /srv/site/new, then`,
			Want: `{"changed": true}`, After: w.holds(`cmp /srv/site/new/deep/a.txt <(printf ' \n\47$x\47 %%s\n')`), Undone: w.holds(`test ! -e /srv/site/new`),
			Drift: w.drift(`install -d -o plain /srv/site/new`, `rmdir /srv/site/new`)},
		{Tool: create, Name: "overwrites nothing", Args: `{"path": "` + app + `", "content": "x"}`, Fails: `conflict: .* exists`},
		{Tool: create, Name: "through a link that leads out", Args: `{"path": "/srv/site/conf/away/new", "content": "x"}`, Fails: `denied`},

		{Tool: restore, Args: `{"path": "` + app + `"}`, Plan: `^Restore .*revision 2`, Want: `{"changed": true, "revision": 3}`,
			After: appHas(`port = 80\r\nmode = fast`), Undone: appHas(`port = 8080`), Drift: w.drift(`printf x >>`+app, `truncate -s -1 `+app)},
		{Tool: restore, Name: "by number", Args: `{"path": "` + app + `", "revision": 2}`, Plan: `revision 2`, Want: `{"changed": true}`, After: appHas(`port = 80\r\nmode = fast`)},
		{Tool: restore, Name: "nothing kept", Args: `{"path": "/srv/site/conf/other.conf"}`, Fails: `not_found: no earlier content`},

		{Tool: "host_file_truncate", Args: `{"path": "/srv/site/huge.log"}`, Plan: `^Empty the log /srv/site/huge.log, 1.9 MB now`, Want: `{"changed": true, "freed_mb": 1.9}`,
			After: w.holds(`test -f /srv/site/huge.log -a ! -s /srv/site/huge.log`),
			Drift: w.drift(`cd /srv/site; mv huge.log /srv/aside; cp /srv/aside huge.log`, `mv /srv/aside /srv/site/huge.log`)},
		{Tool: "host_file_truncate", Name: "only readable", Args: `{"path": "/var/log/shop/out.log"}`, Fails: `denied: .*files.write`},

		{Tool: permissions, Args: `{"path": "/srv/site/data", "owner": "plain:1234", "mode": "640", "recursive": true}`, Plan: `^Give /srv/site/data and all under it .*4 of 4 change`,
			Want: `{"changed": true, "entries": 4}`, Drift: w.drift(`touch /srv/site/data/c`, `rm /srv/site/data/c`),
			After:  w.holds(`cd /srv/site/data; [[ $(stat -L -c %U:%g:%a . a sub/b link | xargs) == 'plain:1234:750 plain:1234:640 plain:1234:640 root:0:644' ]]`),
			Undone: w.holds(`cd /srv/site/data; [[ $(stat -c %u:%g:%a . sub/b | xargs) == '0:0:755 0:0:644' ]]`)},
		{Tool: permissions, Name: "no such account", Args: `{"path": "/srv/site/data", "owner": "nobody-here"}`, Fails: `invalid: the host has no account`},
	}
}
