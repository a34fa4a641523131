// Package worker wires the flows of one `kferry run` process together, and owns their lifetimes.
package worker

import (
	"context"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/inspect/status"
)

// Worker runs the flows of a file.
type Worker struct {
	file     *config.File
	log      *slog.Logger
	identity status.Worker
	budget   *pump.Budget
	flows    []*supervisor
	clusters clusterIDs
	watchers []sharedWatcher
}

// sharedWatcher lists a source's topics for the flows that reach it alike.
type sharedWatcher struct {
	*flow.Watcher
	client config.Client
}

// New checks what it can without the network. The worker must be closed.
func New(file *config.File, log *slog.Logger) (*Worker, error) {
	flows, err := file.Select("", "")
	if err != nil {
		return nil, err
	}
	// A loop or a second route is refused whichever of the file's flows this worker runs.
	if err := flow.CheckTopology(file.AllFlows, nil); err != nil {
		return nil, err
	}
	w := &Worker{file: file, log: log, identity: status.Identify(), budget: pump.NewBudget(file.MemoryBytes, len(flows))}
	for _, settings := range flows {
		if err := w.supervise(settings); err != nil {
			w.Close()
			return nil, err
		}
	}
	return w, nil
}

// Run copies until ctx ends, and then drains. It waits out whatever may pass, such as a cluster that is
// down, and fails only if the clusters show that the file cannot work.
func (w *Worker) Run(ctx context.Context) error {
	w.logWarnings()
	defer parallel.Start(ctx, func(ctx context.Context) { limitMemory(ctx, w.file.MemoryBytes) })()
	for _, watcher := range w.watchers {
		defer parallel.Start(ctx, watcher.Run)()
	}

	flows, ctx := errgroup.WithContext(ctx)
	for _, f := range w.flows {
		flows.Go(func() error { return f.run(ctx) })
	}
	return flows.Wait()
}

// Close closes the clients.
func (w *Worker) Close() {
	for _, f := range w.flows {
		f.flow.Close()
	}
}

func (w *Worker) logWarnings() {
	for _, warning := range w.file.Warnings {
		level := slog.LevelWarn
		if warning.Kind == config.NotNeeded {
			level = slog.LevelInfo
		}
		w.log.Log(context.Background(), level, warning.String(), "file", w.file.Name, "kind", warning.Kind)
	}
}

// watcher returns the one watcher of a flow's view of its source, which asks as often as its most eager flow wants.
func (w *Worker) watcher(f *flow.Flow) *flow.Watcher {
	for _, shared := range w.watchers {
		if shared.client.SameView(f.SourceAdmin) {
			return shared.Watcher
		}
	}
	interval := f.RefreshTopics.Interval
	for _, other := range w.file.Flows {
		if other.SourceAdmin.SameView(f.SourceAdmin) && other.RefreshTopics.Enabled {
			interval = min(interval, other.RefreshTopics.Interval)
		}
	}
	watcher := flow.NewWatcher(f.From.Admin, interval)
	w.watchers = append(w.watchers, sharedWatcher{watcher, f.SourceAdmin})
	return watcher
}
