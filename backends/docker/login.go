package docker

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/api/types/registry"

	"labhand/backends/machine"
	"labhand/schema"
)

const (
	// helperTimeout ends a credential helper that waits for someone to unlock a keyring.
	helperTimeout = 10 * time.Second
	// dockerHub is the name under which docker login saves Docker Hub.
	dockerHub = "https://index.docker.io/v1/"
)

// login is the account's login for a registry. If it is empty, a request goes out anonymously, and
// the registry says whether that is enough.
type login struct {
	registry.AuthConfig
	// fault is why there is none, if the operator may expect one.
	fault error
}

func (l login) encoded() string {
	text, _ := authconfig.Encode(l.AuthConfig) // a struct of strings always encodes
	return text
}

// explain adds the fault to the error of a request that may have needed the login.
func (l login) explain(ctx context.Context, err error) error {
	if err == nil || l.fault == nil || ctx.Err() != nil {
		return err
	}
	explained := *schema.AsError(err)
	explained.Message += "; " + schema.Cut(schema.Text(ctx, l.fault.Error()), 200)
	return &explained
}

// login returns what docker login has saved on the host for an image's registry.
func (e *Engine) login(ctx context.Context, image reference.Named) (found login) {
	user, err := e.account(ctx)
	if err != nil {
		return found
	}
	config, _ := e.clientConfig(ctx, user)
	server := reference.Domain(image)
	if server == "docker.io" {
		server = dockerHub
	}
	helper, named := config.CredHelpers[server]
	if !named {
		helper = config.CredsStore
	}
	if helper != "" {
		if found.AuthConfig, found.fault = e.askHelper(ctx, "docker-credential-"+helper, server); found.ServerAddress != "" {
			return found
		}
	}
	for address, entry := range config.Auths {
		server, path, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
		// A login through the browser also saves its own tokens, which no registry takes.
		if path == "v1/access-token" || path == "v1/refresh-token" {
			continue
		}
		if pair, err := base64.StdEncoding.DecodeString(entry.Auth); err == nil && strings.Replace(server, "index.docker.io", "docker.io", 1) == reference.Domain(image) {
			username, password, _ := strings.Cut(string(pair), ":")
			found.AuthConfig = registry.AuthConfig{
				Username: cmp.Or(username, entry.Username), Password: cmp.Or(password, entry.Password), IdentityToken: entry.IdentityToken, ServerAddress: address,
			}
			return found
		}
	}
	if e.host.Config.Sudo && found.fault == nil {
		found.fault = fmt.Errorf("with sudo: true, labhand uses root's docker login, and root has none for %s", reference.Domain(image))
	}
	return found
}

// getCredentials also looks where Docker Desktop and Homebrew put helpers, which the PATH of a desktop client lacks.
const getCredentials = `PATH=$PATH:/usr/local/bin:/opt/homebrew/bin:$HOME/.docker/bin
command -v "$1" >/dev/null || { echo it is not installed; exit 127; }
printf %s "$2" | "$1" get`

// askHelper gives an empty login and no error if the helper has none for the server.
func (e *Engine) askHelper(ctx context.Context, helper, server string) (none registry.AuthConfig, _ error) {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	var out strings.Builder
	command := machine.Command{Argv: []string{"sh", "-c", getCredentials, "sh", helper, server}, Stdout: &out}
	if e.host.IsLocal() { // a cloud's helper takes its keys from there
		command.Env = os.Environ()
	}
	err := e.host.Machine.Run(ctx, command)
	var answer struct{ Username, Secret string }
	isAnswer := json.Unmarshal([]byte(out.String()), &answer) == nil
	switch exit, exited := errors.AsType[*machine.ExitError](err); {
	case exited && strings.Contains(out.String(), "credentials not found"):
		return none, nil
	case exited && !isAnswer:
		return none, fmt.Errorf("the credential helper %s failed: %s", helper, strings.TrimSpace(cmp.Or(out.String(), exit.Stderr)))
	case err != nil:
		return none, fmt.Errorf("the credential helper %s failed: %s", helper, schema.AsError(err).Message)
	case !isAnswer: // what it printed may be the secret
		return none, fmt.Errorf("the credential helper %s printed no JSON", helper)
	case answer.Secret == "":
		return none, nil
	case answer.Username == "<token>":
		return registry.AuthConfig{IdentityToken: answer.Secret, ServerAddress: server}, nil
	default:
		return registry.AuthConfig{Username: answer.Username, Password: answer.Secret, ServerAddress: server}, nil
	}
}
