package service

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"labhand/internal/gate"
	"labhand/internal/state"
	"labhand/internal/web"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// These routes are for clients without MCP.
const openAPIPath, toolsPath = "/openapi.json", "/api/tools/"

func isToolsAPI(r *http.Request) bool {
	return r.URL.Path == openAPIPath || strings.HasPrefix(r.URL.Path, toolsPath)
}

type toolError struct {
	Fault struct {
		Code    schema.Code `json:"code"`
		Message string      `json:"message"`
		Request string      `json:"request,omitempty"`
	} `json:"error"`
}

func (e toolError) Error() string { return e.Fault.Message }

const toolErrorSchema = `{"type":"object","required":["error"],"properties":{"error":{"type":"object","required":["code","message"],` +
	`"properties":{"code":{"type":"string"},"message":{"type":"string"},"request":{"type":"string"}}}}}`

func toolErrorOf(e *schema.Error) (out toolError) {
	out.Fault.Code, out.Fault.Message = e.Code, strings.TrimPrefix(e.Error(), string(e.Code)+": ")
	return out
}

func failTool(w http.ResponseWriter, err error) {
	reply(w, statusOf(err), toolErrorOf(schema.AsError(err)))
}

func statusOf(err error) int {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge
	}
	return web.Status(err)
}

// switches reads parameters that are true or false. A misspelt dry_run must not run the change.
func switches(r *http.Request) (dryRun, patient bool, err error) {
	query := r.URL.Query()
	for name := range query {
		if name != "dry_run" && len(schema.Near(name, []string{"dry_run"})) > 0 {
			return false, false, schema.Errorf(schema.Invalid, "the URL has %q, which should be dry_run", schema.Cut(name, 40))
		}
	}
	read := func(name string) bool {
		on, parseErr := strconv.ParseBool(cmp.Or(query.Get(name), strconv.FormatBool(query.Has(name))))
		if parseErr != nil {
			err = schema.Errorf(schema.Invalid, "%s must be true or false", name)
		}
		return on
	}
	dryRun, patient = read("dry_run"), read("patient")
	return dryRun, patient, err
}

func onlyPost(w http.ResponseWriter, _ *http.Request, _ *state.Token) {
	w.Header().Set("Allow", http.MethodPost)
	reply(w, http.StatusMethodNotAllowed, toolErrorOf(schema.Errorf(schema.Invalid, "a tool is called with POST, and its arguments as JSON in the body")))
}

func (s *Service) callTool(w http.ResponseWriter, r *http.Request, token *state.Token) {
	view, viewErr := s.viewOf(r, token)
	dryRun, patient, switchErr := switches(r)
	arguments, err := io.ReadAll(r.Body)
	if err != nil {
		err = schema.Errorf(schema.Invalid, "the body could not be read: %w", err)
	}
	if err = cmp.Or(viewErr, switchErr, err); err != nil {
		failTool(w, err)
		return
	}
	call := view.Call
	if dryRun {
		call = view.DryRun
	}
	answer := call(r.Context(), gate.Call{Caller: token.Name, Tool: r.PathValue("name"), Arguments: arguments, Patient: patient})
	if answer.Err != nil {
		fault := toolErrorOf(answer.Err)
		if answer.Pending != nil {
			fault.Fault.Request = answer.Pending.ID
		}
		reply(w, statusOf(answer.Err), fault)
		return
	}
	reply(w, http.StatusOK, answer.Result)
}

func (s *Service) openAPI(w http.ResponseWriter, r *http.Request, token *state.Token) {
	view, err := s.viewOf(r, token)
	if err != nil {
		failTool(w, err)
		return
	}
	object, text := jsontree.Obj, jsontree.Str
	content := func(jsonSchema json.RawMessage) jsontree.Value {
		return object().With("application/json", object().With("schema", jsontree.From(jsonSchema)))
	}
	failure := object().With("description", text("An error, or a change that waits for approval or still runs. Its message says what to do next.")).
		With("content", content(json.RawMessage(toolErrorSchema)))
	paths := object()
	for _, t := range view.Menu() {
		output := t.OutputSchema()
		if len(output) == 0 {
			output = json.RawMessage(`{"type":"object"}`)
		}
		responses := object().With("200", object().With("description", text("The result.")).With("content", content(output))).With("default", failure)
		paths = paths.With(toolsPath+t.Name, object().With("post", object().With("operationId", text(t.Name)).With("description", text(t.Description)).
			With("requestBody", object().With("content", content(t.InputSchema()))).With("responses", responses)))
	}
	bearer := object().With("token", object().With("type", text("http")).With("scheme", text("bearer")))
	reply(w, http.StatusOK, object().With("openapi", text("3.1.0")).
		With("info", object().With("title", text("labhand")).With("version", text(s.options.Version)).With("description", text(view.Instructions()))).
		With("paths", paths).With("components", object().With("securitySchemes", bearer)).
		With("security", jsontree.Arr(object().With("token", jsontree.Arr()))))
}
