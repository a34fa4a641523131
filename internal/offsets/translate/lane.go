package translate

import (
	"context"
	"math"
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/mm2"
)

// Syncs returns MirrorMaker 2's offset syncs for a lane, in ascending order.
type Syncs func(ctx context.Context) ([]mm2.OffsetSync, error)

// Lane translates across one lane, as of one history. It is not safe for concurrent use.
type Lane struct {
	history        journal.History
	source, target *Log
	syncs          Syncs
	back           *Lane // see Against
	segments       []segment
	extended       bool  // the target has been searched for what lies past the newest point
	beyond         Doubt // why copies may lie past the last segment, once extended
}

// NewLane returns a Lane. The history must have a chain. Without a source, offsets round down to the
// journal's points where arithmetic fails. syncs may be nil.
func NewLane(history journal.History, source, target *Log, syncs Syncs) *Lane {
	return &Lane{history: history, source: source, target: target, syncs: syncs, segments: segmentsOf(history)}
}

// segment is a chain, as far as its positions are known.
type segment struct {
	journal.Chain
	points []journal.Point // from its beginning
	intact int64           // from here on the source no longer has the records that the chain read
}

func (s segment) last() journal.Point { return s.points[len(s.points)-1] }

// inherits reports whether the copies before the segment are another tool's, or were restored from a backup.
func (s segment) inherits() bool {
	return s.Origin == journal.OriginMM2 || s.Origin == journal.OriginReset
}

// cleared is the target offset before which a point's next record cannot lie.
func cleared(p journal.Point) int64 { return max(p.Target, p.Scanned) }

func segmentsOf(history journal.History) []segment {
	var segments []segment
	for i, claim := range history.Chains {
		// A bare claim may be a stale worker's, but why it starts where it does is a fact.
		if len(claim.Points) == 0 && claim.Origin == "" && i > 0 {
			continue
		}
		if claim.Origin == journal.OriginRewound {
			for j := range segments {
				segments[j].intact = min(segments[j].intact, claim.Start)
			}
		}
		points := append([]journal.Point{claim.Beginning()}, claim.Points...)
		segments = append(segments, segment{Chain: claim.Chain, points: points, intact: math.MaxInt64})
	}
	return segments
}

func (l *Lane) newest() segment { return l.segments[len(l.segments)-1] }

// Forward returns the target offset of the first copy whose source offset is at least the given one. If
// there is none yet, that is the offset after the last copy. It is always within the target's log.
func (l *Lane) Forward(ctx context.Context, offset int64) (Answer, error) {
	answer, err := l.resolve(ctx, func() (Answer, error) { return l.forward(ctx, offset) })
	if err == nil && answer.caughtUp {
		answer, err = l.doubtIfAhead(ctx, answer, offset)
	}
	if err == nil && answer.caughtUp {
		answer, err = l.pastPadding(ctx, answer, offset)
	}
	if err != nil {
		return Answer{}, err
	}
	return within(ctx, l.target, answer)
}

// Backward returns the source offset of the first copy whose target offset is at least the given one.
// If there is none, that is the next offset to be copied. It is always within the source's log.
func (l *Lane) Backward(ctx context.Context, offset int64) (Answer, error) {
	answer, err := l.resolve(ctx, func() (Answer, error) { return l.backward(ctx, offset) })
	if err != nil || l.source == nil {
		return answer, err
	}
	return within(ctx, l.source, answer)
}

// Next returns the target offset of the first copy at or after a target offset, which passes over
// what other writers have put there.
func (l *Lane) Next(ctx context.Context, offset int64) (Answer, error) {
	bounds, err := l.target.Bounds(ctx)
	if err != nil {
		return Answer{}, err
	}
	found, err := l.findOnTarget(ctx, offset, false)
	if err == nil && found.caughtUp {
		// Past the newest point the producer id tells, with no need of the source.
		answer, ok, err := l.firstCopyIn(ctx, max(offset, cleared(l.newest().last())), bounds.End, false)
		if ok || err != nil {
			return answer, err
		}
		found.Offset = max(found.Offset, offset)
	}
	if err != nil {
		return Answer{}, err
	}
	return within(ctx, l.target, found.Answer)
}

// resolve asks again if the answer lay past the journal's newest point. Most do not, and cost no search.
func (l *Lane) resolve(ctx context.Context, ask func() (Answer, error)) (Answer, error) {
	bounds, err := l.target.Bounds(ctx)
	if err != nil {
		return Answer{}, err
	}
	if truncated := l.newest().last().Target > bounds.End; !l.extended && !truncated {
		if answer, err := ask(); err != nil || !answer.caughtUp {
			return answer, err
		}
	}
	if err := l.extend(ctx); err != nil {
		return Answer{}, err
	}
	answer, err := ask()
	if answer.caughtUp && l.beyond != "" {
		answer.caughtUp, answer.Doubt = false, l.beyond
	}
	return answer, err
}

func within(ctx context.Context, log *Log, answer Answer) (Answer, error) {
	bounds, err := log.Bounds(ctx)
	if answer.Offset < bounds.Start && !answer.caughtUp {
		answer = answer.doubting(Expired)
	} else if answer.Offset > bounds.End {
		answer.Doubt = NotCopied // when the log was looked at; it has grown since
	}
	answer.Offset = min(max(answer.Offset, bounds.Start), bounds.End)
	return answer, err
}

func (l *Lane) forward(ctx context.Context, offset int64) (answer Answer, err error) {
	var doubt Doubt
	at := slices.IndexFunc(l.segments, func(s segment) bool { return offset < s.last().Source })
	if at < 0 {
		return l.afterAll(), nil
	}
	for _, later := range l.segments[at+1:] {
		if later.Start < offset {
			// Nothing tells which of the two copies the group has read.
			answer, err = l.forward(ctx, later.Start)
			return answer.doubting(Repeated), err
		}
	}
	for _, s := range l.segments[at:] {
		var sequence int64
		if offset < s.Start {
			found, ok, err := l.forwardInGap(ctx, at, offset)
			if ok || err != nil {
				return found.doubting(doubt), err
			}
		} else if s.keeps(offset) {
			if s.last().Sequence > 0 && offset < s.last().Target {
				return Answer{Offset: offset, Doubt: doubt}, nil
			}
			sequence = s.last().Sequence
		} else if sequence, doubt, err = l.sequenceAt(ctx, s, offset, doubt); err != nil {
			return answer, err
		}
		if sequence < s.last().Sequence {
			answer, err = l.targetOf(ctx, s, sequence)
			return answer.doubting(doubt), err
		}
		at++
	}
	return l.afterAll(), nil
}

// afterAll is the answer for a group that has read every copy.
func (l *Lane) afterAll() Answer {
	if l.beyond != "" {
		return Answer{Offset: cleared(l.newest().last()), caughtUp: true}
	}
	for _, s := range slices.Backward(l.segments) {
		if s.last().Sequence > 0 || s.inherits() {
			return Answer{Offset: s.last().Target, caughtUp: true}
		}
	}
	return Answer{Offset: l.segments[0].Target, caughtUp: true}
}

func (l *Lane) backward(ctx context.Context, offset int64) (answer Answer, err error) {
	found, err := l.findOnTarget(ctx, offset, true)
	switch {
	case err != nil:
		return answer, err
	case found.caughtUp:
		last := l.newest().last()
		answer = Answer{Offset: last.Source, caughtUp: true}
		bounds, err := l.target.Bounds(ctx)
		if cleared(last) < bounds.Start {
			answer.Doubt = Vanished // later copies may have been read, and deleted before a point was written
		}
		return answer, err
	case found.inGap:
		answer, err = l.backwardInGap(ctx, found.segment, offset)
	case found.Exact() && l.segments[found.segment].keeps(offset) && l.segments[found.segment].keeps(found.Offset) && found.sequenceDoubt == "":
		answer = found.Answer
	default:
		answer, err = l.sourceOf(ctx, l.segments[found.segment], found.sequence)
		answer = answer.doubting(found.sequenceDoubt)
	}
	for _, later := range l.segments[found.segment+1:] {
		if later.Start < answer.Offset {
			answer = Answer{Offset: later.Start, Doubt: Repeated}
		}
	}
	if slices.ContainsFunc(l.segments[:found.segment], func(earlier segment) bool { return earlier.last().Source > answer.Offset }) {
		answer = answer.doubting(Repeated)
	}
	return answer, err
}

// Producers returns the producer ids that the lane's chains have used.
func (l *Lane) Producers() (ids []int64) {
	for _, claim := range l.history.Chains {
		if claim.Producer >= 0 && !slices.Contains(ids, claim.Producer) {
			ids = append(ids, claim.Producer)
		}
	}
	return ids
}
