package lane

import (
	"context"

	"github.com/kferry/kferry/internal/journal"
)

// Position is where a lane stands, on both sides.
type Position struct {
	TargetProgress
	Place SourcePosition
	Drift journal.Drift
}

// Locate finds where a lane stands, as a worker that takes it over does. The history must have a chain.
//
// Without a source, the place is that of the newest point which the target bears out. If only the source
// fails, that position comes with the error.
func Locate(ctx context.Context, source Source, target Target, history journal.History) (Position, error) {
	progress, err := scanTarget(ctx, target, history)
	if err != nil {
		return Position{}, err
	}
	atPoint := positionAt(progress, SourcePosition{Offset: progress.From.Source, Exact: progress.Sequence == progress.From.Sequence && !progress.Blind})
	if source == nil {
		return atPoint, nil
	}
	place, err := walkSource(ctx, source, history, progress)
	if err != nil {
		return atPoint, err
	}
	return positionAt(progress, place), nil
}

func positionAt(progress TargetProgress, place SourcePosition) Position {
	return Position{progress, place, driftAt(progress, place)}
}

// Recorded is the position that the journal alone gives, for when the target cannot be asked.
func Recorded(history journal.History) Position {
	claim := history.Chains[history.Current()]
	progress := startRun(claim, claim.Furthest())
	progress.Blind = true
	return positionAt(progress, SourcePosition{Offset: progress.From.Source})
}
