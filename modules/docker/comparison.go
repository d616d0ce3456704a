package docker

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/image"

	"labhand/backends/docker"
	"labhand/backends/yamlnode"
	"labhand/schema"
)

// serviceState is how a service runs, or last ran.
type serviceState struct {
	Image    string    `json:"image"`
	ImageID  string    `json:"image_id"`
	Pin      string    `json:"pin"`
	Settings []setting `json:"settings"`
	Up       bool      `json:"up"`
	// Hash is Compose's label. Fingerprint is that of the files, if they resolved to this.
	Hash        string `json:"hash"`
	Fingerprint string `json:"fingerprint,omitempty"`
}

// difference is how a service's files differ from what runs.
type difference struct {
	service string
	// was is nil for a service that has never been seen to run. deployed is set if it has a container now.
	was      *serviceState
	deployed bool
	wanted   []setting
	lines    []string
	// edited is set if the files don't resolve to what runs, and unexplained if no line says how.
	edited, unexplained bool
	// overlooked is set if Compose would not by itself recreate the container for what differs.
	overlooked bool
	// stranded is set if the container whose network it shares is gone.
	stranded bool
	// imageID is that of the image which the files name. It is empty if that is not on the host.
	imageID string
}

func (d difference) newImage() bool { return d.was != nil && d.imageID != d.was.ImageID }

// needsNewContainer reports whether a container that the service has can't stay.
func (d difference) needsNewContainer() bool { return d.edited || d.stranded || d.newImage() }

// comparison has a difference for each service that was compared, by name.
type comparison []difference

func (c comparison) of(services []string) comparison {
	return schema.Where(c, func(d difference) bool { return slices.Contains(services, d.service) })
}

func (c comparison) where(holds func(difference) bool) []string {
	return schema.Each(schema.Where(c, holds), func(d difference) string { return d.service })
}

type comparer struct {
	reader reader
	stack  stack
	config docker.ProjectConfig
	// seen stands in for the services that have no container.
	seen     snapshot
	redactor schema.Redactor
	// asked is Compose's own word on the hashes.
	asked func() (map[string]string, error)
}

// compare sets what runs against what would run, for the deployed services and these.
func compare(ctx context.Context, r reader, st stack, config docker.ProjectConfig, seen snapshot, services []string) (comparison, error) {
	c := comparer{&fewerImages{reader: r}, st, config, seen, config.Redactor(ctx), sync.OnceValues(func() (map[string]string, error) { return r.ComposeHashes(ctx, config) })}
	services = schema.Where(distinct(slices.Concat(services, st.services())), func(service string) bool { return definitionOf(config, service) != nil })
	all, errs := schema.Map(ctx, docker.Parallel, services, c.service)
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// fewerImages asks for each image once, within one comparison or plan.
type fewerImages struct {
	reader
	asked sync.Map
}

func (f *fewerImages) Image(ctx context.Context, name string) (image.InspectResponse, error) {
	answer, _ := f.asked.LoadOrStore(name, sync.OnceValues(func() (image.InspectResponse, error) { return f.reader.Image(ctx, name) }))
	found, err := answer.(func() (image.InspectResponse, error))()
	if err == nil {
		f.asked.LoadOrStore(found.ID, answer)
	}
	return found, err
}

func (c comparer) service(ctx context.Context, service string) (difference, error) {
	members := c.stack.containersOf(service)
	if len(members) == 0 {
		return c.absent(ctx, service)
	}
	// Of replicas, one that differs speaks for the service.
	var d difference
	for _, member := range members {
		var err error
		if d, err = c.container(ctx, member); err != nil || d.needsNewContainer() {
			return d, err
		}
	}
	return d, nil
}

// stateOf describes a container, without the settings that its image gave it.
func stateOf(ctx context.Context, r reader, redactor schema.Redactor, st stack, listed container.Summary, c container.InspectResponse) (_ serviceState, defaults []setting, _ error) {
	own, err := imageOrNone(ctx, r, c.Image)
	defaults = imageSettings(redactor, own)
	return serviceState{
		Image: c.Config.Image, ImageID: c.Image, Pin: pinOf(c.Config.Image, own.RepoDigests, c.Image), Up: isUp(listed), Hash: c.Config.Labels[hashLabel],
		Settings: without(runningSettings(redactor, st, listed, c), defaults),
	}, defaults, err
}

func (c comparer) container(ctx context.Context, listed container.Summary) (difference, error) {
	d := difference{service: serviceOf(listed), deployed: true}
	detail, err := c.reader.Inspect(ctx, listed.ID)
	if err != nil {
		return d, err
	}
	definition := definitionOf(c.config, d.service)
	redactor := c.redactor.WithEnv(slices.Concat(detail.Config.Env, environmentOf(c.config, d.service)))
	next, err := imageOrNone(ctx, c.reader, c.stack.imageOf(c.config, d.service))
	if err != nil {
		return d, err
	}
	state, defaults, err := stateOf(ctx, c.reader, redactor, c.stack, listed, detail)
	if err != nil {
		return d, err
	}
	d.was, d.imageID = &state, next.ID
	d.want(redactor, c.stack, c.config, next, defaults)
	gone := func(id string) bool {
		return id != "" && !slices.ContainsFunc(c.stack.all, func(other container.Summary) bool { return answersTo(other, id) })
	}
	d.stranded = gone(joined(detail, "network_mode"))
	same, err := c.madeFrom(ctx, detail, configHashes(definition, func(key, service string) string {
		if others := c.stack.containersOf(service); len(others) > 0 && !gone(joined(detail, key)) {
			return others[0].ID
		}
		return joined(detail, key)
	}))
	if err != nil {
		return d, err
	}
	d.explain(same)
	c.copiedFiles(ctx, &d, detail.ID)
	// The hash has the id of a service's container, but only the name of any other.
	byName := strings.HasPrefix(textOf(definition, "network_mode"), "container:")
	if d.overlooked = same && (d.edited || d.stranded && byName); !d.edited {
		state.Fingerprint = fingerprintOf(c.config, d.service)
	}
	return d, nil
}

// copiedFiles compares the configs and secrets whose content is in the files or in a variable.
// Compose copies it into a new container, and never again.
func (c comparer) copiedFiles(ctx context.Context, d *difference, id string) {
	for _, section := range []struct{ key, dir string }{{"configs", "/"}, {"secrets", "/run/secrets"}} {
		for _, used := range yamlnode.Items(yamlnode.Get(definitionOf(c.config, d.service), section.key)) {
			name := textOf(used, "source") + textOf(used)
			defined, target := yamlnode.Get(c.config.Resolved, section.key, name), cmp.Or(textOf(used, "target"), name)
			content := cmp.Or(textOf(defined, "content"), c.config.Variable(textOf(defined, "environment")))
			if content == "" {
				continue
			}
			if !path.IsAbs(target) {
				target = path.Join(section.dir, target)
			}
			if has, err := c.reader.FileIn(ctx, id, target, len(content)+1); err != nil && !schema.Is(err, schema.NotFound) {
				d.lines = append(d.lines, "  "+section.key+"."+name+": its content in the container can't be read, so it may differ")
			} else if string(has) != content {
				d.lines, d.edited, d.unexplained = append(d.lines, "+ "+section.key+"."+name+": its content has changed"), true, false
			}
		}
	}
}

// madeFrom reports whether Compose takes a container for one of its service's present config, which has one of these hashes.
func (c comparer) madeFrom(ctx context.Context, made container.InspectResponse, hashes []string) (bool, error) {
	labels := made.Config.Labels
	version, err := c.reader.ComposeVersion(ctx)
	matches := slices.Contains(hashes, labels[hashLabel])
	if err != nil || matches && strings.HasPrefix(strings.TrimPrefix(version, "v"), labels[composePrefix+"version"]) {
		return matches, err
	}
	asked, err := c.asked()
	if err != nil && !schema.Is(err, schema.Failed) {
		return false, err
	}
	// Where Compose's own answer is one of the hashes, it tells which of them this version uses.
	own := asked[labels[serviceLabel]]
	return own != "" && own == labels[hashLabel] || matches && !slices.Contains(hashes, own), nil
}

func (c comparer) absent(ctx context.Context, service string) (difference, error) {
	next, err := imageOrNone(ctx, c.reader, c.stack.imageOf(c.config, service))
	redactor := c.redactor.WithEnv(environmentOf(c.config, service))
	d := difference{service: service, imageID: next.ID, edited: true, wanted: wantedSettings(redactor, c.stack, c.config, service, next, nil)}
	last, seen := c.seen.Services[service]
	if !seen {
		d.lines = diffLines(nil, d.wanted)
		return d, err
	}
	d.was, d.wanted = &last, without(d.wanted, imageSettings(redactor, next))
	same := last.Fingerprint == fingerprintOf(c.config, service)
	d.explain(same)
	d.edited = !same
	return d, err
}

// want sets what a container made from the files and an image would have, in place of d.was, beyond these defaults.
func (d *difference) want(redactor schema.Redactor, st stack, config docker.ProjectConfig, from image.InspectResponse, defaults []setting) {
	d.wanted = schema.Where(without(wantedSettings(redactor, st, config, d.service, from, d.was.Settings), defaults), func(s setting) bool {
		return s.Key != "container_name" || !st.isUsualName(d.service, s.Shown)
	})
}

func environmentOf(config docker.ProjectConfig, service string) (env []string) {
	for name, value := range yamlnode.Pairs(yamlnode.Get(definitionOf(config, service), "environment")) {
		env = append(env, name+"="+textOf(value))
	}
	return env
}

// explain writes the lines. same says that the service's own keys are those that the container was made from.
func (d *difference) explain(same bool) {
	had := d.was.Settings
	gone, come := without(had, d.wanted), without(d.wanted, had)
	var context []string
	if same {
		// What is left can be changed on a running container, or is named outside the service.
		live := func(others []setting) func(setting) bool {
			return func(s setting) bool {
				if s.Target != "" {
					other, _ := mountAt(others, s.Target)
					return other.Source != s.Source && s.Source != inMemory
				}
				return slices.Contains([]string{"networks", "scale", "restart", "mem_limit", "mem_reservation", "cpus", "cpuset", "cpu_shares"}, s.Key)
			}
		}
		gone, come = schema.Where(gone, live(d.wanted)), schema.Where(come, live(had))
	} else {
		// The engine may have been set up to fill these in.
		unasked := func(s setting) bool {
			return s.under("logging", "ulimits", "cgroup", "runtime", "shm_size") && !hasKey(d.wanted, s.Key)
		}
		for _, s := range schema.Where(gone, func(s setting) bool { return unasked(s) && s.Key != "cgroup" }) {
			context = append(context, s.line(" ")+" (now; the files leave it to the engine)")
		}
		for _, s := range schema.Where(come, func(s setting) bool { return !readFromEngine(s) }) {
			context = append(context, s.line(" ")+" (in the files; the engine does not say what it is now)")
		}
		gone, come = schema.Where(gone, func(s setting) bool { return !unasked(s) }), schema.Where(come, readFromEngine)
	}
	d.lines = diffLines(gone, come)
	d.edited, d.unexplained = !same || len(d.lines) > 0, !same && len(d.lines) == 0
	d.lines = append(d.lines, context...)
}

// checkMounts refuses the moves that no file asks for.
func (c comparison) checkMounts(config docker.ProjectConfig) error {
	for _, d := range c {
		for _, s := range d.wanted {
			if old, _ := mountAt(valueOf(d.was).Settings, s.Target); s.Target != "" && old.Source != s.Source && s.Source != newVolume {
				if err := config.CheckMount(d.service, s.Target, old.Source, s.Source); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// details shows each difference. The images of the services in pulled are not known yet.
func (c comparison) details(pulled []string) (details []schema.Detail, unseen []string) {
	for _, d := range c {
		lines := slices.Clone(d.lines)
		if d.newImage() && d.imageID != "" && !slices.Contains(pulled, d.service) {
			lines = append(lines, "- image id: "+shortID(d.was.ImageID), "+ image id: "+shortID(d.imageID))
		}
		if d.stranded && !d.edited {
			lines = append(lines, "- network_mode: a container that is gone")
			lines = append(lines, diffLines(nil, schema.Where(d.wanted, func(s setting) bool { return s.Key == "network_mode" }))...)
		}
		title := "%s: what runs, and what would run"
		if d.was == nil {
			title = "%s: not seen to run before"
		} else if !d.deployed {
			title = "%s: what last ran, and what would run"
		}
		if len(lines) > 0 {
			details = append(details, schema.Detail{Title: fmt.Sprintf(title, d.service), Lines: lines, Diff: true})
		}
	}
	if services := c.where(func(d difference) bool { return d.unexplained }); len(services) > 0 {
		unseen = append(unseen, "The config of "+strings.Join(services, ", ")+" is not the one that it was started from, so Compose recreates it, but labhand can't tell which key differs.")
	}
	return details, unseen
}
