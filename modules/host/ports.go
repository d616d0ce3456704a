package host

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"labhand/backends/linux"
	"labhand/schema"
)

const (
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
		// One row holds a server's IPv4 and IPv6 sockets, and those of its workers.
		i := slices.IndexFunc(page.Items, func(other portRow) bool {
			return other.Port == row.Port && other.Protocol == row.Protocol && other.Process == row.Process && other.Unit == row.Unit && other.Container == row.Container
		})
		if i < 0 {
			i, page.Items = len(page.Items), append(page.Items, row)
		}
		if address := l.Address.Addr().String(); !slices.Contains(page.Items[i].Addresses, address) {
			page.Items[i].Addresses = append(page.Items[i].Addresses, address)
		}
	}
	var calls []schema.Call
	for _, row := range page.Items {
		if in.Port != 0 && row.Process == "docker-proxy" {
			name, _ := r.Publisher(ctx, uint16(row.Port), false)
			calls = append(calls, ownerLeads("", name)...)
			calls = append(calls, schema.Next("lab_find", "query", strconv.Itoa(row.Port)))
		} else if in.Port != 0 {
			calls = append(calls, ownerLeads(row.Unit, row.Container)...)
		}
	}
	return portList{page, schema.Suggest(ctx, calls...)}, err
}
