package filesuite

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
)

// One pair of hosts serves all: here runs labhand, and there has the files.
func TestFilesInTheLab(t *testing.T) {
	here, there := rig.Boot(t), rig.Boot(t)
	here.Trust(t, there)
	there.Sh(t, plantScript)
	// The account box has a root directory with nothing but busybox, and /srv.
	there.Sh(t, `mkdir -p /box/{bin,etc,dev,proc,srv}; cp /usr/bin/busybox /box/bin/; chroot /box /bin/busybox --install -s /bin
		useradd -o -u 0 -g 0 -s /bin/sh -d / box; cp /etc/{passwd,group} /box/etc/; cp -a /dev/null /box/dev/
		mount -t proc proc /box/proc; mount --bind /srv /box/srv; mount --make-shared /box/srv
		printf 'Match User box\nChrootDirectory /box\n' >>/etc/ssh/sshd_config; systemctl restart ssh
		tar -C /box -c bin | docker import -c 'ENV PATH=/bin' - base:1`)
	here.Await(t, "ssh-keyscan 10.99.0.2")
	over := func(user, keys string) rig.Setup {
		return rig.Setup{Lab: here, Config: "hosts: {lab: {" + rig.SSHKeys(user) + ", " + keys + "}}"}
	}
	const srv = "files: {write: [/srv]}"
	for _, way := range []struct {
		name  string
		setup rig.Setup
	}{
		{"local", there.Setup(rig.Host{Keys: srv})}, {"sudo", over("admin", "sudo: true, "+srv)},
		{"unprivileged", over("plain", srv)}, {"busybox", over("box", srv)},
	} {
		t.Run(way.name, func(t *testing.T) { everyTool(t, there, rig.Launch(t, way.setup), "/srv/"+way.name) })
	}
	agent := rig.Launch(t, there.Setup(rig.Host{Keys: "stacks: [/opt/stacks, /opt/linked], " + strings.Replace(filesKey, "/opt/stacks", "/opt/stacks, /opt/linked, /etc/cron.d", 1)}))
	for name, test := range map[string]func(*testing.T, *rig.Lab, *rig.Agent){
		"a file mounted into a container": mountedFile, "a full disk": fullDisk, "a hung mount": hungMount, "a link that keeps being swapped": swappedLink,
		"rules": rules, "plans of files": plansOfFiles, "plans with units": plansWithUnits, "plans with stacks": plansWithStacks,
		"several faults": severalFaults, "secrets that the agent supplies": suppliedSecrets, "a crontab": crontab,
	} {
		t.Run(name, func(t *testing.T) { test(t, there, agent) })
	}
	t.Run("a lost connection", func(t *testing.T) { lostConnection(t, there, rig.Launch(t, over("root", srv))) })
	t.Run("the packaged service", func(t *testing.T) { service(t, there) })
}

func everyTool(t *testing.T, lab *rig.Lab, agent *rig.Agent, dir string) {
	lab.Sh(t, `install -d -o plain `+dir+`; cd `+dir+`; printf 'caf\xe9 \x81\r\nport = 1\r\n' >"it's a.conf"; ln -s "it's a.conf" link
		chgrp plain *.conf; chmod 664 *.conf; setfattr -n user.note -v kept *.conf; seq -f 'line %g' 200000 >big.log; gzip <big.log >big.log.1.gz; chown plain big.log`)
	args := func(name, rest string) string { return fmt.Sprintf(`{"path": "%s/%s"%s}`, dir, name, rest) }
	agent.Call(t, "host_file_list", args("", "")).Want(t, `{"items": ["...", {"name": "it's a.conf", "owner": "root:plain", "mode": "0664"}, {"link": "it's a.conf"}]}`)
	for _, name := range []string{"big.log", "big.log.1.gz"} {
		agent.Call(t, "host_file_read", args(name, `, "limit": 1`)).Want(t, `{"items": [{"text": "line 200000"}]}`)
		agent.Call(t, "host_file_search", args(name, `, "contains": "LINE 150000"`)).Want(t, `{"items": [{"line": 150000}]}`)
	}
	agent.Call(t, "host_file_search", args("", `, "contains": "port"`)).Want(t, `{"items": [{"path": "`+dir+`/it's a.conf", "line": 2}]}`)
	agent.Call(t, "host_file_edit", args("big.log", `, "old": "line 200000"`)).Fails(t, "invalid: .*over 1 MiB")
	agent.Change(t, "host_file_truncate", args("big.log", "")).Want(t, `{"freed_mb": ">2"}`)
	agent.Change(t, "host_file_edit", args("link", `, "old": "= 1", "new": "= 22"`)).Want(t, `{"changed": true}`)
	kept := `; [[ $(stat -c '%U:%G %a' *.conf) == 'root:plain 664' && $(getfattr -n user.note --only-values *.conf) == kept && $(ls -A | wc -l) == 4 && ! -s big.log ]]`
	lab.Sh(t, `cd `+dir+`; cmp link <(printf 'caf\xe9 \x81\r\nport = 22\r\n')`+kept)
	agent.Change(t, "host_file_restore", args("link", "")).Want(t, `{"changed": true}`)
	lab.Sh(t, `cd `+dir+`; cmp link <(printf 'caf\xe9 \x81\r\nport = 1\r\n')`+kept)
	agent.Change(t, "host_file_create", args("d/empty", `, "content": ""`)).Want(t, `{"changed": true}`)
	agent.Change(t, "host_file_permissions", args("d", `, "owner": ":plain", "mode": "0600", "recursive": true`)).Want(t, `{"entries": 2}`)
	lab.Sh(t, `cd `+dir+`; [[ $(stat -c %U:%G:%a d d/empty | xargs) == 'plain:plain:700 plain:plain:600' && ! -s d/empty ]]`)
}

func mountedFile(t *testing.T, lab *rig.Lab, agent *rig.Agent) {
	lab.Sh(t, `echo 'a long first value' >/srv/site/Caddyfile; docker run -d --name caddy --init -v /srv/site/Caddyfile:/etc/inside:ro base:1 sleep 1d`)
	agent.Change(t, "host_file_edit", `{"path": "/srv/site/Caddyfile", "old": "long first", "new": "new"}`).Want(t, `{"changed": true}`)
	if got := lab.Sh(t, `docker exec caddy sh -c 'cat /etc/inside; grep deleted /proc/1/mountinfo; true'`); got != "a new value" {
		t.Errorf("the container sees %q", got)
	}
}

func fullDisk(t *testing.T, lab *rig.Lab, agent *rig.Agent) {
	lab.Sh(t, `mount --mkdir -t tmpfs -o size=64k none /srv/site/small; cd /srv/site/small; echo old >a; ! cat /dev/zero >filler`)
	agent.Change(t, "host_file_edit", `{"path": "/srv/site/small/a", "old": "old", "new": "new"}`).Fails(t, "failed: the disk has no space")
	agent.Change(t, "host_file_create", `{"path": "/srv/site/small/d/b", "content": "new"}`).Fails(t, "failed: the disk has no space")
	if got := lab.Sh(t, "cd /srv/site/small; ls -A; cat a"); got != "a\nfiller\nold" {
		t.Errorf("what is left: %q", got)
	}
}

func hungMount(t *testing.T, lab *rig.Lab, _ *rig.Agent) {
	hang(t, lab, "/srv/site/data")
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: "timeout: 4s, " + filesKey}))
	agent.Call(t, "host_file_read", `{"path": "/srv/site/data/a"}`).Fails(t, "timeout: /srv/site/data/a gives no answer")
	agent.Call(t, "host_file_search", `{"path": "/srv/site", "contains": "a"}`).Fails(t, "timeout: /srv/site/data gives no answer")
}

func swappedLink(t *testing.T, lab *rig.Lab, agent *rig.Agent) {
	lab.Sh(t, `mkdir /srv/site/flip; echo 'port = 2' >/srv/site/flip/app.conf; ln -s /srv/outside /srv/site/flop
		systemd-run -q -u flip sh -c 'while :; do mv --exchange -T /srv/site/flip /srv/site/flop; done'`)
	defer lab.Sh(t, "systemctl stop flip")
	for range 40 {
		if reply := agent.Call(t, "host_file_read", `{"path": "/srv/site/flip/app.conf"}`); strings.Contains(reply.Text, "port = 1") {
			t.Fatal(reply.Text)
		}
	}
}

func rules(t *testing.T, lab *rig.Lab, _ *rig.Agent) {
	agent := rig.Launch(t, lab.Setup(rig.Host{Keys: filesKey, Config: `rules: [{object: /srv/site/conf/app.conf, action: deny}]`}))
	const link = `{"path": "/srv/site/conf/current"`
	agent.Call(t, "host_file_read", link+`}`).Fails(t, "denied: a rule denies")
	for _, old := range []string{"port", "not there"} {
		agent.Call(t, "host_file_edit", link+`, "old": "`+old+`"}`).Fails(t, "denied: a rule denies")
	}
	agent.Call(t, "host_file_permissions", `{"path": "/srv/site/conf", "mode": "600", "recursive": true}`).Fails(t, "denied: a rule denies")
	agent.Call(t, "host_file_search", `{"path": "/srv/site/conf", "contains": "port"}`).Want(t, `{"items": [{"path": "/srv/site/conf/other.conf"}]}`)
}

func step(tool, args string) string { return `{"tool": "` + tool + `", "args": {` + args + `}}` }

func edit(path, old, replacement string) string {
	return step("host_file_edit", fmt.Sprintf(`"path": %q, "old": %q, "new": %q`, path, old, replacement))
}

func create(path, content string) string {
	return step("host_file_create", fmt.Sprintf(`"path": %q, "content": %q`, path, content))
}

func steps(all ...string) string { return `{"steps": [` + strings.Join(all, ", ") + `]}` }

func plansOfFiles(t *testing.T, lab *rig.Lab, agent *rig.Agent) {
	const file = "/srv/site/plan/a"
	agent.Change(t, "lab_plan", steps(create(file, "one\ntwo\n"), edit(file, "one", "1"), step("host_file_permissions", `"path": "`+file+`", "mode": "600"`),
		create(file+"2", "beside\n"))).Want(t, `{"changed": true}`)
	agent.Change(t, "lab_plan", steps(edit(file, "1", "uno"), edit(file, "two", "due"), edit(file, "uno\ndue", "tre"))).Want(t, `{"changed": true}`)
	lab.Sh(t, `[[ $(cat `+file+`; stat -c %a `+file+`) == $'tre\n600' ]]`)

	plan := steps(edit(file, "tre", "x"), edit(file, "x", "y"))
	agent.Approve(t, agent.Call(t, "lab_plan", plan))
	lab.Sh(t, "echo stranger >>"+file)
	agent.Finish(t, "lab_plan", plan).Fails(t, "approval_required")

	// This validate is a stranger who edits between two steps.
	meddled := rig.Launch(t, lab.Setup(rig.Host{Keys: `files: {write: [/srv/site], validate: {/srv/site/plan: [sh, -c, "echo again >>` + file + `"]}}`}))
	meddled.Change(t, "lab_plan", plan).Fails(t, "failed")
	lab.Sh(t, `[[ $(xargs <`+file+`) == 'x stranger again' ]]`)
}

func plansWithUnits(t *testing.T, lab *rig.Lab, agent *rig.Agent) {
	const unit = "/etc/systemd/system/mended.service"
	reload, restart := step("systemd_daemon_reload", ""), step("systemd_restart", `"unit": "mended"`)
	for _, broken := range [][2]string{{"ExecStrat=/bin/sleep", "ExecStart=/bin/sleep"}, {"ExecStart=/bin/slepe", "ExecStart=/bin/sleep"}} {
		lab.Sh(t, `systemctl stop mended || true; printf '[Service]\n`+broken[0]+` 1d\n' >`+unit+`; systemctl daemon-reload; systemctl start mended || true`)
		lab.Await(t, "systemctl show -P ActiveState mended | grep -xE 'failed|inactive'")
		agent.Change(t, "lab_plan", steps(edit(unit, broken[0], broken[1]), reload, restart)).Want(t, `{"changed": true}`)
		lab.Sh(t, "systemctl is-active mended")
	}
	agent.Change(t, "lab_plan", steps(create(unit+".d/more.conf", "[Service]\nNice=5\n"), reload, restart)).Want(t, `{"changed": true}`)
	agent.Change(t, "lab_plan", steps(create("/etc/systemd/system/fresh.service", "[Service]\nExecStart=/bin/sleep 1d\n"), reload, step("systemd_start", `"unit": "fresh"`))).Want(t, `{"changed": true}`)
	lab.Sh(t, `[[ $(systemctl show -P Nice mended) == 5 ]]; systemctl is-active fresh; systemctl start nginx`)

	agent.Change(t, "lab_plan", steps(edit("/etc/nginx/nginx.conf", "sendfile on;", "sendfile on;\n\tadd_header X-Mended yes;"), step("systemd_reload", `"unit": "nginx"`))).Want(t, `{"changed": true}`)
	lab.Await(t, "curl -sI 127.0.0.1 | grep X-Mended")

	// A stranger's edit of the unit, after the approved one, is not loaded or started.
	meddled := rig.Launch(t, lab.Setup(rig.Host{Keys: `files: {write: [/etc/systemd/system], validate: {/etc/systemd: [sh, -c, "echo CPUWeight=7 >>` + unit + `"]}}`}))
	before := lab.Sh(t, "systemctl show -P MainPID mended")
	meddled.Change(t, "lab_plan", steps(edit(unit, "1d", "2d"), reload, restart)).Fails(t, "failed")
	if lab.Sh(t, "systemctl show -P MainPID mended") != before {
		t.Error("the unit was restarted with a stranger's edit")
	}
}

func plansWithStacks(t *testing.T, lab *rig.Lab, agent *rig.Agent) {
	lab.Sh(t, "mkdir /opt/real; ln -s real /opt/linked")
	const compose = "services:\n  app: {image: 'base:1', init: true, command: [sleep, 1d], environment: {DB_HOST: '${DB_HOST:-none}'}}\n"
	for _, dir := range []string{"/opt/stacks/notes", "/opt/linked/todo"} {
		up := step("docker_stack_up", `"stack": "`+filepath.Base(dir)+`"`)
		agent.Change(t, "lab_plan", steps(create(dir+"/compose.yaml", compose), create(dir+"/.env", "DB_HOST=dbb\n"), up)).Want(t, `{"changed": true}`)
		agent.Change(t, "lab_plan", steps(edit(dir+"/.env", "dbb", "db"), up)).Want(t, `{"changed": true}`)
		lab.Sh(t, `docker exec `+filepath.Base(dir)+`-app-1 env | grep -x DB_HOST=db`)
	}
}

func service(t *testing.T, lab *rig.Lab) {
	for _, name := range []string{"labhand.service", "labhand.sysusers", "drop-ins/files.conf", "drop-ins/files-read.conf"} {
		lab.Install(t, filepath.Join(rig.Root(), "systemd", name))
	}
	lab.Sh(t, "systemd-sysusers /share/labhand.sysusers")
	// The operator's commands share the service's state.
	operator := rig.New(t, rig.Setup{Lab: lab, User: "labhand"})
	lab.Sh(t, `cd /share; cp labhand /usr/bin/; cp labhand.service /etc/systemd/system/
		install -d -o labhand -g labhand -m 700 `+operator.Inside+`/state; mount --mkdir --bind `+operator.Inside+`/state /var/lib/labhand
		mkdir -p /etc/labhand/credentials /etc/systemd/system/labhand.service.d; echo x >/etc/labhand/credentials/x
		printf 'state_dir: /var/lib/labhand\nhosts: {lab: {modules: [host], %s}}\n' '`+filesKey+`' >/etc/labhand/mcp-servers.yaml
		labhand token add agent --profile files >/root/token`)
	const connect = "--connect=http://127.0.0.1:8750"
	check := func(dropIn string, want ...string) {
		out := lab.Sh(t, dropIn+`; systemctl daemon-reload; systemctl restart labhand; LABHAND_TOKEN=$(</root/token) labhand check --all `+connect+` | tr -s ' ' || true`)
		for _, part := range want {
			if !strings.Contains(out, part) {
				t.Errorf("after %s, no %q in\n%s", dropIn, part, out)
			}
		}
	}
	check("true", "ok read /etc", "fail write /srv/site labhand's account may not read it", "files.conf")
	check("cp /share/files-read.conf /etc/systemd/system/labhand.service.d/", "fail write /srv/site labhand's account may not write")
	check("mv /share/files.conf /etc/systemd/system/labhand.service.d/files-read.conf", "ok write /srv/site", "ok validate /etc/nginx", " 0 failed")

	agent := rig.Launch(t, rig.Setup{Lab: lab, Env: []string{"LABHAND_TOKEN=" + lab.Sh(t, "cat /root/token")}}, connect)
	agent.Call(t, "host_file_read", `{"path": "/etc/labhand/credentials/x"}`).Fails(t, "denied")
	change := func(tool, args string) {
		operator.Approve(t, agent.Call(t, tool, args))
		agent.Finish(t, tool, args).Want(t, `{"changed": true}`)
	}
	change("host_file_edit", `{"path": "/srv/site/conf/app.conf", "old": "8080", "new": "81"}`)
	change("host_file_edit", `{"path": "/etc/nginx/nginx.conf", "old": "tcp_nopush on", "new": "tcp_nopush off"}`)
	change("host_file_create", `{"path": "/srv/site/made/a", "content": "a"}`)
	change("host_file_permissions", `{"path": "/srv/site/made", "owner": "plain", "mode": "2770"}`)
	lab.Sh(t, `cd /srv/site; [[ $(stat -c %U:%a conf/app.conf made made/a | xargs) == 'plain:640 plain:2770 root:644' ]]; getfattr -n user.note conf/app.conf`)
}
