#!/bin/bash
# Builds a LAN inside a lab host, from network namespaces on a bridge. The host itself is .1.
#
#   10.50.0.2  nas      lanhost, with 8080 dropped. It is also fd50::2, and 10.60.0.2, which is out of scope
#   10.50.0.3  primary  DNS, and on port 54 a server that refuses everything
#   10.50.0.4  second   DNS that disagrees, with port 55 dropped
#   10.50.0.5  router   to 10.51.0.2
#   10.50.0.6  printer  drops all TCP
useradd -m plain
ip link add lan0 address 02:00:00:00:00:01 type bridge
ip address add 10.50.0.1/28 dev lan0
ip address add fd50::1/64 dev lan0 nodad
ip link set lan0 up

inside() { nsenter --net="/run/netns/$1" "${@:2}"; }
serve() { systemd-run -q -p "NetworkNamespacePath=/run/netns/$1" "${@:2}"; }
filter() { inside "$1" nft "table inet lab { chain input { type filter hook input priority 0; $2; }; }"; }
device() {
	ip netns add "$1"
	ip link add "v-$1" master lan0 up type veth peer name eth0 address "$3" netns "$1"
	inside "$1" sh -ec "ip address add 10.50.0.$2/28 dev eth0; ip link set eth0 up; ip link set lo up"
}
device nas 2 00:11:32:00:00:02
device primary 3 02:00:00:00:00:03
device second 4 02:00:00:00:00:04
device router 5 02:00:00:00:00:05
device printer 6 02:00:00:00:00:06

ip netns add far
inside router sh -ec 'ip link add eth1 up type veth peer name eth0 netns far; ip address add 10.51.0.1/30 dev eth1
	echo 1 >/proc/sys/net/ipv4/ip_forward; echo 0 >/proc/sys/net/ipv4/icmp_ratelimit'
inside far sh -ec 'ip address add 10.51.0.2/30 dev eth0; ip link set eth0 up; ip route add default via 10.51.0.1'
ip route add 10.51.0.0/30 via 10.50.0.5
inside nas sh -ec 'ip address add 10.60.0.2/32 dev eth0; ip address add fd50::2/64 dev eth0 nodad'
ip route add 10.60.0.2 via 10.50.0.2
filter nas 'ip daddr 10.60.0.2 counter; tcp dport 8080 drop'
filter second 'udp dport 55 drop'
filter printer 'meta l4proto tcp drop'

long=$(printf 'x%.0s' {1..250})
both=(dnsmasq -k -R -h -x '' --local=/lab/ --local=/10.in-addr.arpa/ --host-record=nas.lab,10.50.0.2 --host-record=printer.lab,10.50.0.6
	--host-record=far.lab,10.51.0.2 --host-record=outside.lab,10.60.0.2 --cname=files.lab,nas.lab)
serve primary "${both[@]}" -T 60 --host-record=app.lab,10.50.0.8 --address=/ads.lab/0.0.0.0 \
	--host-record=pair.lab,10.50.0.10 --host-record=pair.lab,10.50.0.11 --mx-host=lab,nas.lab,10 \
	--host-record=mail.lab,fd50::2 --address=/twice.lab/10.50.0.1 --address=/twice.lab/10.50.0.2 '--txt-record=quoted.lab,say "café"' \
	"--txt-record=big.lab,$long,$long,$long,$long,$long,$long,end"
serve second "${both[@]}" -T 300 --host-record=app.lab,10.50.0.9 \
	--host-record=pair.lab,10.50.0.11 --host-record=pair.lab,10.50.0.10
serve primary dnsmasq -k -R -h -x '' -p 54
serve nas /share/lanhost
echo 'nameserver 10.50.0.3' >/etc/resolv.conf

# The real nmap, made to crawl, and made to give up on a host.
wrap() { install -D /dev/stdin "/opt/$1/nmap" <<<"#!/bin/sh
exec /usr/bin/nmap \"\$@\" $2"; }
wrap slow '--scan-delay 1s'
wrap hasty '--scan-delay 1s --host-timeout 2s'
