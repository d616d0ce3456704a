package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const maxReplyBytes = 4 << 20

// endpoint is a server of OpenAI's chat completions API.
type endpoint struct {
	url, model, key string
	client          *http.Client
}

type chatRequest struct {
	Model    string    `json:"model"`
	Messages []message `json:"messages"`
	Tools    []offer   `json:"tools"`
}

type message struct {
	Role    string     `json:"role"`
	Content string     `json:"content"`
	Calls   []toolCall `json:"tool_calls,omitempty"`
	// Answers is the id of the call whose result this is.
	Answers string `json:"tool_call_id,omitempty"`
}

type offer struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name string `json:"name"`
		// Arguments is JSON as the model wrote it, so it may be malformed.
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// opening starts a conversation with an operator's words.
func (m menu) opening(text string) []message {
	return []message{{Role: "system", Content: m.instructions}, {Role: "user", Content: text}}
}

// complete returns the model's next message, and the tokens that the endpoint says it read and wrote for it.
func (e endpoint) complete(ctx context.Context, m menu, messages []message) (next message, tokens int, _ error) {
	body, err := json.Marshal(chatRequest{e.model, messages, m.tools})
	if err != nil {
		return next, 0, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(e.url, "/")+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return next, 0, err
	}
	req.Header.Set("Content-Type", "application/json")
	if e.key != "" {
		req.Header.Set("Authorization", "Bearer "+e.key)
	}
	response, err := e.client.Do(req)
	if err != nil {
		return next, 0, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes)); err != nil {
		return next, 0, err
	}
	var reply struct {
		Choices []struct {
			Message message `json:"message"`
		} `json:"choices"`
		Usage struct {
			Total int `json:"total_tokens"`
		} `json:"usage"`
	}
	err = json.Unmarshal(body, &reply)
	if odd, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && response.StatusCode == http.StatusOK {
		return next, 0, fmt.Errorf("the reply's %s is a JSON %s, which is not as OpenAI's API has it", odd.Field, odd.Value)
	}
	if response.StatusCode == http.StatusOK && err == nil && len(reply.Choices) > 0 {
		next = reply.Choices[0].Message
		next.Role = "assistant"
		return next, reply.Usage.Total, nil
	}
	if e.key != "" { // some servers quote a key that they refuse
		body = bytes.ReplaceAll(body, []byte(e.key), []byte("[key]"))
	}
	return next, 0, fmt.Errorf("HTTP %d with no chat completion: %.300q", response.StatusCode, body)
}
