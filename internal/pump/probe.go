package pump

import (
	"context"
	"errors"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/scan"
)

// probeSource ends a turn that seems caught up only because its broker is cut off from the rest of the
// cluster. Such a broker goes on answering fetches, with no error and no records.
func (d *driver) probeSource(ctx context.Context, t *turn) {
	d.mu.Lock()
	caughtUp, replica := t.copier.CaughtUp(), t.replica
	d.mu.Unlock()
	if !caughtUp {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, grace) // errands wait meanwhile
	defer cancel()
	now, err := d.pump.Source.Partition(ctx, d.name.Topic, d.name.Partition)
	if err == nil && (now.Epoch > t.source.Epoch || now.TopicID != t.source.TopicID || replica != t.source.Leader && !now.IsInSync(replica)) {
		t.update(t.copier.Close)
	}
}

// probeTarget looks at the target of a lane that has sent nothing lately, which would otherwise never
// notice that the topic was replaced, nor how much other writers have added.
func (d *driver) probeTarget(ctx context.Context, t *turn) {
	if !d.probedRead {
		_, err := t.env.Target.Producers(ctx)
		d.probedRead = true
		d.setAtLeastOnce(errors.Is(err, lane.ErrUnreadable))
	}
	var before journal.Point
	var busy bool
	t.update(func() {
		before, busy, t.delivered = t.copier.Progress(), t.delivered || t.copier.InFlight() > 0 || t.copier.Resending(), false
	})
	if busy {
		return
	}
	end, err := t.target.End(ctx, scan.Uncommitted)
	switch {
	case ctx.Err() != nil:
	case err != nil || end < before.Target:
		t.update(t.copier.Close)
	case end > max(before.Target, before.Scanned):
		sourceEnd, err := t.source.End(ctx, scan.IsolationOf(t.settings.Filter))
		t.update(func() {
			if err == nil && t.copier.Progress().Source >= sourceEnd {
				t.copier.SawTargetEnd(end)
			}
		})
	}
}
