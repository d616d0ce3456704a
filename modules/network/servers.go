package network

import (
	"context"
	"fmt"

	"labhand/backends/dns"
	"labhand/backends/network"
	"labhand/schema"
)

// askServers tells which configured DNS servers give no reply. The name is one that they pass on to no other server.
func askServers(ctx context.Context, r reader) ([]dns.Server, []error) {
	servers := r.Servers()
	_, errs := schema.Map(ctx, len(servers), servers, func(ctx context.Context, server dns.Server) (dns.Answer, error) {
		return r.Ask(ctx, server, "localhost", "A")
	})
	return servers, errs
}

func dnsProblems(ctx context.Context, r reader) (schema.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, watchLimit)
	defer cancel()
	report := schema.Report{Healthy: map[string]int{}}
	servers, errs := askServers(ctx, r)
	for i, server := range servers {
		if errs[i] == nil {
			report.Healthy["dns_servers"]++
			continue
		}
		report.Problems = append(report.Problems, schema.Problem{
			Severity: schema.SeverityCritical, Kind: "dns", Name: server.Name, Facts: fmt.Sprintf("%s does not answer: %s", server.Address, network.Why(errs[i])),
			Next: []schema.Call{schema.Next("lab_find", "query", server.Name), schema.Next("dns_lookup", "name", "localhost", "resolver", server.Name)},
		})
	}
	return report, nil
}
