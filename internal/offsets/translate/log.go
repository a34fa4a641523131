package translate

import (
	"context"
	"errors"
	"math"
	"sort"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

// Partition is one partition under one leader, such as a logs.Target.
type Partition interface {
	lane.Source
	lane.Target
	Fetch(ctx context.Context, offset int64, isolation batch.Isolation) (batch.Fetch, error)
}

// maxRuns bounds what a Log remembers, at about a megabyte.
const maxRuns = 1 << 15

// Log is a partition as of one moment. It remembers the shape of what it has read, so that many groups
// cost one walk. Take the histories of its lanes before its first use. It is not safe for concurrent use.
type Log struct {
	partition Partition
	bounds    *batch.Bounds
	fetched   [2][][]uniformStretch // by isolation level; the runs of one fetch follow each other
	runs      int
	packer    batch.Packer

	edits batch.Edits // as which it is seen
	views []*Log
}

// NewLog returns a Log that has read nothing yet.
func NewLog(partition Partition) *Log { return &Log{partition: partition} }

// Bounds returns the log's start and its high watermark, as they were when first asked for.
func (l *Log) Bounds(ctx context.Context) (batch.Bounds, error) {
	if l.bounds == nil {
		bounds, err := l.partition.Bounds(ctx)
		if err != nil {
			return bounds, err
		}
		l.bounds = &bounds
	}
	return *l.bounds, nil
}

// through returns the log as some edits leave it.
func (l *Log) through(ctx context.Context, edits batch.Edits) (*Log, error) {
	if !edits.Drops() {
		return l, nil
	}
	for _, view := range l.views {
		if view.edits.Equal(edits) {
			return view, nil
		}
	}
	bounds, err := l.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	l.views = append(l.views, &Log{partition: l.partition, bounds: &bounds, edits: edits})
	return l.views[len(l.views)-1], nil
}

type content int8

const (
	records content = iota // one at every offset
	nothing                // markers, and aborted or dropped records
	hole                   // there may once have been records
	unseen                 // it may not, or cannot yet, be read
)

// uniformStretch is a stretch of offsets that are all alike.
type uniformStretch struct {
	from, to int64
	producer int64
	sequence int32 // of the record at from
	epoch    int16
	content  content
}

func (r uniformStretch) size() int64 { return r.to - r.from }

func (r uniformStretch) within(from, to int64) uniformStretch {
	from = max(from, r.from)
	r.sequence = int32((int64(r.sequence) + from - r.from) & math.MaxInt32)
	r.from, r.to = from, min(to, r.to)
	return r
}

// each visits runs that cover the offsets from one up to another, until visit returns false.
func (l *Log) each(ctx context.Context, from, to int64, isolation batch.Isolation, visit func(uniformStretch) bool) error {
	for from < to {
		runs, err := l.runsFrom(ctx, from, isolation)
		if err != nil {
			return err
		}
		for _, r := range runs {
			if r = r.within(from, to); !visit(r) || r.to == to {
				return nil
			}
			from = r.to
		}
	}
	return nil
}

// runsFrom returns at least one run, and the first holds offset.
func (l *Log) runsFrom(ctx context.Context, offset int64, isolation batch.Isolation) ([]uniformStretch, error) {
	bounds, err := l.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	if offset < bounds.Start {
		return []uniformStretch{{from: offset, to: bounds.Start, producer: batch.NoProducer, content: hole}}, nil
	}
	for _, runs := range l.fetched[isolation] {
		if runs[0].from <= offset && offset < runs[len(runs)-1].to {
			return runs[sort.Search(len(runs), func(i int) bool { return runs[i].to > offset }):], nil
		}
	}
	fetch, err := l.partition.Fetch(ctx, offset, isolation)
	if unreadable(err) || err == nil && fetch.End <= offset {
		return []uniformStretch{{from: offset, to: math.MaxInt64, producer: batch.NoProducer, content: unseen}}, nil
	} else if err != nil {
		return nil, err
	}
	runs := l.runsOf(fetch, isolation)
	if l.runs += len(runs); l.runs > maxRuns {
		l.fetched, l.runs = [2][][]uniformStretch{}, len(runs)
	}
	l.fetched[isolation] = append(l.fetched[isolation], runs)
	return runs, nil
}

// unreadable reports whether an error calls for a coarser answer rather than for none.
func unreadable(err error) bool {
	return errors.Is(err, errSpent) || errors.Is(err, kerr.TopicAuthorizationFailed)
}

func (l *Log) runsOf(fetch batch.Fetch, isolation batch.Isolation) (runs []uniformStretch) {
	spans, corruption := batch.Sift(nil, fetch, batch.Filter{Committed: isolation == batch.Committed, Edits: l.edits}, &l.packer)
	for _, span := range spans {
		r := uniformStretch{from: span.From, to: span.To, producer: batch.NoProducer, content: hole}
		b := span.Batch
		if b == nil {
			runs = append(runs, r)
			continue
		}
		r = uniformStretch{from: b.BaseOffset(), to: span.To, producer: b.ProducerID(), sequence: b.BaseSequence(), epoch: b.ProducerEpoch()}.within(span.From, span.To)
		switch {
		case span.Keep && span.Hole:
			runs = l.appendThinned(runs, r, b)
			continue
		case span.Keep:
		case b.Control() || b.Count() > 0:
			r.content = nothing
		default:
			r.content = hole
		}
		runs = appendRun(runs, r)
	}
	switch {
	case corruption != nil:
		runs = append(runs, uniformStretch{from: corruption.From, to: corruption.To, producer: batch.NoProducer, content: hole})
	case len(runs) == 0:
		runs = append(runs, uniformStretch{from: fetch.Offset, to: fetch.End, producer: batch.NoProducer, content: hole})
	}
	return runs
}

// appendThinned opens a batch that compaction has thinned, since only its records tell which are left.
func (l *Log) appendThinned(runs []uniformStretch, whole uniformStretch, b batch.Batch) []uniformStretch {
	gone := whole
	gone.content = hole
	next := whole.from
	// What cannot be decoded stays a hole.
	_ = l.packer.Records(b, func(r batch.Record) bool {
		if r.Offset >= next && r.Offset < whole.to {
			runs = appendRun(appendRun(runs, gone.within(next, r.Offset)), whole.within(r.Offset, r.Offset+1))
			next = r.Offset + 1
		}
		return true
	})
	return appendRun(runs, gone.within(next, whole.to))
}

func appendRun(runs []uniformStretch, r uniformStretch) []uniformStretch {
	if r.size() == 0 {
		return runs
	}
	if n := len(runs) - 1; n >= 0 {
		joined := runs[n]
		joined.to = r.to
		rest := joined.within(r.from, r.to)
		if r.producer == batch.NoProducer {
			rest.sequence = r.sequence
		}
		if rest == r {
			runs[n] = joined
			return runs
		}
	}
	return append(runs, r)
}
