package docker

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/machine"
	"labhand/schema"
	"labhand/schema/redact"
)

// Redactor knows a container's secrets: those of its environment and, as far as the host's files
// can be read, those under /run/secrets and those of its stack's .env, which may be in its command.
func (e *Engine) Redactor(ctx context.Context, c container.InspectResponse) schema.Redactor {
	const project = "com.docker.compose.project."
	var secrets, envFiles []string
	for _, mount := range c.Mounts {
		if strings.HasPrefix(mount.Destination, "/run/secrets/") && mount.Source != "" {
			secrets = append(secrets, mount.Source)
		}
	}
	if dir := c.Config.Labels[project+"working_dir"]; dir != "" {
		envFiles = strings.Split(cmp.Or(c.Config.Labels[project+"environment_file"], dir+"/.env"), ",")
	}
	env := slices.Clone(c.Config.Env)
	if paths := slices.Concat(secrets, envFiles); len(paths) > 0 && e.onMachine(ctx) == nil {
		files, _ := e.host.Machine.ReadFiles(machine.WithReadLimit(ctx, 2*time.Second), paths...) // what is not read is not known
		for _, file := range files {
			if slices.Contains(secrets, file.Path) {
				env = append(env, redact.SecretFile(string(file.Data))...)
			} else {
				env = append(env, redact.Environment(string(file.Data))...)
			}
		}
	}
	return schema.RedactorOf(ctx).WithEnv(env)
}
