package service

import (
	"context"
	"fmt"
	"sync"
	"time"

	"labhand/internal/gate"
	"labhand/internal/lab"
)

// reuseFor is how long /metrics gives the same counts, so that scrapes don't keep the lab busy.
const reuseFor = 15 * time.Second

// problemCounts is labhand_problems.
type problemCounts struct {
	mu     sync.Mutex
	taken  time.Time
	series map[string]float64
	// seen are the series that have had a problem. They stay, as 0, so that a graph shows the end of one.
	seen []string
}

// current gives nothing if the lab could not be looked at, since 0 would say that all is well.
func (p *problemCounts) current(ctx context.Context, g *gate.Gate) map[string]float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if g.Config.Monitor == nil && time.Since(p.taken) < reuseFor {
		return p.series
	}
	overview, _, err := lab.Latest(ctx, g)
	if p.taken, p.series = time.Now(), nil; err != nil {
		return nil
	}
	name := func(severity, kind any) string {
		return fmt.Sprintf("labhand_problems{kind=%q,severity=%q}", kind, severity)
	}
	p.series = map[string]float64{name("critical", "host"): 0}
	for _, series := range p.seen {
		p.series[series] = 0
	}
	for _, row := range overview.Items {
		series := name(row.Severity, row.Kind)
		if _, known := p.series[series]; !known {
			p.seen = append(p.seen, series)
		}
		p.series[series]++
	}
	return p.series
}
