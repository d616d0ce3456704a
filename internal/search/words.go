package search

import (
	"strings"
	"sync"
)

const stopWords = " a an the of to in on at for by with from into and or but if so as is are was were be been being am do does did done" +
	" has have had i im ive me my mine we our us you your it its this that these those there here what whats which who how why when" +
	" can could would should will shall may please just any some each every one s t get got give show tell let see want need like about" +
	" than then them they their too very really right currently again also "

const questionWords = " what whats which who whose why how when where is are was were does did has have any anything show list check "

const orderWords = " switch throw start stop restart reboot shut turn kill bounce delete remove drop make create take bring move update upgrade set add give put" +
	" clear clean wipe run roll restore cancel power spin boot enable disable rebuild insert send wake grow bump "

const particles = " on off up down away back out "

// Each line has everyday words, and after the colon the terms of ours that they may stand for.
const synonyms = `
vm, lxc, ct, vmid, qemu, virtual: guest
bounce, kick, cycle, recycle, reboot: restart reboot
kill, halt, terminate, shut, turn off, shut off, shut down, power down, power off, switch off, take down: stop shutdown
launch, boot, spin, fire up, spin up, bring back, bring up, turn on, power on, switch on: start
remove, delete, destroy, erase, drop, rid, purge, wipe, nuke, trash, throw away, throw out, toss, bin, dont need, no longer, any more, anymore: remove delete prune
clean, cleanup, tidy, reclaim: prune unused
make, take, new, add, provision: create
copy, duplicate: clone
move, relocate, evacuate: migrate
revert, undo, roll back, go back: rollback restore
expand, extend, enlarge, bigger, resize, increase: grow update
change, set, edit, modify, bump: update
upgrade, newer, outdated, patch: update
ram, mem, oom: memory
processor, cores, load: cpu
drive, hdd, ssd, nvme: disk
room, full, capacity, big, large, biggest, largest, size: space size
folder, directory: dir
output, print, stdout, stderr, journal, syslog, message: log
crash, died, die, dying, dead, broken, broke, failing, wrong, unhealthy: fail problem
slow, sluggish, lag, crawl, hog, eating, heavy, expensive: cpu wait top
stuck, hang, hung, lock: block
cert, ssl, https, certificate: tls certificate
website, site, webpage, page, web: url http
domain, hostname, resolve, record, nslookup, dig: dns
address, ipv4, ipv6: ip
gadget, phone, laptop: device
cron, schedule, scheduled: timer job
permission, privilege, right, grant, allowed: access
setting, configuration, configured: config
detail, info, information, describe: inspect
listen, listening, bound: port
temp, hot, overheat: temperature
row, record, entry: row
db, dbs: database
spid, connection, connected, logged: session
live, lives, hosted, located, belong: locate
happen, went, occurred, went wrong, went down: history events
healthcheck, probe: health check
worn, wearout, lifetime: wear life
fail over: failover
going, running, fire: start
everything off, clear out, empty: drain evacuate
up, down, alive, doing, online, offline, responding: status state
fine, ok, okay, healthy, good: health status
mounted, mapped, bind: mount
env, variable: environment
version, release, build: version
newest, latest, fresh: recent newer
unused, leftover, orphan, useless, unneeded: unused
backed up, back up, dump, archive: backup
snap, checkpoint: snapshot
zpool, scrub, raid: zfs pool
automatically, autostart, startup, at boot, on boot: boot enable
abort, cancel, interrupt: stop kill
finish, done, complete: ended status
defined, configured, setup: definition config
lose, unprotected, safe, disaster: backup coverage
notify, note, message, text, ping me: notification
expire, expiry, renew, valid: expiry certificate
reach, reachable, connect, unreachable: ping port
hop, route, path: trace
wol, magic, sleeping: wake
busy, usage, using, consuming, burning: use load
graph, trend, week, month, over time: history metrics
yesterday, night, morning, earlier, ago, lately: recent history
inside, within: inside
app, application: container service
datastore, pool, share: storage
nic, interface, adapter: network interface
column, schema, structure: table column
query, statement, select: query sql
proc, sproc, procedure, trigger, function: definition
`

var synonymTable = sync.OnceValue(func() map[string][]string {
	table := map[string][]string{}
	for line := range strings.Lines(strings.TrimSpace(synonyms)) {
		everyday, ours, _ := strings.Cut(line, ":")
		for phrase := range strings.SplitSeq(everyday, ",") {
			key := strings.Join(stems(phrase), " ")
			table[key] = append(table[key], stems(ours)...)
		}
	}
	return table
})
