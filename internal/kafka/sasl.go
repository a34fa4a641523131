package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
)

// mechanism logs in for both the franz-go client and the raw connections. Its credentials live in
// closures, where no fmt verb can reach them.
type mechanism struct {
	name  string
	begin func(ctx context.Context, addr string) (sasl.Session, []byte, error)
	user  func() string // the name that the brokers know it by; "" if that is not known
}

func (m *mechanism) Name() string { return m.name }

func (m *mechanism) Authenticate(ctx context.Context, addr string) (sasl.Session, []byte, error) {
	session, message, err := m.begin(ctx, addr)
	if err != nil && ctx.Err() == nil {
		err = &loginError{err}
	}
	return session, message, err
}

// loginError is a failure to get credentials. It hides its cause from errors.As, so that Explain adds
// the cluster's name, and franz-go does not take it for a broker's failure.
type loginError struct{ err error }

func (e *loginError) Error() string { return e.err.Error() }

func newMechanism(settings config.SASL, log *slog.Logger) (*mechanism, error) {
	if settings.Login.Module == "" {
		var err error
		if settings.Login, err = loginFromJAASFile(); err != nil {
			return nil, err
		}
	}
	if err := checkLogin(settings); err != nil {
		return nil, err
	}
	switch {
	case settings.Mechanism == config.MechanismAWS, settings.OAuth.FromAWS:
		return newAWS(settings, log)
	case settings.Mechanism == config.MechanismOAuth:
		return newOAuth(settings, log)
	case settings.Mechanism == config.MechanismKerberos:
		return newKerberos(settings)
	default:
		return newPasswordLogin(settings), nil
	}
}

func newPasswordLogin(settings config.SASL) *mechanism {
	user, password := settings.Login.Option("username"), settings.Login.Option("password")
	salted := scram.Auth{User: user, Pass: password, IsToken: settings.Login.Enabled("tokenauth")}
	chosen := plain.Auth{User: user, Pass: password}.AsMechanism()
	switch settings.Mechanism {
	case config.MechanismScram256:
		chosen = salted.AsSha256Mechanism()
	case config.MechanismScram512:
		chosen = salted.AsSha512Mechanism()
	}
	return &mechanism{settings.Mechanism, chosen.Authenticate, func() string { return user }}
}

// jaasFilePath finds the login where Kafka's scripts would, if sasl.jaas.config is not set.
func jaasFilePath() (string, error) {
	const property = "java.security.auth.login.config"
	path := strings.TrimPrefix(javaProperty(property), "=") // == overrides Java's other JAAS files
	if path == "" {
		return "", configProblem("security.protocol asks for SASL, but sasl.jaas.config is not set",
			"set it, or name a JAAS file in KAFKA_OPTS with -D"+property+"=FILE")
	}
	return path, nil
}

func loginFromJAASFile() (config.JAAS, error) {
	path, err := jaasFilePath()
	if err != nil {
		return config.JAAS{}, err
	}
	text, err := readKeyFile("the JAAS file", path)
	if err != nil {
		return config.JAAS{}, err
	}
	login, err := config.ParseJAASFile(text.Reveal())
	if err != nil {
		return config.JAAS{}, configProblem(fmt.Sprintf("the JAAS file %q cannot be used: %v", path, err), "correct it, or set sasl.jaas.config")
	}
	return login, nil
}

// javaProperty reads a -D option from KAFKA_OPTS, so that MirrorMaker 2's environment carries over.
func javaProperty(name string) (value string) {
	for option := range strings.FieldsSeq(os.Getenv("KAFKA_OPTS")) {
		if text, ok := strings.CutPrefix(option, "-D"+name+"="); ok {
			value = text
		}
	}
	return value
}

func loginProblem(cause, remedy string) error {
	return &problem.Problem{Kind: problem.Login, Cause: cause, Remedy: remedy}
}
