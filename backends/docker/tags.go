package docker

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"labhand/schema"
)

// maxTagPages bounds a listing. A page has up to 1,000 tags.
const maxTagPages = 50

// Tags lists the tags of an image's repository. Only its registry can, not the engine.
func (e *Engine) Tags(ctx context.Context, image reference.Named) ([]string, error) {
	repository, err := name.NewRepository(image.Name())
	if err != nil {
		return nil, err
	}
	if !e.reaches(repository) {
		return nil, schema.Errorf(schema.Unavailable, "%s can be reached only from the engine's machine", repository.RegistryStr())
	}
	ctx, cancel := context.WithTimeout(ctx, 2*registryTimeout)
	defer cancel()
	plain := &http.Transport{DialContext: e.host.Machine.Dial}
	defer plain.CloseIdleConnections()
	login := e.login(ctx, image)
	client, err := authorized(ctx, plain, repository, login)
	var tags []string
	if err == nil {
		tags, err = listTags(ctx, client, repository)
	}
	if refusal, answered := errors.AsType[*transport.Error](err); answered {
		return nil, login.explain(ctx, refused(repository.RegistryStr(), refusal.StatusCode))
	} else if err != nil {
		return nil, schema.Errorf(schema.Unavailable, "%s can't be asked: %s", repository.RegistryStr(), schema.Cut(schema.Text(ctx, err.Error()), 160))
	}
	return tags, nil
}

func listTags(ctx context.Context, client *http.Client, repository name.Repository) (tags []string, err error) {
	address := url.URL{Scheme: repository.Scheme(), Host: repository.RegistryStr(), Path: "/v2/" + repository.RepositoryStr() + "/tags/list", RawQuery: "n=1000"}
	for range maxTagPages {
		page, link, err := tagPage(ctx, client, address.String())
		if tags = append(tags, page...); err != nil || link == "" {
			return tags, err
		}
		// Only the query is taken from the link to the next page, so it can't lead elsewhere.
		link, _, _ = strings.Cut(link, ">")
		_, address.RawQuery, _ = strings.Cut(link, "?")
	}
	return nil, errors.New("it has too many tags to list")
}

func tagPage(ctx context.Context, client *http.Client, address string) (tags []string, link string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	if err := transport.CheckError(response, http.StatusOK); err != nil {
		return nil, "", err
	}
	var page struct{ Tags []string }
	err = json.NewDecoder(io.LimitReader(response.Body, 8<<20)).Decode(&page)
	return page.Tags, response.Header.Get("Link"), err
}
