package network

import (
	"context"
	"net/http"
	"net/netip"
	"time"

	"labhand/backends/dns"
	"labhand/backends/network"
	"labhand/schema"
)

type httpInput struct {
	URL string `json:"url" arg:"required" from:"net_discover.address"`
}

type redirect struct {
	URL    string `json:"url"`
	Status int    `json:"status"`
}

// fetched describes the last request, except that TotalMS and the certificate cover them all.
type fetched struct {
	URL         string           `json:"url"`
	Address     string           `json:"address,omitempty"`
	Status      int              `json:"status,omitempty"`
	FailedPhase string           `json:"failed_phase,omitempty"`
	Error       string           `json:"error,omitempty"`
	Redirects   []redirect       `json:"redirects,omitempty"`
	DaysLeft    *int             `json:"certificate_days_left"`
	DNSMS       *float64         `json:"dns_ms"`
	ConnectMS   *float64         `json:"connect_ms"`
	TLSMS       *float64         `json:"tls_ms"`
	ResponseMS  *float64         `json:"response_ms"`
	TotalMS     *float64         `json:"total_ms"`
	Skipped     []schema.Skipped `json:"skipped,omitempty"`
	schema.Leads
}

func checkURL(ctx context.Context, r reader, in httpInput) (fetched, error) {
	u, err := network.ParseURL(in.URL)
	if err != nil {
		return fetched{}, err
	}
	began := time.Now()
	hops, err := r.Fetch(ctx, u)
	if err != nil {
		return fetched{}, err
	}
	last := hops[len(hops)-1]
	result := fetched{
		Status: last.Status, TotalMS: ms(time.Since(began)),
		DNSMS: ms(last.DNS), ConnectMS: ms(last.Connect), TLSMS: ms(last.TLS), ResponseMS: ms(last.Response),
	}
	if address := last.Target.Address(); address.IsValid() {
		result.Address = address.String()
	}
	for i, hop := range hops {
		if result.URL = schema.Cut(schema.Text(ctx, network.Bare(hop.URL)), 200); i < len(hops)-1 {
			result.Redirects = append(result.Redirects, redirect{result.URL, hop.Status})
		}
		if c := hop.Certificate; c != nil {
			if result.DaysLeft == nil || c.DaysLeft() < *result.DaysLeft {
				result.DaysLeft = new(c.DaysLeft())
			}
			// A browser would stop here. The status is still worth knowing.
			if c.Fault != "" {
				result.FailedPhase, result.Error = "tls", "the certificate of "+hop.Target.String()+": "+schema.Text(ctx, c.Fault)
			}
		}
	}
	if last.Err != nil {
		result.FailedPhase, result.Error = last.FailedPhase, why(ctx, last.Err)
	}
	if schema.Is(last.Err, schema.Unavailable) {
		result.Skipped = []schema.Skipped{{Source: "the web server", Reason: "DNS failed, so it may well be up."}}
	}
	result.Leads = urlLeads(ctx, r, last, result)
	return result, nil
}

// urlLeads looks behind a request that went wrong, if a configured host has its address.
func urlLeads(ctx context.Context, r reader, last network.Hop, result fetched) schema.Leads {
	host, port, err := network.ParseEndpoint(last.URL.Scheme+"://"+last.URL.Host, 443)
	if err != nil || result.FailedPhase == "" && (last.Status < http.StatusBadRequest || last.Status == http.StatusUnauthorized) {
		return schema.Leads{}
	}
	address := last.Target.Address()
	if !address.IsValid() {
		// The request asked the configured servers, where there are any.
		lookups := schema.Each(r.Servers(), func(s dns.Server) schema.Call {
			return schema.Next("dns_lookup", "name", host.String(), "resolver", s.Name)
		})
		return schema.Suggest(ctx, append(lookups, schema.Next("dns_lookup", "name", host.String()))...)
	}
	var calls []schema.Call
	if last.Certificate != nil && last.Certificate.Fault != "" {
		if next := schema.Suggest(ctx, schema.Next("tls_check", "targets", host.WithPort(port))).Next; next != nil {
			calls = append(calls, *next)
		}
	}
	calls = append(calls, schema.ServerCalls(ctx, netip.AddrPortFrom(address, port))...)
	if len(calls) == 0 && result.FailedPhase == "connect" {
		return schema.Suggest(ctx, schema.Next("net_ping", "target", host.String()), schema.Next("lab_find", "query", address.String()))
	}
	return schema.LeadsOf(calls)
}
