package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/kferry/kferry/internal/record/batch"
)

// searchOffsets is how far around a difference its records are looked for. It only decides the kind.
const searchOffsets = 100_000

// diagnose says what kind of difference has been found: the source's next record, if one is expected,
// does not have its copy where the target's records from an offset on should have it.
func (c *comparison) diagnose(ctx context.Context, expected bool, targetOffset int64) error {
	at := c.source.offset
	source, target := c.source.searcher(), c.target.searcher()
	found, err := target.first(ctx, targetOffset, c.target.end, nil)
	if err != nil {
		return err
	}
	var original *batch.Record
	if expected {
		if original, err = source.first(ctx, at, at+1, nil); err != nil || original == nil {
			return cmp.Or(err, errCleanedMeanwhile)
		}
	}
	if found == nil {
		found = &batch.Record{Offset: min(targetOffset, c.target.log.End), Timestamp: math.MinInt64} // equals no record
	}

	// Where each of the two records is on the other side.
	late, lateErr := target.copyOf(ctx, original, found.Offset+1, found.Offset+searchOffsets)
	earlier, earlierErr := source.copyOf(ctx, found, at-searchOffsets, at)
	later, laterErr := source.copyOf(ctx, found, at, at+searchOffsets)
	again, againErr := target.copyOf(ctx, found, found.Offset+1, found.Offset+searchOffsets)
	if err := errors.Join(lateErr, earlierErr, laterErr, againErr); err != nil {
		return err
	}
	switch {
	case earlier != nil:
		return &Difference{Kind: Duplicated, SourceOffset: earlier.Offset, TargetOffset: found.Offset}
	case later != nil && again != nil:
		return &Difference{Kind: Duplicated, SourceOffset: later.Offset, TargetOffset: found.Offset}
	case late != nil && (later != nil || found.Timestamp == math.MinInt64):
		return &Difference{Kind: Reordered, SourceOffset: at, TargetOffset: late.Offset}
	case original == nil || late != nil:
		return &Difference{Kind: Unexpected, SourceOffset: at, TargetOffset: found.Offset}
	case later != nil || found.Timestamp == math.MinInt64:
		return &Difference{Kind: Missing, SourceOffset: at, TargetOffset: found.Offset}
	}
	// After holes, any record that has been passed may be the copy. The most alike is.
	_, err = target.first(ctx, found.Offset, c.target.offset, func(r *batch.Record) bool {
		if len(batch.ChangedFields(original, r)) < len(batch.ChangedFields(original, found)) {
			found = clone(r)
		}
		return false
	})
	if err != nil {
		return err
	}
	return &Difference{Kind: Changed, SourceOffset: at, TargetOffset: found.Offset, Fields: batch.ChangedFields(original, found)}
}

func (c *comparison) diagnoseSameKey(ctx context.Context) error {
	source, target := *c.namesakes.namesake, c.namesakes.offset
	original, sourceErr := c.source.searcher().first(ctx, source, source+1, nil)
	copied, targetErr := c.target.searcher().first(ctx, target, target+1, nil)
	if err := errors.Join(sourceErr, targetErr); err != nil || original == nil || copied == nil {
		return cmp.Or(err, errCleanedMeanwhile)
	}
	return &Difference{Kind: Changed, SourceOffset: source, TargetOffset: target, Fields: batch.ChangedFields(original, copied)}
}

var errCleanedMeanwhile = errors.New("compaction removed a record while it was being compared")

// searcher returns a stream of its own, over the same records of the whole log.
func (s *stream) searcher() *stream {
	return &stream{cursor: cursor{log: s.log, filter: s.filter}, wanted: s.wanted, present: s.present}
}

// first returns a copy of the first record from one offset up to another that passes a test, if there
// is a test. What cannot be read ends the search.
func (s *stream) first(ctx context.Context, from, to int64, test func(*batch.Record) bool) (*batch.Record, error) {
	s.advance(max(from, s.present.Start))
	for s.end = min(to, s.present.End); ; s.take(1) {
		_, record, err := s.reach(ctx, true)
		if _, corrupt := errors.AsType[*corruptError](err); corrupt || errors.Is(err, errShortLog) {
			return nil, nil
		}
		if err != nil || record == nil {
			return nil, err
		}
		if test == nil || test(record) {
			return clone(record), nil
		}
	}
}

func (s *stream) copyOf(ctx context.Context, wanted *batch.Record, from, to int64) (*batch.Record, error) {
	if wanted == nil {
		return nil, nil
	}
	return s.first(ctx, from, to, func(r *batch.Record) bool {
		return r.Timestamp == wanted.Timestamp && len(batch.ChangedFields(wanted, r)) == 0
	})
}

func clone(r *batch.Record) *batch.Record {
	kept := &batch.Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
	for _, h := range r.Headers {
		kept.Headers = append(kept.Headers, batch.Header{Key: h.Key, Value: bytes.Clone(h.Value)})
	}
	return kept
}
