package docker

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/image"

	"labhand/backends/docker"
	"labhand/schema"
)

type updatesInput struct {
	Container string `json:"container" arg:"name" max:"255"`
	Stack     string `json:"stack" arg:"name"`
}

type updateRow struct {
	Container string     `json:"container"`
	Image     string     `json:"image"`
	Stack     string     `json:"stack,omitempty"`
	Status    string     `json:"status" help:"outdated, pulled_not_recreated, unknown, current, pinned or local"`
	Reason    string     `json:"reason,omitempty"`
	NewerTags *newerTags `json:"newer_tags" help:"For a version tag: the newest of the same flavour"`
}

// imageUse is what is known of a container's image before its registry is asked.
type imageUse struct {
	updateRow
	tag reference.NamedTagged
	// running are the digests of the container's image, and tagged those of the one that has its tag now.
	running, tagged []string
	tagMoved        bool
}

func imageUpdates(ctx context.Context, r reader, in updatesInput) (page schema.Page[updateRow], err error) {
	list, err := containersIn(ctx, r, in.Stack)
	if err != nil {
		return page, err
	}
	if in.Container != "" {
		only, err := findContainer(ctx, r, in.Container)
		if err != nil {
			return page, err
		}
		list = schema.Where(list, func(c container.Summary) bool { return c.ID == only.ID })
	}
	images, err := r.Images(ctx)
	if err != nil {
		return page, err
	}
	uses, errs := schema.Map(ctx, docker.Parallel, list, func(ctx context.Context, c container.Summary) (imageUse, error) { return useOf(ctx, r, c, images) })

	// Each tag is asked for once, however many containers have it.
	byTag := map[string][]imageUse{}
	for i, use := range uses {
		switch {
		case errs[i] != nil:
			page.Skipped = append(page.Skipped, schema.Skip(nameOf(list[i]), errs[i]))
		case use.Status != "":
			page.Items = append(page.Items, use.updateRow)
		default:
			byTag[use.tag.String()] = append(byTag[use.tag.String()], use)
		}
	}
	groups := slices.Collect(maps.Values(byTag))
	published, errs := schema.Map(ctx, docker.Parallel, groups, func(ctx context.Context, group []imageUse) ([]string, error) {
		return r.Published(ctx, group[0].tag, slices.Concat(schema.Each(group, func(use imageUse) []string { return slices.Concat(use.running, use.tagged) })...))
	})
	// A registry that did not answer is not asked again.
	var versioned []reference.NamedTagged
	for i, group := range groups {
		if errs[i] == nil || schema.Is(errs[i], schema.NotFound) {
			versioned = append(versioned, group[0].tag)
		}
	}
	newer, skipped := findNewerTags(ctx, r, versioned)
	page.Skipped = append(page.Skipped, skipped...)
	for i, group := range groups {
		for _, use := range group {
			use.NewerTags = newer[use.tag.String()]
			page.Items = append(page.Items, use.judge(published[i], errs[i]))
		}
	}
	order := []string{"outdated", "pulled_not_recreated", "unknown", "current", "pinned", "local"}
	page.Order = func(a, b updateRow) int {
		return cmp.Or(slices.Index(order, a.Status)-slices.Index(order, b.Status), strings.Compare(a.Container, b.Container))
	}
	return page, nil
}

// findNewerTags lists each repository once, and only if it has a version tag in use.
func findNewerTags(ctx context.Context, r reader, inUse []reference.NamedTagged) (newer map[string]*newerTags, skipped []schema.Skipped) {
	byRepository := map[string][]reference.NamedTagged{}
	for _, tag := range inUse {
		if _, ok := parseVersion(tag.Tag()); ok {
			byRepository[tag.Name()] = append(byRepository[tag.Name()], tag)
		}
	}
	names := slices.Sorted(maps.Keys(byRepository))
	lists, errs := schema.Map(ctx, docker.Parallel, names, func(ctx context.Context, name string) ([]string, error) { return r.Tags(ctx, byRepository[name][0]) })
	newer = map[string]*newerTags{}
	for i, name := range names {
		if errs[i] != nil {
			skipped = append(skipped, schema.Skip("newer tags of "+name, errs[i]))
		}
		for _, tag := range byRepository[name] {
			current, _ := parseVersion(tag.Tag())
			newer[tag.String()] = newerThan(current, lists[i])
		}
	}
	return newer, skipped
}

func useOf(ctx context.Context, r reader, listed container.Summary, images []image.Summary) (imageUse, error) {
	// The list gives only an id once the tag has moved on.
	c, err := r.Inspect(ctx, listed.ID)
	if err != nil {
		return imageUse{}, err
	}
	use := imageUse{updateRow: updateRow{Container: nameOf(listed), Image: imageName(c.Config.Image), Stack: listed.Labels[stackLabel]}}
	named, err := reference.ParseDockerRef(c.Config.Image)
	tag, hasTag := named.(reference.NamedTagged)
	if err != nil || !hasTag || strings.HasPrefix(strings.TrimPrefix(c.Image, "sha256:"), strings.TrimPrefix(c.Config.Image, "sha256:")) {
		use.Status = "pinned"
		return use, nil
	}
	use.tag = tag
	for _, i := range images {
		runs := shortID(i.ID) == shortID(c.Image)
		if !runs && !slices.Contains(i.RepoTags, reference.FamiliarString(tag)) && !slices.Contains(i.RepoTags, tag.String()) {
			continue
		}
		// The containerd store's list does not say where an image came from.
		if i.Descriptor != nil {
			described, err := r.Image(ctx, i.ID)
			if err != nil {
				return use, err
			}
			i.RepoDigests = described.RepoDigests
		}
		if runs {
			use.running = digestsIn(tag, i.RepoDigests)
		} else {
			use.tagged, use.tagMoved = digestsIn(tag, i.RepoDigests), true
		}
	}
	if len(use.running)+len(use.tagged) == 0 || madeByPodman(r, tag) {
		if use.Status = "local"; use.tagMoved {
			use.Reason = "A newer build has its tag."
		}
	}
	return use, nil
}

func (use imageUse) judge(published []string, err error) updateRow {
	isPublished := func(digest string) bool { return slices.Contains(published, digest) }
	switch row := &use.updateRow; {
	case err != nil && use.tagMoved:
		row.Status, row.Reason = "pulled_not_recreated", "There may be a still newer one: "+schema.AsError(err).Reason()
	case err != nil:
		row.Status, row.Reason = "unknown", schema.AsError(err).Reason()
	case slices.ContainsFunc(use.running, isPublished):
		row.Status = "current"
	case slices.ContainsFunc(use.tagged, isPublished):
		row.Status = "pulled_not_recreated"
	default:
		row.Status = "outdated"
	}
	return use.updateRow
}

// madeByPodman knows a local image by the registry that Podman names for it, since it has a digest like any other.
func madeByPodman(r reader, named reference.Named) bool {
	return r.IsPodman() && reference.Domain(named) == "localhost"
}

// digestsIn picks the digests under which an image is known in one repository.
func digestsIn(repository reference.Named, repoDigests []string) []string {
	// The containerd store notes where an image came from without the registry's port.
	names := []string{repository.Name()}
	if host, _, err := net.SplitHostPort(reference.Domain(repository)); err == nil {
		if portless, err := reference.ParseNormalizedNamed(host + "/" + reference.Path(repository)); err == nil {
			names = append(names, portless.Name())
		}
	}
	var digests []string
	for _, entry := range repoDigests {
		if named, err := reference.ParseNormalizedNamed(entry); err == nil && slices.Contains(names, named.Name()) {
			if digested, ok := named.(reference.Digested); ok {
				digests = append(digests, digested.Digest().String())
			}
		}
	}
	return digests
}
