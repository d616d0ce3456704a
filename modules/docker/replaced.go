package docker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/types/container"

	"labhand/schema"
)

// A stack may be updated without labhand, by hand or by Watchtower. Then the last state in which
// labhand saw it healthy becomes its record.

// noteImages takes in the stack as it runs now. What can't be stored only costs a way back.
func (v *view) noteImages(ctx context.Context, r reader, now snapshot) {
	if last := v.Healthy; last.hasOtherImages(now) {
		// To return to the record is not to replace it.
		if len(v.Record.Services) == 0 || v.Record.hasOtherImages(now) {
			v.Record = last
			_ = r.memory().changeSnapshots(v.name, func(h *snapshots) { h.Record = last })
			_ = r.memory().keepImagesOf(last, time.Now())
		}
		v.Healthy = snapshot{}
		_ = r.memory().changeSnapshots(v.name, func(h *snapshots) { h.Healthy = snapshot{} })
	}
	// Files that were edited since don't describe what runs.
	if len(v.Healthy.Services) > 0 && (now.Files == nil || v.Healthy.identity() == now.identity()) || !slices.ContainsFunc(v.members, isUp) {
		return
	}
	if now.Time, now.Healthy, now.Sharers = time.Now(), isHealthy(ctx, r, v.members), v.sharerNames(); now.Healthy {
		v.Healthy = now
		_ = r.memory().changeSnapshots(v.name, func(h *snapshots) { h.Healthy = now })
	}
}

func (s snapshot) hasOtherImages(now snapshot) bool {
	for service, then := range s.Services {
		if state, runs := now.Services[service]; runs && state.ImageID != then.ImageID {
			return true
		}
	}
	return false
}

func (s snapshot) identity() string {
	var text []byte
	for _, service := range slices.Sorted(maps.Keys(s.Services)) {
		state := s.Services[service]
		text = fmt.Appendln(text, service, state.ImageID, state.Hash, state.Fingerprint, state.Up)
	}
	for _, file := range s.Files {
		text = fmt.Appendln(text, file.Path, file.Digest, file.Content != nil)
	}
	return string(text)
}

func isHealthy(ctx context.Context, r reader, members []container.Summary) bool {
	statuses, _ := statusesOf(ctx, r, members)
	return slices.ContainsFunc(statuses, status.isUp) && !slices.ContainsFunc(statuses, func(s status) bool { return s.Problem != "" || s.unread })
}

func (st stack) sharerNames() []string {
	return schema.Each(runningSharers(st.all, st.members), func(s sharer) string { return nameOf(s.Summary) })
}

// previousImages names the record's image for each service that runs another now.
func (v *view) previousImages() (lines []string) {
	for _, service := range slices.Sorted(maps.Keys(v.Record.Services)) {
		then := v.Record.Services[service]
		if slices.ContainsFunc(v.containersOf(service), func(c container.Summary) bool { return shortID(c.ImageID) != shortID(then.ImageID) }) {
			lines = append(lines, service+": "+then.Pin)
		}
	}
	return lines
}

// noRecord is the error for a stack with no way back. It names the images that a pull may have left behind.
func (st stack) noRecord(ctx context.Context, r reader) error {
	failure := schema.Errorf(schema.Conflict, "labhand has not seen %s run with other images, so it has no record to go back to", st.name)
	images, _ := r.Images(ctx) // the error stands without them
	var candidates []string
	for _, c := range st.members {
		detail, err := r.Inspect(ctx, c.ID)
		if err != nil {
			continue
		}
		named, err := reference.ParseDockerRef(detail.Config.Image)
		for _, image := range images {
			if err == nil && shortID(image.ID) != shortID(c.ImageID) && len(digestsIn(named, image.RepoDigests)) > 0 {
				built := time.Unix(image.Created, 0).UTC().Format(time.DateOnly)
				candidates = append(candidates, fmt.Sprintf("%s: %s (built %s)", serviceOf(c), pinOf(named.String(), image.RepoDigests, image.ID), built))
			}
		}
	}
	if candidates = distinct(candidates); len(candidates) > 0 {
		const most = 6
		failure = failure.Hint("The host has other images from the same repositories, which it may have run before: %s", strings.Join(candidates[:min(len(candidates), most)], ", "))
	}
	return failure.Hint("Pin the image that you want in its file, and use docker_stack_up")
}
