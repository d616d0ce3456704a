package host

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"labhand/backends/linux"
	"labhand/schema"
)

const (
	forwarded    = "none, the firewall forwards it"
	unknownOwner = "unknown, no permission"
	seeOwners    = "only root, or an account with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, sees who holds another account's socket."
)

type portsInput struct {
	Port int `json:"port" min:"1" max:"65535"`
}

type portRow struct {
	Port      int      `json:"port"`
	Protocol  string   `json:"protocol"`
	Addresses []string `json:"addresses"`
	Process   string   `json:"process"`
	PID       int      `json:"pid,omitempty"`
	Unit      string   `json:"unit,omitempty"`
	Container string   `json:"container,omitempty"`
}

type portList struct {
	schema.Page[portRow]
	schema.Leads
}

func listPorts(ctx context.Context, r reader, in portsInput) (portList, error) {
	listeners, seesAll, err := r.Listeners(ctx)
	schema.Sort(listeners, func(a, b linux.Listener) int {
		return cmp.Or(cmp.Compare(a.Address.Port(), b.Address.Port()), strings.Compare(a.Protocol, b.Protocol), a.Address.Compare(b.Address), a.PID-b.PID)
	})
	var page schema.Page[portRow]
	nameOf := containerNamer(ctx, r)
	for _, l := range listeners {
		row := portRow{Port: int(l.Address.Port()), Protocol: l.Protocol, Process: schema.Text(ctx, l.Process), PID: l.PID, Unit: l.Unit, Container: nameOf(l.Container)}
		switch {
		case in.Port != 0 && in.Port != row.Port:
			continue
		case l.PID == 0 && seesAll:
			row.Process = "the kernel, or a process outside this container"
		case l.PID == 0:
			row.Process, page.Skipped = unknownOwner, []schema.Skipped{{Source: "the owners of some ports", Reason: seeOwners}}
		case l.PID == 1:
			row.Unit = "" // systemd listens for a socket unit, not for its own init.scope
		}
		page.Items = withAddress(page.Items, row, l.Address.Addr())
	}
	ports, engineErr := r.Published(ctx)
	// An engine that is absent or down forwards nothing. One that hangs or refuses may.
	if schema.Is(engineErr, schema.Timeout) || schema.Is(engineErr, schema.Denied) {
		page.Skipped = append(page.Skipped, schema.Skip("the ports that the firewall forwards to containers", engineErr))
	}
	page.Items = withPublished(page.Items, schema.Where(ports, func(p published) bool { return in.Port == 0 || in.Port == int(p.PublicPort) }))
	var calls []schema.Call
	for _, row := range page.Items {
		if in.Port != 0 && slices.Contains([]string{"docker-proxy", "dockerd", forwarded}, row.Process) {
			calls = append(calls, ownerLeads("", strings.Split(row.Container, ", ")[0])...)
			calls = append(calls, schema.Next("lab_find", "query", strconv.Itoa(row.Port)))
		} else if in.Port != 0 {
			calls = append(calls, ownerLeads(row.Unit, row.Container)...)
		}
	}
	return portList{page, schema.Suggest(ctx, calls...)}, err
}

// withAddress keeps a server's IPv4 and IPv6 sockets, and those of its workers, in one row.
func withAddress(rows []portRow, row portRow, address netip.Addr) []portRow {
	i := slices.IndexFunc(rows, func(other portRow) bool {
		return other.Port == row.Port && other.Protocol == row.Protocol && other.Process == row.Process && other.Unit == row.Unit && other.Container == row.Container
	})
	if i < 0 {
		i, rows = len(rows), append(rows, row)
	}
	if !slices.Contains(rows[i].Addresses, address.String()) {
		rows[i].Addresses = append(rows[i].Addresses, address.String())
	}
	return rows
}

// withPublished names the container behind each port that Docker holds for one. Without its proxy, such a port has no socket.
func withPublished(rows []portRow, ports []published) []portRow {
	for _, p := range ports {
		i := slices.IndexFunc(rows, func(row portRow) bool {
			return row.Port == int(p.PublicPort) && row.Protocol == p.Type && row.Process != forwarded && slices.Contains(row.Addresses, p.IP.String())
		})
		if i < 0 {
			rows = withAddress(rows, portRow{Port: int(p.PublicPort), Protocol: p.Type, Process: forwarded, Container: p.container}, p.IP)
		} else if !slices.Contains(strings.Split(rows[i].Container, ", "), p.container) {
			rows[i].Container = strings.TrimPrefix(rows[i].Container+", "+p.container, ", ")
		}
	}
	slices.SortStableFunc(rows, func(a, b portRow) int { return a.Port - b.Port })
	return rows
}
