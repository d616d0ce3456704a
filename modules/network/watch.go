package network

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"labhand/backends/network"
	"labhand/schema"
)

const (
	// watchLimit ends a check while its silence can still be reported as a problem. Postfix may hold its greeting for 6 s.
	watchLimit = 7 * time.Second
	// A certificate is renewed with a third of its life left, so with less than this renewal has been
	// failing. One that lives for hours or days is judged by the share, and any other by the time.
	warningLeft, warningShare   = 14 * 24 * time.Hour, 6
	criticalLeft, criticalShare = 3 * 24 * time.Hour, 30
)

// verdict is what is wrong with a watched entry. It is empty if nothing is.
type verdict struct {
	severity schema.Severity
	facts    string
}

func urlProblems(ctx context.Context, r reader) (schema.Report, error) {
	return watch(ctx, r, "url", func(ctx context.Context, w network.Watched) (verdict, error) {
		hops, err := r.Fetch(ctx, w.URL)
		if err != nil {
			return verdict{}, err
		}
		last, shown := hops[len(hops)-1], network.Bare(w.URL)
		switch {
		case last.Err != nil:
			return verdict{schema.SeverityCritical, fmt.Sprintf("%s fails at %s: %s", shown, last.FailedPhase, why(ctx, last.Err))}, nil
		case last.Status >= http.StatusInternalServerError:
			facts := fmt.Sprintf("%s answers %d; %s", shown, last.Status, judgeCertificate(ctx, last.URL.Host, last.Certificate).facts)
			return verdict{schema.SeverityCritical, strings.TrimSuffix(facts, "; ")}, nil
		}
		var worst verdict
		// A login page is a server that works.
		if last.Status >= http.StatusBadRequest && last.Status != http.StatusUnauthorized && last.Status != http.StatusForbidden {
			worst = verdict{schema.SeverityWarning, fmt.Sprintf("%s answers %d", shown, last.Status)}
		}
		for _, hop := range hops {
			if v := judgeCertificate(ctx, hop.URL.Host, hop.Certificate); worst.facts == "" || v.severity == schema.SeverityCritical {
				worst = v
			}
		}
		return worst, nil
	}), nil
}

func certificateProblems(ctx context.Context, r reader) (schema.Report, error) {
	return watch(ctx, r, "certificate", func(ctx context.Context, w network.Watched) (verdict, error) {
		target, err := r.Resolve(ctx, w.Host, network.Check)
		if network.Refused(err) {
			return verdict{}, err
		}
		var c *network.Certificate
		if err == nil {
			c, err = r.Certificate(ctx, target, w.Port, w.Host)
		}
		if err != nil {
			return verdict{schema.SeverityCritical, fmt.Sprintf("port %d gives no certificate: %s", w.Port, why(ctx, err))}, nil
		}
		return judgeCertificate(ctx, w.Host.WithPort(w.Port), c), nil
	}), nil
}

func judgeCertificate(ctx context.Context, where string, c *network.Certificate) verdict {
	if c == nil {
		return verdict{}
	}
	severity, left := schema.SeverityWarning, time.Until(c.Expires)
	if left < min(criticalLeft, c.Lifetime/criticalShare) {
		severity = schema.SeverityCritical
	}
	facts := schema.Cut(schema.Text(ctx, c.Fault), 100)
	if left >= 0 && left < min(warningLeft, c.Lifetime/warningShare) {
		when := schema.Count(c.DaysLeft(), "day")
		if c.DaysLeft() == 0 {
			when = schema.Duration(left.Truncate(time.Minute)).String()
		}
		facts = strings.TrimPrefix(facts+", expires in "+when, ", ")
	}
	if facts == "" {
		return verdict{}
	}
	return verdict{severity, "the certificate of " + where + ": " + facts}
}

// watch checks all watched entries of one kind at once.
func watch(ctx context.Context, r reader, kind string, check func(context.Context, network.Watched) (verdict, error)) schema.Report {
	// The rules apply to what a provider reports, by the tool that it is tied to. The guard in ctx
	// is that of lab_overview, which is the wrong one to ask.
	ctx, cancel := context.WithTimeout(schema.WithGuard(ctx, nil), watchLimit)
	defer cancel()
	entries := slices.DeleteFunc(slices.Clone(r.Watched()), func(w network.Watched) bool { return (w.URL != nil) != (kind == "url") })
	verdicts, errs := schema.Map(ctx, len(entries), entries, check)
	report := schema.Report{Healthy: map[string]int{}}
	for i, w := range entries {
		switch v := verdicts[i]; {
		case errs[i] != nil:
			report.Skipped = append(report.Skipped, schema.Skip("an entry of network.watch", errs[i]))
		case v.facts == "":
			report.Healthy[kind+"s"]++
		default:
			endpoint := w.Host.WithPort(w.Port)
			next := []schema.Call{schema.Next("tls_check", "targets", endpoint), schema.Next("http_check", "url", "https://"+endpoint)}
			if w.URL != nil {
				next = []schema.Call{schema.Next("http_check", "url", network.Bare(w.URL))}
			} else if network.StartTLSOn(w.Port) != "" { // no web server
				next = next[:1]
			}
			report.Problems = append(report.Problems, schema.Problem{Severity: v.severity, Kind: kind, Name: w.Host.String(), Facts: v.facts, Next: next})
		}
	}
	return report
}
