// Package dns asks one DNS server one question.
package dns

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// patience is how long one packet may go unanswered.
const patience = 1500 * time.Millisecond

// The statuses that are not the name of an error code.
const (
	Answered = "ANSWER"
	NoData   = "NODATA" // the name exists, without a record of that type
	NXDomain = "NXDOMAIN"
)

// Dialer opens a connection to an IP address and port.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Server is a DNS server.
type Server struct {
	Name    string
	Address netip.AddrPort
}

// Answer is what a server said.
type Answer struct {
	Status string
	// Chain lists the names that CNAME records led through.
	Chain []string
	// Values are sorted, with names in lower case, so that equal answers are equal slices.
	Values []string
	// TTL is the shortest in the answer.
	TTL  *uint32
	Took time.Duration
}

// Conclusive reports whether the server said something about the name, rather than about itself.
func (a Answer) Conclusive() bool {
	return a.Status == Answered || a.Status == NoData || a.Status == NXDomain
}

// Sinkholed reports whether the answer is that of an ad blocker.
func (a Answer) Sinkholed() bool {
	return slices.Contains(a.Values, "0.0.0.0") || slices.Contains(a.Values, "::")
}

// Ask looks up a name, or for an address its PTR record. An error means that no reply came.
func Ask(ctx context.Context, dial Dialer, server Server, name, recordType string) (Answer, error) {
	if reverse, err := dns.ReverseAddr(name); err == nil {
		name = reverse
	}
	question := new(dns.Msg).SetQuestion(dns.Fqdn(name), dns.StringToType[recordType]).SetEdns0(1232, false)
	began := time.Now()
	reply, err := exchange(ctx, dial, "udp", server, question)
	if err != nil && ctx.Err() == nil { // one lost packet is no dead server
		reply, err = exchange(ctx, dial, "udp", server, question)
	}
	if reply != nil && reply.Truncated {
		reply, err = exchange(ctx, dial, "tcp", server, question)
	}
	if err != nil {
		return Answer{}, err
	}
	answer := read(reply, question.Question[0])
	answer.Took = time.Since(began)
	return answer, nil
}

func exchange(ctx context.Context, dial Dialer, network string, server Server, question *dns.Msg) (*dns.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := dial(ctx, network, server.Address.String())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	reply, _, err := new(dns.Client).ExchangeWithConnContext(ctx, question, &dns.Conn{Conn: conn})
	return reply, err
}

func read(reply *dns.Msg, question dns.Question) Answer {
	var answer Answer
	for _, record := range reply.Answer {
		header := record.Header()
		switch header.Rrtype {
		case question.Qtype:
			answer.Values = append(answer.Values, value(record))
		case dns.TypeCNAME:
			answer.Chain = append(answer.Chain, value(record))
		default:
			continue
		}
		if answer.TTL == nil || header.Ttl < *answer.TTL {
			answer.TTL = &header.Ttl
		}
	}
	slices.Sort(answer.Values)
	answer.Values = slices.Compact(answer.Values)
	switch code, known := dns.RcodeToString[reply.Rcode]; {
	case !known:
		answer.Status = "RCODE" + strconv.Itoa(reply.Rcode)
	case reply.Rcode != dns.RcodeSuccess:
		answer.Status = code
	case len(answer.Values) == 0:
		answer.Status = NoData
	default:
		answer.Status = Answered
	}
	return answer
}

func value(record dns.RR) string {
	text := strings.TrimPrefix(record.String(), record.Header().String())
	switch r := record.(type) {
	case *dns.TXT:
		return unescape(strings.Join(r.Txt, ""))
	case *dns.CAA:
		return text
	}
	if strings.HasSuffix(text, " .") { // the root, as in a null MX
		return text
	}
	return strings.ToLower(strings.TrimSuffix(text, "."))
}

// unescape undoes the escapes of a zone file, in which the library gives text: \" and \DDD.
func unescape(text string) string {
	var plain []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
			if code, err := strconv.ParseUint(text[i:min(i+3, len(text))], 10, 8); err == nil {
				plain, i = append(plain, byte(code)), i+2
				continue
			}
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}

const resolvConf = "/etc/resolv.conf"

// SystemNames lists the names that the system tries for one that has no final dot, in their order, by
// the search list and ndots of /etc/resolv.conf.
func SystemNames(name string) []string {
	config, err := dns.ClientConfigFromFile(resolvConf)
	if err != nil {
		return []string{name}
	}
	var names []string
	for _, full := range config.NameList(name) {
		// "search ." stands for no domain.
		if full = strings.ToLower(strings.TrimRight(full, ".")); len(full) <= 253 && !slices.Contains(names, full) {
			names = append(names, full)
		}
	}
	return names
}

// SystemServers lists the servers of /etc/resolv.conf.
func SystemServers() ([]Server, error) {
	config, err := dns.ClientConfigFromFile(resolvConf)
	if err != nil {
		return nil, err
	}
	var servers []Server
	for _, text := range config.Servers {
		if address, err := netip.ParseAddr(text); err == nil {
			servers = append(servers, Server{"system", netip.AddrPortFrom(address, 53)})
		}
	}
	if len(servers) == 0 {
		return nil, errors.New("/etc/resolv.conf names no server")
	}
	return servers, nil
}
