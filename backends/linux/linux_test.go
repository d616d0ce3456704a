package linux

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"labhand/backends/machine"
)

// rooted is a machine whose files are in a directory. It can run nothing.
type rooted struct {
	machine.Machine
	dir string
}

func (r rooted) ReadFiles(ctx context.Context, patterns ...string) ([]machine.File, error) {
	var inside []string
	for _, pattern := range patterns {
		inside = append(inside, r.dir+pattern)
	}
	files, err := machine.Local{}.ReadFiles(ctx, inside...)
	for i := range files {
		files[i].Path = strings.TrimPrefix(files[i].Path, r.dir)
	}
	return files, err
}

func (rooted) Run(context.Context, machine.Command) error { return machine.ErrNoProgram }

func hostWith(t *testing.T, files map[string]string) *Host {
	dir := t.TempDir()
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(dir+path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(dir+path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return New(rooted{dir: dir}, time.Minute)
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDegradedArraysAndPoolsAreUnhealthy(t *testing.T) {
	disks, err := hostWith(t, map[string]string{
		"/proc/self/mountinfo": "", "/proc/spl/kstat/zfs/rpool/state": "ONLINE\n", "/proc/spl/kstat/zfs/tank/state": "DEGRADED\n",
		"/proc/mdstat": `Personalities : [raid1] [raid5]
md0 : active (auto-read-only) raid1 sdb1[1] sda1[0]
      1000 blocks super 1.2 [2/2] [UU]

md1 : active raid5 sde[3] sdd[1](F) sdc[0]
      2000 blocks level 5, 64k chunk, algorithm 2 [3/2] [U_U]
      [==>..................]  recovery = 12.6% (126/1000) finish=127.5min speed=33440K/sec

md2 : inactive sdf[0](S)
      1000 blocks super 1.2

md3 : active raid1 sdg1[1] sdh1[0]
      1000 blocks super 1.2 [3/2] [UU_]

md9 : active raid1 sda4[0] sdb4[1]
      458880 blocks super 1.0 [12/2] [UU__________]

unused devices: <none>`,
	}).Disks(t.Context())
	equal(t, err, nil)
	equal(t, disks.Arrays, []Array{
		{Name: "md0", Kind: "raid1", State: "active", Healthy: true},
		{Name: "md1", Kind: "raid5", State: "degraded, 2 of 3 devices", Failed: []string{"sdd"}, Activity: "recovery 12.6%"},
		{Name: "md2", Kind: "raid", State: "inactive"},
		{Name: "md3", Kind: "raid1", State: "degraded, 2 of 3 devices"}, {Name: "md9", Kind: "raid1", State: "active", Healthy: true},
		{Name: "rpool", Kind: "zfs", State: "online", Healthy: true}, {Name: "tank", Kind: "zfs", State: "degraded"},
	})
}

func TestTheCacheOfZFSIsAvailableAndAnImpossibleTemperatureIsNone(t *testing.T) {
	s, err := hostWith(t, map[string]string{
		"/proc/meminfo": "MemTotal: 1000 kB\nMemAvailable: 10 kB\n", arcFile: "name type data\nc_min      4    102400\nsize       4    819200\n",
		"/sys/class/hwmon/hwmon0/name": "board", "/sys/class/hwmon/hwmon0/temp1_input": "46000", "/sys/class/hwmon/hwmon0/temp2_input": "3892313000",
	}).Status(t.Context())
	equal(t, err, nil)
	equal(t, *s.MemoryAvailable, 710.0*1024)
	equal(t, s.Sensors, []Sensor{{Name: "board temp1", Celsius: 46}})
}

func TestABtrfsThatLacksADeviceIsDegraded(t *testing.T) {
	const dir = "/sys/fs/btrfs/"
	disks, err := hostWith(t, map[string]string{
		"/proc/self/mountinfo": "",
		dir + "a1/label":       "pool\n", dir + "a1/devinfo/1/missing": "0\n", dir + "a1/devinfo/2/missing": "1\n",
		dir + "b2/label": "", dir + "b2/devinfo/1/missing": "0\n", dir + "b2/devinfo/3/missing": "0\n",
		dir + "c3/label": "single\n", dir + "c3/devinfo/1/missing": "0\n",
	}).Disks(t.Context())
	equal(t, err, nil)
	equal(t, disks.Arrays, []Array{
		{Name: "pool", Kind: "btrfs", State: "degraded, 1 of 2 devices", Failed: []string{"devid 2"}},
		{Name: "b2", Kind: "btrfs", State: "all 2 devices present", Healthy: true},
	})
}

func TestSensorsAreReadButDisksAreLeftAsleep(t *testing.T) {
	s, err := hostWith(t, map[string]string{
		"/proc/meminfo": "MemTotal: 4 kB\n", "/sys/class/hwmon/hwmon0/name": "coretemp\n", "/sys/class/hwmon/hwmon0/temp1_input": "51500\n",
		"/sys/class/hwmon/hwmon0/temp1_label": "Core 0\n", "/sys/class/hwmon/hwmon0/temp1_crit": "100000\n", "/sys/class/hwmon/hwmon0/temp2_input": "-128000\n",
		"/sys/class/hwmon/hwmon1/name": "drivetemp\n", "/sys/class/hwmon/hwmon1/temp1_input": "30000\n",
		"/sys/class/thermal/thermal_zone0/type": "cpu-thermal\n", "/sys/class/thermal/thermal_zone0/temp": "40000\n",
	}).Status(t.Context())
	equal(t, err, nil)
	equal(t, s.Sensors, []Sensor{{"coretemp Core 0", 51.5, new(100.0)}, {"cpu-thermal", 40, nil}})
	equal(t, []*float64{s.Memory, s.MemoryAvailable, s.Some["cpu"]}, []*float64{new(4096.0), nil, nil})
	equal(t, s.RebootRequired, (*bool)(nil))
}

func TestOnlyAFileSystemThatWasMeantToBeWritableIsRemounted(t *testing.T) {
	all, hidden := filesystems(`1 0 8:1 / / ro - ext4 /dev/sda1 rw
2 1 8:2 / /archive ro - ext4 /dev/sda2 ro
3 1 8:3 / /data ro - ext4 /dev/sda3 ro
4 1 8:4 / /new ro - ext4 /dev/sda4 rw,emergency_ro
5 1 0:20 /systemd/inaccessible/dir /home ro - tmpfs tmpfs rw
6 1 0:21 / /scratch ro - tmpfs tmpfs ro
`, "tmpfs /scratch tmpfs defaults\n/dev/sda2 /archive ext4 ro 0 0\n/dev/sda3 /data/ ext4 errors=remount-ro 0 0\n/dev/sda5 /home ext4\n")
	remounted := map[string]bool{}
	for _, f := range all {
		remounted[f.Mount] = f.Remounted
	}
	equal(t, remounted, map[string]bool{"/": false, "/archive": false, "/data": true, "/new": true, "/scratch": true})
	equal(t, hidden, []string{"/home"})
}

func TestOwnersAreFoundInBothCgroupVersions(t *testing.T) {
	id := strings.Repeat("ab12", 16)
	for cgroups, want := range map[string]Owner{
		"0::/system.slice/nginx.service":                           {Unit: "nginx.service"},
		"2:cpu:/\n1:name=systemd:/system.slice/cron.service\n":     {Unit: "cron.service"},
		"0::/user.slice/user-1.slice/user@1.service/app/a.service": {Unit: "user@1.service"},
		"0::/system.slice/docker-" + id + ".scope":                 {Container: id[:12]},
		"0::/machine.slice/libpod-" + id + ".scope/container":      {Container: id[:12]},
		"0::/lxc/101/ns/system.slice/ssh.service":                  {Container: "101"},
		"0::/": {},
	} {
		equal(t, ownerOf(cgroups), want)
	}
}

func TestAKernelWithoutMemAvailableHasItsMemoryRead(t *testing.T) {
	s, err := hostWith(t, map[string]string{
		"/proc/meminfo": "MemTotal: 1000 kB\nMemFree: 10 kB\nBuffers: 5 kB\nCached: 100 kB\nSwapCached: 7 kB\nShmem: 40 kB\nSReclaimable: 2 kB\n",
	}).Status(t.Context())
	equal(t, err, nil)
	equal(t, s.MemoryAvailable, new(77.0*1024))
}

// printing is a machine on which every program prints one text, and ends one way.
type printing struct {
	machine.Machine
	text string
	err  error
}

func (p printing) Run(_ context.Context, command machine.Command) error {
	_, _ = command.Stdout.Write([]byte(p.text))
	return p.err
}

func TestWhatCannotBeReadIsNoEmptyAnswer(t *testing.T) {
	// A directory in a file's place can't be read by root either.
	h := hostWith(t, map[string]string{"/etc/passwd": "", "/etc/group/x": "", "/proc/self/net/tcp": "", "/proc/self/net/udp/x": "", "/proc/7/comm": "app"})
	if _, err := h.Accounts(t.Context()); err == nil {
		t.Error("the accounts have no groups, and no error")
	}
	if _, err := h.Sockets(t.Context()); err == nil {
		t.Error("there are no UDP sockets, and no error")
	}
	if _, err := New(printing{h.machine, "4.0K /srv\n", nil}, time.Minute).DirSizes(t.Context(), "/srv"); err == nil {
		t.Error("the directory is empty, with no error")
	}
	if own, err := New(printing{h.machine, "/proc/7/maps\n", &machine.ExitError{Code: 2}}, time.Minute).Outdated(t.Context()); err == nil || len(own) != 1 {
		t.Errorf("an account that sees only its own processes gets %v and %v", own, err)
	}
}
