package keydiff

import (
	"context"
	"slices"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

// Rules say what one lane's differences mean. They are not safe for concurrent use.
type Rules struct {
	alias     string // of the flow's source
	history   journal.History
	producers []journal.Producer
	repairs   journal.RepairChains
	prefixed  bool // the copy's name says whose it is

	stranded    []journal.Loss
	stateAway   bool // the topic is the state of an application that has failed over
	retained    Ranges
	retainedFor int64 // the source's log start, or -1
}

// NewRules copies what it needs from the journal, which must have been read since the copy's end was.
func NewRules(flow config.Flow, state *journal.State, lane journal.Lane) *Rules {
	return &Rules{
		alias: flow.Source, history: state.History(lane), producers: state.Producers(), repairs: state.RepairChains(lane), retainedFor: -1,
		prefixed:  lane.Target != lane.Topic && lane.Target == flow.Policy.RemoteTopic(flow.SourceAlias, lane.Topic),
		stranded:  slices.DeleteFunc(state.Losses(), func(l journal.Loss) bool { return l.Reason != journal.Stranded || !l.Lane.Matches(lane) }),
		stateAway: state.LastMove(lane.Topic).HoldsState(lane.TargetID),
	}
}

// RecallProducers adds the producer ids that the flow had under an earlier journal. It reads nothing unless
// the lane began with a reset.
func (r *Rules) RecallProducers(ctx context.Context, target *logs.Cluster) error {
	if len(r.producers) == 0 || len(r.history.Chains) == 0 || r.history.Chains[0].Origin != journal.OriginReset {
		return nil
	}
	flows, _, err := flow.NewMetaReader(target).Read(ctx)
	present := r.producers[len(r.producers)-1]
	for _, meta := range flows {
		if meta.Source == r.alias && meta.SourceCluster == present.SourceCluster && meta.TargetCluster == present.TargetCluster {
			for _, id := range meta.Producers {
				r.producers = append(r.producers, journal.Producer{ID: id})
			}
		}
	}
	return err
}

// Deleted reports whether the source has deleted a key that lives on in the copy, as this flow wrote it.
func (r *Rules) Deleted(d Difference) bool {
	if d.Source.HasValue() || !d.Copy.HasValue() || !r.Wrote(d.Copy) {
		return false
	}
	// A tombstone that a failover has stranded must not cross by way of a repair.
	if r.stateAway || d.Source != nil && slices.ContainsFunc(r.stranded, func(l journal.Loss) bool { return l.First <= d.Source.Offset && d.Source.Offset <= l.Last }) {
		return false
	}
	if r.retainedFor != d.SourceStart {
		r.retained, r.retainedFor = Retained(r.history, d.SourceStart), d.SourceStart
	}
	return d.Source != nil || r.retained.Contain(d.Copy.Offset)
}

// Wrote reports whether this flow wrote a record on the copy. A value in a repair's chain is another
// writer's that was put back.
//
// MirrorMaker 2's batches have no producer id. Those from before a takeover count, unless the topic kept
// its name or was given one: then they may as well be another producer's.
func (r *Rules) Wrote(last *Last) bool {
	if last.Producer == batch.NoProducer {
		return r.prefixed && r.precedesTakeover(last.Offset)
	}
	ours := slices.ContainsFunc(r.producers, func(p journal.Producer) bool { return p.ID == last.Producer })
	return ours && (last.Tombstone || !r.repairs.Wrote(last.Producer, last.Epoch))
}

// precedesTakeover reports whether a target offset is from a time when MirrorMaker 2 ran the flow.
func (r *Rules) precedesTakeover(offset int64) bool {
	var from int64
	for _, claim := range r.history.Chains {
		if claim.Origin == journal.OriginMM2 && from <= offset && offset < claim.Target {
			return true
		}
		from = max(from, claim.Furthest().Target, claim.Furthest().Scanned)
	}
	return false
}
