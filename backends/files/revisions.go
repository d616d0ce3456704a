package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"labhand/schema"
)

// keepRevisions is how long replaced content is kept.
const keepRevisions = 30 * 24 * time.Hour

// Revision is what a file held until labhand changed it. Its content is in a file of its own.
type Revision struct {
	// Number counts a file's revisions. It is no digest, which would let a hidden value be guessed.
	Number   int       `json:"number"`
	Replaced time.Time `json:"replaced"`
	// Absent is set if there was no file. Directories are then those that were made for it.
	Absent      bool     `json:"absent,omitempty"`
	Directories []string `json:"directories,omitempty"`
	Owner       string   `json:"owner,omitempty"`
	Mode        uint32   `json:"mode,omitempty"`
}

// history lists one file's revisions, oldest first.
type history struct {
	Path      string     `json:"path"`
	Last      int        `json:"last"`
	Revisions []Revision `json:"revisions"`
}

// stateName is where something about a file is kept. A host's name may be given to another machine, so its address counts.
func (c *Client) stateName(kind, file string) string {
	host := c.host.Config.SSH[strings.LastIndex(c.host.Config.SSH, "@")+1:]
	return filepath.Join("files", kind, schema.Digest([]byte(host+"\x00"+file)))
}

func (c *Client) contentName(file string, number int) string {
	return fmt.Sprintf("%s-%d.json", c.stateName("contents", file), number)
}

func (r Revision) expired() bool { return time.Since(r.Replaced) > keepRevisions }

// Revisions lists a file's revisions, oldest first.
func (c *Client) Revisions(file string) ([]Revision, error) {
	var h history
	err := c.store.Load(c.stateName("revisions", file)+".json", &h)
	return slices.DeleteFunc(h.Revisions, Revision.expired), err
}

// Restore drafts the return of a revision, or of the last if number is 0. The file may be gone, or
// have been left in pieces.
func (c *Client) Restore(ctx context.Context, given string, number int) (Draft, Revision, error) {
	p, err := c.Locate(ctx, given, ToWrite)
	if err != nil {
		return Draft{}, Revision{}, err
	}
	t, err := c.load(ctx, p)
	if err != nil {
		return Draft{}, Revision{}, err
	}
	r, err := c.revision(p.Path, number)
	if err != nil {
		return Draft{From: t}, r, err
	}
	var content *[]byte
	if err := c.store.Load(c.contentName(p.Path, r.Number), &content); err != nil {
		return Draft{}, r, err
	} else if content == nil {
		return Draft{}, r, schema.Errorf(schema.NotFound, "revision %d of %s has been removed from the state directory", r.Number, p.Path)
	}
	d := t.Rewrite(*content)
	d.Removes, d.mode, d.owner, d.emptied = r.Absent, r.Mode, r.Owner, r.Directories
	return d, r, nil
}

func (c *Client) revision(file string, number int) (Revision, error) {
	kept, err := c.Revisions(file)
	if err != nil {
		return Revision{}, err
	}
	for _, r := range slices.Backward(kept) {
		if number == 0 || r.Number == number {
			return r, nil
		}
	}
	if len(kept) == 0 {
		return Revision{}, schema.Errorf(schema.NotFound, "no earlier content of %s is kept", file).Hint("labhand keeps what it replaced itself, for 30 days")
	}
	return Revision{}, schema.Errorf(schema.NotFound, "%s has no revision %d", file, number).
		Hint("Kept: %s", strings.Join(schema.Each(kept, func(r Revision) string { return strconv.Itoa(r.Number) }), ", "))
}

// keep stores what a draft replaces, and where the secrets are that it leaves without a label.
func (c *Client) keep(d Draft) (number int, err error) {
	c.expire()
	from, h := d.From, history{}
	if err := c.store.Update(c.stateName("revisions", from.Path)+".json", &h, func() error {
		h.Path, h.Last = from.Path, h.Last+1
		h.Revisions = append(slices.DeleteFunc(h.Revisions, Revision.expired),
			Revision{Number: h.Last, Replaced: time.Now(), Absent: from.Type == "", Directories: d.NewDirectories(), Owner: from.IDs, Mode: from.Mode})
		return nil
	}); err != nil {
		return 0, err
	}
	var content []byte
	err = c.store.Update(c.contentName(from.Path, h.Last), &content, func() error {
		content = append([]byte{}, from.Content...)
		return nil
	})
	if unlabelled := d.unlabelled(); err == nil && len(unlabelled) > 0 {
		var kept keptSecrets
		err = c.store.Update(c.stateName("hidden", from.Path)+".json", &kept, func() error {
			kept.add(d.Content, unlabelled)
			return nil
		})
	}
	if err != nil {
		return 0, errors.Join(err, c.forget(from.Path, h.Last))
	}
	return h.Last, nil
}

// forget drops the revision of a change that was not made.
func (c *Client) forget(file string, number int) error {
	_ = os.Remove(filepath.Join(c.store.Dir(), c.contentName(file, number))) // or else it expires
	var h history
	return c.store.Update(c.stateName("revisions", file)+".json", &h, func() error {
		h.Revisions = slices.DeleteFunc(h.Revisions, func(r Revision) bool { return r.Number == number })
		return nil
	})
}

// expire deletes every host's old contents. What it can't delete, the next change tries again.
func (c *Client) expire() {
	dir := filepath.Join(c.store.Dir(), "files", "contents")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepRevisions {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
