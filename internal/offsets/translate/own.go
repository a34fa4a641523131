package translate

import (
	"context"
	"slices"
	"sort"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// nextOwn returns the first record from one offset up to another that no lane wrote. It reads only what
// the lanes' points cannot vouch for, so a standby with no producers of its own costs no walk.
func (n *Node) nextOwn(ctx context.Context, from, to int64) (Answer, error) {
	producers := n.producers()
	for from < to {
		unvouched := to
		for _, e := range n.in {
			if start, end, ok := e.nextFilled(from); ok && start <= from {
				from, unvouched = end, end
				break
			} else if ok {
				unvouched = min(unvouched, start)
			}
		}
		answer := Answer{caughtUp: true}
		// What cannot be read under this isolation may be an open transaction.
		if err := n.Log.each(ctx, from, unvouched, batch.Committed, func(r uniformStretch) bool {
			if r.content == unseen {
				answer = Answer{Offset: r.from, Doubt: NotWalked}
			} else if r.content == records && !slices.Contains(producers, r.producer) {
				answer = Answer{Offset: r.from}
			}
			return answer.caughtUp
		}); err != nil || !answer.caughtUp {
			return answer, err
		}
		from = unvouched
	}
	return Answer{Offset: to, caughtUp: true}, nil
}

func (n *Node) producers() (ids []int64) {
	for _, e := range n.in {
		ids = append(ids, e.Lane.Producers()...)
	}
	return ids
}

// nextFilled is that of the lane, and also counts what MirrorMaker 2 copied before the lane began.
func (e *Edge) nextFilled(offset int64) (start, end int64, ok bool) {
	if end := e.endOfMM2Copies(); offset < end {
		return 0, end, true
	}
	return e.Lane.nextFilled(offset)
}

// nextFilled returns the first stretch of the target that ends past an offset and holds only copies.
func (l *Lane) nextFilled(offset int64) (start, end int64, ok bool) {
	for _, s := range l.segments {
		next := sort.Search(len(s.points), func(i int) bool { return s.points[i].Target > offset })
		for next = max(next, 1); next < len(s.points); next++ {
			if p, q := s.points[next-1], s.points[next]; q.Sequence > p.Sequence && alone(p, q) {
				return cleared(p), q.Target, true
			}
		}
	}
	return 0, 0, false
}

// endOfMM2Copies returns the target offset before which all records count as MirrorMaker 2's copies. That
// is where the lane took over, unless the lane the other way found the target's own records before it.
func (e *Edge) endOfMM2Copies() int64 {
	first := e.Lane.segments[0]
	if first.Origin != journal.OriginMM2 {
		return 0
	}
	end := first.Target
	for _, back := range e.To.out {
		if back.To.Cluster == e.Cluster {
			end = min(end, back.Lane.segments[0].Start)
		}
	}
	return end
}

// FirstDirect returns the first record from one offset up to another that was written straight to a node from
// which no flow carries it, so that a group can have read it nowhere else. What is older than the node's first
// lane does not count, nor what another tool has copied since.
func (n *Node) FirstDirect(ctx context.Context, from, to int64) (first Answer, found bool, err error) {
	bounds, err := n.Log.Bounds(ctx)
	if err != nil || slices.Contains(n.writers(), nil) {
		return first, false, err
	}
	begun := to
	for _, e := range n.in {
		begun = min(begun, e.Lane.segments[0].Target)
	}
	for from = max(from, begun, bounds.Start); ; {
		if first, err = n.nextOwn(ctx, from, to); err != nil || first.caughtUp {
			return first, false, err
		}
		if from = n.pastInherited(first.Offset); from == first.Offset {
			return first, true, nil
		}
	}
}

// pastInherited returns the end of the stretch that another tool copied between two chains, if an offset is in one.
func (n *Node) pastInherited(offset int64) int64 {
	for _, e := range n.in {
		for i := range e.Lane.segments {
			if g, ok := e.Lane.gapBefore(i); ok && g.anonymous && g.from.Target <= offset && offset < g.to.Target {
				return g.to.Target
			}
		}
	}
	return offset
}

// CopiesEnd returns where the target's first record lies that the lane did not write, if that is before an offset.
// Otherwise it returns that offset.
func (l *Lane) CopiesEnd(ctx context.Context, to int64) (int64, error) {
	bounds, err := l.target.Bounds(ctx)
	if err != nil {
		return 0, err
	}
	own, err := l.targetNode().nextOwn(ctx, bounds.Start, to)
	return own.Offset, err
}

// PassesDirect reports whether a consumer at a target offset is past a record that the lane did not write, and
// that came after it began.
func (l *Lane) PassesDirect(ctx context.Context, offset int64) (bool, error) {
	_, found, err := l.targetNode().FirstDirect(ctx, 0, offset)
	return found, err
}

// targetNode returns the target as if no other lane led into it or out of it.
func (l *Lane) targetNode() *Node {
	n := &Node{Log: l.target}
	Join(&Edge{To: n, Lane: l})
	return n
}
