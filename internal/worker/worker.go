// Package worker wires the flows of one `kferry run` process together, and owns their lifetimes.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/inspect/status"
)

// Worker runs the flows of a file.
type Worker struct {
	// Hangups asks for the file to be read again, and Watch has that done whenever it changes. Set them before Run.
	Hangups <-chan os.Signal
	Watch   bool

	log       *slog.Logger
	identity  status.Worker
	budget    *pump.Budget
	clusters  clusterIDs
	fileState atomic.Pointer[status.FileState]
	reloaded  atomic.Bool
	flows     atomic.Pointer[[]*supervisor]

	// Only Run's goroutine changes these.
	file     *config.File
	watchers []*sharedWatcher
	fail     context.CancelCauseFunc
}

// New checks what it can without the network. The worker must be closed.
func New(file *config.File, log *slog.Logger) (*Worker, error) {
	w := &Worker{file: file, log: log, identity: status.Identify(), budget: pump.NewBudget(file.MemoryBytes, len(file.Flows))}
	w.fileState.Store(&status.FileState{})
	w.flows.Store(new([]*supervisor))
	flows, err := w.prepare(file)
	if err != nil {
		return nil, err
	}
	w.flows.Store(&flows)
	return w, nil
}

func (w *Worker) supervisors() []*supervisor { return *w.flows.Load() }

// prepare returns a supervisor for each of a file's flows: the present one if its settings are the same, or else
// one that has not begun. After an error nothing has changed.
func (w *Worker) prepare(file *config.File) (next []*supervisor, err error) {
	flows, err := file.Select("", "")
	if err != nil {
		return nil, err
	}
	// A loop or a second route is refused whichever of the file's flows this worker runs.
	if err := flow.CheckTopology(file.AllFlows, nil); err != nil {
		return nil, err
	}
	present := map[string]*supervisor{}
	for _, s := range w.supervisors() {
		present[s.flow.Name()] = s
	}
	for _, settings := range flows {
		s := present[settings.Name()]
		if s == nil || !s.flow.SameAs(settings) {
			s, err = w.supervise(file, settings)
		}
		if next = append(next, s); err != nil {
			for _, unused := range without(next, w.supervisors()) {
				unused.flow.Close()
			}
			w.keepWatchersOf(w.supervisors())
			return nil, err
		}
	}
	return next, nil
}

func without(all, some []*supervisor) []*supervisor {
	return slices.DeleteFunc(slices.Clone(all), func(s *supervisor) bool { return slices.Contains(some, s) })
}

// Run copies until ctx ends, and then drains. It waits out whatever may pass, such as a cluster that is
// down, and fails only if the clusters show that the file with which it started cannot work.
func (w *Worker) Run(ctx context.Context) error {
	w.logWarnings()
	ctx, w.fail = context.WithCancelCause(ctx)
	defer w.fail(nil)
	defer parallel.Start(ctx, func(ctx context.Context) { limitMemory(ctx, w.budget.Bytes) })()
	w.begin(ctx, w.supervisors())
	w.followFile(ctx)
	for _, s := range w.supervisors() {
		<-s.ended
	}
	if err := context.Cause(ctx); errors.Is(err, errRefused) {
		return err
	}
	return nil
}

func (w *Worker) begin(ctx context.Context, flows []*supervisor) {
	for _, s := range flows {
		s.watcher.begin(ctx)
		s.begin(ctx)
	}
}

// Close closes the clients.
func (w *Worker) Close() {
	w.keepWatchersOf(nil)
	for _, s := range w.supervisors() {
		s.flow.Close()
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
