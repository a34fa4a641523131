package config

import (
	"fmt"
	"io"
	"unique"
)

const hiddenSecret = "[hidden]"

// Secret is a password or a key. Only Reveal gives its text: fmt, slog and JSON show a placeholder.
// The text sits behind a pointer because fmt ignores the methods of unexported fields. Equal secrets
// compare equal, and the zero value is the empty secret.
type Secret struct {
	text unique.Handle[string]
}

// NewSecret hides text.
func NewSecret(text string) Secret {
	if text == "" {
		return Secret{}
	}
	return Secret{unique.Make(text)}
}

// IsSet reports whether the secret has any text.
func (s Secret) IsSet() bool { return s != Secret{} }

// Reveal returns the text.
func (s Secret) Reveal() string {
	if !s.IsSet() {
		return ""
	}
	return s.text.Value()
}

func (s Secret) String() string {
	if !s.IsSet() {
		return ""
	}
	return hiddenSecret
}

// Format prints the placeholder for every verb.
func (s Secret) Format(out fmt.State, _ rune) { _, _ = io.WriteString(out, s.String()) }

// MarshalText gives the placeholder to JSON and slog.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
