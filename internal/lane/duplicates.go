package lane

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// No client can withdraw a request, and a broker that has forgotten the producer appends whatever arrives.
// So a batch that lands after a resume has looked can be a duplicate. It cannot go unseen, though: it lies
// in target offsets that no acknowledgement accounts for. Those are read before any point passes them.

// unaccounted is a stretch of the target that holds other writers' batches, or a late one of the lane's.
type unaccounted struct {
	batch.Bounds
	// thorough is for the stretch before a turn's first batch, where late ones are most likely. Any other
	// is read only until another writer shows, or a lane would read all that the others write.
	thorough bool
}

// search returns the offsets of the lane's batches in the stretch, and whether it has anyone else's.
func (u unaccounted) search(ctx context.Context, target Reader, producers []int64) (late []batch.Bounds, others bool, err error) {
	var packer batch.Packer
	for offset := u.Start; offset < u.End && (u.thorough || !others); {
		fetch, err := target.Read(ctx, offset)
		if errors.Is(err, batch.ErrUnreadable) {
			return nil, true, nil
		} else if err != nil {
			return nil, false, err
		}
		from := offset
		err = fetch.Each(&packer, func(b batch.Batch) bool {
			switch {
			case b.LastOffset() < from || b.BaseOffset() >= u.End || batch.IsPadding(b.ProducerID()):
			case slices.Contains(producers, b.ProducerID()):
				late = appendBounds(late, batch.Bounds{Start: b.BaseOffset(), End: b.LastOffset() + 1})
			default:
				others = true
			}
			offset = max(offset, b.LastOffset()+1)
			return offset < u.End
		})
		if err != nil || offset == from {
			return late, others, err
		}
	}
	return late, others, nil
}

func appendBounds(all []batch.Bounds, next batch.Bounds) []batch.Bounds {
	if n := len(all) - 1; n >= 0 && all[n].End == next.Start {
		all[n].End = next.End
		return all
	}
	return append(all, next)
}

func duplicatesAt(lane journal.Lane, offsets []batch.Bounds, now time.Time) (losses []journal.Loss) {
	for _, at := range offsets {
		losses = append(losses, journal.Loss{Lane: lane, Reason: journal.Duplicated, First: at.Start, Last: at.End - 1, Written: now.UnixMilli()})
	}
	return losses
}

// passTarget notes that the lane moves on to a target offset, over any that it has not written.
func (c *Copier) passTarget(offset int64, thorough bool) {
	from := max(c.acked.Target, c.acked.Scanned)
	if offset > from && c.Idempotent() && (thorough || !c.othersWrite) {
		c.unaccounted = append(c.unaccounted, unaccounted{batch.Bounds{Start: from, End: offset}, thorough})
	}
}

// searchTarget is the task that reads what passTarget has noted.
func (c *Copier) searchTarget() Step {
	stretch, lane, producers := c.unaccounted[0], c.settings.Lane, slices.Clone(c.producers)
	var others bool
	task := &Task{}
	task.run = func(ctx context.Context, env Env) (err error) {
		var late []batch.Bounds
		if late, others, err = stretch.search(ctx, env.Target, producers); err != nil || len(late) == 0 {
			return err
		}
		task.Losses = duplicatesAt(lane, late, env.Now())
		return env.Journal.Append(ctx, recordsOf(task.Losses)...)
	}
	task.finish = func() {
		if c.othersWrite = c.othersWrite || others; c.chain.Identical {
			c.acked.Drift = driftWith(c.acked.Drift, task.Losses)
		}
		c.unaccounted = slices.DeleteFunc(c.unaccounted[1:], func(u unaccounted) bool { return c.othersWrite && !u.thorough })
	}
	c.taskRunning = true
	return Step{Task: task}
}

func recordsOf(losses []journal.Loss) (records []journal.Record) {
	for _, loss := range losses {
		records = append(records, loss)
	}
	return records
}
