package docker

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

const someTime = "2026-01-31T10:00:00.000000001Z "

func frame(stream byte, text string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{stream, 0, 0, 0}, uint32(len(someTime+text))), someTime+text...)
}

func linesOf(t *testing.T, log []byte, tty bool) (texts []string, entries int) {
	t.Helper()
	entries, err := splitLog(bytes.NewReader(log), tty, func(line LogLine) {
		if line.Time.Nanosecond() != 1 {
			t.Errorf("%.20q has the time %s", line.Text, line.Time)
		}
		texts = append(texts, line.Text)
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts, entries
}

func TestACharacterSplitAcrossFramesIsWhole(t *testing.T) {
	log := slices.Concat(frame(1, "caf\xc3"), frame(2, "in between\n"), frame(1, "\xa9\n"), frame(1, "\n"), frame(1, "no newline"))
	if got, entries := linesOf(t, log, false); !slices.Equal(got, []string{"in between", "café", "", "no newline"}) || entries != 5 {
		t.Errorf("got %q in %d entries", got, entries)
	}
}

func TestATerminalsLongLineHasNoTimesInside(t *testing.T) {
	part := strings.Repeat("x", 16<<10)
	got, entries := linesOf(t, []byte(someTime+part+someTime+"end\r\n"+someTime+"next\r\n"), true)
	if !slices.Equal(got, []string{part + "end", "next"}) || entries != 3 {
		t.Errorf("got %.50q in %d entries", got, entries)
	}
}

func TestALineWithoutEndIsBounded(t *testing.T) {
	got, _ := linesOf(t, bytes.Repeat(frame(1, strings.Repeat("x", 16<<10)), 200), false)
	if len(got) != 1 || len(got[0]) != maxLineBytes {
		t.Errorf("got %d lines, the first of %d bytes", len(got), len(got[0]))
	}
}

func TestWhatALongLineLosesIsCounted(t *testing.T) {
	part := strings.Repeat("x", 16<<10)
	for tty, log := range map[bool][]byte{
		false: append(bytes.Repeat(frame(1, part), 200), frame(1, "end\n")...),
		true:  []byte(strings.Repeat(someTime+part, 200) + someTime + "end\r\n"),
	} {
		var got []LogLine
		entries, err := splitLog(bytes.NewReader(log), tty, func(line LogLine) { got = append(got, line) })
		if err != nil || entries != 201 || len(got) != 1 || strings.Trim(got[0].Text, "x") != "" || len(got[0].Text)+got[0].Dropped != 200*len(part)+len("end") {
			t.Errorf("with tty %v: %d lines in %d entries, %d bytes dropped, %v", tty, len(got), entries, got[0].Dropped, err)
		}
	}
}
