package move

import (
	"context"
	"fmt"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/offsets/translate"
	"github.com/kferry/kferry/internal/record/batch"
)

// compareOffsets finds out whether a job at any offset of the source would be at the same place on the target.
func (mover *Mover) compareOffsets(ctx context.Context, d *drain, id journal.Lane, lane *translate.Lane) error {
	alignment, err := lane.Alignment(ctx)
	if err != nil {
		return err
	}
	// The source is asked last, so that a copy cannot seem longer for being quick.
	end, err := d.source.End(ctx, batch.Uncommitted)
	if alignment.TargetEnd > end && !mover.flow.LastMove(d.Topic).IsAway() {
		alignment.Drift = alignment.Drift.Opened(end)
	}
	if alignment.Drift != (journal.Drift{}) {
		d.drift = journal.DriftedLane{Lane: id, Drift: alignment.Drift}.Problem()
	}
	d.unpadded = !alignment.Identical || alignment.TargetEnd < d.end
	return err
}

// recordedDrifts returns the first drift of each topic that is to have identical offsets.
func (mover *Mover) recordedDrifts() map[string]*problem.Problem {
	first := map[string]*problem.Problem{}
	mover.flow.Journal.View(func(state *journal.State) {
		for _, drift := range mover.flow.Drifts(state) {
			if first[drift.Lane.Topic] == nil {
				first[drift.Lane.Topic] = drift.Problem()
			}
		}
	})
	return first
}

// noteDrifts is for the topics that a move does not look at itself.
func (mover *Mover) noteDrifts(topics []readiness.Topic) {
	recorded := mover.recordedDrifts()
	for i, t := range topics {
		if t.Drift == nil {
			topics[i].Drift = recorded[t.Name]
		}
	}
}

// warnOfStoredOffsets says from where the old primary differs. Producers will give those offsets to other records.
func (f *Failover) warnOfStoredOffsets() {
	var places []string
	for _, c := range f.Partitions {
		if c.DiffersFrom != nil {
			places = append(places, fmt.Sprintf("%s partition %d from %d", c.Topic, c.Partition, *c.DiffersFrom))
		}
	}
	if len(places) > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("offsets on %s mean other records than on %s in %s: set a job that has stored a later offset back to that one (--json has them all)",
			f.Source, f.Target, display.Some(places, groupsNamed)))
	}
}
