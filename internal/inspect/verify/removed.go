package verify

import (
	"context"
	"math"
	"time"

	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/internal/sync/catalog"
)

// removable says which of the source's records a copy may rightly lack: those that the source is due to
// remove too, since two brokers never do so at the same moment, and those that the user chose not to keep.
type removable struct {
	before     int64 // records with an earlier timestamp
	pastBytes  int64 // records that so many bytes of the source follow
	superseded bool  // records that compaction may take
}

func mayRemoveUnder(keeping catalog.RemovalRules, now time.Time) removable {
	may := removable{before: math.MinInt64, pastBytes: math.MaxInt64}
	for _, retention := range []catalog.Retention{keeping.Source, keeping.Chosen} {
		if retention.Millis >= 0 {
			may.before = max(may.before, now.UnixMilli()-retention.Millis)
		}
		may.superseded = may.superseded || retention.Compacts
	}
	switch {
	case keeping.Chosen.Bytes >= 0:
		may.pastBytes = 0 // other writers' records count toward the copy's size
	case keeping.Source.Bytes >= 0:
		may.pastBytes = keeping.Source.Bytes
	}
	return may
}

// removedCopies returns a *Difference if the target has removed a record that it should have kept.
func (c *comparison) removedCopies(ctx context.Context, may removable) error {
	for _, left := range c.result.notComparedFor(TargetRetention, TargetCompacted) {
		kept := left.First
		switch {
		case left.Reason == TargetRetention:
			var err error
			if kept, err = c.firstToKeep(ctx, left, may); err != nil {
				return err
			}
		case may.superseded:
			continue
		}
		if left.holds(kept) {
			return &Difference{Kind: Removed, SourceOffset: kept, TargetOffset: noOffset}
		}
	}
	return nil
}

// firstToKeep returns the first source offset in a range whose copy retention should have left, or noOffset.
func (c *comparison) firstToKeep(ctx context.Context, left Range, may removable) (int64, error) {
	// Retention removes the oldest offsets, so what the last of them may be, all may be.
	if due, err := c.followedBy(ctx, left.Last, may.pastBytes); due || err != nil {
		return noOffset, err
	}
	c.beginSource(left.First, left.Last+1, c.last.filter)
	for {
		b, _, err := c.source.reach(ctx, false)
		if b == nil || err != nil {
			return noOffset, err
		}
		if b.MaxTimestamp() < may.before {
			c.source.advance(b.LastOffset() + 1)
			continue
		}
		var record *batch.Record
		if _, record, err = c.source.reach(ctx, true); record == nil || err != nil {
			return noOffset, err
		}
		if record.Timestamp >= may.before {
			return record.Offset, nil
		}
		c.source.take(1)
	}
}

// followedBy reports whether the source's log has at least so many bytes after an offset.
func (c *comparison) followedBy(ctx context.Context, offset, bytes int64) (bool, error) {
	if bytes == math.MaxInt64 {
		return false, nil
	}
	source := &c.source.cursor
	for source.seek(offset+1, batch.Filter{}); bytes > 0 && source.offset < source.log.End; {
		span, err := source.span(ctx)
		if err != nil {
			return false, err
		}
		bytes -= int64(len(span.Batch))
		source.advance(span.To)
	}
	return bytes <= 0, nil
}
