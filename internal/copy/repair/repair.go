package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/copy/keydiff"
	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/record/batch"
)

// repair is one attempt to rid a lane's copy of deleted keys. It compares both logs up to the lane's newest
// point, and whatever ends it early leaves the repair owed.
type repair struct {
	pump    *pump.Pump
	journal *store.Store
	lane    laneMemory

	facts
	rules          *keydiff.Rules
	copyPolicy     policy // is known only if the lane has a gap
	source, target *logs.Partition
	point          journal.Point

	deleted      map[string]struct{} // keys that wait for the next hold
	deletedBytes int
	undecided    bool // an open transaction on the copy has written one of them
	result       journal.Repaired
}

const (
	// One hold writes tombstones for keys of so many bytes, each counted with its overhead.
	holdBytes   = 4 << 20
	keyOverhead = 64
)

var errMoved = errors.New("the lane's topics or its position changed during the scan")

func (r *repair) run(ctx context.Context) error {
	if err := r.open(ctx); err != nil {
		return r.explain(err)
	}
	log := r.pump.Flow.Log.With("topic", r.lane.id.Topic, "partition", r.lane.id.Partition)
	log.Info("looking for deleted keys")
	// An earlier attempt may have ended between its tombstones and its look at what lay before them, or
	// while they were still on their way.
	earlier := slices.DeleteFunc(slices.Clone(r.repairs), func(c journal.RepairChain) bool {
		return c.Chain.Lane != r.lane.id || c.Chain.Number <= r.checked.Chain
	})
	if err := r.restoreAfter(ctx, earlier); err != nil {
		return r.explain(err)
	}
	summary, err := r.compare(ctx)
	if err == nil {
		err = r.restoreAfter(ctx, earlier)
	}
	if err != nil {
		return r.explain(err)
	}
	r.result.Lane, r.result.Written = r.lane.id, time.Now().UnixMilli()
	records := append(spentChains(ctx, r.target, r.repairs), r.result, r.advanced(r.lane.seen, r.lane.policy.tombstones))
	if err := r.journal.Append(ctx, records...); err != nil {
		return err
	}
	log.Info("deleted keys repaired", "deleted", r.result.Deleted, "left", r.result.Left, "passes", summary.Passes)
	return r.journal.Sync(ctx)
}

// open reads the journal and finds both partitions.
func (r *repair) open(ctx context.Context) (err error) {
	id := r.lane.id
	if err := r.journal.Sync(ctx); err != nil {
		return err
	}
	var ok bool
	r.journal.View(func(state *journal.State) {
		r.facts, ok = factsOf(state, id, r.lane.policy, lossesByLane(state)[id], state.RepairChains(id))
		r.rules = keydiff.NewRules(r.pump.Flow.Flow, state, id)
	})
	if !ok {
		return errMoved
	}
	r.point = r.current().Furthest()
	if r.current().Producer == batch.NoProducer {
		return &problem.Problem{
			Kind:   problem.Denied,
			Cause:  r.pump.Flow.Target + " denies idempotent writes, so the flow's records cannot be told from others'",
			Remedy: "allow the target's user IdempotentWrite on the cluster, then restart the workers",
		}
	}
	if r.source, err = r.pump.Flow.From.Logs.Partition(ctx, id.Topic, id.Partition); err != nil {
		return err
	}
	if r.target, err = r.pump.Flow.To.Logs.Partition(ctx, id.Target, id.Partition); err != nil {
		return err
	}
	if r.target.TopicID != id.TargetID || id.TopicID != (topicid.ID{}) && r.source.TopicID != id.TopicID {
		return errMoved
	}
	if err := r.rules.RecallProducers(ctx, r.pump.Flow.To.Logs); err != nil {
		return err
	}
	if r.hasGap() {
		policies, err := describePolicies(ctx, r.pump.Flow.To.Admin, []string{id.Target})
		r.copyPolicy = policies[id.Target]
		return err
	}
	return nil
}

func (r *repair) compare(ctx context.Context) (summary keydiff.Summary, err error) {
	stable, err := r.target.End(ctx, batch.Committed)
	if err != nil {
		return summary, err
	}
	if stable < r.point.Target {
		return summary, OpenTransaction(r.target)
	}

	comparison := keydiff.Comparison{
		Source: r.source, SourceEnd: r.point.Source, Committed: r.current().Filter.Committed,
		Copy: r.target, CopyEnd: r.point.Target, MemoryBytes: r.pump.MemoryShare(),
	}
	r.deleted = map[string]struct{}{}
	summary, err = comparison.Run(ctx, func(d keydiff.Difference) error {
		switch {
		case d.Source.HasValue() || !d.Copy.HasValue():
		case r.rules.Deleted(d), r.expired(d.Copy):
			r.deleted[string(d.Key)] = struct{}{}
			r.deletedBytes += len(d.Key) + keyOverhead
		default:
			r.result.Left++
		}
		if r.deletedBytes < min(holdBytes, comparison.MemoryBytes/4) {
			return nil
		}
		return r.writeTombstones(ctx)
	})
	if err == nil {
		err = r.writeTombstones(ctx)
	}
	if err == nil && r.undecided {
		err = OpenTransaction(r.target)
	}
	return summary, err
}

// expired reports whether a key whose tombstone may have been in a gap was not to be kept any longer anyway.
func (r *repair) expired(last *keydiff.Last) bool {
	return r.rules.Wrote(last) && r.copyPolicy.expires(last.Timestamp, time.Now())
}

// wentBack reports whether either log has been truncated below the point, as far as the lane has found.
func (r *repair) wentBack(now journal.History) bool {
	return slices.ContainsFunc(now.Chains, func(c journal.Claim) bool { return c.Number > r.history.Highest && c.Start < r.point.Source })
}

// OpenTransaction is the problem of work on keys that has to wait for a transaction in a partition.
func OpenTransaction(p *logs.Partition) error {
	return &problem.Problem{
		Kind:   problem.Transaction,
		Cause:  fmt.Sprintf("another writer has a transaction open in partition %d of %s", p.Index, p.Topic),
		Remedy: "kferry goes on once it has ended; 'kafka-transactions find-hanging' finds one that never will",
	}
}

func (r *repair) explain(err error) error {
	if !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return err
	}
	p := *problem.From(err)
	p.Remedy += "; a repair has to read both the source topic and its copy"
	return &p
}
