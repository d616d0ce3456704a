package dns

import (
	"slices"
	"testing"

	"github.com/miekg/dns"
)

func TestAnswersAreReadWithoutOrderOrCase(t *testing.T) {
	for _, c := range []struct {
		recordType uint16
		rcode      int
		records    []string
		want       []string
	}{
		{dns.TypeMX, 0, []string{"a. 5 MX 20 B.Test.", "A. 9 MX 10 a.test.", "a. 5 MX 20 b.test."}, []string{Answered, "10 a.test", "20 b.test"}},
		{dns.TypeTXT, 0, []string{`a. 5 TXT "Case " "Counts."`}, []string{Answered, "Case Counts."}},
		{dns.TypeTXT, 0, []string{`a. 5 TXT "say \"hi\" \\065 " "caf\195\169;"`}, []string{Answered, `say "hi" \065 café;`}},
		{dns.TypeA, 0, []string{"a. 5 CNAME b."}, []string{NoData}},
		{dns.TypeA, dns.RcodeServerFailure, nil, []string{"SERVFAIL"}},
	} {
		reply := &dns.Msg{MsgHdr: dns.MsgHdr{Rcode: c.rcode}}
		for _, text := range c.records {
			record, err := dns.NewRR(text)
			if err != nil {
				t.Fatal(err)
			}
			reply.Answer = append(reply.Answer, record)
		}
		if a := read(reply, dns.Question{Qtype: c.recordType}); !slices.Equal(append([]string{a.Status}, a.Values...), c.want) {
			t.Errorf("%q: %+v", c.records, a)
		}
	}
}
