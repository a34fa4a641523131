package translate

import (
	"cmp"
	"context"
	"slices"
	"sort"
)

// eachOnSource visits source offsets as a chain's filter sees them. Whatever cannot be seen is unseen.
func (l *Lane) eachOnSource(ctx context.Context, s segment, from, to int64, visit func(uniformStretch) bool) error {
	readable, more := max(from, min(to, s.intact)), true
	rest := uniformStretch{from: readable, to: to, content: hole}
	if l.source == nil {
		rest.from, rest.content = from, unseen
	} else if source, err := l.source.through(ctx, s.Filter.Edits); err != nil {
		return err
	} else if err := source.each(ctx, from, readable, s.Filter.Isolation(), func(r uniformStretch) bool {
		if slices.Contains(s.Filter.Echoes, r.producer) {
			r.content = nothing
		}
		more = visit(r)
		return more
	}); err != nil {
		return err
	}
	if more && rest.size() > 0 {
		visit(rest)
	}
	return nil
}

// walkCount is what a walk has met.
type walkCount struct {
	records int64
	unknown int64 // offsets that may have held records
	doubt   Doubt // why they are unknown
}

func (t *walkCount) add(r uniformStretch) {
	switch r.content {
	case records:
		t.records += r.size()
	case hole:
		t.unknown, t.doubt = t.unknown+r.size(), cmp.Or(t.doubt, Vanished)
	case unseen:
		t.unknown, t.doubt = t.unknown+r.size(), NotWalked
	}
}

// most is the greatest number of records that the offsets can have held.
func (t walkCount) most() int64 { return t.records + t.unknown }

// count stops early once it has met enough records.
func (l *Lane) count(ctx context.Context, s segment, from, to, enough int64) (t walkCount, err error) {
	err = l.eachOnSource(ctx, s, from, to, func(r uniformStretch) bool {
		t.add(r)
		return t.records < enough
	})
	return t, err
}

// sequenceAt returns how many of a chain's records precede a source offset. It narrows that from the
// points on both sides, and where the bounds do not meet, takes the lower. doubt is passed through.
func (l *Lane) sequenceAt(ctx context.Context, s segment, offset int64, doubt Doubt) (int64, Doubt, error) {
	next := sort.Search(len(s.points), func(i int) bool { return s.points[i].Source > offset })
	if next == len(s.points) {
		return s.last().Sequence, doubt, nil
	}
	p, q := s.points[next-1], s.points[next]
	low, high := max(p.Sequence, q.Sequence-(q.Source-offset)), min(q.Sequence, p.Sequence+(offset-p.Source))
	if low >= high {
		return high, doubt, nil
	}
	before, err := l.count(ctx, s, p.Source, offset, high-p.Sequence)
	if low, high = max(low, p.Sequence+before.records), min(high, p.Sequence+before.most()); low >= high || err != nil {
		return high, doubt, err
	}
	after, err := l.count(ctx, s, offset, q.Source, q.Sequence-low)
	if low, high = max(low, q.Sequence-after.most()), min(high, q.Sequence-after.records); low >= high || err != nil {
		return min(low, max(high, p.Sequence)), doubt, err
	}
	if after.doubt == NotWalked {
		return low, NotWalked, nil
	}
	return low, before.doubt, nil
}

// stretchOf returns the index of the first point past a sequence, which must precede the segment's last.
func (s segment) stretchOf(sequence int64) (next int) {
	return sort.Search(len(s.points), func(i int) bool { return s.points[i].Sequence > sequence })
}

// sourceOf returns the source offset of a chain's record.
func (l *Lane) sourceOf(ctx context.Context, s segment, sequence int64) (Answer, error) {
	next := s.stretchOf(sequence)
	p, q := s.points[next-1], s.points[next]
	nth := sequence - p.Sequence
	if q.Source-p.Source == q.Sequence-p.Sequence {
		return Answer{Offset: p.Source + nth}, nil
	}
	// If every unknown offset held a record, it is here; if not, later.
	earliest, passed, err := l.seek(ctx, s, p.Source, q.Source, nth, walkCount.most)
	if passed.unknown == 0 || err != nil {
		return Answer{Offset: earliest}, err
	}
	// If all that have vanished came before it, it is the record that is so many from the end.
	all, err := l.count(ctx, s, p.Source, q.Source, q.Sequence-p.Sequence)
	vanished := q.Sequence - p.Sequence - all.records
	if nth < vanished || err != nil {
		return Answer{Offset: earliest, Doubt: all.doubt}, err
	}
	offset, passed, err := l.seek(ctx, s, p.Source, q.Source, nth-max(vanished, 0), func(t walkCount) int64 { return t.records })
	if vanished <= 0 || passed.unknown == all.unknown {
		return Answer{Offset: offset}, err
	}
	return Answer{Offset: max(offset, earliest), Doubt: all.doubt}, err
}

// seek returns the offset at which a measure of the walk passes n, and the tally through that run.
func (l *Lane) seek(ctx context.Context, s segment, from, to, n int64, measure func(walkCount) int64) (offset int64, t walkCount, err error) {
	offset = from
	err = l.eachOnSource(ctx, s, from, to, func(r uniformStretch) bool {
		before := measure(t)
		t.add(r)
		if measure(t) <= n {
			return true
		}
		offset = r.from + n - before
		return false
	})
	return offset, t, err
}
