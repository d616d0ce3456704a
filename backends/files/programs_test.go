package files

import (
	"context"
	"strings"
	"testing"

	"labhand/backends/machine"
)

// withPath is a machine whose scripts find only the programs in one directory.
type withPath struct {
	machine.Machine
	dir string
}

func (m withPath) RunScript(ctx context.Context, script machine.Script) error {
	script.Text = "PATH=" + machine.Quote(m.dir) + "\n" + script.Text
	return m.Machine.(machine.Shell).RunScript(ctx, script)
}

func TestASearchWithoutAProgramIsRightOrNamesIt(t *testing.T) {
	const programs = "stat readlink dd find grep head tail wc gzip"
	for _, missing := range append(strings.Fields(programs), "") {
		s := newSite(t)
		s.sh(`echo needle >ro/a.log; gzip <ro/a.log >ro/a.log.1.gz; echo >ro/a.log.2.xz
			mkdir bin; for p in ` + programs + `; do [ $p = "` + missing + `" ] || ln -s "$(command -v $p)" bin; done`)
		s.host.Machine = withPath{s.host.Machine, s.dir + "/bin"}
		for name, skipped := range map[string]int{"ro": 2, "ro/a.log.1.gz": 0} {
			var found Found
			place, err := s.Locate(t.Context(), s.dir+"/"+name, ToRead)
			if err == nil {
				found, err = s.Search(t.Context(), place, Query{Contains: "needle", Limit: 5})
			}
			named := missing != "" && err != nil && (strings.Contains(err.Error(), missing+" is not installed") || strings.Contains(err.Error(), missing+": not found"))
			if !named && (err != nil || len(found.Matches) != 1 || len(found.Skipped) != skipped) {
				t.Errorf("%s without %q: %+v, %v", name, missing, found, err)
			}
		}
	}
}
