package proxmox

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	api "github.com/luthermonson/go-proxmox"

	"labhand/backends/webapi"
	"labhand/schema"
)

// statusNoRoute says that pveproxy could not connect to the node that a request is for. With the
// codes above it, the request may have arrived.
const statusNoRoute = 595

// unanswered reports whether a failure lies with the URL that was asked, so another may do better.
func unanswered(err error) bool {
	if refusal, ok := errors.AsType[*api.APIError](err); ok {
		return refusal.StatusCode >= http.StatusBadGateway && refusal.StatusCode <= http.StatusGatewayTimeout
	}
	_, coded := errors.AsType[*schema.Error](err)
	_, transport := errors.AsType[*url.Error](err)
	return transport && !coded
}

// refusedError keeps the library's error, whose text holds the whole URL, out of messages.
type refusedError struct {
	text  string
	cause *api.APIError
}

func (e refusedError) Error() string { return e.text }
func (e refusedError) Unwrap() error { return e.cause }

func explain(ctx context.Context, address, token string, err error) *schema.Error {
	if coded, ok := errors.AsType[*schema.Error](err); ok {
		return coded
	}
	if refusal, ok := errors.AsType[*api.APIError](err); ok {
		return explainRefusal(ctx, address, token, refusal)
	}
	const compare = "If pvenode cert info on that node shows the same for pve-ssl.pem or pveproxy-ssl.pem, the operator can put it under fingerprint in the config"
	if unanswered := webapi.Unanswered(address, err, compare); unanswered != nil {
		return unanswered
	}
	return schema.Errorf(schema.Failed, "%s did not answer as the Proxmox VE API does: %w", address, err)
}

func explainRefusal(ctx context.Context, address, token string, refusal *api.APIError) *schema.Error {
	// Before 2025 the message was in the status line alone.
	_, reason, _ := strings.Cut(refusal.Status, " ")
	text := strings.TrimSpace(cmp.Or(refusal.Message, reason))
	for _, key := range slices.Sorted(maps.Keys(refusal.Errors)) {
		text = schema.Sentence(text) + " " + key + ": " + strings.TrimSpace(refusal.Errors[key])
	}
	e := refusedError{schema.Cut(schema.Text(ctx, text), 600), refusal}
	switch status := refusal.StatusCode; {
	case status == http.StatusUnauthorized:
		return schema.Errorf(schema.Denied, "Proxmox does not accept the API token %s (%w)", token, e).
			Hint("The operator has to check token_id and token_secret, and that neither the token nor its user has expired")
	case status == http.StatusForbidden:
		return schema.Errorf(schema.Denied, "the API token lacks a privilege: %w", e).Hint(accessHint)
	case status == http.StatusBadRequest:
		return schema.Errorf(schema.Invalid, "Proxmox refused: %w", e)
	case status >= statusNoRoute:
		return schema.Errorf(schema.Unavailable, "the node can't be reached from %s: %w", address, e)
	case status > http.StatusNotImplemented:
		return schema.Errorf(schema.Unavailable, "%s answered %d %w", address, status, e)
	case status == http.StatusNotImplemented:
		return schema.Errorf(schema.Failed, "this server lacks the call, and labhand needs Proxmox VE 8 or 9: %w", e)
	case status != http.StatusInternalServerError:
		return schema.Errorf(schema.Unavailable, "%s answered %d %w, which the Proxmox VE API does not", address, status, e).Hint("The operator has to check url")
	case strings.Contains(text, "does not exist"), strings.Contains(text, "no such task"):
		return schema.Errorf(schema.NotFound, "%w", e)
	case strings.Contains(text, "is locked"), strings.Contains(text, "detected modified configuration"),
		strings.Contains(text, "checksum mismatch"), strings.Contains(text, "already exists"):
		return schema.Errorf(schema.Conflict, "%w", e)
	default:
		return withCause(schema.Errorf(schema.Failed, "%w", e), text)
	}
}

// withCause makes a conflict of a failure whose text shows a state that passes.
func withCause(failure *schema.Error, text string) *schema.Error {
	switch {
	case strings.Contains(text, "can't lock file") && strings.Contains(text, "got timeout"):
		failure.Code = schema.Conflict
		return failure.Hint("Another task holds the lock, as one does for half a minute after a rollback. Ask again later")
	case strings.Contains(text, "'/etc/pve/") && strings.Contains(text, "Permission denied"), strings.Contains(text, "no quorum"):
		failure.Code = schema.Conflict
		return failure.Hint("A node without quorum can change nothing. pve_overview shows which nodes are down")
	default:
		return failure
	}
}

func joinFailures(failures []*schema.Error) error {
	joined := *failures[0]
	for _, e := range failures[1:] {
		joined.Code, joined.Message = schema.Unavailable, schema.Sentence(joined.Message)+" "+e.Message
		joined.Hints = slices.Compact(slices.Concat(joined.Hints, e.Hints))
	}
	return &joined
}
