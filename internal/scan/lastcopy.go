package scan

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/batch"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
)

// Search says where on a source to look for a record.
type Search struct {
	From   int64
	Filter journal.Filter
	Bytes  int // it gives up after so many

	// IsEcho, if set, judges the producer of a match once its batch is read. Another flow may begin to
	// write during the search, and the filter does not know its echoes.
	IsEcho func(ctx context.Context, topic string, producer int64) (bool, error)
}

// LastCopy returns the offset of the source record that a target partition ends with, going by content
// alone. Of equal records it takes the first. It returns -1 if there is none, or the target denies reads.
func LastCopy(ctx context.Context, source, target *Partition, search Search) (int64, error) {
	last, err := target.lastRecord(ctx)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return -1, nil
	} else if last == nil || err != nil {
		return -1, err
	}
	log, err := source.Bounds(ctx)
	if err != nil {
		return -1, err
	}
	from := max(search.From, log.Start)
	if last.Timestamp >= 0 {
		first, err := source.OffsetAt(ctx, time.UnixMilli(last.Timestamp))
		if first < 0 || err != nil {
			return -1, err
		}
		from = max(from, first)
	}

	var packer batch.Packer
	var unjudged error
	found := int64(-1)
	_, err = source.Spans(ctx, from, log.End, search.Filter, func(span lane.Span) bool {
		if found = offsetOfEqual(&packer, span, last); found >= 0 && search.IsEcho != nil {
			var echo bool
			if echo, unjudged = search.IsEcho(ctx, source.Topic, span.Batch.ProducerID()); echo || unjudged != nil {
				found = -1
			}
		}
		search.Bytes -= len(span.Batch)
		return found < 0 && unjudged == nil && search.Bytes > 0
	})
	return found, cmp.Or(unjudged, err)
}

// offsetOfEqual returns the offset of the first record in a span that equals one, or -1.
func offsetOfEqual(packer *batch.Packer, span lane.Span, wanted *batch.Record) int64 {
	found := int64(-1)
	if span.Keep && span.Batch.MaxTimestamp() >= wanted.Timestamp {
		// A batch that cannot be opened was never copied, so it is not the one.
		_ = packer.Records(span.Batch, func(r batch.Record) bool {
			if r.Offset >= span.From && r.Timestamp == wanted.Timestamp && batch.ChangedFields(&r, wanted) == nil {
				found = r.Offset
			}
			return found < 0
		})
	}
	return found
}

// tailOffsets is how far before a log's end its last record is looked for, since markers may follow it.
const tailOffsets = 16

func (p *Partition) lastRecord(ctx context.Context) (last *batch.Record, err error) {
	log, err := p.Bounds(ctx)
	if err == nil {
		_, err = p.Records(ctx, max(log.Start, log.End-tailOffsets), log.End, Uncommitted, func(r batch.Record) { last = new(r.Clone()) })
	}
	return last, err
}
