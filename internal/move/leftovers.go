package move

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/internal/sync/groups"
)

// Fate is what has become of a stranded record. Fates appear in JSON, so they never change.
type Fate string

// The fates.
const (
	Waiting    Fate = "waiting"    // no worker has dealt with it yet
	Crossed    Fate = "crossed"    // it was copied late
	Superseded Fate = "superseded" // it was held back, since its key had been written on the target
	State      Fate = "state"      // it was held back as the state of an application that had gone on without it
)

// Leftovers is what 'kferry stranded' reports.
type Leftovers struct {
	Source     string     `json:"source"`
	Target     string     `json:"target"`
	Partitions []Leftover `json:"partitions"`
}

// Leftover is the stranded records of one partition that have one fate, as far as the source still has them.
type Leftover struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Fate      Fate   `json:"fate"`
	Records   int64  `json:"records"`
	First     int64  `json:"first"`
	Last      int64  `json:"last"`
	// Removed counts the records of this fate that the source has since compacted or deleted, where that is known.
	Removed int64 `json:"removed,omitempty"`
}

// StrandedRecord is one of them.
type StrandedRecord struct {
	Topic     string
	Partition int32
	Fate      Fate
	batch.Record
}

// strandedStretch is some offsets of a source partition, and the fate of each record in them.
type strandedStretch struct {
	batch.Bounds
	fate Fate
	held journal.Bits // those that were superseded instead
}

// Stranded reads what the flow's failovers have left on the source. visit, if set, sees each record, whose bytes
// last only until it returns.
func (mover *Mover) Stranded(ctx context.Context, visit func(StrandedRecord) error) (*Leftovers, error) {
	around, err := onceSettled(ctx, func() (*groups.Map, error) { return mover.surveyor.Map(ctx) })
	if err != nil {
		return nil, err
	}
	report := &Leftovers{Source: mover.flow.Source, Target: mover.flow.Target, Partitions: []Leftover{}}
	var topics []string
	failedOver := store.Get(mover.flow.Journal, (*journal.State).LastFailover) > 0
	for _, m := range mover.flow.LastMoves() {
		if m.Topic != "" && failedOver {
			topics = append(topics, m.Topic)
		}
	}
	partitions, err := mover.flow.From.Logs.AllPartitions(ctx, topics)
	if err != nil {
		return nil, err
	}
	losses := store.Get(mover.flow.Journal, (*journal.State).Losses)
	echoes := store.Get(around.ReverseJournal(), (*journal.State).ProducerIDs)
	for _, p := range partitions {
		filter := mover.flow.RecordFilter(p.Topic)
		filter.Echoes = echoes
		found, err := readStranded(ctx, p, mover.stretchesOf(p, losses), filter, visit)
		if err != nil {
			return nil, err
		}
		report.Partitions = append(report.Partitions, found...)
	}
	return report, nil
}

func (mover *Mover) stretchesOf(p *logs.Partition, losses []journal.Loss) (stretches []strandedStretch) {
	move := mover.flow.LastMove(p.Topic)
	id := journal.Lane{Topic: p.Topic, TopicID: p.TopicID, Target: move.Target, Partition: p.Index}
	var copied int64
	if history := mover.flow.Journal.Current(id); len(history.Chains) > 0 {
		copied = history.Chains[history.Current()].Furthest().Source
	}
	add := func(from, to int64, fate Fate, held journal.Bits) {
		stretches = append(stretches, strandedStretch{batch.Bounds{Start: from, End: to}, fate, held})
	}
	var final bool
	reached := move.Partition(p.Index).Source
	mover.flow.Journal.View(func(state *journal.State) {
		_, final = state.LastSettlement(id, move.Move)
		for _, t := range state.Settlements(id) {
			reached = max(reached, t.To)
			if t.Sifted {
				add(t.From, t.To, Crossed, t.Held)
				continue
			}
			add(t.From, min(copied, t.To), Crossed, nil)
			add(max(t.From, copied), t.To, Waiting, nil)
		}
	})
	settled := len(stretches) > 0
	for _, loss := range losses {
		if loss.Reason == journal.Stranded && loss.Lane.Matches(id) && !settled {
			add(loss.First, loss.Last+1, State, nil)
			reached = max(reached, loss.Last+1)
		}
	}
	switch {
	case move.HoldsState(move.TargetID):
		add(max(reached, copied), math.MaxInt64, State, nil)
	case move.Failover && move.Application == "" && !final && move.TopicID.Matches(p.TopicID):
		add(reached, math.MaxInt64, Waiting, nil)
	}
	return slices.DeleteFunc(stretches, func(s strandedStretch) bool { return s.Start >= s.End })
}

func readStranded(ctx context.Context, p *logs.Partition, stretches []strandedStretch, filter batch.Filter, visit func(StrandedRecord) error) ([]Leftover, error) {
	if len(stretches) == 0 {
		return nil, nil
	}
	log, err := p.Bounds(ctx)
	byFate := map[Fate]*Leftover{}
	of := func(fate Fate, offset int64) *Leftover {
		if byFate[fate] == nil {
			byFate[fate] = &Leftover{Topic: p.Topic, Partition: p.Index, Fate: fate, First: offset}
		}
		byFate[fate].Last = max(byFate[fate].Last, offset)
		return byFate[fate]
	}
	for _, s := range stretches {
		for n := range int64(8 * len(s.held)) {
			if s.held.Has(n) {
				of(Superseded, s.Start+n).Removed++ // until it is found
			}
		}
		var refusal error
		if err == nil {
			_, err = p.Each(ctx, max(s.Start, log.Start), min(s.End, log.End), filter, func(r batch.Record) bool {
				fate := s.fate
				if s.held.Has(r.Offset - s.Start) {
					fate = Superseded
					of(fate, r.Offset).Removed--
				}
				of(fate, r.Offset).Records++
				if visit != nil {
					refusal = visit(StrandedRecord{p.Topic, p.Index, fate, r})
				}
				return refusal == nil
			})
		}
		err = cmp.Or(err, refusal)
	}
	var found []Leftover
	for _, fate := range slices.Sorted(maps.Keys(byFate)) {
		found = append(found, *byFate[fate])
	}
	return found, err
}
