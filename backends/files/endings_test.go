package files

import (
	"testing"

	"labhand/schema"
)

func TestWindowsLineEndingsAreToldAndCanBeConverted(t *testing.T) {
	s := newSite(t)
	s.put("rw/run.sh", "#!/bin/sh\r\nlogin --password hunter2hunter2\r\necho 'a\rb'\n")
	if lines, err := s.read("rw/run.sh", Query{Limit: 5}); err != nil || !lines.CRLF() {
		t.Errorf("got %+v, %v", lines, err)
	}
	_, err := s.text("rw/run.sh").Replace("#!/bin/sh\r\n", "#!/bin/sh\n")
	wantError(t, err, schema.Invalid, `give "\r\n" as old`)
	d := s.write(s.text("rw/run.sh").Replace("\r\n", "\n"))
	if got := s.sh("cat rw/run.sh"); got != "#!/bin/sh\nlogin --password hunter2hunter2\necho 'a\rb'\n" {
		t.Errorf("the file holds %q", got)
	}
	if got := string(d.masked()); got != "#!/bin/sh\nlogin --password x\necho 'a\rb'\n" {
		t.Errorf("the approver sees %q", got)
	}
	if lines, err := s.read("rw/run.sh", Query{Limit: 5}); err != nil || lines.CRLF() {
		t.Errorf("got %+v, %v", lines, err)
	}
}
