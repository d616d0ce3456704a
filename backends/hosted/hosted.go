// Package hosted tells what becomes of a host's containers when something that they rest on stops:
// their engine, the unit that runs them, or the host.
package hosted

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/docker"
	"labhand/schema"
)

// patience is short, since an engine is often restarted because it hangs.
const patience = 5 * time.Second

// Unseen is what a plan says if the engine could not be asked.
const Unseen = "The container engine could not be asked, so the containers that this reaches are not listed, and no rule has judged them."

// Container is one that runs.
type Container struct {
	schema.Object
	// Dir and Files are those of its stack.
	Dir   string
	Files []string
	// Unit is the systemd unit that Podman says it belongs to.
	Unit string
	// Returns is set if the engine starts it again when the engine starts.
	Returns bool

	autoRemove bool
	// retries is set if the engine starts it again after an exit with a code other than 0.
	retries bool
	// network and pid are the containers whose network and PID namespace it shares.
	network, pid string
}

// Engine is what runs on a container engine.
type Engine struct {
	Containers []Container
	// LiveRestore is set if the containers outlive the engine.
	LiveRestore bool

	// revived are the effects on stopped containers that the engine starts when it starts.
	revived []schema.Effect
}

// Look lists the containers that run, by name. A host with no engine has none.
func Look(ctx context.Context, e *docker.Engine) (Engine, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	all, err := e.Containers(ctx)
	if schema.IsAbsent(err) {
		return Engine{}, nil
	} else if err != nil {
		return Engine{}, err
	}
	// One that has never run is not started by a policy.
	all = schema.Where(all, func(c container.Summary) bool {
		return isUp(c.State) || c.State == container.StateExited && !e.IsPodman()
	})
	each, errs := schema.Map(ctx, docker.Parallel, all, func(ctx context.Context, c container.Summary) (container.InspectResponse, error) {
		return e.Inspect(ctx, c.ID)
	})
	info, _, err := e.Info(ctx)
	found := Engine{LiveRestore: info.LiveRestoreEnabled}
	for i, c := range each {
		switch {
		case schema.Is(errs[i], schema.NotFound):
		case errs[i] != nil:
			err = errs[i]
		case isUp(all[i].State):
			found.Containers = append(found.Containers, containerOf(c))
		default:
			found.revived = append(found.revived, revivalOf(c)...)
		}
	}
	schema.Sort(found.revived, func(a, b schema.Effect) int { return strings.Compare(a.Name, b.Name) })
	schema.Sort(found.Containers, func(a, b Container) int { return strings.Compare(a.Name, b.Name) })
	return found, err
}

func isUp(state container.ContainerState) bool {
	return slices.Contains([]container.ContainerState{container.StateRunning, container.StatePaused, container.StateRestarting}, state)
}

// revivalOf tells whether a starting engine starts a stopped container. Only unless-stopped heeds a stop by hand.
func revivalOf(c container.InspectResponse) []schema.Effect {
	found, policy := containerOf(c), c.HostConfig.RestartPolicy
	switch {
	case policy.IsAlways(), found.retries && c.State.ExitCode != 0:
		return []schema.Effect{{Object: found.Object, What: "is stopped now, and is started by its restart policy " + string(policy.Name)}}
	case policy.IsUnlessStopped() && c.State.Error != "":
		return []schema.Effect{{Object: found.Object, What: "failed to start, and may be started by its restart policy"}}
	default:
		return nil
	}
}

func containerOf(c container.InspectResponse) Container {
	const project = "com.docker.compose.project"
	labels, policy := c.Config.Labels, c.HostConfig.RestartPolicy
	found := Container{
		Object: schema.Object{
			Name: strings.TrimPrefix(c.Name, "/"), ID: c.ID, Groups: strings.Fields(labels[project]), Roles: strings.Fields(labels["com.docker.compose.service"]),
		},
		Dir: labels[project+".working_dir"], Files: strings.Split(labels[project+".config_files"], ","), Unit: labels["PODMAN_SYSTEMD_UNIT"],
		Returns: policy.IsAlways() || policy.IsUnlessStopped(), autoRemove: c.HostConfig.AutoRemove, pid: c.HostConfig.PidMode.Container(),
		retries: policy.IsOnFailure() && (policy.MaximumRetryCount == 0 || c.RestartCount < policy.MaximumRetryCount),
	}
	if c.HostConfig.NetworkMode.IsContainer() {
		found.network = c.HostConfig.NetworkMode.ConnectedContainer()
	}
	return found
}

// Stopped is the effect on a container that stops and is not started again. why may be empty.
func (c Container) Stopped(why string) schema.Effect {
	if c.autoRemove {
		return schema.Effect{Object: c.Object, What: "stops and is deleted, since it was run with --rm", Down: true}
	}
	return schema.Effect{Object: c.Object, What: strings.TrimSuffix("stops and stays down, since "+why, ", since "), Down: true}
}

// Restarted gives the effects of the engine, or its host, going down and coming back.
func (e Engine) Restarted() []schema.Effect {
	return append(schema.Each(e.Containers, func(c Container) schema.Effect {
		switch network, pid := e.find(c.network), e.find(c.pid); {
		case c.Returns && network != nil && !network.Returns:
			return c.Stopped("it shares the network of " + network.Name)
		case c.Returns && pid != nil && !pid.Returns:
			return c.Stopped("it shares the PID namespace of " + pid.Name)
		case c.Returns:
			return schema.Effect{Object: c.Object, What: "stops, and is started again by its restart policy"}
		case c.retries:
			return schema.Effect{Object: c.Object, What: "stops, and its restart policy on-failure starts it again unless it exits with 0", Down: true}
		default:
			return c.Stopped("its restart policy is not always or unless-stopped")
		}
	}), e.revived...)
}

// Revived gives the effects of a restart of the engine on the containers that are stopped.
func (e Engine) Revived() []schema.Effect { return e.revived }

// find returns the container that a name or id stands for, if it runs.
func (e Engine) find(reference string) *Container {
	for i, other := range e.Containers {
		if reference != "" && (other.Name == reference || strings.HasPrefix(other.ID, reference)) {
			return &e.Containers[i]
		}
	}
	return nil
}

// WithSharers adds to some effects those on the containers that lose a network or a PID namespace that they share.
func (e Engine) WithSharers(effects []schema.Effect) []schema.Effect {
	for i := 0; i < len(effects); i++ {
		for _, c := range e.Containers {
			if slices.ContainsFunc(effects, func(effect schema.Effect) bool { return effect.ID == c.ID }) {
				continue
			}
			if owner := cmp.Or(e.find(c.pid), &Container{}); owner.ID == effects[i].ID {
				effects = append(effects, schema.Effect{Object: c.Object, What: "is killed when " + owner.Name + " stops, whose PID namespace it shares", Down: true})
			} else if owner := cmp.Or(e.find(c.network), &Container{}); owner.ID == effects[i].ID {
				effects = append(effects, schema.Effect{Object: c.Object, What: "is cut off from the network of " + owner.Name + " until it is restarted", Down: true})
			}
		}
	}
	return effects
}
