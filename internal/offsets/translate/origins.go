package translate

import (
	"context"
	"slices"

	"github.com/kferry/kferry/internal/journal"
)

// Node is a partition on one cluster, with the lanes that lead into it and out of it.
type Node struct {
	Alias   string // of its cluster
	Cluster string // that cluster's id
	Log     *Log
	// Carried says that a flow copies what producers write here. It is implied by a lane that leads out.
	Carried bool

	in, out []*Edge
}

// Edge is a lane between two nodes.
type Edge struct {
	Alias   string // of the lane's source cluster
	Cluster string // that cluster's id
	From    *Node  // nil if it cannot be reached
	To      *Node
	Lane    *Lane
}

// Join makes an edge known to its nodes.
func Join(e *Edge) {
	e.To.in = append(e.To.in, e)
	if e.From != nil {
		e.From.out = append(e.From.out, e)
	}
}

// Reads is what one group is known to have read.
type Reads struct {
	// Commits are the offsets that the group itself committed.
	Commits map[*Node]int64
	// Marks stand in for sources that cannot be reached: a lane's copies before its mark have been read.
	Marks map[*Edge]int64
	// Floor is an earlier position on the node that is asked, from which a long search goes on.
	Floor int64
}

// Position is where a group stands on a node.
type Position struct {
	Answer
	Marks map[*Edge]int64 // for each lane into the node, its first unread copy
	// Unread are the aliases of the origins of which the group has read nothing, and that hold it back.
	Unread []string

	ownRead int64 // the records of the node's own producers have been read up to here
}

// writers returns who puts records in the node that count. nil stands for its own producers, and is last.
func (n *Node) writers() []*Edge {
	if len(n.in) == 0 || len(n.out) > 0 || n.Carried {
		return append(slices.Clone(n.in), nil)
	}
	return n.in
}

// Mixed reports whether the node's records may have begun on more than one cluster.
func (n *Node) Mixed() bool { return len(n.writers()) > 1 }

// Position returns the offset of the node's first record that the group has not read anywhere.
//
// It takes each writer in turn. Lanes out of the node, followed backward, tell how far the group has read
// that writer's records downstream. The writer's own lane, followed forward, tells how far it has read
// them upstream. The further of the two counts, and the lowest over all writers is the position.
func (n *Node) Position(ctx context.Context, reads Reads) (Position, error) {
	s := search{reads: reads}
	firsts, lowest, err := s.lowest(ctx, n, nil)
	if err != nil {
		return Position{}, err
	}
	position := Position{Marks: map[*Edge]int64{}}
	for _, f := range firsts {
		alias := n.Alias
		if f.writer != nil {
			alias, position.Marks[f.writer] = f.writer.Alias, f.Offset
		} else {
			position.ownRead = f.readTo
		}
		if !f.known && !f.caughtUp && f.Offset == lowest.Offset {
			position.Unread = append(position.Unread, alias)
		}
	}
	position.Answer, err = within(ctx, n.Log, lowest.Answer)
	return position, err
}

// unreadBound is the first unread record of a writer, or a bound before which all of its records have been read.
type unreadBound struct {
	Answer
	writer *Edge
	known  bool  // the group has a position somewhere along the writer's way
	readTo int64 // set for the node's own producers, whose search for an unread record may stop short
}

type search struct {
	reads Reads
	path  []*Node // upstream of the question; flows do not loop, but journals that are out of date may
}

// lowest finds the first unread record among those that a lane out of the node carries, or among all.
func (s search) lowest(ctx context.Context, n *Node, via *Edge) (firsts []unreadBound, lowest unreadBound, err error) {
	bounds, err := n.Log.Bounds(ctx)
	if err != nil {
		return nil, lowest, err
	}
	s.path = append(slices.Clip(s.path), n)
	writers := slices.DeleteFunc(slices.Clone(n.writers()), func(w *Edge) bool { return via != nil && !via.mayCarry(w, 0) })
	lowest.Answer = Answer{caughtUp: true}
	for _, w := range writers {
		var f unreadBound
		switch {
		case w != nil:
			f, err = s.firstCopy(ctx, w)
		case len(writers) == 1:
			// Whatever follows is unread, and the lane that asks knows best what it has passed on.
			f, err = s.readUpTo(ctx, n, nil, via, nil)
		default:
			f, err = s.firstOwn(ctx, n, lowest)
		}
		if err != nil {
			return nil, lowest, err
		}
		f.writer = w
		if via == nil || via.mayCarry(w, f.Offset) || f.caughtUp {
			firsts, lowest = append(firsts, f), lower(lowest, f)
		}
	}
	// A lane may have been looked at later than the others, and found a record past their end.
	lowest.Offset = min(lowest.Offset, bounds.End)
	if via != nil && lowest.caughtUp {
		lowest.Offset = bounds.End
	}
	return firsts, lowest, nil
}

// lower returns the earlier unread record. If neither has one, it is the end of what both have read.
func lower(a, b unreadBound) unreadBound {
	known := a.known || b.known
	switch {
	case a.caughtUp && b.caughtUp:
		a.Answer = a.doubting(b.Doubt)
		a.Offset = max(a.Offset, b.Offset)
	case a.caughtUp || !b.caughtUp && b.Offset < a.Offset:
		a = b
	}
	a.known = known
	return a
}

// firstCopy finds the first unread record that a lane has written.
func (s search) firstCopy(ctx context.Context, e *Edge) (f unreadBound, err error) {
	if e.From == nil || slices.Contains(s.path, e.From) {
		var mark int64
		mark, f.known = s.reads.Marks[e]
		f.Answer, err = e.Lane.Next(ctx, mark)
		f.Answer = f.doubting(OutOfReach)
	} else if _, f, err = s.lowest(ctx, e.From, e); err == nil {
		upstream := f.Doubt
		f.Answer, err = e.Lane.Forward(ctx, f.Offset)
		f.Answer = f.doubting(upstream)
	}
	if err != nil {
		return f, err
	}
	downstream, err := s.readUpTo(ctx, e.To, e, nil, nil)
	f.known = f.known || downstream.known
	if downstream.Offset > f.Offset && err == nil {
		f.Answer, err = e.Lane.Next(ctx, downstream.Offset)
		f.Answer = f.doubting(downstream.Doubt)
	}
	return f, err
}

// firstOwn finds the first unread record that the node's own producers wrote, unless best precedes it.
func (s search) firstOwn(ctx context.Context, n *Node, best unreadBound) (unreadBound, error) {
	f, err := s.readUpTo(ctx, n, nil, nil, nil)
	if err != nil {
		return f, err
	}
	bounds, err := n.Log.Bounds(ctx)
	if err != nil {
		return f, err
	}
	if !best.caughtUp {
		bounds.End = min(bounds.End, best.Offset)
	}
	if len(s.path) == 1 {
		bounds.Start = max(bounds.Start, s.reads.Floor)
	}
	own, err := n.nextOwn(ctx, max(f.Offset, bounds.Start), bounds.End)
	if !own.caughtUp {
		own = own.doubting(f.Doubt)
	}
	f.Answer, f.readTo = own, f.Offset
	return f, err
}

// readUpTo returns the offset before which a writer's records have been read, on the node or downstream
// of it. It does not follow the lane called except.
func (s search) readUpTo(ctx context.Context, n *Node, writer, except *Edge, passed []*Node) (f unreadBound, err error) {
	f.Offset, f.known = s.reads.Commits[n]
	passed = append(slices.Clip(passed), n)
	for _, e := range n.out {
		if e == except || slices.Contains(passed, e.To) || !e.surelyCarries(writer) {
			continue
		}
		there, err := s.readUpTo(ctx, e.To, e, nil, passed)
		if err != nil {
			return f, err
		} else if !there.known {
			continue
		}
		here, err := e.Lane.Backward(ctx, there.Offset)
		if err != nil {
			return f, err
		}
		if here.Offset > f.Offset || !f.known {
			f.Offset, f.Doubt, f.known = here.Offset, here.doubting(there.Doubt).Doubt, true
		}
	}
	return f, nil
}

// mayCarry reports whether the lane may have copied records of a writer from a source offset on. The
// chains' filters tell, which stays true when flows come and go.
func (e *Edge) mayCarry(writer *Edge, from int64) bool {
	if writer == nil {
		return true
	}
	from = max(from, writer.Lane.start())
	return writer.Cluster != e.To.Cluster && slices.ContainsFunc(e.Lane.segments, func(s segment) bool {
		return (s.last().Source > from || s.ChainID == e.Lane.newest().ChainID) && !s.drops(writer)
	})
}

// surelyCarries reports whether the lane has copied every record of a writer that it has passed.
func (e *Edge) surelyCarries(writer *Edge) bool {
	return writer == nil || writer.Cluster != e.To.Cluster && !slices.ContainsFunc(e.Lane.history.Chains, func(c journal.Claim) bool {
		return segment{Chain: c.Chain}.drops(writer)
	})
}

func (s segment) drops(writer *Edge) bool {
	return slices.ContainsFunc(writer.Lane.Producers(), func(id int64) bool { return slices.Contains(s.Filter.Echoes, id) })
}

// start returns a target offset that no copy precedes.
func (l *Lane) start() int64 {
	if _, copies := l.gapBefore(0); copies {
		return 0
	}
	return l.segments[0].Target
}
