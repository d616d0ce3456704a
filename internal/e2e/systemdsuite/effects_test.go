package systemdsuite

import (
	"testing"

	"labhand/internal/e2e/rig"
)

const stackWorld = `image=$(docker inspect -f '{{.Config.Image}}' web)
mkdir -p /srv/dns /mnt/data/old
cat >/srv/dns/compose.yaml <<END
services:
  blocker: {image: $image, container_name: pihole, command: [sleep, "1000"], stop_signal: SIGKILL}
  unbound: {image: $image, command: [sleep, "1000"], stop_signal: SIGKILL, restart: unless-stopped}
END
unit() { printf '%s\n' "${@:2}" >/etc/systemd/system/$1; }
once=('[Service]' Type=oneshot RemainAfterExit=yes)
unit compose@.service "${once[@]}" WorkingDirectory=/srv/%i 'ExecStart=/usr/bin/docker compose up -d' 'ExecStop=/usr/bin/docker compose stop'
unit by-file.service "${once[@]}" 'ExecStart=/bin/sh -c "docker compose --file=/srv/dns/compose.yaml up -d"'
unit by-script.service '[Unit]' Requires=docker.service "${once[@]}" ExecStart=/bin/true
unit follower.service "${once[@]}" 'ExecStart=/usr/bin/docker logs pihole'
unit backup-dns.service '[Service]' Type=oneshot 'ExecStart=/usr/bin/docker stop pihole'
unit mnt-data.mount '[Mount]' What=tmpfs Where=/mnt/data Type=tmpfs
unit mnt-empty.mount '[Mount]' What=tmpfs Where=/mnt/empty Type=tmpfs
systemctl daemon-reload
for name in compose@dns by-file by-script follower; do systemctl start $name; done
docker run -d --name client --stop-signal KILL --network container:pihole $image sleep 1000`

func TestAUnitsPlanNamesTheContainersAndDataThatItReaches(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Plant(t, "healthy")
	lab.Sh(t, stackWorld)
	operator := rig.New(t, lab.Setup(rig.Host{}))
	const stack = `[{"name": "dns-unbound-1", "down": true}, {"name": "pihole", "down": true}, {"name": "client", "what": "~cut off"}]`
	for _, c := range []struct{ tool, unit, want string }{
		{"systemd_stop", "compose@dns", `{"effects": ` + stack + `}`},
		{"systemd_stop", "by-file", `{"effects": ` + stack + `}`},
		{"systemd_restart", "compose@dns", `{"effects": ["...", {"name": "pihole", "what": "is restarted by compose@dns.service", "down": null}]}`},
		{"systemd_start", "backup-dns", `{"effects": [{"name": "pihole", "down": true}, {"name": "client"}]}`},
		{"systemd_stop", "by-script", `{"effects": null, "unseen": ["~can't tell on which containers"]}`},
		{"systemd_stop", "follower", `{"effects": null, "unseen": null}`},
		{"systemd_restart", "docker", `{"effects": ["...", {"name": "dns-unbound-1", "down": null}, {"name": "pihole", "down": true}]}`},
		{"systemd_start", "mnt-data.mount", `{"effects": [{"name": "/mnt/data", "what": "~hides"}]}`},
		{"systemd_start", "mnt-empty.mount", `{"effects": null, "unseen": null}`},
	} {
		operator.Preview(t, c.tool, "unit="+c.unit).Want(t, c.want)
	}

	denying := rig.Launch(t, lab.Setup(rig.Host{Config: `rules: [{object: blocker, action: deny}, {action: auto}]`}))
	denying.Call(t, "systemd_restart", `{"unit": "docker"}`).Fails(t, "denied: a rule denies systemd_restart for pihole")
	denying.Call(t, "systemd_stop", `{"unit": "compose@dns"}`).Fails(t, "denied: a rule denies systemd_stop for pihole")
	denying.Call(t, "host_reboot", `{}`).Fails(t, "denied: a rule denies host_reboot for pihole")
	protecting := rig.Launch(t, lab.Setup(rig.Host{Config: "protected: [pihole]\nrules: [{action: auto}]"}))
	protecting.Call(t, "systemd_restart", `{"unit": "docker"}`).Fails(t, "approval_required: .*protected: pihole.*TOTP")

	lab.Sh(t, `kill -STOP $(systemctl show -P MainPID docker)`)
	protecting = rig.Launch(t, lab.Setup(rig.Host{}))
	protecting.Call(t, "systemd_restart", `{"unit": "docker"}`).Fails(t, "approval_required: .*engine could not be asked")
}
