package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

// A container that shares another's network keeps the namespace that it started in. When the owner
// starts again it gets a new one, and when it is recreated also a new id.

// sharer is a container in the network of owner.
type sharer struct {
	container.Summary
	owner string
	up    bool
}

// ownerOf gives the id or name of the container whose network c shares, if it does.
func ownerOf(c container.Summary) string {
	return container.NetworkMode(c.HostConfig.NetworkMode).ConnectedContainer()
}

func answersTo(c container.Summary, idOrName string) bool {
	return idOrName != "" && (hasID(c.ID, idOrName) || nameOf(c) == strings.TrimPrefix(idOrName, "/"))
}

func among(list []container.Summary, id string) bool {
	return slices.ContainsFunc(list, func(c container.Summary) bool { return c.ID == id })
}

// sharersOf lists all that share the network of one of owners, also through others, each after its own owner.
func sharersOf(all, owners []container.Summary) []sharer {
	var found []sharer
	candidates := schema.Where(all, func(c container.Summary) bool { return ownerOf(c) != "" })
	// Those that share a network themselves come last, so that the order holds among owners too.
	queue := slices.Clone(owners)
	schema.Sort(queue, func(a, b container.Summary) int { return cmp.Compare(len(ownerOf(b)), len(ownerOf(a))) })
	for len(queue) > 0 {
		owner := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		for _, c := range candidates {
			if answersTo(owner, ownerOf(c)) && !slices.ContainsFunc(found, func(s sharer) bool { return s.ID == c.ID }) {
				found, queue = append(found, sharer{c, nameOf(owner), isUp(c)}), append(queue, c)
			}
		}
	}
	return found
}

// runningSharers lists those that lose their network when owners stop. Stopping a container that
// only shares one itself takes it from nobody.
func runningSharers(all, owners []container.Summary) []sharer {
	owners = schema.Where(owners, func(c container.Summary) bool { return ownerOf(c) == "" })
	return schema.Where(sharersOf(all, owners), func(s sharer) bool { return s.up })
}

// effectsOn says what becomes of the sharers that are not among the change's own objects.
func effectsOn(sharers []sharer, objects []container.Summary, what string, down bool) []schema.Effect {
	var effects []schema.Effect
	for _, s := range sharers {
		if !among(objects, s.ID) {
			effects = append(effects, schema.Effect{Object: objectOf(nameOf(s.Summary), s.ID, s.Labels), What: fmt.Sprintf(what, s.owner), Down: down})
		}
	}
	return effects
}

// What becomes of a sharer.
const (
	isCutOff    = "is cut off from the network, which it shares with %s"
	isStranded  = "loses the network that it shares with %s, and can't start again until it is recreated"
	isRestarted = "is restarted, to rejoin the network of %s"
	isRejoined  = "rejoins the network of %s: if that is recreated, so is this, with the same settings and volumes but without its own files"
)

// networkFault is why a container has, or would get, no network from the one that it shares it with.
type networkFault struct {
	reason string
	// restartHelps is set if the network is there to be joined.
	restartHelps, ownerGone bool
}

func networkFaultOf(ctx context.Context, r reader, c container.InspectResponse) (networkFault, error) {
	const longestChain = 10
	owner := c
	for depth := 0; depth < longestChain && owner.HostConfig.NetworkMode.IsContainer(); depth++ {
		next, err := r.Inspect(ctx, strings.TrimPrefix(owner.HostConfig.NetworkMode.ConnectedContainer(), "/"))
		if schema.Is(err, schema.NotFound) {
			return networkFault{reason: "the container whose network it shares was removed or replaced", ownerGone: true}, nil
		} else if err != nil {
			return networkFault{}, err
		}
		owner = next
	}
	switch name := strings.TrimPrefix(owner.Name, "/"); {
	case owner.ID == c.ID:
		return networkFault{}, nil
	case owner.State.Status != container.StateRunning && owner.State.Status != container.StatePaused:
		return networkFault{reason: name + ", whose network it shares, does not run"}, nil
	case timeOf(owner.State.StartedAt).After(timeOf(c.State.StartedAt)):
		return networkFault{reason: name + ", whose network it shares, has restarted since it started", restartHelps: true}, nil
	default:
		return networkFault{}, nil
	}
}

// withNetwork adds the problem of a running container that is cut off.
func withNetwork(ctx context.Context, r reader, c container.InspectResponse, s status) (status, error) {
	if s.State != "running" {
		return s, nil
	}
	fault, err := networkFaultOf(ctx, r, c)
	if fault.reason != "" {
		s = s.with(schema.SeverityCritical, "%s", strings.TrimSuffix("cut off: "+fault.reason+"; "+s.Problem, "; "))
	}
	return s, err
}

// survivesRestart refuses to stop a container that could not start again.
func survivesRestart(ctx context.Context, r reader, c container.InspectResponse) error {
	fault, err := networkFaultOf(ctx, r, c)
	if fault.reason == "" || fault.restartHelps {
		return err
	}
	refusal := schema.Errorf(schema.Conflict, "%s would not start again: %s", c.Name, fault.reason)
	switch {
	case !fault.ownerGone:
		return refusal.Hint("Start that one, which reconnects this")
	case c.Config.Labels[stackLabel] != "":
		return refusal.Hint("docker_stack_up recreates it")
	default:
		return refusal.Hint("It has to be created anew")
	}
}

// reconnect brings back those sharers that are cut off, and watches them hold. config, if it has
// their service, keeps Compose from taking a recreated one for changed.
func reconnect(ctx context.Context, e backend, sharers []sharer, config docker.ProjectConfig) (names []string, _ error) {
	var (
		started []subject
		faults  []string
	)
	note := func(name string, err error) {
		faults = append(faults, fmt.Sprintf("%s is cut off from the network: %s", name, schema.Sentence(schema.AsError(err).Message)))
	}
	for _, s := range sharers {
		if id, err := reconnectOne(ctx, e, s, config); err != nil {
			note(nameOf(s.Summary), err)
		} else if id != "" {
			started = append(started, subject{nameOf(s.Summary), id})
		}
	}
	_, errs := schema.Map(ctx, docker.Parallel, started, func(ctx context.Context, s subject) (containerChange, error) { return settle(ctx, e, s, 0) })
	for i, s := range started {
		if names = append(names, s.name); errs[i] != nil {
			faults = append(faults, "After it was reconnected, "+schema.Sentence(schema.AsError(errs[i]).Message))
		}
	}
	if len(faults) > 0 {
		return names, schema.Errorf(schema.Failed, "%s", strings.Join(faults, " "))
	}
	return names, nil
}

// reconnectOne returns the container's id if it has started it.
func reconnectOne(ctx context.Context, e backend, s sharer, config docker.ProjectConfig) (string, error) {
	// By name, since Compose may have recreated it.
	c, err := e.Inspect(ctx, nameOf(s.Summary))
	if schema.Is(err, schema.NotFound) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	fault, err := networkFaultOf(ctx, e, c)
	switch {
	case err != nil, fault.reason == "":
		return "", err
	case fault.ownerGone:
		owner, err := e.Inspect(ctx, s.owner)
		if err != nil {
			return "", err
		}
		schema.Progress(ctx, "recreating %s in the network of %s", nameOf(s.Summary), s.owner)
		id, err := e.Rejoin(ctx, c, owner.ID, relabelled(config, c, owner.ID))
		if err != nil || !s.up {
			return "", err
		}
		return id, e.Start(ctx, id)
	case !s.up:
		return "", nil
	case fault.restartHelps:
		schema.Progress(ctx, "restarting %s in the network of %s", nameOf(s.Summary), s.owner)
		return c.ID, e.Restart(ctx, c.ID)
	default:
		return "", errors.New(fault.reason)
	}
}

// reconnectAfter reconnects also after a change that failed, which may have got as far as a restart.
func reconnectAfter(ctx context.Context, e backend, sharers []sharer, failure error) ([]string, error) {
	names, err := reconnect(ctx, e, sharers, docker.ProjectConfig{})
	return names, both(failure, err)
}

// both joins the failure of a change and that of reconnecting after it.
func both(change, reconnecting error) error {
	switch {
	case reconnecting == nil:
		return change
	case change == nil:
		return fmt.Errorf("the change was made, but: %w", reconnecting)
	default:
		return schema.AsError(change).Hint("%s", schema.AsError(reconnecting).Message)
	}
}
