package logs

import (
	"context"
	"time"

	"github.com/kferry/kferry/internal/record/batch"
)

// Write is a batch that a producer has written.
type Write struct {
	Producer int64
	At       time.Time // its highest timestamp
}

// firstLookBack is how many offsets LatestWrites reads at first. It doubles from there.
const firstLookBack = 1000

// LatestWrites returns the last few batches from an offset on, in order, but for those of some producers. It
// goes back from the log's end by so many offsets at most, and reports whether it has stopped short with none.
func (p *Partition) LatestWrites(ctx context.Context, from, reach int64, except []int64) (writes []Write, short bool, err error) {
	log, err := p.Bounds(ctx)
	from = max(from, log.Start)
	limit := max(from, log.End-reach)
	for to, window := log.End, int64(firstLookBack); err == nil && len(writes) == 0 && to > limit; window *= 2 {
		start := max(to-window, limit)
		_, err = p.Spans(ctx, start, to, batch.Filter{Echoes: except}, func(span batch.Span) bool {
			if span.Keep {
				writes = append(writes, Write{span.Batch.ProducerID(), time.UnixMilli(span.Batch.MaxTimestamp())})
			}
			return true
		})
		to = start
	}
	return writes, len(writes) == 0 && limit > from, err
}
