package files

import (
	"context"
	"path"
	"slices"
	"strings"

	"labhand/schema"
)

// watchDepth reaches a stack's own config directory, and stays out of most of its data.
const watchDepth = 4

// Settings lists the files under files.write that look like settings. What programs write by
// themselves, such as logs and databases, would drown the changes that people make.
func (c *Client) Settings(ctx context.Context) (all []Entry, _ error) {
	for _, root := range c.config.Write {
		p, err := c.Locate(ctx, root, ToRead)
		if err != nil {
			return nil, err
		}
		switch p.Type {
		case TypeFile:
			all = append(all, p.Entry)
		case TypeDirectory:
			entries, err := c.entries(ctx, p.Path, ".", "-xdev", "-maxdepth", watchDepth, "-type", "f", "-size", "-1024k")
			// A directory that this account may not enter is left out at every look alike.
			if err != nil && len(entries) == 0 {
				return nil, err
			}
			all = append(all, schema.Where(entries, func(e Entry) bool { return isSetting(e.Path) && c.forbidden(e.Path) == "" })...)
		}
	}
	return all, nil
}

func isSetting(file string) bool {
	const endings = ".yaml .yml .conf .cfg .cnf .ini .toml .env .service .timer .sh .caddy"
	name := path.Base(file)
	return within(file, "/etc") || slices.Contains(strings.Fields(endings), path.Ext(name)) || slices.Contains([]string{"Caddyfile", "Dockerfile", "config.json", "settings.json", "config.xml"}, name)
}
