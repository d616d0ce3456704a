package files

import (
	"bytes"
	"context"
	"fmt"

	"labhand/backends/machine"
	"labhand/schema"
)

// CanTruncate fails unless a file is a log of text that the account may write. A database's log is data, and binary.
func (c *Client) CanTruncate(ctx context.Context, p Place) error {
	if err := c.Expect(ctx, p, TypeFile); err != nil {
		return err
	}
	if !IsLog(p.Path) {
		return schema.Errorf(schema.Invalid, "%s is not a log, by its name and directory, and only a log is emptied", p.Path)
	}
	if !p.may("w") {
		return schema.Errorf(schema.Denied, "labhand's account may not write %s", p.Path).Hint("%s", c.remedy())
	}
	_, err := c.Read(ctx, p, Query{Limit: 1})
	return err
}

// Truncate empties a file in place, so that a program which has it open goes on writing to it. It returns the bytes freed.
func (c *Client) Truncate(ctx context.Context, p Place) (freed uint64, _ error) {
	var out bytes.Buffer
	if err := c.run(ctx, p.Path, machine.Script{Text: call("empty", p.Path, p.Inode), Stdout: &out, Finish: true}); err != nil {
		return 0, err
	}
	var blocks, size uint64
	_, _ = fmt.Fscan(&out, &blocks, &size) // stat wrote them
	return blocks * size, nil
}
