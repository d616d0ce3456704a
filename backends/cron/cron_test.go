package cron

import (
	"strings"
	"testing"
	"time"

	"labhand/backends/systemd"
)

func TestALineGivesItsNextRunOrWhyItHasNone(t *testing.T) {
	saturday := time.Date(2026, 1, 3, 12, 0, 0, 0, time.UTC)
	table := Table{zone: time.FixedZone("", 3600), daemon: daemon{kind: debian}}
	for text, want := range map[string]string{
		"30 2 * * * root job\n":                              "2026-01-04T01:30",
		"  30\t2 * *  7\troot\tjob  \n\n":                    "2026-01-04T01:30",
		"0 1 20 * MON root either\n":                         "2026-01-05T00:00",
		"0 1 */2 * tue root both\n":                          "2026-01-13T00:00",
		"A = 'b c'\n@monthly root job\n":                     "2026-01-31T23:00",
		"30 2 * * * root job\r\n":                            "carriage return",
		"\ufeff30 2 * * * root job\n":                        "byte order mark",
		"30 2 * * * root job":                                "does not end in a newline",
		"# x\r30 2 * * * root job\r":                         "carriage returns alone",
		"1 2 * * * root date +%F\n":                          "at its first %",
		"1 2 * * * root cat a-$(date +%F)\n":                 "at its first %",
		"61 2 * * * root job\n":                              "not valid",
		"5/10 * * * * root job\n":                            "takes a step only",
		"5-55/10 */2 * * * root job\n":                       "2026-01-03T13:05",
		"0 0 ? * * root job\n":                               "knows no ?",
		"0 22-6 * * * root job\n":                            "runs backwards",
		"0 9 * * mon-sun root job\n":                         "runs backwards",
		"0 9 * * sun-mon,5-7 root job\n":                     "2026-01-04T08:00",
		"MAILTO=\"a\" # me\n1 2 * * * root job\n":            "something follows it",
		"MAILTO=\"\"\n30 2 * * * root job\n":                 "2026-01-04T01:30",
		"1 2 * * * root job\n\r\n":                           "another line has an error",
		"1 2 * * * root " + strings.Repeat("x", 1100) + "\n": "longer than cron takes",
		"30 2 * * * job\n":                                   "too few fields",
		"30 2 * * * root job\nnonsense\n":                    "another line has an error",
		"30 2 * * * root job\n# a comment":                   "2026-01-04T01:30",
	} {
		job := table.parse(systemTable, text, saturday)[0]
		if got := job.Next.UTC().Format(time.RFC3339) + job.Problem; !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestOnlyTheLastRunCounts(t *testing.T) {
	runs := runsOf([]systemd.Entry{
		{PID: "10", Message: "(root) CMD (mended)"}, {PID: "11", Message: "(root) CMD (date +%F )"},
		{Message: "(CRON) error (grandchild #10 failed with exit status 1)"}, {Message: "(CRON) error (grandchild #11 terminated by signal 9)"},
		{PID: "12", Message: "(root) CMD (mended)"},
		{PID: "13", Message: "(root) CMD ([14] numbered)"}, {Message: "(CRON) error (grandchild #14 failed with exit status 2)"},
	})
	for command, want := range map[string]string{"mended": "", `date +\%F % input`: "signal 9", "numbered": "exit status 2"} {
		if run := runs.Of(Job{User: "root", Command: command}); run == nil || run.Failure != want {
			t.Errorf("%s: got %+v, want %q", command, run, want)
		}
	}
}

func TestSyslogLinesOfLastYear(t *testing.T) {
	m := logPatterns().syslog.FindStringSubmatch("Dec 31 23:45:00 alpine cron.info crond[2201]: USER root pid 2400 cmd run-parts /etc/periodic/15min")
	if at := syslogTime(m[1], time.Date(2026, 1, 1, 0, 5, 0, 0, time.UTC)); at.Year() != 2025 || !strings.HasPrefix(m[3], "USER root") {
		t.Errorf("got %v and %q", at, m[3])
	}
}

func TestEachCauseIsOneFaultAndWhatIsMeantIsNone(t *testing.T) {
	const job, stock = "1 2 * * * root job\n", "17 * * * * root cd / && run-parts /etc/cron.hourly\n"
	for _, c := range []struct {
		kind       kind
		name, text string
		line       int
	}{
		{debian, "a", job + "nonsense\n" + job, 2}, {debian, "a.sh", job + job, 1}, {debian, "a", job + strings.TrimSpace(job), 1}, {absent, "a", stock + job + job, 2},
		{busybox, "a", stock + job + job, 2}, {debian, "a.dpkg-old", job, 0}, {absent, "a", stock, 0}, {busybox, "a", stock, 0},
		{debian, "a", "1 2 * * * root date +\\%F # 100% sure\n1 2 * * * root mail -s 'a b' root%Hello\n", 0},
	} {
		table := Table{zone: time.UTC, daemon: daemon{kind: c.kind}}
		table.Jobs = table.parse(systemDir+"/"+c.name, c.text, time.Now())
		if faults := table.Faults(); len(faults) != min(c.line, 1) || len(faults) > 0 && faults[0].Line != c.line {
			t.Errorf("%+v gives %+v", c, faults)
		}
	}
}
