package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/registry"

	"labhand/backends/machine"
	"labhand/schema"
)

// account is what the docker program would see of the user that tools act as on the host.
type account struct {
	runtime, home, config string
	env                   map[string]string
}

const accountVariables = "HOME XDG_RUNTIME_DIR DOCKER_CONFIG DOCKER_HOST DOCKER_CONTEXT DOCKER_TLS DOCKER_TLS_VERIFY DOCKER_CERT_PATH"

func (e *Engine) account(ctx context.Context) (account, error) {
	names, uid := strings.Fields(accountVariables), strconv.Itoa(os.Getuid())
	values := schema.Each(names, os.Getenv)
	if !e.host.IsLocal() {
		out, err := machine.Output(ctx, e.host.Machine, "sh", "-c", `printf '%s\0' "$(id -u)" "$`+strings.Join(names, `" "$`)+`"`)
		if err != nil {
			return account{}, err
		}
		printed := strings.Split(string(out), "\x00")
		uid = printed[0]
		clear(values)
		copy(values, printed[1:])
	}
	env := map[string]string{}
	for i, name := range names {
		if env[name] = values[i]; e.host.IsLocal() && values[i] != "" && (name == "DOCKER_CONFIG" || name == "DOCKER_CERT_PATH") {
			env[name], _ = filepath.Abs(values[i]) // without a working directory, it counts as unset
		}
	}
	return account{cmp.Or(env["XDG_RUNTIME_DIR"], "/run/user/"+uid), env["HOME"], cmp.Or(env["DOCKER_CONFIG"], env["HOME"]+"/.docker"), env}, nil
}

// clientConfig is the docker program's config.json.
type clientConfig struct {
	CurrentContext string
	Auths          map[string]registry.AuthConfig
	CredsStore     string
	CredHelpers    map[string]string
}

// clientConfig is empty if the file is missing, forbidden or damaged, as it is for docker.
func (e *Engine) clientConfig(ctx context.Context, user account) (config clientConfig, _ error) {
	if !strings.HasPrefix(user.config, "/") {
		return config, nil
	}
	files, err := e.host.Machine.ReadFiles(ctx, user.config+"/config.json")
	if errors.Is(err, machine.ErrNoProgram) {
		return config, nil
	}
	for _, file := range files {
		_ = json.Unmarshal(file.Data, &config)
	}
	return config, err
}
