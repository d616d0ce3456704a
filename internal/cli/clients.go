package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"labhand/schema/jsontree"
)

const tokenName = "LABHAND_TOKEN"

// client is an agent, and the forms that its config takes.
type client struct {
	name, file string
	stdio      func(command string, args []string) string
	http       func(command, url string) string
}

func clients() []client {
	str := jsontree.Str
	launch := func(command string, args []string) jsontree.Value {
		return jsontree.Obj().With("command", str(command)).With("args", jsontree.Strings(args))
	}
	usual := func(command string, args []string) string { return snippet("mcpServers", launch(command, args)) }
	// remote takes the client's type of server, its key for the URL, and how it writes a variable.
	remote := func(kind, key, url, variable string) jsontree.Value {
		entry := jsontree.Obj()
		if kind != "" {
			entry = entry.With("type", str(kind))
		}
		return entry.With(key, str(url)).With("headers", jsontree.Obj().With("Authorization", str("Bearer "+fmt.Sprintf(variable, tokenName))))
	}
	const goose = "extensions:\n  labhand:\n    name: labhand\n    enabled: true\n"
	return []client{
		{"claude-code", ".mcp.json in the project, or ~/.claude.json", usual, func(_, url string) string {
			return snippet("mcpServers", remote("http", "url", url, "${%s}"))
		}},
		// Its connectors can't reach a LAN, so it goes through the relay.
		{"claude-desktop", "claude_desktop_config.json", usual, func(command, url string) string {
			return snippet("mcpServers", launch(command, []string{"--connect", url}).With("env", jsontree.Obj().With(tokenName, str("<"+tokenName+">"))))
		}},
		{"codex", "~/.codex/config.toml", func(command string, args []string) string {
			return fmt.Sprintf("[mcp_servers.labhand]\ncommand = %s\nargs = %s", str(command).JSON(), jsontree.Strings(args).JSON())
		}, func(_, url string) string {
			return fmt.Sprintf("[mcp_servers.labhand]\nurl = %s\nbearer_token_env_var = %q", str(url).JSON(), tokenName)
		}},
		{"cursor", "~/.cursor/mcp.json", usual, func(_, url string) string { return snippet("mcpServers", remote("", "url", url, "${env:%s}")) }},
		{"gemini", "~/.gemini/settings.json", usual, func(_, url string) string { return snippet("mcpServers", remote("", "httpUrl", url, "<%s>")) }},
		{"goose", "~/.config/goose/config.yaml", func(command string, args []string) string {
			return fmt.Sprintf(goose+"    type: stdio\n    cmd: %s\n    args: %s", str(command).JSON(), jsontree.Strings(args).JSON())
		}, func(_, url string) string {
			return fmt.Sprintf(goose+"    type: streamable_http\n    uri: %s\n    headers: {Authorization: \"Bearer <%s>\"}", str(url).JSON(), tokenName)
		}},
		{"home-assistant", "Settings, Devices & services, Add integration, Model Context Protocol", nil, func(_, url string) string {
			// It gives up after 30 s.
			return "URL: " + url + map[bool]string{true: "&", false: "?"}[strings.Contains(url, "?")] + "wait=25s\n" +
				"Home Assistant can't send a token, so it uses OAuth: set http.oauth to true, and http.public_url to that address."
		}},
		{"lm-studio", "~/.lmstudio/mcp.json", usual, func(_, url string) string { return snippet("mcpServers", remote("", "url", url, "<%s>")) }},
		{"n8n", "an MCP Client Tool node", nil, func(_, url string) string {
			return fmt.Sprintf("Endpoint:         %s\nServer Transport: HTTP Streamable\nAuthentication:   Bearer Auth, with <%s>", url, tokenName)
		}},
		{"open-webui", "the admin settings, under External Tools", nil, func(_, url string) string {
			return fmt.Sprintf("Type: MCP (Streamable HTTP)\nURL:  %s\nAuth: Bearer <%s>\n"+
				"From Docker the host is host.docker.internal, which belongs in labhand's http.allowed_hosts.", url, tokenName)
		}},
		{"opencode", "opencode.json", func(command string, args []string) string {
			return snippet("mcp", jsontree.Obj().With("type", str("local")).With("command", jsontree.Strings(append([]string{command}, args...))))
		}, func(_, url string) string {
			return snippet("mcp", remote("remote", "url", url, "{env:%s}").With("oauth", jsontree.Bool(false)))
		}},
		{"vscode", ".vscode/mcp.json", func(command string, args []string) string {
			return snippet("servers", launch(command, args).With("type", str("stdio")))
		}, func(_, url string) string { return snippet("servers", remote("http", "url", url, "${env:%s}")) }},
	}
}

func snippet(section string, entry jsontree.Value) string {
	var out bytes.Buffer
	_ = json.Indent(&out, jsontree.Obj().With(section, jsontree.Obj().With("labhand", entry)).JSON(), "", "  ") // it is valid
	return out.String()
}
