package labsuite

import (
	"testing"

	"labhand/internal/e2e/rig"
)

// looksBroken plants what a careless overview would report.
const looksBroken = `idle='trap "exit 0" TERM; sleep 100000 & wait'
	docker run --name finished localhost/busybox true
	docker run -d --name paused-by-hand localhost/busybox sh -c "$idle"
	docker run -d --name retired --restart unless-stopped localhost/busybox sh -c "$idle"
	docker stop -t 1 paused-by-hand retired
	docker create --name unused localhost/busybox true
	docker run -d --name cached --restart always -m 32m localhost/busybox sh -c \
		"dd if=/dev/zero of=/file bs=1M count=31; sync /file; cat /file /file /file >/dev/null; touch /read; $idle"
	task() { docker run --name "$1" -l com.docker.swarm.service.id=web "${@:2}"; }
	task web.1.old localhost/busybox false || true
	task web.1.new -d --restart always localhost/busybox sh -c "$idle"

	cd /etc/systemd/system
	printf '[Unit]\nConditionPathExists=/nowhere\n[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >unmet.service
	printf '[Service]\nType=oneshot\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n' >once.service
	printf '[Service]\nExecStart=/bin/sleep infinity\n' >spare.service
	systemctl -q enable --now unmet once; systemctl start spare; systemctl stop spare; systemctl daemon-reload
	echo 'tmpfs /mnt/usb tmpfs noauto 0 0' >>/etc/fstab

	cd /tmp; key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
	openssl req -x509 $key -subj /CN=ca -days 7 -keyout ca.key -out ca.pem 2>/dev/null
	openssl req -x509 $key -subj /CN=app -CA ca.pem -CAkey ca.key -not_after "$(date -ud +8hours +%Y%m%d%H%M%SZ)" \
		-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false -keyout app.key -out app.pem 2>/dev/null
	systemd-run -q -u proxy openssl s_server -accept 127.0.0.1:8443 -cert /tmp/app.pem -key /tmp/app.key -www
	systemd-run -q -u resolver dnsmasq -k --no-resolv --bind-interfaces --listen-address=127.0.0.1 --port=5300`

func TestWhatOnlyLooksBrokenGivesNoRowAndWhatOnlyLooksWellDoes(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	lab.Plant(t, "healthy")
	lab.Sh(t, looksBroken)
	lab.Await(t, "docker exec cached test -e /read && curl -fs --cacert /tmp/ca.pem https://127.0.0.1:8443/ && ss -Hlun sport = 5300 | grep .")
	setup := lab.Setup(rig.Host{Config: `
ignore: [/, /share, /var/lib/docker] # they are on the disk of the machine that runs the tests
network: {networks: {here: 127.0.0.0/8}, dns: {resolver: "127.0.0.1:5300"}, watch: ["https://127.0.0.1:8443/"]}`})
	setup.Env = []string{"SSL_CERT_FILE=/tmp/ca.pem"}
	agent := rig.Launch(t, setup)
	agent.Call(t, "lab_overview", "").Want(t, `{"items": [], "skipped": null, "healthy": {"urls": 1, "dns_servers": 1}}`)

	lab.Sh(t, `idle='trap "exit 0" TERM; touch /up; sleep 100000 & wait'
		docker ps -q | xargs docker update --restart always
		docker run -d --name vault localhost/busybox sh -c "$idle"
		until docker exec vault test -e /up; do sleep 0.1; done
		systemctl stop resolver; systemctl restart docker
		docker run -d --name leaky -m 64m --shm-size 128m localhost/busybox sh -c "dd if=/dev/zero of=/dev/shm/leak bs=1M count=59; $idle"`)
	lab.Await(t, "docker exec leaky test -e /up")
	agent.Call(t, "lab_overview", "").Want(t, `{"total": 3, "items": ["...", {"name": "vault", "severity": "critical", "facts": "~went down with the engine"},
		{"name": "leaky", "facts": "~at 9.% of its 64 MB limit"}, {"kind": "dns", "name": "resolver", "facts": "~does not answer"}]}`)
}
