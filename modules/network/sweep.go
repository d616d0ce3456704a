package network

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"labhand/backends/network"
	"labhand/schema"
)

const namesLimit = 10 * time.Second

// area is the part of the scope that a call is about.
type area struct {
	objects []schema.Object
	subnets []netip.Prefix
	skipped []schema.Skipped
}

// pick takes a configured network by name, or a CIDR, or else all networks.
func pick(r reader, name string) (area, error) {
	name = strings.TrimSpace(name)
	var a area
	var names []string
	for _, n := range r.Networks() {
		if names = append(names, n.Name); name == "" || strings.EqualFold(name, n.Name) {
			a.objects, a.subnets = append(a.objects, networkObject(n)), append(a.subnets, n.Subnets...)
		}
	}
	switch subnet, err := network.ParseSubnet(name); {
	case len(a.objects) > 0:
		return a, nil
	case len(names) == 0:
		return a, schema.Errorf(schema.Denied, "network.networks is empty").Hint("The operator can add the LAN there")
	case err != nil:
		return a, schema.Missing("network", name, names).Hint("network.networks has %s", strings.Join(names, ", "))
	default:
		// A part of a network falls under that network's rules.
		object := schema.Object{Name: subnet.String()}
		for _, n := range r.Networks() {
			if slices.ContainsFunc(n.Subnets, subnet.Overlaps) {
				object.Groups = append(object.Groups, n.Name)
			}
		}
		_, err := r.Addresses(subnet)
		return area{objects: []schema.Object{object}, subnets: []netip.Prefix{subnet}}, err
	}
}

// sweepable is pick, less the subnets that are too large to sweep, as any IPv6 LAN is.
func sweepable(r reader, name string) (area, error) {
	a, err := pick(r, name)
	if err != nil {
		return a, err
	}
	all, total := a.subnets, 0
	a.subnets = nil
	schema.Sort(all, func(a, b netip.Prefix) int { return a.Bits() - b.Bits() })
	for _, subnet := range all {
		if addresses, refusal := r.Addresses(subnet); refusal != nil {
			a.skipped, err = append(a.skipped, schema.Skip(subnet.String(), refusal)), refusal
		} else if !a.holds(subnet.Addr()) {
			a.subnets, total = append(a.subnets, subnet), total+len(addresses)
		}
	}
	switch {
	case total == 0:
		return a, err
	case total > network.MaxAddresses:
		return a, schema.Errorf(schema.Invalid, "that is %d addresses, and one scan may cover %d", total, network.MaxAddresses).
			Hint("Give one network or CIDR")
	}
	return a, nil
}

func (a area) holds(address netip.Addr) bool {
	return slices.ContainsFunc(a.subnets, func(subnet netip.Prefix) bool { return subnet.Contains(address) })
}

// swept is who answered a sweep.
type swept struct {
	devices []device
	skipped []schema.Skipped
	// complete says that a known device which is not among them did not answer.
	complete bool
}

func sweep(ctx context.Context, r reader, a area) (swept, error) {
	scanning, cancel := context.WithTimeout(ctx, scanLimit)
	defer cancel()
	links, err := network.Links()
	if err != nil {
		return swept{}, err
	}
	s := swept{skipped: a.skipped, complete: r.Raw()}
	for _, subnet := range a.subnets {
		schema.Progress(ctx, "sweeping %s", subnet)
		report, err := r.Discover(scanning, subnet)
		if err != nil {
			return s, err
		}
		if !report.Complete {
			s.complete, s.skipped = false, append(s.skipped, outOfTime(subnet))
		}
		for _, host := range report.Hosts {
			d := device{MAC: host.MAC, Address: host.Address, Vendor: host.Vendor}
			// nmap gives no MAC for the machine that it runs on.
			if i := slices.IndexFunc(links, func(l network.Link) bool { return l.Address.Addr() == d.Address }); i >= 0 {
				d.MAC = links[i].MAC
			}
			s.devices = append(s.devices, d)
		}
	}
	schema.Sort(s.devices, func(a, b device) int { return a.Address.Compare(b.Address) })
	s.name(ctx, r)
	return s, nil
}

func (s *swept) name(ctx context.Context, r reader) {
	ctx, cancel := context.WithTimeout(ctx, namesLimit)
	defer cancel()
	names, errs := schema.Map(ctx, 32, s.devices, func(ctx context.Context, d device) (string, error) { return r.NameOf(ctx, d.Address) })
	for i, name := range names {
		s.devices[i].Name = schema.Text(ctx, name)
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		s.skipped = append(s.skipped, schema.Skip("the names of some devices", errs[i]))
	}
}

func outOfTime(subnet netip.Prefix) schema.Skipped {
	return schema.Skipped{Source: "the rest of " + subnet.String(), Reason: "nmap was stopped after " + schema.Duration(scanLimit).String() + ". Ask for less at a time."}
}

func unprivileged(missed string) schema.Skipped {
	return schema.Skipped{Source: missed, Reason: "without raw packets, nmap finds only hosts that answer on port 80 or 443. " + gainRaw}
}
