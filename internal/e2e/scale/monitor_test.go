//go:build bench

package scale

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"labhand/internal/e2e/rig"
	"labhand/internal/history"
	"labhand/schema"
)

const hosts, containers = 10, 500

// BenchmarkMonitorYear writes a year for 10 hosts and 500 containers. Where only a day's or an hour's
// summary will be left, it takes one look for that day or hour, which leaves files of the same size.
func BenchmarkMonitorYear(b *testing.B) {
	l := metered(b, rig.Setup{Config: `hosts: {h7: {docker: "unix:///nowhere", modules: [docker]}}`})
	var figures []history.Figure
	for i := range containers + 4*hosts {
		host := fmt.Sprint("h", i%hosts)
		series := history.Series{Site: "host:" + host, Target: host, Tool: "docker_containers", Kind: "container"}
		series.Object = schema.Object{Name: fmt.Sprintf("stack%d-app-1", i), Groups: []string{fmt.Sprint("stack", i)}, Roles: []string{"app"}}
		for _, series.Metric = range []schema.Metric{schema.CPUPercent, schema.MemoryMB} {
			figures = append(figures, history.Figure{Series: series, Value: float64(i)})
		}
	}
	const day = 24 * time.Hour
	dir, now := filepath.Join(l.Dir, "state"), time.Now()
	store := history.Open(dir)
	for at := now.Add(-365 * day); at.Before(now); {
		must(b, store.AddFigures(at, figures))
		must(b, store.Prune(at, 400*day))
		switch age := now.Sub(at); {
		case age > 37*day:
			at = at.Add(day)
		case age > 50*time.Hour:
			at = at.Add(time.Hour)
		default:
			at = at.Add(time.Minute)
		}
	}
	must(b, store.SaveMemory(&history.Memory{FirstLook: now.Add(-365 * day), LastLook: time.Now(), Every: time.Hour}))
	var size int64
	must(b, filepath.Walk(filepath.Join(dir, "history"), func(_ string, info fs.FileInfo, err error) error { size += info.Size(); return err }))
	over := func(since string) usage {
		return call(since, always(`{"items": [{"lowest": 7}, {"highest": 7}]}`), "lab_trend", "name=stack7-app-1", "since="+since).measure(b, l, 0)
	}
	oneDay, year := over("1d"), over("365d")
	b.ReportMetric(float64(size)/1e6, "MB")
	b.ReportMetric(oneDay.wallMS, "day-ms")
	b.ReportMetric(year.wallMS/oneDay.wallMS, "year/day")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkMonitorWatching has the service watch one lab host over SSH under ten names, with 50 running
// containers. It looks each 15 s, and the processor time is given for a look each minute.
func BenchmarkMonitorWatching(b *testing.B) {
	const looks, every = 4, 15 * time.Second
	here, there := rig.Boot(b), rig.Boot(b)
	here.Trust(b, there)
	there.Plant(b, "healthy")
	there.Sh(b, fmt.Sprintf(`for i in $(seq %d); do docker run -d --network none --name app$i -e TZ=UTC -e TOKEN=x$i localhost/busybox sleep 10000; done`, containers/hosts-1))
	config := fmt.Sprintf("monitor: {every: %s}\nhosts:\n", every)
	for i := range hosts {
		config += fmt.Sprintf("  h%d: {%s}\n", i, rig.SSHKeys("root"))
	}
	l := rig.New(b, rig.Setup{Lab: here, Config: config})
	here.Sh(b, fmt.Sprintf("systemd-run -q -u watch -E LABHAND_CONFIG=%[1]s -E LABHAND_STATE_DIR=%[1]s/state /share/labhand serve", l.Inside))
	read := func(script string) (n float64) {
		_, err := fmt.Sscan(here.Sh(b, "cd /proc/$(systemctl show -P MainPID watch); "+script), &n)
		must(b, err)
		return n
	}
	const cpuSeconds = "awk '{print ($14 + $15 + $16 + $17) / 100}' stat"
	time.Sleep(every + every*2/3)
	before := read(cpuSeconds)
	time.Sleep(looks * every)
	b.ReportMetric(100*(read(cpuSeconds)-before)/looks/60, "%-of-a-core")
	b.ReportMetric(read("awk '/VmHWM/ {print $2 / 1024}' status"), "peak-MiB")
	b.ReportMetric(0, "ns/op")
	call("", always(`{"total": 20, "skipped": null}`), "lab_trend", "name=app1").run(b, l, 0)
}
