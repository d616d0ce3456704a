package systemd

import (
	"context"
	"path"
	"strings"
)

// Local is what an operator has set up for a unit under /etc/systemd/system.
type Local struct {
	// Text is that of its file and drop-ins there, one after the other.
	Text            string
	Enabled, Masked bool
}

// LocalSetup reads it for every unit. It costs far less than asking systemd for each file's state.
func (c *Client) LocalSetup(ctx context.Context) (map[string]Local, error) {
	const dir = "/etc/systemd/system/"
	files, err := c.machine.ReadFiles(ctx, dir+"*.service", dir+"*.timer", dir+"*.socket", dir+"*.mount", dir+"*.path", dir+"*.d/*.conf")
	if err != nil {
		return nil, err
	}
	links, err := c.machine.ReadLinks(ctx, dir+"*.*", dir+"*.wants/*", dir+"*.requires/*")
	units, linked := map[string]Local{}, map[string]bool{}
	for _, link := range links {
		name, top := path.Base(link.Path), path.Dir(link.Path)+"/" == dir
		if masks := string(link.Data) == "/dev/null"; link.Err == nil && (masks || !top) {
			unit := units[name]
			unit.Masked, unit.Enabled = unit.Masked || masks, unit.Enabled || !top
			units[name] = unit
		}
		// A link of another name is an alias.
		linked[link.Path] = link.Err == nil && path.Base(string(link.Data)) != name
	}
	for _, file := range files {
		if name, _, _ := strings.Cut(strings.TrimPrefix(file.Path, dir), ".d/"); file.Err == nil && !linked[file.Path] {
			unit := units[name]
			unit.Text += string(file.Data)
			units[name] = unit
		}
	}
	return units, err
}
