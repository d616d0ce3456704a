package network

import (
	"cmp"
	"context"
	"slices"
	"time"

	"labhand/backends/network"
	"labhand/schema"
)

const maxNames = 10

type tlsInput struct {
	Targets    []string `json:"targets" arg:"required" help:"host, host:port or URL" from:"net_discover.address"`
	ServerName string   `json:"server_name" help:"SNI, if not the host"`
	StartTLS   string   `json:"starttls" enum:"smtp,imap,pop3,ftp,ldap,postgres,none" help:"Default: by port"`
}

type certificateRow struct {
	Target  string `json:"target"`
	Address string `json:"address,omitempty"`
	// Valid is absent, and Error set, if no certificate could be read.
	Valid        *bool     `json:"valid"`
	Problem      string    `json:"problem,omitempty"`
	DaysLeft     *int      `json:"days_left"`
	Expires      time.Time `json:"expires,omitzero"`
	Names        []string  `json:"names,omitempty"`
	NamesOmitted int       `json:"names_omitted,omitempty"`
	Issuer       string    `json:"issuer,omitempty"`
	StartTLS     string    `json:"starttls,omitempty"`
	Error        string    `json:"error,omitempty"`
}

// endpoint is one target on its way through the check.
type endpoint struct {
	host, name network.Host
	port       uint16
	target     network.Target
	err        error
}

func checkCertificates(ctx context.Context, r reader, in tlsInput) (page schema.Page[certificateRow], err error) {
	var endpoints []*endpoint
	for _, text := range in.Targets {
		e := &endpoint{}
		if e.host, e.port, err = network.ParseEndpoint(text, 443); err != nil {
			return page, err
		}
		if e.name, err = network.ParseHost(cmp.Or(in.ServerName, e.host.String())); err != nil {
			return page, err
		}
		endpoints = append(endpoints, e)
	}
	// Nothing is reached until every target has passed the scope and the rules.
	_, errs := schema.Map(ctx, len(endpoints), endpoints, func(ctx context.Context, e *endpoint) (struct{}, error) {
		if e.target, e.err = r.Resolve(ctx, e.host, network.Check); network.Refused(e.err) {
			return struct{}{}, e.err
		}
		if in.ServerName != "" { // on a shared proxy, it is this name that picks the site
			return struct{}{}, schema.Touch(ctx, schema.Object{Name: e.name.String(), Groups: []string{e.host.String(), e.target.Address().String()}})
		}
		return struct{}{}, nil
	})
	if err := cmp.Or(errs...); err != nil {
		return page, err
	}
	page.Items, errs = schema.Map(ctx, len(endpoints), endpoints, func(ctx context.Context, e *endpoint) (certificateRow, error) {
		return e.check(ctx, r, in.StartTLS), nil
	})
	if i := slices.IndexFunc(endpoints, func(e *endpoint) bool { return schema.Is(e.err, schema.Unavailable) }); i >= 0 {
		page.Skipped = []schema.Skipped{schema.Skip("targets that could not be looked up", endpoints[i].err)}
	}
	// Those that could not be read come first, then the soonest to expire.
	schema.Sort(page.Items, func(a, b certificateRow) int { return a.Expires.Compare(b.Expires) })
	return page, cmp.Or(errs...)
}

func (e *endpoint) check(ctx context.Context, r reader, startTLS string) certificateRow {
	row := certificateRow{Target: e.host.WithPort(e.port)}
	if e.err != nil {
		row.Error = why(ctx, e.err)
		return row
	}
	row.Address = e.target.Address().String()
	c, err := r.CertificateVia(ctx, e.target, e.port, e.name, startTLS)
	if err != nil {
		row.Error = why(ctx, err)
		return row
	}
	row.Valid, row.Problem, row.DaysLeft, row.Expires = new(c.Fault == ""), schema.Text(ctx, c.Fault), new(c.DaysLeft()), c.Expires
	row.Names, row.NamesOmitted = texts(ctx, c.Names[:min(len(c.Names), maxNames)]), max(0, len(c.Names)-maxNames)
	row.Issuer, row.StartTLS = schema.Cut(schema.Text(ctx, c.Issuer), 100), c.StartTLS
	return row
}
