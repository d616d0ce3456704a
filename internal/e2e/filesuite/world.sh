useradd -m plain
useradd -m admin && echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin
install -d -m 700 /srv/site
mkdir -p /srv/site/{conf,data/sub} /opt/stacks/wiki /var/log/shop /srv/outside
cd /srv/site
printf '\xef\xbb\xbfname = caf\xe9\r\npassword = conf-s3cret-41c7aa\r\nport = 8080' >conf/app.conf
chown plain:adm conf/app.conf && chmod 640 conf/app.conf && setfattr -n user.note -v kept conf/app.conf
echo 'port = 9090' >conf/other.conf
echo 'port = 1' >/srv/outside/app.conf
ln -s /srv/outside conf/away
ln -s app.conf conf/current
mkfifo conf/pipe
touch data/a data/sub/b && ln -s /srv/outside/app.conf data/link
printf 'DB_HOST=dbb\nDB_PASSWORD=env-s3cret-90d1be\nSALT=odd-s3cret-77ab02\n' >/opt/stacks/wiki/.env
printf 'services:\n  app:\n    image: base:1\n    command: [run, env-s3cret-90d1be]\n' >/opt/stacks/wiki/compose.yaml
printf '[Service]\nEnvironment=API_TOKEN=unit-s3cret-5e02cd\nExecStart=/bin/sleep 1d\nStandardOutput=append:/var/log/shop/out.log\n' >/etc/systemd/system/till.service
{ seq -f 'line %g' 100; echo 'logged in with unit-s3cret-5e02cd'; } >/var/log/shop/out.log
seq -f 'older %g' 100 | gzip >/var/log/shop/out.log.2.gz
seq 300000 >/srv/site/huge.log
