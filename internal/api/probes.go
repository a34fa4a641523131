package api

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/inspect/status"
)

// Probes need no login and take any Host, so they name no flow and no cause.

func alive(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// readyProbe says whether a worker has started well, so that a rollout of one that cannot log in stops.
// It does not follow the clusters' health. All workers share that, and would leave their service
// together just when people need the dashboard.
type readyProbe struct {
	flows   Flows
	started atomic.Bool
}

func (r *readyProbe) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if !r.started.Load() && !slices.ContainsFunc(r.flows(), hasStarted) {
		http.Error(w, fmt.Sprintf("not ready: this worker has not joined %d of its %[1]d flows; /v2/replications says why", len(r.flows())),
			http.StatusServiceUnavailable)
		return
	}
	r.started.Store(true)
	fmt.Fprintln(w, "ok")
}

// hasStarted reports whether the worker has joined a flow, or waits for a cluster of it that is down.
func hasStarted(flow Flow) bool {
	isDown := func(f status.Finding) bool { return f.Kind == problem.Unreachable || f.Kind == problem.NoLeader }
	return flow.Ready() || slices.ContainsFunc(flow.View(nil).Problems, isDown)
}
