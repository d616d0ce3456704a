package service

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"labhand/internal/check"
	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// apiHandler returns the value that the reply is the JSON of.
type apiHandler func(r *http.Request, token *state.Token) (any, error)

func (*Service) api(handler apiHandler) tokenHandler {
	return func(w http.ResponseWriter, r *http.Request, token *state.Token) {
		if value, err := handler(r, token); err != nil {
			fail(w, err)
		} else {
			reply(w, http.StatusOK, value)
		}
	}
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(jsontree.From(value).JSON(), '\n')) // nobody is left to tell
}

func fail(w http.ResponseWriter, err error) { reply(w, statusOf(err), schema.AsError(err)) }

func (s *Service) viewOf(r *http.Request, token *state.Token) (*gate.View, error) {
	key, err := keyOf(r, token)
	if err != nil {
		return nil, err
	}
	return s.view(token, key)
}

func (s *Service) tools(r *http.Request, token *state.Token) (any, error) {
	view, err := s.viewOf(r, token)
	if err != nil {
		return nil, err
	}
	return schema.ListingsOf(view.Tools()), nil
}

func (s *Service) check(r *http.Request, token *state.Token) (any, error) {
	view, err := s.viewOf(r, token)
	if err != nil {
		return nil, err
	}
	return check.Run(r.Context(), view, check.Options{Caller: token.Name, Deep: r.URL.Query().Get("deep") == "true", Service: true, NotReloaded: s.notReloaded()}), nil
}

func (s *Service) approvals(r *http.Request, _ *state.Token) (any, error) {
	return s.gate().Requests(r.URL.Query().Get("all") == "true")
}

func (s *Service) approval(r *http.Request, _ *state.Token) (any, error) {
	return gate.Approvals{Gate: s.gate()}.Request(r.Context(), r.PathValue("id"))
}

// answer is the body of a decision. IDs are for the routes that have none in their path.
type answer struct {
	gate.Decision
	IDs []string `json:"ids,omitempty"`
}

func (s *Service) decide(approve bool) apiHandler {
	return func(r *http.Request, token *state.Token) (any, error) {
		var body answer
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil && !errors.Is(err, io.EOF) {
			return nil, schema.Errorf(schema.Invalid, "the body must be a JSON object with code, run, reason or ids: %w", err)
		}
		approvals, ctx, id := gate.Approvals{Gate: s.gate(), Approver: token.Name}, context.WithoutCancel(r.Context()), r.PathValue("id")
		if id == "" {
			return approvals.Decide(ctx, body.IDs, approve, body.Decision)
		}
		if len(body.IDs) > 0 {
			return nil, schema.Errorf(schema.Invalid, "name the requests in the path or under ids, not both")
		}
		listed, err := approvals.Decide(ctx, []string{id}, approve, body.Decision)
		switch {
		case err != nil:
			return nil, err
		case approve && listed[0].Status != state.Approved && listed[0].Status != state.Done:
			return nil, listed[0].Fault()
		}
		return listed[0], nil
	}
}
