package harness

import (
	"encoding/json"
	"os"
	"time"
)

const tokenCheck = 500 * time.Millisecond

type Token struct {
	Value      string
	ExpiresMs  int64 `json:"expires_ms"`
	Principal  string
	Extensions map[string]string
}

// Token gives the newest one for OAUTHBEARER.
func (j *Job) Token() (token Token, err error) {
	content, err := os.ReadFile(j.TokenFile)
	if err == nil {
		err = json.Unmarshal(content, &token)
	}
	return token, err
}

// WatchToken hands over the token, and later each new one, for a library that asks only while it is polled.
// It stops when `take` fails, as it does for a closed client.
func (j *Job) WatchToken(take func(Token) error) error {
	if j.TokenFile == "" {
		return nil
	}
	last, err := j.Token()
	if err != nil {
		return err
	}
	go func(last Token) {
		for range time.Tick(tokenCheck) {
			if token, err := j.Token(); err == nil && token.Value != last.Value {
				if last = token; take(token) != nil {
					return
				}
			}
		}
	}(last)
	return take(last)
}
