# shellcheck shell=bash
# Plants what the recorded calls expect, on top of scripts/lab-faults. It runs inside a lab host.
useradd -m plain
. /share/tools.sh
image box 1
bash /share/gear.sh
bash /share/upkeep.sh
docker rm -f holder >/dev/null

publish shop:1 1
publish spare:1 1
mkdir -p /opt/stacks/shop /srv/site
cat >/opt/stacks/shop/compose.yaml <<END
services:
  api: {image: "$registry/shop:1", command: idle, volumes: ["orders:/orders"]}
volumes: {orders: {}}
END
docker compose --progress quiet -f /opt/stacks/shop/compose.yaml up -d
publish shop:1 2
docker volume create unused >/dev/null

printf 'port = 80\npassword = planted-in-file-5d2a\n' >/srv/site/site.conf
seq 300000 >/srv/site/access.log
printf '[Service]\nExecStart=/bin/sleep infinity\nExecReload=/bin/true\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/idle.service
# The recording has no need of the packages' comments.
sed -i --follow-symlinks '/^#/d' /etc/crontab /etc/cron.d/.placeholder /etc/default/{docker,ssh,cron} /etc/systemd/system/{upsd,upsmon,sshd,smartd}.service
systemctl daemon-reload
until journalctl -t CRON | grep 'exit status 3' && upsc desk; do sleep 0.2; done >/dev/null 2>&1
