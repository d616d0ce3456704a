package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"labhand/internal/e2e/rig"
	"labhand/schema"
	"labhand/schema/jsontree"
)

const botToken, chatID = "42:planted-bot-token", "-100777"

// definition is the Bot API's, as JSON. LABHAND_TEST_TELEGRAM names the file.
type definition struct {
	Methods, Types map[string]struct {
		Fields []struct {
			Name     string
			Types    []string
			Required bool
		}
		Subtypes []string
	}
}

// check says why a value is of none of the types.
func (d definition) check(v jsontree.Value, types ...string) (err error) {
	for _, name := range types {
		if err = d.checkOne(v, name); err == nil {
			return nil
		}
	}
	return err
}

func (d definition) checkOne(v jsontree.Value, name string) error {
	kind, isPlain := map[string]jsontree.Kind{"String": jsontree.String, "Integer": jsontree.Literal, "Boolean": jsontree.Literal}[name]
	object, isType := d.Types[name]
	switch item, isArray := strings.CutPrefix(name, "Array of "); {
	case isArray && v.Kind == jsontree.Array:
		return errors.Join(schema.Each(v.Items, func(value jsontree.Value) error { return d.checkOne(value, item) })...)
	case isPlain && v.Kind == kind:
		return nil
	case len(object.Subtypes) > 0:
		return d.check(v, object.Subtypes...)
	case !isType:
		object, isType = d.Methods[name]
	}
	known := 0
	for _, f := range object.Fields {
		if value := v.Get(f.Name); !value.IsNull() || f.Required {
			if err := d.check(value, f.Types...); err != nil {
				return fmt.Errorf("%s.%s: %w", name, f.Name, err)
			}
			known++
		}
	}
	if !isType || v.Kind != jsontree.Object || known != len(v.Members) {
		return fmt.Errorf("%s is no %s", v.JSON(), name)
	}
	return nil
}

// botAPI is a fake of Telegram's server, for one bot.
type botAPI struct {
	*httptest.Server
	t          *testing.T
	definition definition

	mu      sync.Mutex
	calls   []string
	updates []string
	polled  bool
	// sent counts the messages. With hooked, another program takes the updates.
	sent   int
	hooked bool
}

func fakeBotAPI(t *testing.T) *botAPI {
	b := &botAPI{t: t}
	if file := os.Getenv("LABHAND_TEST_TELEGRAM"); file != "" {
		if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &b.definition) != nil {
			t.Fatalf("%s is no definition: %v", file, err)
		}
	}
	b.Server = httptest.NewServer(b)
	t.Cleanup(func() { b.CloseClientConnections(); b.Close() })
	return b
}

func (b *botAPI) hold(text, name string) jsontree.Value {
	value, err := jsontree.Parse([]byte(text))
	if err == nil && b.definition.Methods != nil {
		err = b.definition.check(value, name)
	}
	if err != nil {
		b.t.Errorf("%s: %v", name, err)
	}
	return value
}

func (b *botAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	method := path.Base(r.URL.Path)
	params, result := b.hold(string(body), method), "true"
	if limit := map[string]int{"sendMessage": 4096, "answerCallbackQuery": 200}[method]; r.URL.Path != "/bot"+botToken+"/"+method || len(utf16.Encode([]rune(params.Get("text").Text))) > limit {
		b.t.Errorf("Telegram would refuse %s %s", r.URL.Path, body)
	}
	if method == "getUpdates" {
		time.Sleep(50 * time.Millisecond)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case method == "getUpdates" && b.hooked:
		http.Error(w, `{"ok":false,"error_code":409,"description":"Conflict: a webhook is active"}`, http.StatusConflict)
		return
	case method == "getUpdates":
		var offset int
		_, _ = fmt.Sscan(params.Get("offset").Text, &offset) // the first poll has none
		b.polled, result = true, "["+strings.Join(b.updates[offset:], ",")+"]"
	case method == "sendMessage":
		b.sent++
		result = fmt.Sprintf(`{"message_id":%d,"date":1,"chat":{"id":%s,"type":"group"},"from":{"id":42,"is_bot":true,"first_name":"B"}}`, b.sent, chatID)
		fallthrough
	default:
		b.calls = append(b.calls, method+" "+string(body)+"\n"+result)
	}
	_, _ = fmt.Fprintf(w, `{"ok":true,"result":%s}`, result)
}

// await takes the first call that holds all the parts out of those that have been made.
func (b *botAPI) await(parts ...string) (call string) {
	b.t.Helper()
	rig.Eventually(b.t, strings.Join(parts, " and "), func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		i := slices.IndexFunc(b.calls, func(call string) bool {
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(call, part) })
		})
		if i >= 0 {
			call = b.calls[i]
			b.calls = slices.Delete(b.calls, i, i+1)
		}
		return i >= 0
	})
	return call
}

func (b *botAPI) push(kind, content string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	update := fmt.Sprintf(`{"update_id":%d,%q:%s}`, len(b.updates), kind, content)
	b.hold(update, "Update")
	b.updates = append(b.updates, update)
}

func userJSON(id int) string { return fmt.Sprintf(`{"id":%d,"is_bot":false,"first_name":"U"}`, id) }

func messageJSON(chat string, user int, text string) string {
	return fmt.Sprintf(`{"message_id":5,"date":1,"chat":{"id":%s,"type":"group"},"from":%s,"text":%q}`, chat, userJSON(user), text)
}

// reply answers the message that a call has sent.
func (b *botAPI) reply(call string, user int, text string) {
	_, sent, _ := strings.Cut(call, "\n")
	b.push("message", strings.TrimSuffix(messageJSON(chatID, user, text), "}")+`,"reply_to_message":`+sent+"}")
}

// tap waits for what the user is told.
func (b *botAPI) tap(chat string, user int, data, told string) {
	b.t.Helper()
	b.push("callback_query", fmt.Sprintf(`{"id":"q","chat_instance":"i","from":%s,"message":%s,"data":%q}`, userJSON(user), messageJSON(chat, 42, "asks"), data))
	if got := b.await("answerCallbackQuery"); !strings.Contains(got, told) {
		b.t.Errorf("%s: got %s", data, got)
	}
}
