package network

import (
	"context"

	"labhand/backends/network"
	"labhand/schema"
)

// checks scans nothing. It asks only the DNS servers.
func checks(ctx context.Context, r reader) ([]schema.Finding, error) {
	var findings []schema.Finding
	add := func(what string, minor bool, err error) {
		finding := schema.Finding{What: what, Minor: minor}
		if err != nil {
			finding.Fault = schema.AsError(err).Reason()
		}
		findings = append(findings, finding)
	}
	for _, n := range r.Networks() {
		_, err := sweepable(r, n.Name)
		add("network "+n.Name+" ("+joined(n.Subnets)+")", true, err)
	}
	if len(r.Networks()) > 0 {
		_, err := r.Version(ctx)
		add("nmap", true, err)
		_, err = r.known()
		add("the baseline of known devices", false, err)
	}
	if r.Raw() {
		add("raw packets", true, nil)
	} else {
		add("raw packets", true, schema.Errorf(schema.Denied, "without them there are no MACs, traces or UDP scans, and discovery misses quiet devices").Hint(gainRaw))
	}

	servers, errs := askServers(ctx, r)
	for i, err := range errs {
		if err != nil {
			err = schema.Errorf(schema.Unavailable, "no reply: %s", network.Why(err)).Hint("Start it, or fix its address under network.dns")
		}
		add("DNS server "+servers[i].Name+" ("+servers[i].Address.String()+")", false, err)
	}

	watched := r.Watched()
	_, errs = schema.Map(ctx, len(watched), watched, func(ctx context.Context, w network.Watched) (network.Target, error) {
		return r.Resolve(ctx, w.Host, network.Check)
	})
	for i, err := range errs {
		add("watch "+watched[i].Host.WithPort(watched[i].Port), !network.Refused(err), err)
	}
	return findings, nil
}
