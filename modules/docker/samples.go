package docker

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

// inspectedAtOnce is how many known containers one look inspects again. Few settings change without
// a new container, so on a larger host they take turns.
const inspectedAtOnce = 25

// watchedAtOnce is lower than for a call: nobody waits for a look, all hosts have theirs at once, and each request holds a connection.
const watchedAtOnce = 4

// watcher remembers, for each host, how its containers were set up at the monitor's last look.
type watcher struct{ hosts sync.Map }

type watched struct {
	facts map[string]schema.Fact
	turn  int
}

func (w *watcher) survey(ctx context.Context, r reader) (schema.Report, error) {
	all, err := containersOf(ctx, r)
	if err != nil {
		return schema.Report{}, err
	}
	ctx, cancel := schema.Sooner(ctx, schema.SharedDeadline/8)
	defer cancel()
	var report schema.Report
	err = schema.All(ctx,
		func(ctx context.Context) error { report.Facts, report.Listed = w.facts(ctx, r, all); return nil },
		func(ctx context.Context) error { report.Samples = samplesOf(ctx, r, all); return nil },
	)
	return report, err
}

func samplesOf(ctx context.Context, r reader, all []container.Summary) []schema.Sample {
	running := schema.Where(all, func(c container.Summary) bool { return c.State == container.StateRunning })
	// One that stops meanwhile, or does not answer, has no figure for this look.
	each, _ := schema.Map(ctx, watchedAtOnce, running, func(ctx context.Context, c container.Summary) ([]schema.Sample, error) {
		stats, err := r.Sample(ctx, c.ID)
		if err != nil || stats.Read.IsZero() {
			return nil, err
		}
		object := objectOf(nameOf(c), c.ID, c.Labels)
		samples := []schema.Sample{{Kind: "container", Object: object, Metric: schema.CPUSeconds, Value: float64(stats.CPUStats.CPUUsage.TotalUsage) / 1e9}}
		if used := statsOf("", stats, stats).MemoryMB; used != nil {
			samples = append(samples, schema.Sample{Kind: "container", Object: object, Metric: schema.MemoryMB, Value: *used, Capacity: schema.MB(stats.MemoryStats.Limit)})
		}
		return samples, nil
	})
	return slices.Concat(each...)
}

// facts lists nothing unless it knows every container, since one that is left out would read as removed.
func (w *watcher) facts(ctx context.Context, r reader, all []container.Summary) (facts []schema.Fact, listed []string) {
	all = schema.Where(all, func(c container.Summary) bool { return c.Labels[composePrefix+"oneoff"] != "True" })
	stored, _ := w.hosts.LoadOrStore(schema.TargetOf(ctx), watched{})
	last := stored.(watched)
	var due []container.Summary
	for i, c := range all {
		if _, known := last.facts[c.ID]; !known || i/inspectedAtOnce == last.turn%(len(all)/inspectedAtOnce+1) {
			due = append(due, c)
		}
	}
	stacks := stacksOf(all)
	fresh, errs := schema.Map(ctx, watchedAtOnce, due, func(ctx context.Context, summary container.Summary) (schema.Fact, error) {
		c, err := r.Inspect(ctx, summary.ID)
		if err != nil || c.HostConfig.AutoRemove { // such jobs come and go by themselves
			return schema.Fact{}, err
		}
		return factOf(runningSettings(schema.RedactorOf(ctx).WithEnv(c.Config.Env), stacks[summary.Labels[stackLabel]], summary, c), c), nil
	})
	next := watched{map[string]schema.Fact{}, last.turn + 1}
	for i, c := range due {
		if errs[i] == nil {
			next.facts[c.ID] = fresh[i]
		}
	}
	listed = []string{"container"}
	for _, c := range all {
		fact, known := next.facts[c.ID]
		if !known {
			fact, known = last.facts[c.ID]
		}
		if !known {
			listed = nil
			continue
		}
		if next.facts[c.ID] = fact; fact.Kind != "" {
			fact.Object = objectOf(nameOf(c), c.ID, c.Labels)
			facts = append(facts, fact)
		}
	}
	w.hosts.Store(schema.TargetOf(ctx), next)
	return facts, listed
}

// factOf leaves out the labels, which are many, and mostly the image's own.
func factOf(all []setting, c container.InspectResponse) schema.Fact {
	fact := schema.Fact{Kind: "container", Settings: map[string]string{"image_id": shortID(c.Image)}, Hidden: map[string]string{}}
	for _, s := range all {
		switch {
		case s.under("labels", "annotations"):
			top, _, _ := strings.Cut(s.Key, ".")
			fact.Hidden[top] = schema.Digest([]byte(fact.Hidden[top] + s.Key + s.ID))
		case s.under("scale", "container_name"):
		case strings.Contains(s.Shown, schema.Redacted):
			fact.Hidden[s.Key] += s.ID
		default:
			fact.Settings[s.Key] = strings.TrimPrefix(fact.Settings[s.Key]+" "+s.Shown, " ")
		}
	}
	return fact
}

func surveyImages(ctx context.Context, r reader) (schema.Report, error) {
	images, err := r.Images(ctx)
	report := schema.Report{Listed: []string{"image"}}
	for _, image := range images {
		for _, tag := range tagsOf(image.RepoTags) {
			report.Facts = append(report.Facts, schema.Fact{Kind: "image", Object: schema.Object{Name: tag}, Settings: map[string]string{"id": shortID(image.ID)}})
		}
	}
	return report, err
}
