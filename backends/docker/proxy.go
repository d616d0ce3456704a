package docker

import (
	"context"
	"net/http"
	"strings"

	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/versions"
)

// This file is for socket proxies, which pass only some of the API's paths.

// versionWithoutPing finds the API version to use in the headers of another answer. It is empty if none comes.
func (e *Engine) versionWithoutPing(ctx context.Context, transport http.RoundTripper) string {
	for _, path := range []string{"/version", "/containers/json?limit=1", "/v" + client.MaxAPIVersion + "/containers/json?limit=1"} {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://engine"+path, nil)
		if err != nil {
			return ""
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return ""
		}
		_ = response.Body.Close()
		if version := response.Header.Get("Api-Version"); versions.GreaterThanOrEqualTo(version, client.MinAPIVersion) {
			e.podman.Store(response.Header.Get("Libpod-Api-Version") != "")
			if versions.GreaterThan(version, client.MaxAPIVersion) {
				return client.MaxAPIVersion
			}
			return version
		}
	}
	return ""
}

// isProxysPage tells a proxy's refusal from the engine's, which gives a reason.
func isProxysPage(text string) bool {
	return strings.HasPrefix(text, "<") || strings.HasSuffix(text, "Forbidden") && len(text) <= len("403 Forbidden")
}
