package move

import (
	"context"
	"slices"

	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/schemas"
)

// lookAtSchemas returns what the target's registry lacks for the topics that move, or that the groups read.
func (mover *Mover) lookAtSchemas(ctx context.Context, selection Selection, facts readiness.Facts) (findings []readiness.Finding, err error) {
	if !mover.flow.Schemas.Enabled {
		return nil, nil
	}
	if mover.schemas == nil {
		if mover.schemas, err = schemas.Open(mover.flow); err != nil {
			return nil, err
		}
	}
	var topics []string
	for _, t := range withTopicsRead(facts.Topics, facts.Groups) {
		topics = append(topics, t.Name)
	}
	findings, err = mover.schemas.Findings(ctx)
	return slices.DeleteFunc(findings, func(f readiness.Finding) bool { return !selection.concerns(f.Subject, nil, f.Topics, nil, topics) }), err
}

// openSubjects has the subjects of the topics that have moved take registrations.
func (mover *Mover) openSubjects(ctx context.Context) (int, error) {
	if mover.schemas != nil {
		return mover.schemas.Depart(ctx)
	}
	return schemas.FollowMoves(ctx, mover.flow)
}
