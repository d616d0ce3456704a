package network

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"labhand/backends/network"
	"labhand/backends/nmap"
	"labhand/schema"
)

const versionsLimit = 2 * time.Minute

type scanInput struct {
	Target   string `json:"target" arg:"required" help:"Name, IP or CIDR" from:"net_discover.address"`
	Ports    string `json:"ports" help:"22,8000-8100 or all. Default the top 100"`
	Versions bool   `json:"versions" help:"Identify services. Slow"`
	UDP      bool   `json:"udp" help:"Instead of TCP"`
}

type portRow struct {
	Address string `json:"address"`
	Port    uint16 `json:"port"`
	State   string `json:"state"`
	// Service is what the port said it is, and Guess only what its number is commonly used for.
	Service string `json:"service,omitempty"`
	Version string `json:"version,omitempty"`
	Guess   string `json:"service_guess,omitempty"`
}

type scanned struct {
	schema.Page[portRow]
	Protocol string `json:"protocol"`
	Hosts    int    `json:"hosts_scanned"`
	// States counts all ports, also the closed ones and others that are too many to list.
	States map[string]int `json:"ports_by_state"`
}

func scan(ctx context.Context, r reader, in scanInput) (scanned, error) {
	ports, err := nmap.ParsePorts(in.Ports)
	if err != nil {
		return scanned{}, err
	}
	subnet, err := scanTarget(ctx, r, in.Target)
	if err != nil {
		return scanned{}, err
	}
	result := scanned{Protocol: "tcp", States: map[string]int{}}
	if in.UDP {
		if result.Protocol = "udp"; !r.Raw() {
			return scanned{}, schema.Errorf(schema.Denied, "a UDP scan needs raw packets").Hint(gainRaw)
		}
	}
	schema.Progress(ctx, "scanning %s", subnet)
	scanning, cancel := context.WithTimeout(ctx, scanLimit)
	defer cancel()
	report, err := r.Scan(scanning, subnet, ports, in.UDP)
	if err != nil {
		return scanned{}, err
	}
	schema.Sort(report.Hosts, func(a, b nmap.Host) int { return a.Address.Compare(b.Address) })
	for _, host := range report.Hosts {
		result.add(host)
	}
	switch {
	case !report.Complete:
		result.Skipped = append(result.Skipped, outOfTime(subnet))
	case !r.Raw() && !subnet.IsSingleIP():
		result.Skipped = append(result.Skipped, unprivileged("quiet hosts"))
	case len(result.Skipped) == 0 && result.States["open"]+result.States["closed"] == 0:
		result.Skipped = []schema.Skipped{{Source: strings.TrimSpace(in.Target), Reason: "no port answered: it is down, or a firewall drops the probes."}}
	}
	if in.Versions {
		result.identify(ctx, r, in.UDP)
	}
	return result, nil
}

// scanTarget shows the rules each address of a subnet, so that a range is no way round one of them.
func scanTarget(ctx context.Context, r reader, text string) (netip.Prefix, error) {
	if !strings.Contains(text, "/") {
		host, err := network.ParseHost(text)
		if err != nil {
			return netip.Prefix{}, err
		}
		target, err := r.Resolve(ctx, host, network.Scan)
		return netip.PrefixFrom(target.Address(), target.Address().BitLen()), err
	}
	subnet, err := network.ParseSubnet(text)
	if err != nil {
		return subnet, err
	}
	addresses, err := r.Addresses(subnet)
	if err != nil {
		return subnet, err
	}
	objects := make([]schema.Object, len(addresses))
	for i, address := range addresses {
		objects[i] = schema.Object{Name: address.String(), Groups: []string{subnet.String()}}
	}
	return subnet, schema.Touch(ctx, objects...)
}

func (s *scanned) add(host nmap.Host) {
	if host.TimedOut {
		s.Skipped = append(s.Skipped, schema.Skipped{Source: host.Address.String(), Reason: "it ran out of time, so its ports are unknown. Ask for fewer ports."})
		return
	}
	s.Hosts++
	for _, group := range host.Unlisted {
		s.States[group.State] += group.Count
	}
	for _, port := range host.Ports {
		if s.States[port.Status.State]++; port.Status.State == "closed" {
			continue
		}
		row := portRow{Address: host.Address.String(), Port: port.Number, State: port.Status.State}
		if port.Service.Name != "unknown" {
			row.Guess = port.Service.Name
		}
		s.Items = append(s.Items, row)
	}
}

func (s *scanned) identify(ctx context.Context, r reader, udp bool) {
	ctx, cancel := context.WithTimeout(ctx, versionsLimit)
	defer cancel()
	var open []*portRow
	for i := range s.Items {
		if s.Items[i].State == "open" {
			open = append(open, &s.Items[i])
		}
	}
	schema.Progress(ctx, "identifying %s", schema.Count(len(open), "open port"))
	_, errs := schema.Map(ctx, 6, open, func(ctx context.Context, row *portRow) (struct{}, error) {
		report, err := r.Identify(ctx, netip.AddrPortFrom(netip.MustParseAddr(row.Address), row.Port), udp)
		if err != nil {
			return struct{}{}, err
		}
		if len(report.Hosts) == 0 || len(report.Hosts[0].Ports) == 0 {
			return struct{}{}, schema.Errorf(schema.Timeout, "no answer in the time allowed, %s a port and %s in all", nmap.VersionLimit, schema.Duration(versionsLimit))
		}
		// nmap calls a port that hangs up at once tcpwrapped, which is no service.
		if service := report.Hosts[0].Ports[0].Service; service.Method == "probed" && service.Name != "tcpwrapped" {
			row.Service, row.Guess = strings.TrimPrefix(service.Tunnel+"/"+service.Name, "/"), ""
			row.Version = schema.Cut(schema.Text(ctx, strings.TrimSpace(service.Product+" "+service.Version)), 100)
		}
		return struct{}{}, nil
	})
	if errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(errs) > 0 {
		s.Skipped = append(s.Skipped, schema.Skip("the service of "+schema.Count(len(errs), "port"), errs[0]))
	}
}
