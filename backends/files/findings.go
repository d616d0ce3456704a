package files

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"labhand/backends/machine"
	"labhand/schema"
)

// Findings tests each configured path, and that each program under validate is there. It runs none of them.
func (c *Client) Findings(ctx context.Context) (findings []schema.Finding, err error) {
	if _, err := c.output(ctx, "the programs that the tools run", call("programs")); err != nil {
		return nil, err
	}
	for _, use := range []Use{ToRead, ToWrite} {
		paths, key := c.config.Read, "read "
		if use == ToWrite {
			paths, key = c.config.Write, "write "
		}
		faults, _ := schema.Map(ctx, 4, paths, func(ctx context.Context, file string) (string, error) { return reason(c.try(ctx, file, use)), nil })
		for i, file := range paths {
			findings = append(findings, schema.Finding{What: key + file, Fault: faults[i]})
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(c.config.Validators)) {
		finding, program := schema.Finding{What: "validate " + dir}, c.config.Validators[dir][0]
		holdsWritable := slices.ContainsFunc(c.config.Write, func(file string) bool { return within(file, dir) })
		if _, err := c.output(ctx, program, "command -v "+machine.Quote(program)); err != nil {
			finding.Fault = program + " is not installed, so every change there would be undone."
		} else if allowed, _ := c.Allows(ctx, dir, ToWrite); !allowed && !holdsWritable {
			finding.Fault, finding.Minor = "Nothing there is under files.write, so it never runs.", true
		}
		findings = append(findings, finding)
	}
	return findings, nil
}

func reason(err error) string {
	if err == nil {
		return ""
	}
	return schema.AsError(err).Reason()
}

func (c *Client) try(ctx context.Context, file string, use Use) error {
	p, err := c.Locate(ctx, file, use)
	if err != nil {
		return err
	}
	switch {
	case p.Type == "" && c.host.IsLocal() && withinAny(p.Path, "/home", "/root", "/tmp", "/var/tmp"):
		return schema.Errorf(schema.NotFound, "it does not exist, or labhand's unit hides it").Hint("%s", c.remedy())
	case p.Type == "":
		return errors.New("it does not exist")
	case !p.may("r") || p.Type == TypeDirectory && !p.may("x"):
		return schema.Errorf(schema.Denied, "labhand's account may not read it").Hint("%s", c.remedy())
	case use == ToWrite && p.Type == TypeDirectory:
		return c.writable(ctx, Place{nearest: p.Entry, rights: p.rights})
	case use == ToWrite:
		return cmp.Or(c.Expect(ctx, p, TypeFile), c.writable(ctx, p))
	default:
		return c.Expect(ctx, p, TypeFile, TypeDirectory)
	}
}
