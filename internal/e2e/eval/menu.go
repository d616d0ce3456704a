package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// menu is what an agent is shown of a profile.
type menu struct {
	instructions string
	tools        []offer
	schemas      map[string]*jsonschema.Resolved
}

// readMenu asks the binary as an agent would. Its environment is its own, so that neither the
// user's installation nor the API key reaches it.
func readMenu(ctx context.Context, binary, config, profile string) (menu, error) {
	home, err := os.MkdirTemp("", "labhand-eval-")
	if err != nil {
		return menu{}, err
	}
	defer os.RemoveAll(home)
	var stderr strings.Builder
	cmd := exec.Command(binary, "--profile="+profile)
	cmd.Env, cmd.Stderr = []string{"HOME=" + home, "LABHAND_STATE_DIR=" + home + "/state", "LABHAND_CONFIG=" + config}, &stderr
	session, err := mcp.NewClient(&mcp.Implementation{Name: "eval"}, nil).Connect(ctx, &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		return menu{}, fmt.Errorf("starting labhand: %w\n%s", err, stderr.String())
	}
	defer session.Close()
	return menuOf(ctx, session)
}

func menuOf(ctx context.Context, session *mcp.ClientSession) (menu, error) {
	m := menu{instructions: session.InitializeResult().Instructions, schemas: map[string]*jsonschema.Resolved{}}
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return menu{}, err
		}
		if err := m.add(tool); err != nil {
			return menu{}, fmt.Errorf("%s: %w", tool.Name, err)
		}
	}
	return m, nil
}

func (m *menu) add(tool *mcp.Tool) error {
	parameters, err := json.Marshal(tool.InputSchema)
	if err != nil {
		return err
	}
	m.tools = append(m.tools, offer{"function", function{tool.Name, tool.Description, parameters}})
	var input jsonschema.Schema
	if err := json.Unmarshal(parameters, &input); err != nil {
		return err
	}
	m.schemas[tool.Name], err = input.Resolve(nil)
	return err
}
