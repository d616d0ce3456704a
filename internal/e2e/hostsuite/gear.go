package hostsuite

import (
	_ "embed"

	"labhand/internal/e2e/contract"
)

//go:embed gear.sh
var gearScript string

const (
	gearReady  = `upsc desk ups.status | grep OL && upsc rack ups.status | grep OB && upsc testing ups.status | grep CAL`
	backupKeys = `backups: {photos: {restic: /srv/backup/photos}, old: {restic: /srv/backup/old/, max_age: 2d}, mail: {borg: /srv/backup/mail},
		unused: {borg: /srv/backup/unused}, dumps: {path: /srv/backup/dumps, max_age: 4h}, one: {path: /srv/backup/dumps/old.sql, max_age: 10d},
		void: {path: /srv/backup/empty}, wrong: {restic: /srv/backup/nowhere}}`
)

func gearCases() []contract.Case {
	return []contract.Case{
		{Tool: "host_backups", Key: "name", Want: `{"skipped": null, "next": "*", "items": [
			{"name": "unused", "status": "never", "problem": "~holds no archive"}, {"name": "void", "problem": "~holds no file"},
			{"name": "wrong", "status": "never", "problem": "~does not exist"},
			{"name": "old", "status": "stale", "age_hours": "288..289", "problem": "its newest backup is 12d old, and max_age is 2d"},
			{"name": "dumps", "status": "fresh", "age_hours": "3..4", "file": "/srv/backup/dumps/two words/new.sql", "size_mb": 1},
			{"name": "mail", "kind": "borg", "status": "fresh"}, {"name": "one", "status": "fresh", "age_hours": "216..217"},
			{"name": "photos", "kind": "restic", "status": "fresh", "max_age_hours": 26, "problem": null}]}`},
		{Tool: "host_ups", Key: "name", Want: `{"items": [
			{"name": "desk", "model": "Box 700", "state": "online", "charge_percent": 64, "runtime_minutes": 12.5, "load_percent": 31, "problem": null},
			{"name": "rack", "state": "on battery", "problem": "on battery, 64% charged, 12.5 min left; its battery needs replacing"},
			{"name": "testing", "state": "calibrating", "problem": null}, {"name": "unplugged", "state": "unknown", "problem": "~Driver not connected"}]}`},
		{Tool: "host_drives", Key: "device", Want: `{"skipped": null, "items": [
			{"device": "/dev/sda", "health": "warning", "problem": "8 pending sectors", "celsius": 38},
			{"device": "/dev/sdb", "health": "asleep"}, {"device": "/dev/nvme0", "health": "ok", "life_used_percent": 3}]}`},
	}
}
