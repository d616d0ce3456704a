package docker

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"

	"labhand/backends/machine"
	"labhand/backends/yamlnode"
	"labhand/schema"
	"labhand/schema/redact"
)

// Redactor knows a container's secrets: those of its environment and, as far as the host's files
// can be read, its secret files and the secrets of its stack's .env, which may be in its command.
func (e *Engine) Redactor(ctx context.Context, c container.InspectResponse) schema.Redactor {
	const project = "com.docker.compose.project."
	read := func(paths []string) []machine.File {
		if len(paths) == 0 || e.onMachine(ctx) != nil {
			return nil
		}
		files, _ := e.host.Machine.ReadFiles(machine.WithReadLimit(ctx, 2*time.Second), paths...) // what is not read is not known
		return files
	}
	var envFiles, composeFiles []string
	dir, redactor := c.Config.Labels[project+"working_dir"], schema.RedactorOf(ctx)
	if dir != "" {
		envFiles = strings.Split(cmp.Or(c.Config.Labels[project+"environment_file"], dir+"/.env"), ",")
		composeFiles = strings.Split(c.Config.Labels[project+"config_files"], ",")
	}
	var variables, secretNames, secretFiles []string
	for _, file := range read(schema.Where(slices.Concat(envFiles, composeFiles), path.IsAbs)) {
		if slices.Contains(envFiles, file.Path) {
			variables = append(variables, redact.Environment(string(file.Data))...)
			continue
		}
		files, names := DeclaredSecrets(file.Data, dir)
		secretFiles, secretNames = append(secretFiles, files...), append(secretNames, names...)
	}
	env := slices.Concat(c.Config.Env, variables)
	for _, pair := range variables {
		if name, value, _ := strings.Cut(pair, "="); slices.Contains(secretNames, name) || redactor.LooksSecret(name, value) {
			env = append(env, "SECRET="+value)
		}
	}
	mounted := schema.Where(c.Mounts, func(m container.MountPoint) bool {
		return m.Source != "" && (strings.HasPrefix(m.Destination, "/run/secrets/") || slices.Contains(secretFiles, m.Source))
	})
	for _, file := range read(schema.Each(mounted, func(m container.MountPoint) string { return m.Source })) {
		env = append(env, redact.SecretFile(string(file.Data))...)
	}
	return redactor.WithEnv(env)
}

// DeclaredSecrets lists the files and the variables that a Compose file's secrets come from. Relative paths start from dir.
func DeclaredSecrets(compose []byte, dir string) (files, variables []string) {
	for _, secret := range yamlnode.Pairs(yamlnode.Get(yamlnode.Parse(compose), "secrets")) {
		switch file := yamlnode.Text(secret, "file"); {
		case file == "":
			variables = append(variables, yamlnode.Text(secret, "environment"))
		case path.IsAbs(file):
			files = append(files, path.Clean(file))
		default:
			files = append(files, path.Join(dir, file))
		}
	}
	return files, variables
}
