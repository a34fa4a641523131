package guard

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"github.com/kferry/kferry/internal/catalog"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/provenance"
	"github.com/kferry/kferry/internal/scan"
)

// searchBytes bounds the search for one lane's last copy. It is long only where timestamps are far out
// of order, or missing.
const searchBytes = 256 << 20

// Plan finds where each stopped lane would go on from a start, or from its last copy if that is nil.
// It changes nothing.
func (g Guard) Plan(ctx context.Context, from *config.Start, log *slog.Logger) (Plan, error) {
	found, err := g.look(ctx)
	if err != nil {
		return Plan{}, err
	}
	mirrors, err := catalog.Mirrors(ctx, g.Source.Client, g.Flow, g.Journal.Controls())
	if err != nil {
		return Plan{}, err
	}
	p := planner{Guard: g, from: from, plan: Plan{Source: g.Flow.Source, Target: g.Flow.Target, Cause: found.stop(g.Flow), Lanes: []LanePlan{}}}
	p.tracker = provenance.New(provenance.Settings{
		Flow: g.Flow, Flows: g.File.AllFlows, Source: g.Source, Target: g.Target, SourceID: g.Clusters.SourceCluster, TargetID: g.Clusters.TargetCluster,
		Store: g.Journal, ReadOnly: true, Problems: problem.NewLog(log), Log: log,
	})
	defer p.tracker.Close()

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, m := range mirrors {
		group.Go(func() error { return p.addTopic(ctx, m.Name, m.Target) })
	}
	err = group.Wait()
	slices.SortFunc(p.plan.Lanes, func(a, b LanePlan) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return p.plan, err
}

// Reset carries out a plan. Workers that wait for it go on by themselves.
func (g Guard) Reset(ctx context.Context, plan Plan) error {
	// Another operator may have been faster, and a second reset would send the lanes back.
	found, err := g.look(ctx)
	if err != nil {
		return err
	}
	stale := found.stop(g.Flow) != plan.Cause
	g.Journal.View(func(state *journal.State) {
		stale = stale || slices.ContainsFunc(plan.Lanes, func(l LanePlan) bool { return state.History(l.lane).Highest != l.after })
	})
	if stale {
		return &problem.Problem{Kind: problem.Journal, Cause: "the flow has changed since the plan was made, so nothing was written", Remedy: "run the command again"}
	}
	return g.Journal.Append(ctx, plan.records(g.Clusters, time.Now().UnixMilli())...)
}

type planner struct {
	Guard
	from    *config.Start
	tracker *provenance.Tracker

	mu   sync.Mutex
	plan Plan
}

func (p *planner) addTopic(ctx context.Context, topic, target string) error {
	sources, err := p.Source.Partitions(ctx, topic)
	if err != nil {
		return err
	}
	targets, err := p.Target.Partitions(ctx, target)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil
	} else if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range min(len(sources), len(targets)) {
		group.Go(func() error { return p.addLane(ctx, sources[i], targets[i]) })
	}
	return group.Wait()
}

// addLane plans a lane if it is stopped. One whose target never had a record begins as any new lane does.
func (p *planner) addLane(ctx context.Context, source, target *scan.Partition) (err error) {
	var s standing
	p.Journal.View(func(state *journal.State) { s.history = state.History(scan.LaneOf(source, target)) })
	if p.plan.Cause == "" && !waits(s.history) {
		return nil
	}
	if end, err := target.End(ctx, scan.Uncommitted); end == 0 || err != nil {
		return err
	}
	// What came from the target, or reaches it another way, is on both sides without being this flow's copy.
	if err := p.tracker.Learn(ctx, source.Topic, nil); err != nil {
		return err
	}
	filter := journal.Filter{Committed: p.Flow.ReadCommitted, Echoes: p.tracker.Echoes(source.Topic)}
	search := scan.Search{Filter: filter, Bytes: searchBytes, IsEcho: p.tracker.IsEcho}
	if s.lastCopy, err = scan.LastCopy(ctx, source, target, search); err != nil {
		return err
	}
	if p.plan.Cause == "" && s.lastCopy < 0 && !s.history.TargetReplaced() {
		return nil
	}
	if s.source, err = source.Bounds(ctx); err != nil {
		return err
	}
	if p.from != nil {
		s.asked = new(int64)
		if *s.asked, err = source.OffsetOf(ctx, *p.from, scan.IsolationOf(filter)); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plan.Lanes = append(p.plan.Lanes, s.plan())
	return nil
}
