package translate

import (
	"context"
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
)

// extend adds the lane's true present position to its points, once. The journal's are seconds behind.
func (l *Lane) extend(ctx context.Context) error {
	bounds, err := l.target.Bounds(ctx)
	if l.extended || err != nil {
		return err
	}
	if last := l.newest().last(); last.Target > bounds.End || cleared(last) < bounds.End {
		if l.beyond, err = l.locate(ctx); unreadable(err) {
			l.beyond = NotWalked
		} else if err != nil {
			return err
		}
	}
	if l.beyond == "" {
		// A progress ends where a batch has vanished, though more may follow.
		more, found, err := l.firstCopyIn(ctx, cleared(l.newest().last()), bounds.End, false)
		if err != nil {
			return err
		} else if found {
			l.beyond = more.doubting(Vanished).Doubt
		}
	}
	l.extended = true
	return nil
}

// locate returns why the position could not be found, if it could not.
func (l *Lane) locate(ctx context.Context) (Doubt, error) {
	var source lane.Source
	if l.source != nil {
		source = l.source.partition
	}
	position, err := lane.Locate(ctx, source, l.target.partition, l.history)
	if position.Claim.Number == 0 {
		return "", err
	}
	l.adopt(position.TargetProgress, position.From)
	switch {
	case position.Blind:
		return NotWalked, nil
	case position.Sequence == position.From.Sequence:
		return "", nil
	case source == nil:
		return OutOfReach, nil
	case !position.Place.Exact:
		return NotWalked, err
	}
	l.adopt(position.TargetProgress, journal.Point{Position: journal.Position{Sequence: position.Sequence, Source: position.Place.Offset, Target: position.Target}, Drift: position.Drift})
	return "", nil
}

// adopt makes a point the newest of the progress's chain, and forgets those that the target has lost.
func (l *Lane) adopt(progress lane.TargetProgress, point journal.Point) {
	l.history.Chains = slices.Clone(l.history.Chains)
	for i, claim := range l.history.Chains {
		points := slices.DeleteFunc(slices.Clone(claim.Points), func(p journal.Point) bool {
			return slices.Contains(progress.Void, journal.PointRecord{Chain: claim.ChainID, Point: p})
		})
		claim.Points = points
		if claim.ChainID == progress.Claim.ChainID && point.Sequence > claim.Furthest().Sequence {
			claim.Points = append(points, point)
		}
		l.history.Chains[i] = claim
	}
	l.segments = segmentsOf(l.history)
}

// Tip is how far a lane has copied. It changes whenever a record is copied.
type Tip struct {
	Source int64 // every record before this offset has been dealt with
	Target int64 // the offset after the last copy
}

// Tip finds how far the lane has come, past its newest point if it can.
func (l *Lane) Tip(ctx context.Context) (Tip, error) {
	err := l.extend(ctx)
	return Tip{Source: l.newest().last().Source, Target: l.afterAll().Offset}, err
}

// doubtIfAhead flags the answer for a group that has read records which are still to be copied.
func (l *Lane) doubtIfAhead(ctx context.Context, answer Answer, offset int64) (Answer, error) {
	copied := l.newest().last().Source
	if l.source != nil && offset > copied {
		bounds, err := l.source.Bounds(ctx)
		if err != nil {
			return answer, err
		}
		offset = min(offset, bounds.End)
	}
	err := l.eachOnSource(ctx, l.newest(), copied, offset, func(r uniformStretch) bool {
		if r.content == records || r.content == unseen {
			answer.Doubt = NotCopied
		}
		return answer.Exact()
	})
	return answer, err
}
