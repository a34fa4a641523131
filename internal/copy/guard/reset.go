package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/copy/provenance"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

// searchesAtOnce bounds the memory of a plan: each search holds a window of its target.
const searchesAtOnce = 16

// Plan finds where each stopped lane would go on from a start, or from its last copy if that is nil.
// It changes nothing.
func (g Guard) Plan(ctx context.Context, from *config.Start) (Plan, error) {
	if g.Flow.Journal == nil {
		return Plan{}, &problem.Problem{
			Kind: problem.Journal, Cause: g.Flow.Target + " has no journal " + g.Flow.JournalTopic(),
			Remedy: "start 'kferry run', which creates it and says whether the flow needs a reset",
		}
	}
	found, err := g.look(ctx)
	if err != nil {
		return Plan{}, err
	}
	stop, controls := found.stop(g.Flow.Flow), g.Flow.Journal.Controls()
	var lists map[journal.List][]string
	if stop != "" && found.identity == nil {
		if lists, err = g.lostLists(ctx); err != nil {
			return Plan{}, err
		}
	}
	for list, patterns := range lists {
		controls.Lists[list] = append(controls.Lists[list], patterns...)
	}
	compiled, err := store.CompileTopicLists(controls)
	if err != nil {
		return Plan{}, err
	}
	mirrors, err := g.Flow.MirrorsUnder(ctx, compiled)
	if err != nil {
		return Plan{}, err
	}
	p := planner{
		Guard: g, from: from, past: g.Flow.Journal, taken: map[topicNames][]*neighbour{}, searches: make(chan struct{}, searchesAtOnce),
		plan: Plan{Source: g.Flow.Source, Target: g.Flow.Target, Cause: stop, Lists: lists, Transfers: []Transfer{}, Lanes: []LanePlan{}, stop: stop},
	}
	target := g.newSurvey(g.Flow.To.Logs)
	defer target.close()
	free, err := p.addTransfers(ctx, target, mirrors)
	if err != nil {
		return Plan{}, err
	}
	p.tracker = provenance.New(g.Flow, problem.NewLog(g.Flow.Log))
	p.tracker.ReadOnly = true
	defer p.tracker.Close()

	addTopic := func(ctx context.Context, _ int, copied topicNames) error { return p.addTopic(ctx, copied) }
	if err := parallel.Try(ctx, slices.Collect(maps.Keys(free)), atOnce, addTopic); err != nil {
		return Plan{}, err
	}
	// Topics that have to stay with another flow keep a flow that has run from no reset of its other lanes.
	if p.obstacle != nil && (found.identity == nil || !p.plan.Needed()) {
		return Plan{}, p.obstacle
	}
	slices.SortFunc(p.plan.Lanes, func(a, b LanePlan) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return p.plan, nil
}

// Reset carries out a plan. Workers that wait for it go on by themselves.
func (g Guard) Reset(ctx context.Context, plan Plan) error {
	// Another operator may have been faster, and a second reset would send the lanes back.
	found, err := g.look(ctx)
	if err != nil {
		return err
	}
	stale := found.stop(g.Flow.Flow) != plan.stop || plan.Cause != plan.stop && found.identity != nil
	g.Flow.Journal.View(func(state *journal.State) {
		moved := func(l LanePlan) bool { return state.History(l.lane).Highest != l.after }
		stale = stale || !plan.isRenaming() && slices.ContainsFunc(plan.Lanes, moved)
	})
	if stale {
		return &problem.Problem{Kind: problem.Journal, Cause: "the flow has changed since the plan was made, so nothing was written", Remedy: "run the command again"}
	}
	for _, transfer := range plan.Transfers {
		if err := g.take(ctx, transfer); err != nil {
			return err
		}
	}
	what := fmt.Sprintf("placed %s", display.Plural(len(plan.Lanes), "partition"))
	return g.Flow.Journal.Append(ctx, append(plan.records(g.Flow.Clusters, time.Now().UnixMilli()), g.Flow.Action("reset", what))...)
}

type planner struct {
	Guard
	from     *config.Start
	tracker  *provenance.Tracker
	searches chan struct{}

	past     *store.Store                // the journal that the flow goes on with: its own, or that of its former alias
	taken    map[topicNames][]*neighbour // the flows that each copy is taken from, as far as they have a journal
	obstacle error                       // why some copy cannot be taken

	mu   sync.Mutex
	plan Plan
}

// addTransfers plans to take the copies that other flows have, and returns all that the flow then has.
func (p *planner) addTransfers(ctx context.Context, target survey, mirrors []flow.Mirror) (map[topicNames]journal.Lineage, error) {
	gate := p.NewGate()
	free, _, err := gate.judgeAll(ctx, mirrors)
	if err != nil {
		return nil, err
	}
	found, err := p.conflicts(ctx, target, gate.unsettled(free))
	if err != nil || len(found) == 0 {
		return free, err
	}
	refusal, transfers := refuse(found, p.Flow), transfersOf(found)
	if slices.ContainsFunc(found, func(c conflict) bool { return !c.isTransferable() }) {
		p.obstacle = refusal
	}
	for _, t := range transfers {
		if p.obstacle == nil {
			p.obstacle = p.requireIdle(ctx, t)
		}
	}
	if p.obstacle != nil {
		for _, c := range found {
			delete(free, c.topicNames)
		}
		return free, nil
	}

	if p.plan.stop == "" && p.isNew() {
		p.plan.Cause = problem.From(refusal).Cause
		if len(transfers) == 1 {
			if err := p.widen(ctx, &transfers[0]); err != nil {
				return nil, err
			}
		}
	}
	for _, t := range transfers {
		var from []*neighbour
		if t.rival != nil {
			from, t.progress = append(from, t.rival), progressOf(t.rival.journal, t.copies)
		}
		if t.Renamed {
			p.past = t.rival.journal
		}
		for _, copied := range t.copies {
			p.taken[copied] = append(p.taken[copied], from...)
		}
		p.plan.Transfers = append(p.plan.Transfers, t)
	}
	return free, nil
}

func (p *planner) addTopic(ctx context.Context, copied topicNames) error {
	sources, err := p.Flow.From.Logs.Partitions(ctx, copied.topic)
	if err != nil {
		return err
	}
	targets, err := p.Flow.To.Logs.Partitions(ctx, copied.target)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil
	} else if err != nil {
		return err
	}
	return parallel.Try(ctx, sources[:min(len(sources), len(targets))], atOnce, func(ctx context.Context, i int, source *logs.Partition) error {
		return p.addLane(ctx, source, targets[i])
	})
}

// addLane plans a lane if it is stopped. One whose target never had a record begins as any new lane does.
func (p *planner) addLane(ctx context.Context, source, target *logs.Partition) (err error) {
	s := laneFacts{history: p.past.Known(flow.LaneOf(source, target))}
	givers, taken := p.taken[topicNames{source.Topic, target.Topic}]
	lost := p.plan.stop != ""
	overtaken := !lost && !waits(s.history) && p.tracker.AwaitsResetAfterMM2(ctx, s.history.Lane)
	if !lost && !taken && !overtaken && !waits(s.history) {
		return nil
	}
	if end, err := target.End(ctx, batch.Uncommitted); end == 0 || err != nil {
		return err
	}
	next := int64(-1)
	for _, giver := range givers {
		theirs, err := position(ctx, giver.journal, source, target)
		if err != nil {
			return err
		}
		next = max(next, theirs)
	}
	s.lastCopy = max(next-1, -1)
	// A flow that has lost its journal may have copied past what any other's says.
	if next < 0 || lost {
		found, err := p.search(ctx, source, target)
		unreadable := errors.Is(err, batch.ErrUnreadable)
		if err != nil && !unreadable {
			return err
		}
		if !lost && !overtaken && found < 0 && !unreadable && !s.history.TargetReplaced() {
			if stopped, err := p.tracker.AwaitsReset(ctx, source.Topic); !stopped {
				return err
			}
		}
		s.lastCopy = max(s.lastCopy, found)
	}
	if s.source, err = source.Bounds(ctx); err != nil {
		return err
	}
	if p.from != nil {
		s.asked = new(int64)
		if *s.asked, err = source.OffsetOf(ctx, *p.from, batch.Filter{Committed: p.Flow.ReadCommitted}.Isolation()); err != nil {
			return err
		}
	}
	planned := s.plan()
	p.mu.Lock()
	defer p.mu.Unlock()
	planned.resumes = p.plan.isRenaming() && next >= 0 && p.from == nil
	p.plan.Lanes = append(p.plan.Lanes, planned)
	return nil
}

// search returns the source offset of the last copy that the target's records show, or -1.
func (p *planner) search(ctx context.Context, source, target *logs.Partition) (int64, error) {
	p.searches <- struct{}{}
	defer func() { <-p.searches }()
	// What came from the target, or reaches it another way, is on both sides without being this flow's copy.
	if err := p.tracker.Learn(ctx, source.Topic, nil); err != nil {
		return -1, err
	}
	filter := p.Flow.RecordFilter(source.Topic)
	filter.Echoes = p.tracker.Echoes(source.Topic)
	found, err := logs.LastCopy(ctx, source, target, logs.Search{Filter: filter, IsEcho: p.tracker.IsEcho})
	return found.Offset, err
}
