// Package files holds the host_file_ tools.
package files

import (
	"context"
	"slices"

	"labhand/backends/files"
	"labhand/backends/leads"
	"labhand/backends/machine"
	"labhand/schema"
)

// reader is a host's files as reads and plans see them.
type reader interface {
	Locate(ctx context.Context, path string, use files.Use) (files.Place, error)
	Expect(ctx context.Context, p files.Place, types ...string) error
	List(ctx context.Context, dir files.Place) ([]files.Entry, error)
	Tree(ctx context.Context, dir files.Place) (entries []files.Entry, left int, err error)
	Read(ctx context.Context, file files.Place, q files.Query) (files.Lines, error)
	Search(ctx context.Context, p files.Place, q files.Query) (files.Found, error)
	Vacated(ctx context.Context, dir files.Place) (files.Place, error)
	Open(ctx context.Context, file files.Place) (files.Text, error)
	Restore(ctx context.Context, path string, revision int) (files.Draft, files.Revision, error)
	Review(ctx context.Context, d files.Draft) (files.Checked, error)
	CanTruncate(ctx context.Context, file files.Place) error
	OwnerIDs(ctx context.Context, owner string) (uid, gid string, err error)
	Settings(ctx context.Context) ([]files.Entry, error)
	Leads() leads.Finder
	Findings(ctx context.Context) ([]schema.Finding, error)
}

// New declares the tools, for the hosts that have the key files.
func New(hosts []machine.Host, access files.Access) *schema.Module {
	m := schema.NewModule[reader, *files.Client]("files", "host")
	m.FileAge = machine.FileAge(hosts)
	for _, h := range hosts {
		if h.Config.Files != nil {
			m.AddTarget(h.Name, h.Address(), h.Config.TargetConfig, func() (reader, *files.Client, error) {
				client := access.On(h)
				return client, client, nil
			})
		}
	}

	readable := func(target string, args map[string]string) bool {
		return slices.ContainsFunc(hosts, func(h machine.Host) bool { return h.Name == target && access.On(h).MayRead(args["path"]) })
	}
	writable := func(target string, args map[string]string) bool {
		return slices.ContainsFunc(hosts, func(h machine.Host) bool { return h.Name == target && access.On(h).MayWrite(args["path"]) })
	}
	schema.Read(m, "host_file_list", "List a directory, with owners and modes.", list).Within(readable).
		Keywords("ls, folder contents, directory listing, who owns a file, file permissions, stat, modified time, browse")
	schema.Read(m, "host_file_read", "Read a file's lines. Logs from the end.", read).Within(readable).
		Keywords("cat, tail, head, less, view config file, /var/log, /etc, log file, rotated gz, zcat, nginx error.log")
	schema.Read(m, "host_file_search", "Find lines in the files under a directory.", search).Within(readable).
		Keywords("grep -r, find text in files, which file mentions, where is a setting, ripgrep, search configs")
	schema.Critical(m, "host_file_edit", "Replace text that occurs once in a file.", planEdit, write).Supplies(supplied("new")).
		Keywords("sed, nano, vim, fix typo, change config file, edit compose file, edit .env, edit unit file, modify setting")
	schema.Critical(m, "host_file_create", "Create a file and its directories. Overwrites nothing.", planCreate, write).Supplies(supplied("content")).
		Keywords("new file, write file, touch, mkdir, add compose file, add drop-in, add cron file, new config")
	schema.Critical(m, "host_file_restore", "Put back what a file held before labhand changed it.", planRestore, write).
		Keywords("undo edit, revert file, previous version of a file, revision, put config back")
	schema.Critical(m, "host_file_truncate", "Empty a log file. Its lines are lost.", planTruncate, truncate).Within(writable).
		Keywords("clear log file, huge log file, truncate -s 0, log file fills the disk, never rotated")
	schema.Critical(m, "host_file_permissions", "Set the owner or mode of a file or directory.", planPermissions, permit).
		Keywords("chown, chmod, permission denied, fix ownership, make executable, puid, bind mount owner")

	schema.Survey(m, "host_file_list", survey)
	schema.Checks(m, func(ctx context.Context, r reader) ([]schema.Finding, error) { return r.Findings(ctx) })
	m.Slice("files", "host_file_list host_file_read host_file_search host_file_edit host_file_create host_file_restore host_file_truncate host_file_permissions")
	m.Slice("stacks", "host_file_read host_file_edit host_file_create")
	m.Slice("repair", "host_file_list host_file_read host_file_edit host_file_permissions")
	m.Slice("triage", "host_file_read host_file_list")
	m.Words = "file files path"
	return m.Module
}

// locate lets the rules see a path before anything is said of it, even why a plan fails.
func locate(ctx context.Context, r reader, path string, use files.Use) (files.Place, error) {
	p, err := r.Locate(ctx, path, use)
	if err != nil {
		return p, err
	}
	return p, schema.Touch(ctx, objectOf(p))
}

// open is locate for a read, which needs one of these types of entry.
func open(ctx context.Context, r reader, path string, types ...string) (files.Place, error) {
	p, err := locate(ctx, r, path, files.ToRead)
	if err != nil {
		return p, err
	}
	return p, r.Expect(ctx, p, types...)
}

// objectOf names the resolved path. A link's name can bring on a stricter rule, but never a more lenient one.
func objectOf(p files.Place) schema.Object { return schema.Object{Name: p.Path, Roles: p.Names} }
