package lane

import (
	"context"
	"errors"
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// A source topic that had no id and now has one is usually the same topic on upgraded brokers. But it may
// have been re-created meanwhile, and going on at the old offset would then lose the new topic's first
// records. No id can tell, so the records have to.

// The search for the last record before an offset goes back so many offsets at a time, so many times.
const (
	lookBackOffsets = 1024
	lookBacks       = 64
)

// recreatedUnderUpgrade says which topic was re-created, if one has gained an id and is not the same.
func (r *resumption) recreatedUnderUpgrade(ctx context.Context, progress TargetProgress, place SourcePosition) (journal.Reason, error) {
	known, now := r.history.Lane, r.settings.Lane
	if known.TopicID != now.TopicID {
		if same, err := r.sourceIsTheSame(ctx, progress, place); !same || err != nil {
			return journal.SourceRecreated, err
		}
	}
	// A target that is not empty has been judged by its batches, like any other.
	if known.TargetID != now.TargetID && len(progress.Void) > 0 && progress.Log.End == 0 {
		return journal.TargetRecreated, nil
	}
	return "", nil
}

// sourceIsTheSame reports whether the source still has the log that the lane has read up to a place.
func (r *resumption) sourceIsTheSame(ctx context.Context, progress TargetProgress, place SourcePosition) (bool, error) {
	if place.Lost > 0 || progress.Claim.SourceEpoch > r.env.Source.LeaderEpoch() {
		return false, nil
	}
	at, filter, copied := lastCopied(r.history, progress, place)
	last, newest, err := lastRecord(ctx, r.env, batch.Bounds{Start: place.Log.Start, End: at.Source}, filter)
	if err != nil {
		return false, err
	}
	if copied && last != nil {
		// Its copy is the last, unless compaction has taken the source's records that followed it.
		window := batch.Bounds{Start: max(at.Target-(at.Source-last.Offset), 0), End: at.Target}
		found, err := hasCopy(ctx, r.env.Target, batch.Bounds{Start: max(window.Start, progress.Log.Start), End: window.End}, last)
		if !errors.Is(err, batch.ErrUnreadable) && (err != nil || found || window.Start >= progress.Log.Start) {
			return found, err
		}
	}
	// With no copy to compare: what the lane has passed cannot have been written after that.
	return newest <= max(progress.Timestamp, progress.From.Written, progress.Claim.Written), nil
}

// lastCopied returns the position after the lane's last copy, or its place if it has made none.
func lastCopied(history journal.History, progress TargetProgress, place SourcePosition) (at journal.Position, filter batch.Filter, copied bool) {
	if progress.Sequence > 0 && place.Exact {
		return journal.Position{Source: place.Offset, Target: progress.Target}, progress.Claim.Filter, true
	}
	for _, claim := range slices.Backward(history.Chains) {
		if point := claim.Furthest(); point.Sequence > 0 && point.Source <= place.Offset && len(progress.Void) == 0 {
			return point.Position, claim.Filter, true
		}
	}
	return journal.Position{Source: place.Offset}, progress.Claim.Filter, false
}

// lastRecord returns the last record within some source offsets that passes a filter, if there is one near
// their end, and the highest timestamp that it has met on the way there.
func lastRecord(ctx context.Context, env Env, offsets batch.Bounds, filter batch.Filter) (last *batch.Record, newest int64, err error) {
	var packer batch.Packer
	for end, width, tries := offsets.End, int64(1), 0; end > offsets.Start && last == nil && tries < lookBacks; tries++ {
		start := max(end-width, offsets.Start)
		spans, err := readSpans(ctx, env, batch.Bounds{Start: start, End: end}, filter, &packer)
		if err != nil {
			return nil, 0, err
		}
		for _, span := range slices.Backward(spans) {
			if span.Batch == nil || span.Batch.Control() || last != nil {
				continue
			}
			// What cannot be decoded was never copied.
			_ = packer.Records(span.Batch, func(record batch.Record) bool {
				if record.Offset >= span.From && record.Offset < end {
					newest = max(newest, record.Timestamp)
					if span.Keep {
						last = new(record.Clone())
					}
				}
				return record.Offset < end
			})
		}
		end, width = start, min(8*width, lookBackOffsets)
	}
	return last, newest, nil
}

func hasCopy(ctx context.Context, target Reader, offsets batch.Bounds, original *batch.Record) (found bool, err error) {
	var packer, opener batch.Packer
	for offset := offsets.Start; offset < offsets.End && !found; {
		fetch, err := target.Read(ctx, offset)
		if err != nil {
			return false, err
		}
		from := offset
		err = fetch.Each(&packer, func(b batch.Batch) bool {
			offset = max(offset, b.LastOffset()+1)
			_ = opener.Records(b, func(record batch.Record) bool {
				if b.LogAppendTime() {
					record.Timestamp = original.Timestamp
				}
				found = record.Offset >= offsets.Start && record.Offset < offsets.End && batch.ChangedFields(original, &record) == nil
				return !found
			})
			return !found && offset < offsets.End
		})
		if err != nil || offset == from {
			return false, err
		}
	}
	return found, nil
}
