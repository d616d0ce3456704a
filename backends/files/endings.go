package files

import (
	"bytes"

	"labhand/schema"
	"labhand/schema/redact"
)

// withoutCRLF drafts the file with a line feed in place of each CRLF.
func (t Text) withoutCRLF() Draft {
	var content []byte
	// moved has the new offset of each byte, and of the end.
	moved := make([]int, len(t.Content)+1)
	for i, b := range t.Content {
		if !bytes.HasPrefix(t.Content[i:], []byte("\r\n")) {
			content = append(content, b)
		}
		moved[i+1] = len(content)
	}
	d := t.draft(content)
	d.DropsCRLF, d.hidden = true, schema.Each(t.hidden, func(s redact.Span) redact.Span { return redact.Span{Start: moved[s.Start], End: moved[s.End]} })
	return d
}

// ofEndings adds to the error of an edit that may have been meant for the file's line endings.
func (t Text) ofEndings(e *schema.Error) error {
	if !bytes.Contains(t.Content, []byte("\r\n")) {
		return e
	}
	return e.Hint(`The file's lines end in CRLF, which an edit keeps. To make them all LF, give "\r\n" as old and "\n" as new`)
}
