package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/base/problem"
)

// Security is how a client secures its connections. The zero value is PLAINTEXT. Files that it names
// are not opened here, so that settings can be checked on any machine.
type Security struct {
	Protocol string // PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL
	TLS      TLS    // zero unless UsesTLS
	SASL     SASL   // zero unless UsesSASL
}

// UsesTLS reports whether connections are encrypted.
func (s Security) UsesTLS() bool { return strings.HasSuffix(s.Protocol, "SSL") }

// UsesSASL reports whether connections log in with SASL.
func (s Security) UsesSASL() bool { return strings.HasPrefix(s.Protocol, "SASL") }

// User is the JAAS username, or "" if there is none.
func (s Security) User() string { return s.SASL.Login.Option("username") }

// parseSecurity reads a client's effective connection keys, given without prefixes. place says how an error names a key.
func parseSecurity(keys map[string]string, place func(key string) string) (Security, error) {
	in := securityKeyValues{keys, place}
	s := Security{Protocol: strings.ToUpper(cmp.Or(in.text("security.protocol"), "PLAINTEXT"))}
	err := in.requireChoice("security.protocol", s.Protocol, "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if err == nil && s.UsesTLS() {
		s.TLS, err = parseTLS(in)
	}
	if err == nil && s.UsesSASL() {
		s.SASL, err = parseSASL(in)
	}
	if err != nil {
		return Security{}, err
	}
	return s, nil
}

// securityKeyValues reads values as Kafka does: trimmed, passwords included.
type securityKeyValues struct {
	values map[string]string
	place  func(key string) string
}

func (k securityKeyValues) text(key string) string { return strings.TrimSpace(k.values[key]) }

func (k securityKeyValues) secret(key string) Secret { return NewSecret(k.text(key)) }

func (k securityKeyValues) list(key string) []string {
	return strings.Fields(strings.ReplaceAll(k.values[key], ",", " "))
}

// refuseCustomClass refuses a key that names Java code other than the classes whose work kferry does
// itself. One that is given without its package may be in any.
func (k securityKeyValues) refuseCustomClass(key string, known ...string) error {
	class := k.text(key)
	if class == "" || slices.Contains(known, class) || slices.Contains(known, class[strings.LastIndexByte(class, '.')+1:]) {
		return nil
	}
	return securityProblem(fmt.Sprintf("%s names the Java class %s, which kferry cannot run", k.place(key), Quote(class)),
		"remove the key and use one of the logins in docs/security.md")
}

func (k securityKeyValues) requireChoice(key, value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return securityProblem(fmt.Sprintf("%s is %s", k.place(key), Quote(value)), "use one of "+strings.Join(choices, ", "))
}

func securityProblem(cause, remedy string) error {
	return &problem.Problem{Kind: problem.Config, Cause: cause, Remedy: remedy}
}
