// Package api serves a worker's flows over HTTP: REST routes, Prometheus metrics, probes and the
// dashboard. Nothing in it changes anything.
package api

import (
	"fmt"
	"net/http"
	"sync"

	"github.com/kferry/kferry/internal/status"
)

// Flow is a flow as a worker sees it. A *status.Monitor is one. Every method answers from memory.
type Flow interface {
	Clusters() (source, target string)
	View(lanes status.Lanes) status.Flow
	// Track returns the history of a source topic, or of the flow if topic is empty.
	Track(topic string, query status.Query) status.Track
	// Topics returns the topics that are copied now.
	Topics() []status.Names
	// Copied returns what this worker has copied, by topic and partition.
	Copied() []status.Copied
	// Ready reports whether this worker takes part in the flow.
	Ready() bool
}

// NewHandler returns all routes. With users, all but the probes need a login.
func NewHandler(flows []Flow, users *Users) http.Handler {
	private := http.NewServeMux()
	private.Handle("/v2/", lazily(func() http.Handler { return newREST(flows) }))
	private.Handle("/metrics", metricsHandler(flows))
	private.Handle("/", lazily(newDashboard))

	routes := http.NewServeMux()
	routes.Handle("/", users.guard(private))
	routes.HandleFunc("/healthz", alive)
	routes.HandleFunc("/v2/health-check", alive)
	routes.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) { ready(w, flows) })
	return readOnly(routes)
}

// lazily spares a worker that nobody looks at the memory of a handler.
func lazily(build func() http.Handler) http.Handler {
	handler := sync.OnceValue(build)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}

func readOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			header.Set("Connection", "close")
			http.Error(w, "this server is read-only; the kferry command changes flows", http.StatusMethodNotAllowed)
		case r.ContentLength != 0:
			header.Set("Connection", "close")
			http.Error(w, "no route takes a request body", http.StatusRequestEntityTooLarge)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func alive(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// ready names no flow and no cause, since probes need no login.
func ready(w http.ResponseWriter, flows []Flow) {
	waiting := 0
	for _, flow := range flows {
		if !flow.Ready() {
			waiting++
		}
	}
	if waiting > 0 {
		http.Error(w, fmt.Sprintf("not ready: this worker has not joined %d of its %d flows; /v2/replications says why", waiting, len(flows)), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
