package repair

import (
	"context"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

const (
	// A lane is looked at so often while its repair is near, while it is among holes or held up, and otherwise.
	lookOwed = time.Second
	lookSoon = 5 * time.Second
	lookCalm = time.Minute

	askTimeout   = 10 * time.Second
	askingAtOnce = 512
)

// round looks at the lanes that are due, and returns how long the next round can wait.
func (k *Keeper) round(ctx context.Context) time.Duration {
	err := k.look(ctx, k.dueLanes(time.Now()))
	if ctx.Err() == nil {
		k.pump.Problems.ReportAfter(grace, lookJob, err)
	}
	for _, w := range k.lanes {
		if w.owed {
			return lookOwed
		}
	}
	return longestPause
}

// dueLanes brings the list of lanes up to date, and returns those to look at.
func (k *Keeper) dueLanes(now time.Time) (due []*laneMemory) {
	statuses := k.pump.Lanes()
	lanes := make(map[journal.Lane]*laneMemory, len(statuses))
	k.journal.View(func(state *journal.State) {
		for i := range statuses {
			status := &statuses[i]
			w := k.watch(state, status.Lane)
			if w == nil {
				continue
			}
			lanes[w.id] = w
			w.note(status)
			if newest := state.NewestChain(w.id); newest != w.newest {
				w.newest, w.due = newest, now
			}
			if !w.due.IsZero() && !w.due.After(now) && w != k.repairing {
				due = append(due, w)
			}
		}
	})
	k.lanes = lanes
	return due
}

// watch returns what is remembered of a lane, or nil if it has no chain yet.
func (k *Keeper) watch(state *journal.State, id journal.Lane) *laneMemory {
	if w := k.lanes[id]; w != nil {
		return w
	}
	// A lane that has been paused from the start does not know its topics' ids.
	current := state.Current(id)
	if len(current.Chains) == 0 {
		return nil
	}
	id = current.Lane
	if w := k.lanes[id]; w != nil {
		return w
	}
	checked, _ := state.KeysChecked(id)
	return &laneMemory{id: id, owed: checked.Owed}
}

// look judges lanes, and puts on record how far they are known to be sound.
func (k *Keeper) look(ctx context.Context, due []*laneMemory) error {
	k.report()
	compacted, err := k.learnPolicies(ctx, due)
	if err != nil || len(compacted) == 0 {
		k.report()
		return err
	}
	var records []journal.Record
	var unseen []*laneMemory
	now := time.Now()
	k.journal.View(func(state *journal.State) {
		losses := lossesByLane(state)
		repairs := journal.RepairChains(journal.All[journal.RepairChain](state))
		for _, w := range compacted {
			f, ok := factsOf(state, w.id, w.policy, losses[w.id], repairs.Of(w.id))
			if !ok {
				continue
			}
			if checked, news := w.judge(f, now); news {
				records = append(records, checked)
			}
			if w.wantsSighting(f, now) {
				unseen = append(unseen, w)
			}
		}
	})
	k.report()
	if len(records) > 0 {
		if err := k.journal.Append(ctx, records...); err != nil {
			return err
		}
	}
	k.sight(ctx, unseen)
	return nil
}

// learnPolicies returns those of the lanes whose source may be compacted. Where the source's configs may
// not be described, the copy's have to do, and no tombstone is counted on to stay.
func (k *Keeper) learnPolicies(ctx context.Context, lanes []*laneMemory) (compacted []*laneMemory, err error) {
	var topics, copies []string
	for _, w := range lanes {
		topics = append(topics, w.id.Topic)
	}
	ofSource, err := describePolicies(ctx, k.pump.Flow.From.Admin, topics)
	if err != nil {
		return nil, err
	}
	for _, w := range lanes {
		if p, exists := ofSource[w.id.Topic]; exists && !p.known {
			copies = append(copies, w.id.Target)
		}
	}
	ofCopy, err := describePolicies(ctx, k.pump.Flow.To.Admin, copies)
	if err != nil {
		return nil, err
	}
	for _, w := range lanes {
		p, exists := ofSource[w.id.Topic]
		if !exists {
			w.due = time.Now().Add(lookSoon) // it was deleted, or the broker has not heard of it yet
			continue
		}
		if !p.known {
			p.compacts = ofCopy[w.id.Target].compacts
		}
		if k.pump.Flow.RecordFilter(w.id.Topic).Edits.Drops() {
			p.known, p.compacts = true, false // a tombstone that is missing may have been dropped on purpose
		}
		w.policy, w.due = p, time.Time{}
		if p.compacts || !p.known || w.owed {
			compacted = append(compacted, w)
		}
	}
	return compacted, nil
}

func lossesByLane(state *journal.State) map[journal.Lane][]journal.Loss {
	byLane := map[journal.Lane][]journal.Loss{}
	for _, loss := range state.Losses() {
		byLane[loss.Lane] = append(byLane[loss.Lane], loss)
	}
	return byLane
}

// factsOf is not ok for a lane that has no chain, or shows no sign of compaction.
func factsOf(state *journal.State, id journal.Lane, p policy, losses []journal.Loss, repairs journal.RepairChains) (f facts, ok bool) {
	f = facts{history: state.History(id), losses: losses, repairs: repairs}
	if len(f.history.Chains) == 0 {
		return f, false
	}
	f.checked, f.recorded = state.KeysChecked(id)
	if !f.recorded {
		f.checked = beginning(f.history, p.tombstones)
	}
	if retention := p.tombstones.Milliseconds(); retention < f.checked.Retention {
		f.checked.Retention, f.recorded = retention, false
	}
	return f, p.compacts || f.checked.Owed || slices.ContainsFunc(f.history.Chains, func(c journal.Claim) bool { return c.Private })
}

// judge returns the lane's record, and whether that has to be written.
func (w *laneMemory) judge(f facts, now time.Time) (checked journal.KeysChecked, news bool) {
	if f.mayHaveMissed(now) {
		if !w.owed {
			w.seen = nil // the repair waits for all that the source has now
		}
		w.owed, w.ready, w.due = true, w.isPastHoles(f), now.Add(lookOwed)
		if !w.status.copying {
			w.due = now.Add(lookSoon)
		}
		checked = f.checked
		checked.Owed = true
		return checked, !f.checked.Owed
	}
	w.owed, w.ready, w.failures, w.due = false, false, 0, now.Add(lookCalm)
	if f.history.Chains[len(f.history.Chains)-1].Private || len(f.current().Points) == 0 {
		w.due = now.Add(lookSoon)
	}
	checked = f.advanced(w.seen, w.policy.tombstones)
	if checked.Since != f.checked.Since {
		w.seen = nil
	}
	moved := checked.Chain != f.checked.Chain || f.current().Private && checked.Source != f.checked.Source
	return checked, !f.recorded || moved || checked.Since != f.checked.Since
}

// isPastHoles reports whether the journal has the lane past all that it could read when its repair became
// owed. A scan before that would be followed by another.
func (w *laneMemory) isPastHoles(f facts) bool {
	if w.seen == nil || !w.status.identified {
		return false
	}
	unproven := f.history.Chains[f.history.Current()+1:]
	return !slices.ContainsFunc(unproven, f.startsAfresh) && f.current().Furthest().Source >= min(w.seen.end, w.status.sourceEnd)
}

// wantsSighting keeps the time on record young enough that most of delete.retention.ms is left for an outage.
func (w *laneMemory) wantsSighting(f facts, now time.Time) bool {
	window := trusted(w.policy.tombstones)
	return w.seen == nil && (w.owed || window > 0 && now.Sub(time.UnixMilli(f.checked.Since)) > window/16)
}

// sight asks where the lanes' sources end. A lane that gets no answer asks again at its next look.
func (k *Keeper) sight(ctx context.Context, lanes []*laneMemory) {
	ctx, cancel := k.pump.Flow.From.Logs.Client.WithTimeout(ctx, askTimeout)
	defer cancel()
	parallel.Each(lanes, askingAtOnce, func(_ int, w *laneMemory) {
		at := time.Now()
		source, err := k.pump.Flow.From.Logs.Partition(ctx, w.id.Topic, w.id.Partition)
		if err != nil {
			return
		}
		if end, err := source.End(ctx, batch.Uncommitted); err == nil {
			w.seen = &sourceEndReading{end, at}
		}
	})
}
