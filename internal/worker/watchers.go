package worker

import (
	"context"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
)

// sharedWatcher lists a source's topics for the flows that reach it alike. It has its own client, since it may outlast any of them.
type sharedWatcher struct {
	*flow.Watcher
	settings config.Client
	interval time.Duration
	client   *kafka.Client
	stop     func() // nil until it has begun
}

// watcher returns the one watcher of a flow's view of its source, which asks as often as its most eager flow wants.
func (w *Worker) watcher(file *config.File, f *flow.Flow) (*sharedWatcher, error) {
	interval := f.RefreshTopics.Interval
	for _, other := range file.Flows {
		if other.SourceAdmin.SameView(f.SourceAdmin) && other.RefreshTopics.Enabled {
			interval = min(interval, other.RefreshTopics.Interval)
		}
	}
	for _, shared := range w.watchers {
		if shared.settings.SameView(f.SourceAdmin) && shared.interval <= interval {
			return shared, nil
		}
	}
	client, err := kafka.Open(f.SourceAdmin, w.log)
	if err != nil {
		return nil, err
	}
	w.watchers = append(w.watchers, &sharedWatcher{Watcher: flow.NewWatcher(client, interval), settings: f.SourceAdmin, interval: interval, client: client})
	return w.watchers[len(w.watchers)-1], nil
}

func (s *sharedWatcher) begin(ctx context.Context) {
	if s.stop == nil {
		s.stop = parallel.Start(ctx, s.Run)
	}
}

// keepWatchersOf closes the watchers that none of some flows uses.
func (w *Worker) keepWatchersOf(flows []*supervisor) {
	w.watchers = slices.DeleteFunc(w.watchers, func(shared *sharedWatcher) bool {
		if slices.ContainsFunc(flows, func(s *supervisor) bool { return s.watcher == shared }) {
			return false
		}
		if shared.stop != nil {
			shared.stop()
		}
		shared.client.Close()
		return true
	})
}
