package worker

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/kferry/kferry/internal/catalog"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/coord"
	"github.com/kferry/kferry/internal/wait"
)

// topics follows which source topics a flow copies, and to which names.
type topics struct {
	flow    *flow
	want    func([]coord.Topic)
	changed chan struct{} // for the leader's catalog
	relist  chan struct{} // the live lists have changed

	mu      sync.Mutex
	lists   config.Lists
	current []catalog.Mirror // nil until the source has been listed
	targets map[string]string
}

func newTopics(f *flow, want func([]coord.Topic)) *topics {
	return &topics{flow: f, want: want, changed: make(chan struct{}, 1), relist: make(chan struct{}, 1)}
}

// mirrors returns the topics that are copied, or nil while the source's are not known.
func (t *topics) mirrors() []catalog.Mirror {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.current
}

func (t *topics) target(topic string) (string, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	target, ok := t.targets[topic]
	return target, ok
}

func (t *topics) liveLists() config.Lists {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lists
}

func (t *topics) setLiveLists(lists config.Lists) {
	t.mu.Lock()
	t.lists = lists
	t.mu.Unlock()
	wait.Signal(t.relist)
}

func (t *topics) follow(ctx context.Context) {
	lists := t.liveLists()
	// A name on which the settings fail is wanted too, so that it gets reported.
	filter := func(lists config.Lists) func(string) bool {
		return func(name string) bool {
			route := t.flow.RouteTopic(name, lists)
			return route.Copied || route.Err != nil
		}
	}
	subscription := t.flow.watcher.Subscribe(filter(lists))
	defer subscription.Close()
	for {
		listed, err := subscription.Topics()
		if !errors.Is(err, catalog.ErrNoListing) {
			t.flow.problems.Report("topic discovery", err)
		}
		if err == nil || len(listed) > 0 {
			t.route(listed, lists)
		}
		changed := subscription.Changed()
		if !t.flow.RefreshTopics.Enabled && err == nil {
			changed = nil
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-t.relist:
			lists = t.liveLists()
			subscription.Refilter(filter(lists))
		}
	}
}

func (t *topics) route(listed []catalog.Topic, lists config.Lists) {
	mirrors, refusal := catalog.Route(t.flow.Flow, listed, lists)
	targets := map[string]string{}
	var wanted []coord.Topic
	for _, mirror := range mirrors {
		targets[mirror.Name] = mirror.Target
		wanted = append(wanted, coord.Topic{Source: mirror.Name, Target: mirror.Target, Partitions: mirror.Partitions})
	}
	t.flow.problems.Report("topic names", refusal)

	t.mu.Lock()
	before := t.current
	t.current, t.targets = mirrors, targets
	t.mu.Unlock()
	if before != nil && slices.Equal(before, mirrors) {
		return
	}
	if len(mirrors) == 0 {
		t.flow.log.Warn("no source topic is copied", "remedy", "'kferry check' shows the rule that skips each topic")
	} else {
		t.flow.log.Info("copying topics", "topics", len(mirrors))
	}
	t.want(wanted)
	wait.Signal(t.changed)
}
