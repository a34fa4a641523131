package worker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/copy/guard"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/sync/schemas"
)

// supervisor keeps one flow running for as long as its settings hold. It has what outlasts a journal: the
// clients, the problems and the monitor.
type supervisor struct {
	flow     *flow.Flow // which has no journal; each run forks it
	worker   *Worker
	problems *problem.Log
	watcher  *sharedWatcher
	monitor  *status.Monitor
	current  atomic.Pointer[flowRun] // nil while the flow is not running

	stop  context.CancelCauseFunc
	ended chan struct{}

	lastTargetID string
}

// supervise returns a supervisor whose flow must be closed, even with an error.
func (w *Worker) supervise(file *config.File, settings config.Flow) (s *supervisor, err error) {
	log := w.log.With("flow", settings.Name())
	if settings.AddFlowContext {
		log = log.With("context", settings.Name()+"|")
	}
	s = &supervisor{flow: flow.New(file, settings, log), worker: w, problems: problem.NewLog(log), ended: make(chan struct{})}
	if err := s.flow.Connect(flow.OnSource | flow.OnTarget); err != nil {
		return s, err
	}
	if settings.Schemas.Enabled { // so that key files which cannot be read are refused now
		pair, err := schemas.Open(s.flow)
		if err != nil {
			return s, err
		}
		pair.Close()
	}
	s.monitor = status.NewMonitor(status.Settings{Flow: s.flow, Worker: w.identity, Problems: s.problems, Running: s.running, File: w.fileState.Load})
	s.watcher, err = w.watcher(file, s.flow)
	return s, err
}

// begin runs the flow until ctx ends or stop is called, and then closes ended.
func (s *supervisor) begin(ctx context.Context) {
	ctx, s.stop = context.WithCancelCause(ctx)
	go func() {
		defer close(s.ended)
		if err := s.run(ctx); err != nil {
			s.worker.fail(err)
		}
	}()
}

// startPause is the time between attempts to start a flow.
const startPause = time.Second

// errRefused marks a problem that no waiting can mend, and that ends the process. After a reload it only stops
// its flow, so that a bad file does not take the others with it.
var errRefused = errors.New("the flow is refused")

// run starts the flow, and starts it afresh whenever its journal is replaced.
func (s *supervisor) run(ctx context.Context) error {
	defer parallel.Start(context.WithoutCancel(ctx), s.monitor.Run)() // so that it reports on the drain too
	for {
		r, err := s.start(ctx)
		if err == nil {
			s.problems.Report("start", nil)
			s.current.Store(r)
			err = r.run(ctx)
			s.current.Store(nil)
		}
		if errors.Is(err, errRefused) && !s.worker.reloaded.Load() {
			return err
		}
		if ctx.Err() != nil {
			return nil
		}
		s.problems.Report("start", err)
		if !wait.For(ctx, startPause) {
			return nil
		}
	}
}

// start reaches both clusters and reads the journal.
func (s *supervisor) start(ctx context.Context) (*flowRun, error) {
	f := s.flow.Fork()
	if err := f.Identify(ctx); err != nil {
		return nil, err
	}
	if s.lastTargetID != "" && s.lastTargetID != f.Clusters.TargetCluster {
		f.Log.Warn("the target is another cluster now; what it lacks is copied again", "was", s.lastTargetID, "target_cluster", f.Clusters.TargetCluster)
	}
	s.lastTargetID = f.Clusters.TargetCluster
	if err := s.worker.clusters.meet(map[string]string{f.Source: f.Clusters.SourceCluster, f.Target: f.Clusters.TargetCluster}); err != nil {
		return nil, err
	}
	if err := f.CreateJournal(ctx); err != nil {
		return nil, err
	}
	if err := f.RequireJournal(ctx); err != nil {
		return nil, err
	}
	gate, err := guard.Guard{Flow: f}.Admit(ctx)
	var syncer *schemas.Syncer
	if err == nil && f.Schemas.Enabled {
		syncer, err = schemas.NewSyncer(f, s.problems)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return s.newRun(f, gate, syncer), nil
}
