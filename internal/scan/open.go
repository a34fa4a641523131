package scan

import (
	"log/slog"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
)

// Open returns a Cluster with a client of its own, and the function that closes both.
func Open(settings config.Client, log *slog.Logger) (*Cluster, func(), error) {
	client, err := kafka.Open(settings, log)
	if err != nil {
		return nil, nil, err
	}
	c := New(client)
	return c, func() {
		c.Close()
		client.Close()
	}, nil
}
