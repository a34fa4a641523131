package translate

import (
	"context"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// Where a lane has kept offsets identical, an offset is its own translation, and that needs neither a walk nor the source.

// keeps reports whether an offset means the same on both sides, in a segment that reaches it.
func (s segment) keeps(offset int64) bool {
	return s.Identical && offset >= s.Start && !s.last().Drift.Covers(offset)
}

// pastPadding moves a group that has read every copy over the padding that follows, up to its offset on the source.
func (l *Lane) pastPadding(ctx context.Context, answer Answer, offset int64) (Answer, error) {
	if s := l.newest(); !answer.Exact() || !s.Identical || s.last().Drift.IsOpen() {
		return answer, nil
	}
	bounds, err := l.target.Bounds(ctx)
	if err != nil {
		return answer, err
	}
	answer.Offset = max(answer.Offset, bounds.Start)
	err = l.target.each(ctx, answer.Offset, min(offset, bounds.End, answer.Offset+countedOffsets), batch.Uncommitted, func(r uniformStretch) bool {
		if r.content == nothing || r.content == hole {
			answer.Offset = r.to
		}
		return answer.Offset == r.to
	})
	return answer, err
}

// Alignment is how the offsets of a lane's two sides stand to each other.
type Alignment struct {
	Identical bool // its newest chain keeps them so
	Drift     journal.Drift
	TargetEnd int64
}

// Alignment looks past the lane's newest point if it can.
func (l *Lane) Alignment(ctx context.Context) (Alignment, error) {
	if err := l.extend(ctx); err != nil {
		return Alignment{}, err
	}
	bounds, err := l.target.Bounds(ctx)
	return Alignment{l.newest().Identical, l.newest().last().Drift, bounds.End}, err
}
