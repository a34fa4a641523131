package move

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/groups"
)

// Failover is the plan or the result of a move from a source that has gone.
type Failover struct {
	Result
	LostAtLeast int64 `json:"lost_at_least"` // over all partitions
	// UncopiedOffsets also counts those that may be no records.
	UncopiedOffsets int64 `json:"uncopied_offsets"`
	// CountedTwiceAtMost is how many records Kafka Streams applications may take into their state a second time.
	CountedTwiceAtMost int64      `json:"counted_twice_at_most"`
	Partitions         []LastCopy `json:"partitions"`

	facts readiness.Facts
	apps  map[string][]string // the state topics of the applications that move
}

// PlanFailover works out a failover from what the flow has stored on the target. It only reads.
func (mover *Mover) PlanFailover(ctx context.Context, selection Selection) (*Failover, error) {
	plan, err := onceSettled(ctx, func() (*Failover, error) { return mover.planFailover(ctx, selection) })
	if err == nil {
		mover.noteOpenPartitions(ctx, plan.Groups)
	}
	return plan, err
}

func (mover *Mover) planFailover(ctx context.Context, selection Selection) (*Failover, error) {
	if err := mover.flow.Journal.Sync(ctx); err != nil {
		return nil, err
	}
	checkpoints, observed, err := groups.ReadCheckpoints(ctx, mover.flow)
	if err != nil {
		return nil, err
	}
	plan := &Failover{Result: mover.newResult()}
	if plan.Partitions, err = mover.lastCopies(ctx, checkpoints); err != nil {
		return nil, err
	}
	narrow(checkpoints, selection)
	if err := mover.requireKnown(selection, plan.Partitions, checkpoints); err != nil {
		return nil, err
	}
	names, shares := slices.Sorted(maps.Keys(checkpoints)), map[string]bool{}
	for name, all := range checkpoints {
		shares[name] = all[0].Share
	}
	active, others := groups.ActiveOn(ctx, mover.flow.To.Admin), mover.otherCheckpoints(ctx)
	// The commits are read before the logs' ends, or one made in between would seem to lie past the end.
	commits := groups.FetchCommits(ctx, mover.flow.To.Admin, names, shares)
	planner := failoverPlanner{Mover: mover, observed: observed, logs: mover.logsOf(ctx, checkpoints), others: others}
	for _, name := range names {
		plan.Groups = append(plan.Groups, planner.moveOf(name, checkpoints[name], commits[name], active[name]))
	}
	mover.judgeFailover(ctx, plan, selection, checkpoints)
	return plan, ctx.Err()
}

func (mover *Mover) requireKnown(selection Selection, copies []LastCopy, checkpoints map[string][]placement.Checkpoint) error {
	for _, name := range selection.Groups {
		if checkpoints[name] == nil {
			return noOffsets(name, "checkpoint on "+mover.flow.Target)
		}
	}
	for _, topic := range selection.Topics {
		if !concerns(topic, copies, checkpoints) {
			return &problem.Problem{
				Kind:   problem.Topic,
				Cause:  fmt.Sprintf("flow %s has copied no topic %s", mover.flow.Name(), topic),
				Remedy: fmt.Sprintf("give its name on %s; --dry-run without --topic lists them", mover.flow.Source),
			}
		}
	}
	return nil
}

// concerns reports whether a source topic has been copied, or a group has a position from it.
func concerns(topic string, copies []LastCopy, checkpoints map[string][]placement.Checkpoint) bool {
	for _, all := range checkpoints {
		if slices.ContainsFunc(all, func(c placement.Checkpoint) bool { return c.SourceTopic == topic }) {
			return true
		}
	}
	return slices.ContainsFunc(copies, func(c LastCopy) bool { return c.Topic == topic })
}

// ordersPoll is how long workers may take to notice a failover.
const ordersPoll = time.Second

// ApplyFailover puts the failover on record, plans afresh, and commits the offsets.
func (mover *Mover) ApplyFailover(ctx context.Context, selection Selection) (*Failover, error) {
	plan, err := onceSettled(ctx, func() (*Failover, error) { return mover.planFailover(ctx, selection) })
	if err != nil {
		return nil, err
	}
	d := plan.departure(selection)
	unrecorded := mover.record(ctx, d, mover.isUnsettled)
	// A worker that can still reach the source goes on copying state until it has seen the record.
	if len(plan.apps) > 0 && wait.For(ctx, ordersPoll) {
		if plan, err = onceSettled(ctx, func() (*Failover, error) { return mover.planFailover(ctx, selection) }); err != nil {
			return nil, err
		}
	}
	plan.step("", unrecorded)
	mover.commit(ctx, plan.Groups)
	plan.Applied = true
	configs := map[string]map[string]string{}
	for _, g := range plan.Groups {
		configs[g.Name] = store.Get(mover.flow.Journal, func(state *journal.State) map[string]string { return state.GroupConfigs(g.Name) })
	}
	mover.complete(ctx, &plan.Result, d, configs)
	mover.noteOpenPartitions(ctx, plan.Groups)
	return plan, nil
}

func (f *Failover) departure(selection Selection) departure {
	d := departure{command: "failover", selection: selection, whole: selection.isAll()}
	owners := map[string]string{}
	for app, state := range f.apps {
		for _, topic := range state {
			owners[topic] = app
		}
	}
	for _, c := range f.Partitions {
		if n := len(d.moves); n == 0 || d.moves[n-1].Topic != c.Topic {
			d.moves = append(d.moves, journal.Move{Topic: c.Topic, TopicID: c.lane.TopicID, Target: c.TargetTopic, Failover: true, Application: owners[c.Topic]})
		}
		m := &d.moves[len(d.moves)-1]
		m.Partitions = append(m.Partitions, make([]journal.MovedPartition, int(c.Partition)-len(m.Partitions))...) // lanes that had not begun
		m.Partitions = append(m.Partitions, journal.MovedPartition{Source: c.LastOffset + 1, Copied: c.copied})
	}
	return d
}

// isUnsettled reports whether an earlier failover still has to be dealt with. It stays on record, since what the
// target has taken since then is newer than what it stranded.
func (mover *Mover) isUnsettled(last journal.LastMove) bool {
	if !last.Failover || !last.IsAway() {
		return false
	}
	return last.Application != "" || store.Get(mover.flow.Journal, func(state *journal.State) bool {
		for index := range int32(len(last.Partitions)) {
			if _, final := state.LastSettlement(journal.Lane{Topic: last.Topic, Target: last.Target, Partition: index}, last.Move); !final {
				return true
			}
		}
		return false
	})
}

// narrow keeps the selected checkpoints.
func narrow(checkpoints map[string][]placement.Checkpoint, selection Selection) {
	for name, all := range checkpoints {
		checkpoints[name] = slices.DeleteFunc(all, func(c placement.Checkpoint) bool { return !selects(selection.Topics, c.SourceTopic) })
		if len(checkpoints[name]) == 0 || !selects(selection.Groups, name) {
			delete(checkpoints, name)
		}
	}
}
