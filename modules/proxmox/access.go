package proxmox

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

func accessTools(m module) {
	schema.Read(m, "pve_access", "What the API token can't see or do, with the pveum command that fixes each.", showAccess).
		Keywords("permissions, privileges, permission denied, 403, token rights, acl, role, why is the list empty, pveum")
}

// ability is something that the tools do, with the privileges that it takes.
type ability struct {
	what, role, privileges string
	// basic marks those without which the module is of no use.
	basic bool
}

func abilities(major int) []ability {
	agent := "VM.GuestAgent.Audit"
	if major < 9 {
		agent = "VM.Monitor"
	}
	return []ability{
		{"see guests", "Guests", "VM.Audit Pool.Audit", true},
		{"see nodes, drives, HA, jobs and others' tasks", "Nodes", "Sys.Audit SDN.Audit", true},
		{"see storage", "Storage", "Datastore.Audit", true},
		{"see, make or delete backups", "Backups", "VM.Backup Datastore.AllocateSpace", false},
		{"see addresses and file systems in VMs", "Agent", agent, false},
		{"read node logs", "Logs", "Sys.Syslog", false},
		{"list updates or stop others' tasks", "Updates", "Sys.Modify", false},
		{"start or stop guests", "Power", "VM.PowerMgmt", false},
		{"take, roll back or delete snapshots", "Snapshots", "VM.Snapshot", false},
		{"change guests' settings", "Settings", "VM.Config.CPU VM.Config.Memory VM.Config.Options", false},
		{"list or grow guests' disks", "Disks", "VM.Config.Disk Datastore.AllocateSpace", false},
		{"create, clone, restore or delete guests", "Create", "VM.Allocate VM.Clone VM.Config.Network Datastore.AllocateSpace SDN.Use Mapping.Use", false},
		{"migrate guests", "Migrate", "VM.Migrate", false},
		{"reboot nodes", "Reboot", "Sys.PowerMgmt", false},
	}
}

type gap struct {
	Cannot string   `json:"cannot"`
	Lacks  []string `json:"lacks" help:"Privileges that it does not hold everywhere"`
	Fix    string   `json:"fix" help:"For the operator to run on a node"`

	basic bool
}

type accessResult struct {
	Token   string   `json:"api_user"`
	Version string   `json:"version"`
	Can     []string `json:"can"`
	Gaps    []gap    `json:"gaps"`
}

func showAccess(ctx context.Context, r pve.Reader, _ struct{}) (accessResult, error) {
	var version struct{ Version string }
	var may pve.Permissions
	if err := schema.All(ctx, into(r, "/version", &version), into(r, "/access/permissions", &may)); err != nil {
		return accessResult{}, err
	}
	result := accessResult{Token: r.TokenID(), Version: version.Version}
	// A token holds only what its user holds too, so both get the role.
	user, _, _ := strings.Cut(r.TokenID(), "!")
	for _, a := range abilities(majorOf(version.Version)) {
		lacks := schema.Where(strings.Fields(a.privileges), func(privilege string) bool { return !holdsEverywhere(may, privilege) })
		if len(lacks) == 0 {
			result.Can = append(result.Can, a.what)
			continue
		}
		fix := fmt.Sprintf("pveum role add Labhand%[1]s --privs '%s'; pveum acl modify / --roles Labhand%[1]s --users '%[3]s' --tokens '%s'", a.role, a.privileges, user, r.TokenID())
		result.Gaps = append(result.Gaps, gap{a.what, lacks, fix, a.basic && len(may) == 0})
	}
	return result, nil
}

func majorOf(version string) int {
	major, _, _ := strings.Cut(version, ".")
	n, _ := strconv.Atoi(major) // 0 is reported as too old
	return n
}

func holdsEverywhere(may pve.Permissions, privilege string) bool {
	switch family, _, _ := strings.Cut(privilege, "."); {
	case privilege == "Sys.Audit":
		return may.Has("/", privilege) && may.HasAll("/nodes", privilege)
	case family == "Sys":
		return may.HasAll("/nodes", privilege)
	case family == "VM":
		return may.HasAll("/vms", privilege)
	case family == "Datastore":
		return may.HasAll("/storage", privilege)
	case family == "Mapping": // /mapping is listed only if an ACL names it
		return may.Has("/", privilege) || may.HasAll("/mapping", privilege)
	case family == "Pool":
		return may.HasAll("/pool", privilege)
	default:
		return may.HasAll("/sdn", privilege)
	}
}

func checks(ctx context.Context, r pve.Reader) ([]schema.Finding, error) {
	access, err := showAccess(ctx, r, struct{}{})
	if err != nil {
		return nil, err
	}
	findings := []schema.Finding{{What: "Proxmox VE " + access.Version + " as " + access.Token}}
	if major := majorOf(access.Version); major < 8 || major > 9 {
		findings[0].Fault, findings[0].Minor = "labhand is made for Proxmox VE 8 and 9, so some tools may fail.", true
	}
	if prober, ok := r.(pve.Prober); ok {
		for _, err := range prober.Probe(ctx) {
			findings = append(findings, schema.Finding{What: "a spare url", Fault: schema.AsError(err).Reason(), Minor: true})
		}
	}
	for _, what := range access.Can {
		findings = append(findings, schema.Finding{What: what})
	}
	for _, g := range access.Gaps {
		fault := fmt.Sprintf("The API token lacks %s. On a node, run: %s", strings.Join(g.Lacks, ", "), g.Fix)
		findings = append(findings, schema.Finding{What: g.Cannot, Fault: fault, Minor: !g.basic})
	}
	return findings, nil
}
