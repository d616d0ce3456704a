package service

import (
	"strings"
	"testing"

	"labhand/internal/e2e/rig"
	"labhand/schema/jsontree"
)

func TestARealNtfyShowsEachNotificationAsItWasMeant(t *testing.T) {
	t.Parallel()
	lab := rig.Boot(t)
	token := lab.Sh(t, `mkdir -p /etc/ntfy /run/ntfy
		printf '%s\n' 'listen-http: 127.0.0.1:2586' 'auth-file: /run/ntfy/auth.db' 'auth-default-access: deny-all' >/etc/ntfy/server.yml
		systemd-run -q ntfy serve; until curl -so /dev/null 127.0.0.1:2586/v1/health; do sleep 0.1; done
		NTFY_PASSWORD=unused ntfy user add bot >&2; ntfy access bot lab write >&2; ntfy access everyone lab read >&2
		ntfy token add bot 2>&1 | grep -o 'tk_\w*'`)
	launch := func(main, token string) *rig.Agent {
		return rig.Launch(t, rig.Setup{Lab: lab, Main: main, Config: `http: {public_url: "https://labhand.example"}
notify: [{type: ntfy, url: "http://127.0.0.1:2586/lab/", token: ` + token + `}]`})
	}
	pushed := func(holding, want string) {
		t.Helper()
		poll := "curl -fsS '127.0.0.1:2586/lab/json?poll=1' | grep " + holding
		lab.Await(t, poll)
		push, _ := jsontree.Parse([]byte(lab.Sh(t, poll)))
		if err := rig.Match(want, push); err != nil {
			t.Error(err)
		}
	}

	// The longest message must not become an attachment, which this server would refuse.
	name := jsontree.Str(hostile + strings.Repeat(" größer\u202e", 300))
	id := launch(tallyhand, token).Call(t, "tally_add", string(jsontree.Obj().With("name", name).JSON())).Request(t)
	link := "https://labhand.example/requests/" + id
	pushed(id, `{"title": "labhand: approval needed", "priority": 4, "click": "`+link+`", "attachment": null,
		"actions": [{"action": "view", "label": "Review", "url": "`+link+`"}], "message": "~(?s)^Add <script>.*\\[redacted\\] größer.*\nlabhand approve `+id+`$"}`)

	agent := launch("", token)
	agent.Call(t, "lab_notify", string(jsontree.Obj().With("message", jsontree.Str("awkward "+strings.Repeat("\u202e😀", 280))).JSON())).Want(t, `{"changed": true}`)
	pushed("awkward", `{"attachment": null, "actions": null, "message": "~ writes:\nawkward "}`)
	launch("", "tk_"+strings.Repeat("0", 29)).Call(t, "lab_notify", `{"message": "a"}`).Fails(t, "failed: .*ntfy: it answered 401")
}
