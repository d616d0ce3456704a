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
	// network is the container whose network it shares.
	network string
}

// Engine is what runs on a container engine.
type Engine struct {
	Containers []Container
	// LiveRestore is set if the containers outlive the engine.
	LiveRestore bool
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
	up := schema.Where(all, func(c container.Summary) bool {
		return slices.Contains([]container.ContainerState{container.StateRunning, container.StatePaused, container.StateRestarting}, c.State)
	})
	each, errs := schema.Map(ctx, docker.Parallel, up, func(ctx context.Context, c container.Summary) (container.InspectResponse, error) {
		return e.Inspect(ctx, c.ID)
	})
	info, _, err := e.Info(ctx)
	found := Engine{LiveRestore: info.LiveRestoreEnabled}
	for i, c := range each {
		if errs[i] == nil {
			found.Containers = append(found.Containers, containerOf(c))
		} else if !schema.Is(errs[i], schema.NotFound) {
			err = errs[i]
		}
	}
	schema.Sort(found.Containers, func(a, b Container) int { return strings.Compare(a.Name, b.Name) })
	return found, err
}

func containerOf(c container.InspectResponse) Container {
	const project = "com.docker.compose.project"
	labels, policy := c.Config.Labels, c.HostConfig.RestartPolicy
	found := Container{
		Object: schema.Object{
			Name: strings.TrimPrefix(c.Name, "/"), ID: c.ID, Groups: strings.Fields(labels[project]), Roles: strings.Fields(labels["com.docker.compose.service"]),
		},
		Dir: labels[project+".working_dir"], Files: strings.Split(labels[project+".config_files"], ","), Unit: labels["PODMAN_SYSTEMD_UNIT"],
		Returns: policy.IsAlways() || policy.IsUnlessStopped(), autoRemove: c.HostConfig.AutoRemove,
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
	return schema.Each(e.Containers, func(c Container) schema.Effect {
		if owner := e.ownerOf(c); c.Returns && owner != nil && !owner.Returns {
			return c.Stopped("it shares the network of " + owner.Name)
		}
		if c.Returns {
			return schema.Effect{Object: c.Object, What: "stops, and is started again by its restart policy"}
		}
		return c.Stopped("its restart policy is not always or unless-stopped")
	})
}

func (e Engine) ownerOf(c Container) *Container {
	for i, other := range e.Containers {
		if c.network != "" && (other.Name == c.network || strings.HasPrefix(other.ID, c.network)) {
			return &e.Containers[i]
		}
	}
	return nil
}

// WithSharers adds to some effects those on the containers that lose a network that they share.
func (e Engine) WithSharers(effects []schema.Effect) []schema.Effect {
	for i := 0; i < len(effects); i++ {
		for _, c := range e.Containers {
			named := slices.ContainsFunc(effects, func(effect schema.Effect) bool { return effect.ID == c.ID })
			if owner := cmp.Or(e.ownerOf(c), &Container{}); !named && owner.ID == effects[i].ID {
				effects = append(effects, schema.Effect{Object: c.Object, What: "is cut off from the network of " + owner.Name + " until it is restarted", Down: true})
			}
		}
	}
	return effects
}
