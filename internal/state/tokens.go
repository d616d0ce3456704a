package state

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"labhand/schema"
)

const (
	tokensFile = "tokens.json"
	// LoginFor is how long a browser stays logged in.
	LoginFor  = 90 * 24 * time.Hour
	maxLogins = 20
	// LinkFor is how long a login link waits to be used.
	LinkFor = 24 * time.Hour
)

// Token is a credential for the service. Only hashes are kept; the secrets are random, so a fast hash will do.
type Token struct {
	Name string `json:"name"`
	Hash string `json:"hash"`
	// An approver's token answers requests, and calls no tools.
	Approver bool     `json:"approver,omitempty"`
	Profiles []string `json:"profiles,omitempty"`
	ReadOnly bool     `json:"read_only,omitempty"`
	// Resource is set for a token from OAuth: the URL that it is good for.
	Resource string    `json:"resource,omitempty"`
	Created  time.Time `json:"created"`
	Logins   []Login   `json:"logins,omitempty"`
	// Link logs one browser in, once.
	Link Login `json:"link,omitzero"`
}

// Login is a browser's session, which ends with its token.
type Login struct {
	Hash    string    `json:"hash"`
	Expires time.Time `json:"expires"`
}

type tokenFile struct {
	Tokens []Token `json:"tokens"`
}

// HashOf returns the form in which a secret is stored.
func HashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Tokens reads the tokens afresh, so that a revocation needs no restart.
func (s *Store) Tokens() ([]Token, error) {
	var file tokenFile
	err := s.Load(tokensFile, &file)
	return file.Tokens, err
}

// AddToken stores a new token, and returns its secret.
func (s *Store) AddToken(token Token) (secret string, err error) {
	secret = "labhand_" + rand.Text()
	token.Hash, token.Created = HashOf(secret), s.Now()
	var file tokenFile
	return secret, s.Update(tokensFile, &file, func() error {
		if slices.ContainsFunc(file.Tokens, func(t Token) bool { return t.Name == token.Name }) {
			return schema.Errorf(schema.Conflict, "a token named %s exists", token.Name).Hint("Revoke it first, or choose another name")
		}
		file.Tokens = append(file.Tokens, token)
		return nil
	})
}

// RevokeToken removes a token, and voids its requests that have not run and its approvals that have not been used.
func (s *Store) RevokeToken(ctx context.Context, name string) error {
	err := s.editToken(name, func(file *tokenFile, i int) { file.Tokens = slices.Delete(file.Tokens, i, i+1) })
	if err != nil {
		return err
	}
	requests, err := s.Requests()
	for _, r := range requests {
		var failed error
		if r.Caller == name && r.Open() {
			_, failed = s.Withdraw(ctx, r.ID, "its token was revoked")
		} else if r.Approver == name && r.Status == Approved {
			_, failed = s.Withdraw(ctx, r.ID, "its approver's token was revoked")
		}
		err = errors.Join(err, failed)
	}
	return err
}

func (s *Store) editToken(name string, change func(file *tokenFile, i int)) error {
	var file tokenFile
	return s.Update(tokensFile, &file, func() error {
		var names []string
		for _, t := range file.Tokens {
			names = append(names, t.Name)
		}
		if !slices.Contains(names, name) {
			return schema.Missing("token", name, names)
		}
		change(&file, slices.Index(names, name))
		return nil
	})
}

// LogIn starts a session for a token, and returns the secret for its cookie.
func (s *Store) LogIn(name string) (secret string, err error) {
	secret = rand.Text()
	return secret, s.editToken(name, func(file *tokenFile, i int) {
		t := &file.Tokens[i]
		t.Logins = append(t.Logins[max(0, len(t.Logins)-maxLogins+1):], Login{HashOf(secret), s.Now().Add(LoginFor)})
	})
}

// LoginLink returns the secret of a new link for an approver's token. It takes the place of an earlier one.
func (s *Store) LoginLink(name string) (secret string, err error) {
	secret = rand.Text()
	return secret, s.editToken(name, func(file *tokenFile, i int) { file.Tokens[i].Link = Login{HashOf(secret), s.Now().Add(LinkFor)} })
}

// UseLink spends a login link, and returns its token or nil.
func (s *Store) UseLink(secret string) (*Token, error) {
	valid := func(t Token) bool { return t.Link.Hash == HashOf(secret) && s.Now().Before(t.Link.Expires) }
	token, err := s.findToken(valid)
	if token == nil {
		return nil, err
	}
	err = s.editToken(token.Name, func(file *tokenFile, i int) {
		if !valid(file.Tokens[i]) { // another browser was quicker
			token = nil
			return
		}
		file.Tokens[i].Link = Login{}
	})
	return token, err
}

// LogOut ends a session.
func (s *Store) LogOut(name, secret string) error {
	return s.editToken(name, func(file *tokenFile, i int) {
		file.Tokens[i].Logins = slices.DeleteFunc(file.Tokens[i].Logins, func(l Login) bool { return l.Hash == HashOf(secret) })
	})
}

// TokenOf returns the token with that hash, or nil.
func (s *Store) TokenOf(hash string) (*Token, error) {
	return s.findToken(func(t Token) bool { return t.Hash == hash })
}

// LoggedIn returns the token of a browser's session, or nil.
func (s *Store) LoggedIn(secret string) (*Token, error) {
	hash := HashOf(secret)
	return s.findToken(func(t Token) bool {
		return slices.ContainsFunc(t.Logins, func(l Login) bool { return l.Hash == hash && s.Now().Before(l.Expires) })
	})
}

func (s *Store) findToken(wanted func(Token) bool) (*Token, error) {
	tokens, err := s.Tokens()
	if i := slices.IndexFunc(tokens, wanted); err == nil && i >= 0 {
		return &tokens[i], nil
	}
	return nil, err
}
