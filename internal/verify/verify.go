// Package verify compares a flow's source and target, record by record, through the journal's map of
// offsets. It only reads, and works while the flow runs.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kferry/kferry/internal/catalog"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/scan"
	"github.com/kferry/kferry/internal/store"
)

const (
	// lanesAtOnce bounds memory: each lane holds one fetch and one opened batch of each side.
	lanesAtOnce = 16
	// questionsAtOnce is for requests that carry no records, and that the brokers get together.
	questionsAtOnce = 512
)

// Options narrow a run, and follow it.
type Options struct {
	Topics []string // by source name; empty means all that the flows copy or have copied
	// Progress, if set, is told how many source offsets have been looked at. Calls do not overlap.
	Progress func(done, total int64)
}

// Run compares the flows. What is wrong with a single lane is in the report, not the error.
func Run(ctx context.Context, flows []config.Flow, opts Options, log *slog.Logger) (Report, error) {
	var jobs []*job
	for _, settings := range flows {
		f := &flow{Flow: settings}
		defer f.close()
		if err := f.open(ctx, log); err != nil {
			return Report{}, err
		}
		more, err := f.jobs(ctx, opts.Topics)
		if err != nil {
			return Report{}, err
		}
		jobs = append(jobs, more...)
	}
	for _, topic := range opts.Topics {
		if !slices.ContainsFunc(jobs, func(j *job) bool { return j.lane.Topic == topic }) {
			return Report{}, &problem.Problem{
				Kind:   problem.Topic,
				Cause:  fmt.Sprintf("no topic %q is copied, or has been", topic),
				Remedy: "give the name that it has on the source; 'kferry check' lists them",
			}
		}
	}

	meter := &meter{report: opts.Progress}
	each(jobs, questionsAtOnce, func(j *job) { j.measure(ctx, meter) })
	each(jobs, lanesAtOnce, func(j *job) { j.run(ctx, meter) })
	report := Report{Lanes: []Lane{}}
	for _, j := range jobs {
		report.add(j.result)
	}
	return report, ctx.Err()
}

func each[T any](items []T, atOnce int, do func(T)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = group.Wait()
}

type meter struct {
	report      func(done, total int64)
	mu          sync.Mutex
	done, total int64
}

func (m *meter) add(done, total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.done, m.total = m.done+done, m.total+total; m.report != nil && done > 0 {
		m.report(m.done, m.total)
	}
}

// flow is a flow's clusters and its journal.
type flow struct {
	config.Flow
	source, target *scan.Cluster
	journal        *store.Store
	closers        []func()
}

func (f *flow) open(ctx context.Context, log *slog.Logger) (err error) {
	if f.source, err = scan.Open(f.Consumer, log); err != nil {
		return err
	}
	f.closers = append(f.closers, f.source.Close)
	if f.target, err = scan.Open(f.Producer, log); err != nil {
		return err
	}
	f.closers = append(f.closers, f.target.Close)
	if f.journal, err = store.Open(ctx, f.target, f.JournalTopic()); err == nil {
		f.closers = append(f.closers, f.journal.Close)
	}
	return err
}

func (f *flow) close() {
	for _, closer := range slices.Backward(f.closers) {
		closer()
	}
}

// jobs lists each partition that the flow copies or has copied, once for each name that it has had.
func (f *flow) jobs(ctx context.Context, only []string) ([]*job, error) {
	var lanes []journal.Lane
	var producers []journal.Producer
	f.journal.View(func(state *journal.State) { lanes, producers = state.Lanes(), state.Producers() })
	if err := f.checkSource(ctx, producers); err != nil {
		return nil, err
	}
	mirrors, err := catalog.Mirrors(ctx, f.source.Client, f.Flow, f.journal.Controls())
	if err != nil {
		return nil, err
	}

	jobs := map[journal.Lane]*job{} // by names alone
	add := func(topic, target string, partition int32, copiedNow bool) {
		name := journal.Lane{Topic: topic, Target: target, Partition: partition}
		if jobs[name] == nil && (len(only) == 0 || slices.Contains(only, topic)) {
			jobs[name] = &job{flow: f, lane: name, copiedNow: copiedNow}
		}
	}
	for _, m := range mirrors {
		for partition := range m.Partitions {
			add(m.Name, m.Target, partition, true)
		}
	}
	for _, lane := range lanes {
		add(lane.Topic, lane.Target, lane.Partition, false)
	}
	return slices.SortedFunc(maps.Values(jobs), func(a, b *job) int {
		return cmp.Or(cmp.Compare(a.lane.Topic, b.lane.Topic), cmp.Compare(a.lane.Target, b.lane.Target), cmp.Compare(a.lane.Partition, b.lane.Partition))
	}), nil
}

// checkSource refuses a source that the journal says nothing of. Every lane would look deleted.
func (f *flow) checkSource(ctx context.Context, producers []journal.Producer) error {
	id, err := f.source.Client.ClusterID(ctx)
	if err != nil || len(producers) == 0 || slices.ContainsFunc(producers, func(p journal.Producer) bool { return p.SourceCluster == id }) {
		return err
	}
	return &problem.Problem{
		Kind:   problem.Config,
		Cause:  fmt.Sprintf("flow %s has copied from cluster id %s, and %s has the id %s", f.Name(), producers[len(producers)-1].SourceCluster, f.Source, id),
		Remedy: "correct " + f.Source + ".bootstrap.servers",
	}
}
