package translate

import (
	"context"
	"math"
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// countedOffsets bounds the walk that counts records. Beyond it every offset counts as one, which may be more.
const countedOffsets = 10_000

// count returns how many records from one offset up to another have a producer that keep accepts. Those in
// and behind an open transaction count too. It passes over what the lane called filler has filled, if it is set.
func (l *Log) count(ctx context.Context, within batch.Bounds, isolation batch.Isolation, filler *Lane, keep func(producer int64) bool) (count int64, err error) {
	left := int64(countedOffsets)
	for from := within.Start; from < within.End && err == nil; {
		to, next := within.End, within.End
		if filler != nil {
			if start, end, ok := filler.nextFilled(from); ok && start < to {
				to, next = max(start, from), end
			}
		}
		walked := min(to-from, left)
		left, count = left-walked, count+to-from-walked
		var found int64
		found, err = l.countAll(ctx, from, from+walked, isolation, keep)
		count, from = count+found, next
	}
	return count, err
}

func (l *Log) countAll(ctx context.Context, from, to int64, isolation batch.Isolation, keep func(int64) bool) (count int64, err error) {
	unread := to
	err = l.each(ctx, from, to, isolation, func(r uniformStretch) bool {
		if r.content == unseen {
			unread = r.from
		} else if r.content == records && keep(r.producer) {
			count += r.size()
		}
		return unread == to
	})
	if unread == to || isolation == batch.Uncommitted || err != nil {
		return count + to - unread, err
	}
	held, err := l.countAll(ctx, unread, to, batch.Uncommitted, keep)
	return count + held, err
}

// Against tells the lane of the one that runs the other way between the same partitions. A chain's filter names
// only the producers that its worker had met, so without this that lane's copies could count as due.
func (l *Lane) Against(back *Lane) { l.back = back }

// due counts the source's records from one offset up to another that are the lane's to copy.
func (l *Lane) due(ctx context.Context, from, to int64) (int64, error) {
	bounds, err := l.source.Bounds(ctx)
	if err != nil {
		return 0, err
	}
	filter := l.newest().Filter
	echoes := filter.Echoes
	if l.back != nil {
		echoes = slices.Concat(echoes, l.back.Producers())
	}
	within := batch.Bounds{Start: max(from, bounds.Start), End: min(to, bounds.End)}
	source, err := l.source.through(ctx, filter.Edits)
	if err != nil {
		return 0, err
	}
	return source.count(ctx, within, filter.Isolation(), l.back, func(producer int64) bool { return !slices.Contains(echoes, producer) })
}

// copies counts the lane's records from one target offset up to another.
func (l *Lane) copies(ctx context.Context, from, to int64) (int64, error) {
	ours := l.Producers()
	return l.target.count(ctx, batch.Bounds{Start: from, End: to}, batch.Uncommitted, nil, func(producer int64) bool {
		return len(ours) == 0 || slices.Contains(ours, producer)
	})
}

// Uncopied counts the source's records from an offset on that have yet to be copied. The lane must have a source.
func (l *Lane) Uncopied(ctx context.Context, from int64) (int64, error) {
	tip, err := l.Tip(ctx)
	if err != nil {
		return 0, err
	}
	return l.due(ctx, max(from, tip.Source), math.MaxInt64)
}

// Missing counts the source's records from an offset on that lie before the first copy which the target has:
// it has dropped their copies, or the lane began after them. The lane must have a source.
func (l *Lane) Missing(ctx context.Context, from int64) (int64, error) {
	bounds, err := l.target.Bounds(ctx)
	if err != nil {
		return 0, err
	}
	first, err := l.Backward(ctx, bounds.Start)
	if err != nil {
		return 0, err
	}
	return l.due(ctx, from, first.Offset)
}

// NeverCopied reports whether the lane has passed over a source offset, or began after it.
func (l *Lane) NeverCopied(offset int64) bool {
	var reached int64
	for _, s := range l.segments {
		if reached <= offset && offset < s.Start {
			return s.Origin == journal.OriginStart || s.Origin == journal.OriginLoss
		}
		reached = s.last().Source
	}
	return false
}

// Missing counts the records that a group has not read, that another node has, and that this one lacks for good.
// there and here are the group's offsets on the two, of which here may be negative, and at is its position here.
func (n *Node) Missing(ctx context.Context, other *Node, there, here int64, at Answer) (count int64, err error) {
	bounds, err := n.Log.Bounds(ctx)
	if err != nil || here > bounds.Start {
		return 0, err
	}
	// Most groups stand well inside the log, and cost no look at its start.
	atStart := bounds.Start > 0 && (at.Offset <= bounds.Start || at.Doubt == Expired)
	for _, e := range n.in {
		if e.From == other && (atStart || there < e.Lane.segments[0].Start) {
			if count, err = e.Lane.Missing(ctx, there); err != nil {
				return 0, err
			}
		}
	}
	for _, e := range n.out {
		if e.To == other && atStart && here < bounds.Start {
			dropped, err := e.Lane.droppedOriginals(ctx, there, bounds.Start)
			return count + dropped, err
		}
	}
	return count, nil
}

// droppedOriginals counts the copies from a target offset on whose originals lay before the source's start.
func (l *Lane) droppedOriginals(ctx context.Context, from, sourceStart int64) (int64, error) {
	kept, err := l.Forward(ctx, sourceStart)
	if err != nil {
		return 0, err
	}
	return l.copies(ctx, from, kept.Offset)
}

// Reread counts the records from an offset on that a group at a position has read already. Unless it may
// walk, it counts offsets, which may be more.
func (n *Node) Reread(ctx context.Context, position Position, from int64, walk bool) (count int64, err error) {
	bounds, err := n.Log.Bounds(ctx)
	if err != nil {
		return 0, err
	}
	furthest := position.ownRead
	for _, mark := range position.Marks {
		furthest = max(furthest, mark)
	}
	if from = max(from, bounds.Start); !walk || furthest <= from {
		return max(min(furthest, bounds.End)-from, 0), nil
	}
	for e, mark := range position.Marks {
		copies, err := e.Lane.copies(ctx, from, min(mark, bounds.End))
		if err != nil {
			return 0, err
		}
		count += copies
	}
	lanes := n.producers()
	own, err := n.Log.count(ctx, batch.Bounds{Start: from, End: min(position.ownRead, bounds.End)}, batch.Committed, nil, func(producer int64) bool {
		return !slices.Contains(lanes, producer)
	})
	return count + own, err
}
