package verify

import (
	"context"
	"errors"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// log is one side's partition.
type log struct {
	batch.Bounds
	fetch func(ctx context.Context, offset int64, committed bool) (batch.Fetch, error)

	keepsTimestamps bool // it is expected to
	undated         bool // its records are read with no timestamps
}

// restampedError is a batch whose timestamps the broker has replaced, as under LogAppendTime.
type restampedError struct{ offset int64 }

func (*restampedError) Error() string { return "the target has replaced timestamps" }

// cursor steps through a log a batch or a record at a time. It holds one fetch and one opened batch.
type cursor struct {
	log    log
	filter batch.Filter // with no echoes
	offset int64        // the next to look at

	spans   []batch.Span   // from the one that holds offset
	records []batch.Record // of spans[0], from offset on, if it has been opened
	opened  bool

	sifter, opener batch.Packer
	scratch        []batch.Record
}

// corruptError is a batch that cannot be read.
type corruptError struct {
	offset int64
	err    error
}

func (e *corruptError) Error() string { return e.err.Error() }

var errShortLog = errors.New("the log can no longer be read as far as a moment ago")

// seek keeps what has been fetched, if the offset lies in it.
func (c *cursor) seek(offset int64, filter batch.Filter) {
	if filter.Echoes = nil; !filter.Equal(c.filter) {
		c.filter, c.spans, c.opened = filter, nil, false
	}
	c.advance(offset)
}

func (c *cursor) advance(offset int64) {
	if offset < c.offset {
		c.spans, c.opened = nil, false
	}
	c.offset = offset
	for len(c.spans) > 0 && c.spans[0].To <= offset {
		c.spans, c.opened = c.spans[1:], false
	}
	for c.opened && len(c.records) > 0 && c.records[0].Offset < offset {
		c.records = c.records[1:]
	}
}

// date has records read with their timestamps again.
func (c *cursor) date() { c.log.undated, c.opened = false, false }

// span returns the span that holds the cursor's offset, which must be within the log's bounds.
func (c *cursor) span(ctx context.Context) (batch.Span, error) {
	if len(c.spans) > 0 {
		return c.spans[0], nil
	}
	fetch, err := c.log.fetch(ctx, c.offset, c.filter.Committed)
	if err != nil {
		return batch.Span{}, err
	}
	spans, corruption := batch.Sift(nil, fetch, c.filter, &c.sifter)
	switch {
	case len(spans) > 0:
	case corruption != nil:
		return batch.Span{}, &corruptError{c.offset, corruption.Err}
	case fetch.End > c.offset:
		spans = []batch.Span{{From: c.offset, To: fetch.End, Hole: true}}
	default:
		return batch.Span{}, errShortLog
	}
	c.spans = spans
	return spans[0], nil
}

// record returns the current span's first record from the cursor's offset on, if there is one. It lasts
// until the cursor opens another batch.
func (c *cursor) record() (*batch.Record, error) {
	if !c.opened {
		if c.log.keepsTimestamps && c.spans[0].Batch.LogAppendTime() {
			return nil, &restampedError{c.offset}
		}
		c.scratch = c.scratch[:0]
		err := c.opener.Records(c.spans[0].Batch, func(r batch.Record) bool {
			if c.log.undated {
				r.Timestamp = batch.NoTimestamp
			}
			if r.Offset >= c.offset {
				c.scratch = append(c.scratch, r)
			}
			return true
		})
		if err != nil {
			return nil, &corruptError{c.offset, err}
		}
		c.records, c.opened = c.scratch, true
	}
	if len(c.records) == 0 {
		return nil, nil
	}
	return &c.records[0], nil
}

// stream is the records of one side of a stretch. Where records have been removed, their places in
// the copy are only known to lie between two numbers, counted from the stretch's start.
type stream struct {
	cursor
	end     int64
	wanted  func(batch.Batch) bool
	gaps    []journal.Loss // in order; never copied, and perhaps unreadable
	present batch.Bounds   // the offsets outside have been removed
	reasons removalReasons

	least, most int64  // the place of the next record, before holes are counted
	holes       int64  // offsets with no record since the last one
	why         Reason // of the latest hole
}

type removalReasons struct{ head, inner, tail Reason }

// reach moves to the next batch that has a record of the stream, or may have one. It returns nil at the
// stretch's end. With open, it moves to that record too.
func (s *stream) reach(ctx context.Context, open bool) (batch.Batch, *batch.Record, error) {
	for s.offset < s.end {
		limit := s.end
		if len(s.gaps) > 0 {
			if gap := s.gaps[0]; gap.First <= s.offset {
				s.advance(min(max(s.offset, gap.Last+1), s.end))
				s.gaps = s.gaps[1:]
				continue
			}
			limit = min(limit, s.gaps[0].First)
		}
		switch {
		case s.offset < s.present.Start:
			s.pass(min(s.present.Start, limit), s.reasons.head)
			continue
		case s.offset >= s.present.End:
			s.pass(limit, s.reasons.tail)
			continue
		}
		span, err := s.span(ctx)
		if err != nil {
			return nil, nil, err
		}
		limit = min(limit, span.To, s.present.End)
		switch b := span.Batch; {
		case b == nil, b.Count() == 0 && !b.Control() && s.wanted(b):
			s.pass(limit, s.reasons.inner)
			continue
		case !span.Keep || !s.wanted(b):
			s.advance(limit)
			continue
		case !open:
			return b, nil, nil
		}
		record, err := s.record()
		switch {
		case err != nil:
			return nil, nil, err
		case record == nil:
			s.pass(limit, s.reasons.inner)
		case record.Offset > s.offset:
			s.pass(min(record.Offset, limit), s.reasons.inner)
		default:
			return span.Batch, record, nil
		}
	}
	return nil, nil, nil
}

// pass moves over offsets with no record. With no reason, nothing can have removed any there.
func (s *stream) pass(to int64, why Reason) {
	if why != "" {
		s.holes, s.why = s.holes+to-s.offset, why
	}
	s.advance(to)
}

// startsWhole reports whether the stream is about to give all of a batch, which has no hole.
func (s *stream) startsWhole(b batch.Batch) bool {
	end := min(s.end, s.present.End)
	if len(s.gaps) > 0 {
		end = min(end, s.gaps[0].First)
	}
	return b != nil && s.offset == b.BaseOffset() && b.LastOffset() < end && int64(b.Count()) == b.LastOffset()-b.BaseOffset()+1
}

// take moves past records that follow each other.
func (s *stream) take(records int64) {
	s.least, s.most = s.least+records, s.most+records
	s.advance(s.offset + records)
}

// countHoles turns the holes into places: some held a record of the copy for certain, and some may have.
func (s *stream) countHoles(certain, possible int64) {
	s.least, s.most, s.holes = s.least+certain, s.most+certain+possible, 0
}
