package docker

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/moby/moby/client"

	"labhand/schema"
)

const registryTimeout = 15 * time.Second

// Published returns the digests that a tag stands for in its registry now, the tag's own first.
// local are the digests at hand: if one is of a single architecture, those of the index follow.
func (e *Engine) Published(ctx context.Context, tag reference.NamedTagged, local []string) ([]string, error) {
	login := e.login(ctx, tag)
	digests, err := e.published(ctx, tag, login, local)
	return digests, login.explain(ctx, err)
}

func (e *Engine) published(ctx context.Context, tag reference.NamedTagged, login login, local []string) ([]string, error) {
	repository, err := name.NewRepository(tag.Name())
	if err != nil {
		return nil, err
	}
	if e.reaches(repository) {
		digests, err := e.askRegistry(ctx, repository, tag.Tag(), login, local)
		if refusal, answered := errors.AsType[*transport.Error](err); answered {
			return nil, refused(repository.RegistryStr(), refusal.StatusCode)
		} else if err == nil {
			return digests, nil
		}
	}
	// The engine may have a proxy or a CA that we lack. It asks with GET, which counts against quotas.
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	result, err := call(ctx, e, func(api *client.Client) (client.DistributionInspectResult, error) {
		return api.DistributionInspect(ctx, tag.String(), client.DistributionInspectOptions{EncodedRegistryAuth: login.encoded()})
	})
	if err != nil {
		return nil, schema.Errorf(schema.Unavailable, "%s can't be asked: %s", repository.RegistryStr(), schema.Cut(schema.Text(ctx, schema.AsError(err).Message), 160))
	}
	return []string{result.Descriptor.Digest.String()}, nil
}

// reaches reports whether a registry can be asked directly. The machine of an engine on TCP is out
// of reach, and its "localhost" is not ours.
func (e *Engine) reaches(repository name.Repository) bool {
	at := e.found.Load()
	return at != nil && (at.network == "unix" || repository.Scheme() == "https")
}

func authorized(ctx context.Context, plain *http.Transport, repository name.Repository, login login) (*http.Client, error) {
	user := authn.Anonymous
	if login.Username != "" || login.IdentityToken != "" {
		user = authn.FromConfig(authn.AuthConfig{Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken})
	}
	withLogin, err := transport.NewWithContext(ctx, repository.Registry, user, plain, []string{repository.Scope(transport.PullScope)})
	return &http.Client{Transport: withLogin}, err
}

func refused(registry string, status int) error {
	switch status {
	case http.StatusTooManyRequests:
		return schema.Errorf(schema.Unavailable, "%s limits the rate of requests (429)", registry)
	case http.StatusUnauthorized, http.StatusForbidden:
		return schema.Errorf(schema.Denied, "%s wants a login, or has no such image (%d)", registry, status)
	case http.StatusNotFound:
		return schema.Errorf(schema.NotFound, "%s has no such tag (404)", registry)
	default:
		return schema.Errorf(schema.Unavailable, "%s answered %d", registry, status)
	}
}

// askRegistry asks from the engine's host, with HEAD, which Docker Hub does not count as a pull.
func (e *Engine) askRegistry(ctx context.Context, repository name.Repository, tag string, login login, local []string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	plain := &http.Transport{DialContext: e.host.Machine.Dial}
	defer plain.CloseIdleConnections()
	asker, err := authorized(ctx, plain, repository, login)
	if err != nil {
		return nil, err
	}
	source := manifests{asker, repository}
	current, err := source.fetch(ctx, http.MethodHead, tag)
	if err != nil || !current.isIndex || slices.Contains(local, current.digest) {
		return []string{current.digest}, err
	}
	for _, digest := range local {
		if own, err := source.fetch(ctx, http.MethodHead, digest); err == nil && !own.isIndex {
			index, err := source.fetch(ctx, http.MethodGet, current.digest)
			return append([]string{current.digest}, index.members...), err
		}
	}
	return []string{current.digest}, nil
}

type manifests struct {
	client     *http.Client
	repository name.Repository
}

type manifest struct {
	digest  string
	isIndex bool
	members []string
}

func (m manifests) fetch(ctx context.Context, method, tagOrDigest string) (manifest, error) {
	url := m.repository.Scheme() + "://" + m.repository.RegistryStr() + "/v2/" + m.repository.RepositoryStr() + "/manifests/" + tagOrDigest
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return manifest{}, err
	}
	// Without the index types, a registry answers with one architecture's digest.
	request.Header.Set("Accept", string(types.OCIImageIndex+","+types.DockerManifestList+","+types.OCIManifestSchema1+","+types.DockerManifestSchema2))
	response, err := m.client.Do(request)
	if err != nil {
		return manifest{}, err
	}
	defer response.Body.Close()
	if err := transport.CheckError(response, http.StatusOK); err != nil {
		return manifest{}, err
	}
	found := manifest{digest: response.Header.Get("Docker-Content-Digest"), isIndex: types.MediaType(response.Header.Get("Content-Type")).IsIndex()}
	if method == http.MethodHead {
		if reference.DigestRegexp.FindString(found.digest) != found.digest || found.digest == "" {
			return found, errors.New("the registry gave no digest")
		}
		return found, nil
	}
	var index struct{ Manifests []struct{ Digest string } }
	err = json.NewDecoder(io.LimitReader(response.Body, 4<<20)).Decode(&index)
	for _, member := range index.Manifests {
		found.members = append(found.members, member.Digest)
	}
	return found, err
}
