// Package api serves a worker's flows over HTTP: REST routes, Prometheus metrics, probes and the
// dashboard. Nothing in it changes anything.
package api

import (
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/kferry/kferry/internal/inspect/status"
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

// Flows returns the flows that a worker runs now.
type Flows func() []Flow

// NewHandler returns all routes. With users, all but the probes need a login, and with hosts a known Host.
func NewHandler(flows Flows, users *Users, hosts *hosts) http.Handler {
	private := http.NewServeMux()
	private.Handle("/v2/", inTurns(lazily(func() http.Handler { return newREST(flows) })))
	private.Handle("/metrics", metricsHandler(flows))
	private.Handle("/", lazily(newDashboard))

	routes := http.NewServeMux()
	routes.Handle("/", hosts.guard(users.guard(private)))
	routes.HandleFunc("/healthz", alive)
	routes.HandleFunc("/v2/health-check", alive)
	routes.Handle("/readyz", &readyProbe{flows: flows})
	return readOnly(routes)
}

// lazily spares a worker that nobody looks at the memory of a handler.
func lazily(build func() http.Handler) http.Handler {
	handler := sync.OnceValue(build)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}

// inTurns bounds the answers that are held in memory. One may take megabytes, until its client has read it.
func inTurns(next http.Handler) http.Handler {
	const atOnce = 16
	turns := semaphore.NewWeighted(atOnce)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if turns.Acquire(r.Context(), 1) != nil {
			http.Error(w, "the server is busy", http.StatusServiceUnavailable)
			return
		}
		defer turns.Release(1)
		next.ServeHTTP(w, r)
	})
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
