package lane

import (
	"context"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// An acknowledgement says where a batch has landed, so a lane finds out at once if that is not where its originals
// are. It goes on copying, and pads less or not at all until the two sides meet again. But first it puts the drift
// on record, so one that is not on record is still there to be seen at the end of the log.

// noteLanding takes the target offset of a batch that has been acknowledged.
func (c *Copier) noteLanding(f flight, baseOffset int64) {
	if !c.chain.Identical {
		return
	}
	c.padding.end, c.padding.fresh = c.acked.Target, true
	if baseOffset == f.first {
		c.acked.Drift = c.acked.Drift.Closed(f.first)
		return
	}
	c.owesDrift = c.owesDrift || !c.acked.Drift.IsOpen()
	c.acked.Drift = c.acked.Drift.Opened(min(f.first, baseOffset) - int64(c.train.records))
}

func (c *Copier) recordDrift() Step {
	record := journal.PointRecord{Chain: c.chain.ChainID, Point: c.acked}
	c.taskRunning = true
	return Step{Task: &Task{
		run: func(ctx context.Context, env Env) error {
			record.Written = env.Now().UnixMilli()
			return env.Journal.Append(ctx, record)
		},
		finish: func() { c.owesDrift = false },
	}}
}

// driftWith adds the offsets of duplicates, which lie at other records' offsets even if they shift no copy.
func driftWith(drift journal.Drift, duplicates []journal.Loss) journal.Drift {
	for _, d := range duplicates {
		if before := drift; before.IsOpen() {
			drift = drift.Opened(d.First)
		} else {
			drift = drift.Opened(d.First).Closed(max(before.To, d.Last+1))
		}
	}
	return drift
}

// SawTargetStart forgets a drift whose copies are all gone.
func (c *Copier) SawTargetStart(start int64) {
	if drift := c.acked.Drift; !drift.IsOpen() && drift.To <= start {
		c.acked.Drift = journal.Drift{}
	}
}

// driftAt adds to a point's drift what the batches past it show.
func driftAt(progress TargetProgress, place SourcePosition) journal.Drift {
	from := progress.From
	switch {
	case !progress.Claim.Identical || progress.Sequence == from.Sequence:
		return from.Drift
	case place.Exact && place.Offset == progress.Target:
		return from.Drift.Closed(place.Offset)
	case max(from.Target, from.Scanned) > from.Source:
		return from.Drift.Opened(from.Source)
	case place.Exact || progress.Disturbed:
		return from.Drift.Opened(min(progress.Unbroken, place.Offset))
	}
	return from.Drift
}

// adoptCopies judges the copies that were made before the lane kept offsets identical.
func (r *resumption) adoptCopies(ctx context.Context) error {
	target, err := r.env.Target.Settle(ctx)
	if err != nil {
		return err
	}
	same, err := HasSameOffsets(ctx, r.env, r.settings.Filter, batch.Bounds{Start: r.source.Start, End: r.draft.Start}, target)
	if !same {
		r.point.Drift = r.point.Drift.Opened(0)
	}
	return err
}

// HasSameOffsets reports whether the last record among the offsets that two logs share is the same on both sides. A
// shift does not undo itself, so that speaks for the records before it. Only env's Fetch and FetchTarget are used.
func HasSameOffsets(ctx context.Context, env Env, filter batch.Filter, source, target batch.Bounds) (bool, error) {
	if source.Start >= source.End || target.Start == target.End {
		return true, nil
	}
	shared := batch.Bounds{Start: max(source.Start, target.Start), End: min(source.End, target.End)}
	original, _, err := lastRecord(ctx, env, shared, batch.Filter{Committed: filter.Committed, Edits: filter.Edits})
	if err != nil {
		return false, err
	}
	// The target may be the original, whose last records may have been aborted.
	copied, _, err := lastRecord(ctx, Env{Fetch: env.FetchTarget}, shared, batch.Filter{Committed: filter.Committed})
	if original == nil || copied == nil || err != nil {
		return original == copied && shared.Start < shared.End, err
	}
	copied.Timestamp = original.Timestamp // which the target may have replaced
	return original.Offset == copied.Offset && batch.ChangedFields(original, copied) == nil, nil
}

// FirstDifference returns the offset from which the two sides would differ if the lane copied no more.
func (p Position) FirstDifference() int64 {
	switch {
	case !p.Claim.Identical:
		return 0
	case p.Drift != journal.Drift{}:
		return p.Drift.From
	}
	// Padding that no point has yet may be taken for a difference. It holds no record to read again.
	return max(p.Target, min(p.From.Scanned, p.From.Source))
}
