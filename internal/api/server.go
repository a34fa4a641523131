// Package api serves a worker's HTTP routes.
package api

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"
)

// DefaultAddress is on loopback, since the routes show topic and group names.
const DefaultAddress = "127.0.0.1:6670"

// Serve answers on a listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
