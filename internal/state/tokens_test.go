package state

import (
	"os"
	"strings"
	"testing"
	"time"

	"labhand/schema"
)

func TestALoginEndsWithItsTimeItsLogoutOrItsToken(t *testing.T) {
	for name, end := range map[string]func(store *Store, now *time.Time, login string) error{
		"time":   func(_ *Store, now *time.Time, _ string) error { *now = now.Add(LoginFor); return nil },
		"logout": func(store *Store, _ *time.Time, login string) error { return store.LogOut("ann", login) },
		"token":  func(store *Store, _ *time.Time, _ string) error { return store.RevokeToken(t.Context(), "ann") },
	} {
		store, now := clocked(t)
		secret, err := store.AddToken(Token{Name: "ann", Approver: true})
		must(t, err)
		login, err := store.LogIn("ann")
		must(t, err)
		if stored, _ := os.ReadFile(store.path(tokensFile)); strings.Contains(string(stored), secret) || strings.Contains(string(stored), login) {
			t.Errorf("a secret is stored: %s", stored)
		}
		before, _ := store.LoggedIn(login)
		must(t, end(store, now, login))
		if after, err := store.LoggedIn(login); before == nil || after != nil || err != nil {
			t.Errorf("%s: logged in as %v, and then as %v, %v", name, before, after, err)
		}
	}
}

func TestOnlyTheNewestLoginLinkWorksAndOnlyOnceAndInTime(t *testing.T) {
	store, now := clocked(t)
	_, err := store.AddToken(Token{Name: "ann", Approver: true})
	must(t, err)
	link := func() string {
		secret, err := store.LoginLink("ann")
		must(t, err)
		return secret
	}
	works := func(which, secret string, want bool) {
		if token, err := store.UseLink(secret); (token != nil) != want || err != nil {
			t.Errorf("%s gives %v, %v", which, token, err)
		}
	}
	works("no link", "", false)
	old, newest := link(), link()
	works("a replaced link", old, false)
	works("the newest link", newest, true)
	works("a used link", newest, false)
	late := link()
	*now = now.Add(LinkFor)
	works("a late link", late, false)
	if _, err := store.AddToken(Token{Name: "ann"}); !schema.Is(err, schema.Conflict) {
		t.Errorf("a second token of one name: %v", err)
	}
}
