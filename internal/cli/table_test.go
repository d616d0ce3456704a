package cli

import (
	"os/exec"
	"strings"
	"testing"

	"labhand/schema/jsontree"
)

func TestAResultReadsAsATableThatSaysWhatIsMissing(t *testing.T) {
	for result, want := range map[string]string{
		`{"total": 0, "items": []}`:                              "Nothing found.\n",
		`{"total": 0, "items": [], "deleted": [{"path": "/a"}]}`: "deleted:\n  PATH\n  /a\n",
		`{"stdout": "4\t/etc\n"}`:                                "stdout:\n  4    /etc\n",
		`{"total": 3, "items": []}`:                              "Nothing at this offset; the list has 3.\n",
		`{"total": 0, "items": [], "skipped": [{"source": "nas", "reason": "it is down."}]}`: "Nothing found.\n\nNot checked: nas: it is down.\n",
		`{"total": 5, "omitted": 3, "next_offset": 2, "items": [{"name": "a", "up": true}, {"name": "b", "code": 0, "up": false}]}`: "NAME  CODE  UP\n" +
			"a     -     true\nb     0     false\n\n3 more of 5. Go on with offset=2\n",
		`{"items": [{"text": "a\tb\u001b[2J"}], "more": true, "cursor": "s=1;i=2"}`: "TEXT\n" + `a\tb\x1b[2J` + "\n\nThere is more. Go on with 'cursor=s=1;i=2'\n",
		`{"next": {"tool": "host_file_read", "args": {"path": "/my files/$(id)"}}}`: "next:  host_file_read path='/my files/$(id)'\n",
	} {
		value, err := jsontree.Parse([]byte(result))
		var got strings.Builder
		if writeResult(&got, value); err != nil || got.String() != want {
			t.Errorf("%s: %v\n got %q\nwant %q", result, err, &got, want)
		}
	}
}

func TestAShellReadsASuggestedCallBackAsItWas(t *testing.T) {
	for _, word := range []string{"plain", "it's $(id)", `a\nb`, "line 1\nit's \\n\t$(id)\x1b[2Jface"} {
		if out, err := exec.Command("bash", "-c", "printf %s "+typed(word)).Output(); err != nil || string(out) != word {
			t.Errorf("%q is shown as %s, and read as %q: %v", word, typed(word), out, err)
		}
	}
}
