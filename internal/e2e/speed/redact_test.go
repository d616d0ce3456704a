//go:build bench

package speed

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"labhand/schema"
	"labhand/schema/jsontree"
)

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// fastest is the least processor time of several runs, so that other programs hardly count.
func fastest(runs ...func()) []time.Duration {
	least := slices.Repeat([]time.Duration{time.Hour}, len(runs))
	for range 25 {
		for i, run := range runs { // in turns, so that a busy moment falls on all alike
			runtime.GC()
			began := processorTime()
			run()
			least[i] = min(least[i], processorTime()-began)
		}
	}
	return least
}

func numberedSecrets(n int) (secrets []string) {
	for i := range n {
		secrets = append(secrets, fmt.Sprintf("%08x-s3cret", uint32(i)*2654435761))
	}
	return secrets
}

// BenchmarkRedactOrdinaryLogs passes a mix of common formats through a log's redactor, line by line.
func BenchmarkRedactOrdinaryLogs(b *testing.B) {
	forms := []string{
		`10.0.0.7 - - [01/Mar/2026:10:00:00 +0000] "GET /api/items/%d?page=2 HTTP/1.1" 200 512 "https://app.example.com/" "Mozilla/5.0 (X11; Linux x86_64)"`,
		`{"level":"info","ts":1772359200.5,"logger":"http","msg":"handled request","request_id":"%d","status":200,"duration":0.004}`,
		`time="2026-03-01T10:00:00Z" level=warning msg="health check failed" container=%d error="context deadline exceeded"`,
		`2026-03-01 10:00:00.123 UTC [%d] LOG:  checkpoint complete: wrote 12 buffers (0.1%%); 0 WAL file(s) added, 0 removed`,
		`Failed password for invalid user admin from 192.0.2.7 port %d ssh2`,
		`	at org.example.sync.Worker.run(Worker.java:%d)`,
		`[INFO] connecting to postgres://app:pw%dxyz@db:5432/app with token=abc123def456`,
	}
	var lines []string
	var size int
	for i := range 20_000 {
		lines = append(lines, fmt.Sprintf(forms[i%len(forms)], i))
		size += len(lines[i])
	}
	for _, known := range []int{10, 1000} {
		b.Run(fmt.Sprint(known, "-known-secrets"), func(b *testing.B) {
			clean := schema.Redactor{}.With(numberedSecrets(known)...).Log()
			rate := float64(size) / 1e6 / fastest(func() { schema.Each(lines, clean) })[0].Seconds()
			if b.ReportMetric(rate, "MB/s"); rate < 20 {
				b.Errorf("%.1f MB/s is less than 20", rate)
			}
		})
	}
}

// BenchmarkRedactHostile compares the cost of ten times an input with that of the input.
func BenchmarkRedactHostile(b *testing.B) {
	var r schema.Redactor
	shapes := map[string]func(n int) func(){
		"args": func(n int) func() {
			argv := strings.Fields(strings.Repeat("-p -a -u x ", n))
			return func() { r.Args(argv) }
		},
		"value": func(n int) func() {
			value, _ := jsontree.Parse([]byte("[" + strings.Repeat(`"-p",{"key":"token: a"},`, n) + "0]"))
			return func() { r.Value(value) }
		},
		"known-secrets": func(n int) func() {
			secrets := numberedSecrets(1000)
			text, known := strings.Repeat(strings.Join(secrets, " "), n/1000), r.With(secrets...)
			return func() { known.Text(text) }
		},
		"known-overlapping": func(n int) func() {
			text, known := strings.Repeat("a", 10*n), r.With(strings.Repeat("a", n/10)+"b", "aaaaaa")
			return func() { known.Text(text) }
		},
		"env-file": func(n int) func() {
			text := strings.Repeat("A=\"b\nC='d\n", n)
			return func() { r.EnvFile(text) }
		},
	}
	for name, unit := range map[string]string{
		"json-keys": `{"key":1700000000000,"doc_count":3},`, "labels": "token:", "assignments": "key=", "prose": "password is ", "quotes": `key="key='`,
		"escapes": `key=\\\"`, "urls": "a://b:", "flags": "mysql curl -u ", "pem": "-----BEGIN PRIVATE KEY-----", "hashes": "$2y$", "xml": "<key>",
		"cookies": "cookie: a=b; ", "bearers": "bearer ", "one-word": "a", "secrets": "password=abc1 ", "blocks": "password: |\n  a\n", "lists": `key=["a",`,
	} {
		shapes[name] = func(n int) func() {
			text := strings.Repeat(unit, 20*n/len(unit))
			return func() { r.Text(text) }
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		b.Run(name, func(b *testing.B) {
			// The small input runs ten times, so that both are timed over the same span.
			small, large := shapes[name](2000), shapes[name](20_000)
			least := fastest(large, func() {
				for range 10 {
					small()
				}
			})
			ten, one := least[0], least[1]/10
			b.ReportMetric(ten.Seconds()*1000, "ms")
			if b.ReportMetric(float64(ten)/float64(one), "x-for-10x"); ten > 12*one {
				b.Errorf("ten times the input costs %s, against %s", ten, one)
			}
		})
	}
}
