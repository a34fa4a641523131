package kafka

import (
	"crypto/tls"
	"errors"
	"log/slog"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/kferry/kferry/internal/config"
)

type tlsKeys struct{}

func loadTLSKeys(config.TLS, *slog.Logger) (*tlsKeys, error) {
	return nil, errors.New("TLS is not supported")
}

func (*tlsKeys) config(host string) *tls.Config { return &tls.Config{ServerName: host} }

func (*tlsKeys) subject() string { return "" }

func newMechanism(config.SASL, *slog.Logger) (sasl.Mechanism, error) {
	return nil, errors.New("SASL is not supported")
}
