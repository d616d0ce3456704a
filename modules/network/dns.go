package network

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"labhand/backends/dns"
	"labhand/backends/network"
	"labhand/schema"
)

type recordType struct {
	Type string `json:"type" enum:"A,AAAA,CNAME,MX,TXT,NS,SOA,SRV,PTR,CAA" help:"Default A"`
}

type question struct {
	name, recordType string
	reverse          bool
}

// question takes an address to mean its PTR record.
func (t recordType) question(ctx context.Context, text string) (question, error) {
	host, err := network.ParseHost(text)
	if err != nil {
		return question{}, err
	}
	q := question{host.String(), cmp.Or(t.Type, "A"), host.IsAddress()}
	if q.reverse {
		q.recordType = "PTR"
	}
	return q, schema.Touch(ctx, schema.Object{Name: q.name})
}

type answerRow struct {
	Resolver string   `json:"resolver"`
	Status   string   `json:"status"`
	Chain    []string `json:"cname_chain,omitempty"`
	Values   []string `json:"values,omitempty"`
	Sinkhole bool     `json:"sinkhole,omitempty"`
}

func rowOf(ctx context.Context, resolver string, a dns.Answer) answerRow {
	return answerRow{resolver, a.Status, texts(ctx, a.Chain), texts(ctx, a.Values), a.Sinkholed()}
}

type lookupInput struct {
	Name string `json:"name" arg:"required" from:"=localhost"`
	recordType
	Resolver string `json:"resolver" help:"A configured name. Default system"`
}

type lookedUp struct {
	Name string `json:"name"`
	Type string `json:"type"`
	answerRow
	Server  string           `json:"server"`
	TTL     *uint32          `json:"ttl_seconds"`
	MS      *float64         `json:"time_ms"`
	Note    string           `json:"note,omitempty"`
	Skipped []schema.Skipped `json:"skipped,omitempty"`
}

func lookUp(ctx context.Context, r reader, in lookupInput) (lookedUp, error) {
	q, err := in.question(ctx, in.Name)
	if err != nil {
		return lookedUp{}, err
	}
	servers, err := serversNamed(r, strings.TrimSpace(in.Resolver))
	if err != nil {
		return lookedUp{}, err
	}
	names := []string{q.name}
	if servers[0].Name == "system" && !q.reverse && !strings.HasSuffix(strings.TrimSpace(in.Name), ".") {
		names = dns.SystemNames(q.name)
	}
	s := search{reader: r, servers: servers, recordType: q.recordType}
	var best lookedUp
	for _, name := range names {
		if err := schema.Touch(ctx, schema.Object{Name: name}); err != nil {
			return lookedUp{}, err
		}
		// A name that exists says more than one that does not, and the name as given more than a guess.
		got := s.ask(ctx, name)
		if got.Status == dns.Answered || best.Status != dns.NoData && got.Status != "" && (got.Status == dns.NoData || name == q.name || best.Status == "") {
			best = got
		}
		if best.Status == dns.Answered {
			break
		}
	}
	if best.Status == "" {
		return best, schema.Errorf(schema.Unavailable, "the DNS server %s gave %s", s.skipped[0].Source, s.skipped[0].Reason)
	}
	best.Skipped = slices.DeleteFunc(s.skipped, func(skip schema.Skipped) bool { return skip == refusal(best) })
	if best.Server == resolvedStub {
		best.Note = "This is the address of systemd-resolved, which also answers from /etc/hosts."
	}
	return best, nil
}

const resolvedStub = "127.0.0.53:53"

// search is one look-up's way through servers and names.
type search struct {
	reader
	servers    []dns.Server
	recordType string
	skipped    []schema.Skipped
}

// ask goes through the servers until one says something about the name. Failing that it gives the first
// refusal, which has no status if none replied. A silent server is not asked again.
func (s *search) ask(ctx context.Context, name string) (first lookedUp) {
	for _, server := range slices.Clone(s.servers) {
		answer, err := s.Ask(ctx, server, name, s.recordType)
		if err != nil {
			s.skipped, s.servers = append(s.skipped, noReply(server, err)), slices.DeleteFunc(s.servers, func(other dns.Server) bool { return other == server })
			continue
		}
		got := lookedUp{Name: name, Type: s.recordType, answerRow: rowOf(ctx, server.Name, answer), Server: server.Address.String(), TTL: answer.TTL, MS: ms(answer.Took)}
		if answer.Conclusive() {
			return got
		}
		if s.skipped = append(s.skipped, refusal(got)); first.Status == "" {
			first = got
		}
	}
	return first
}

func refusal(got lookedUp) schema.Skipped {
	return schema.Skipped{Source: got.Resolver + " at " + got.Server, Reason: got.Status + " for " + got.Name + "."}
}

func noReply(server dns.Server, err error) schema.Skipped {
	return schema.Skipped{Source: server.Name + " at " + server.Address.String(), Reason: "no reply: " + network.Why(err) + "."}
}

func serversNamed(r reader, name string) ([]dns.Server, error) {
	if name == "" || strings.EqualFold(name, "system") {
		return dns.SystemServers()
	}
	names := []string{"system"}
	for _, server := range r.Servers() {
		if strings.EqualFold(name, server.Name) || name == server.Address.Addr().String() {
			return []dns.Server{server}, nil
		}
		names = append(names, server.Name)
	}
	if _, err := network.ParseSubnet(name); err == nil {
		return nil, schema.Errorf(schema.Denied, "%s is not a server of network.dns", name).Hint("The resolvers are %s", strings.Join(names, ", "))
	}
	return nil, schema.Missing("resolver", name, names).Hint("With network.dns, the resolvers are %s", strings.Join(names, ", "))
}

type compareInput struct {
	Names []string `json:"names" arg:"required" max:"50" from:"=localhost"`
	recordType
}

type comparison struct {
	Name string `json:"name"`
	// Agree is absent unless two servers replied, and one of them knew about the name.
	Agree   *bool       `json:"agree"`
	Answers []answerRow `json:"answers"`
}

func compare(ctx context.Context, r reader, in compareInput) (page schema.Page[comparison], err error) {
	questions := make([]question, len(in.Names))
	for i, name := range in.Names {
		if questions[i], err = in.question(ctx, name); err != nil {
			return page, err
		}
	}
	servers := r.Servers()
	if len(servers) < 2 {
		return page, schema.Errorf(schema.Conflict, "network.dns has %s, and a comparison needs two", schema.Count(len(servers), "server"))
	}
	type replies struct {
		answers []dns.Answer
		errs    []error
	}
	all, errs := schema.Map(ctx, len(questions), questions, func(ctx context.Context, q question) (replies, error) {
		answers, errs := schema.Map(ctx, len(servers), servers, func(ctx context.Context, server dns.Server) (dns.Answer, error) {
			return r.Ask(ctx, server, q.name, q.recordType)
		})
		return replies{answers, errs}, nil
	})
	skip := func(s schema.Skipped) {
		if !slices.Contains(page.Skipped, s) {
			page.Skipped = append(page.Skipped, s)
		}
	}
	for i, got := range all {
		for j, err := range got.errs {
			if err != nil {
				skip(noReply(servers[j], err))
			}
		}
		row := compared(ctx, questions[i].name, servers, got.answers)
		if row.Agree == nil {
			skip(schema.Skipped{Source: "the names without agree", Reason: "too few servers had an answer to compare."})
		}
		page.Items = append(page.Items, row)
	}
	return page, cmp.Or(errs...)
}

// compared gives each distinct answer once, with all the servers that gave it.
func compared(ctx context.Context, name string, servers []dns.Server, answers []dns.Answer) comparison {
	row, replies := comparison{Name: name}, 0
	var distinct []dns.Answer
	for i, answer := range answers {
		if answer.Status == "" {
			continue
		}
		replies++
		if j := slices.IndexFunc(distinct, func(other dns.Answer) bool {
			return other.Status == answer.Status && slices.Equal(other.Values, answer.Values) && slices.Equal(other.Chain, answer.Chain)
		}); j >= 0 {
			row.Answers[j].Resolver += ", " + servers[i].Name
		} else {
			distinct, row.Answers = append(distinct, answer), append(row.Answers, rowOf(ctx, servers[i].Name, answer))
		}
	}
	if replies >= 2 && slices.ContainsFunc(distinct, dns.Answer.Conclusive) {
		row.Agree = new(len(distinct) == 1)
	}
	return row
}
