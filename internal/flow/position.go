package flow

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/lane"
)

// LaneOf names the lane between two partitions.
func LaneOf(source, target *logs.Partition) journal.Lane {
	return journal.Lane{Topic: source.Topic, TopicID: source.TopicID, Target: target.Topic, TargetID: target.TopicID, Partition: source.Index}
}

// A lane has no position once one of its topics is gone, even if another has taken its name.
var (
	ErrCopyDeleted   = errors.New("its copy was deleted")
	ErrSourceDeleted = errors.New("the topic that was copied has been deleted")
)

// Position finds where a lane stands, as a worker that took it over would. The history must have a chain.
func (f *Flow) Position(ctx context.Context, history journal.History) (lane.Position, error) {
	id := history.Lane
	source, err := f.From.Logs.Partition(ctx, id.Topic, id.Partition)
	if err != nil {
		return lane.Position{}, err
	}
	if !source.TopicID.Matches(id.TopicID) {
		return lane.Position{}, ErrSourceDeleted
	}
	return f.locate(ctx, source, history)
}

// PositionOnTarget is Position without the source. On that side it knows only the journal's newest point.
func (f *Flow) PositionOnTarget(ctx context.Context, history journal.History) (lane.Position, error) {
	return f.locate(ctx, nil, history)
}

func (f *Flow) locate(ctx context.Context, source lane.Source, history journal.History) (lane.Position, error) {
	id := history.Lane
	target, err := f.To.Logs.Partition(ctx, id.Target, id.Partition)
	if errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && !target.TopicID.Matches(id.TargetID) {
		return lane.Position{}, ErrCopyDeleted
	} else if err != nil {
		return lane.Position{}, err
	}
	return lane.Locate(ctx, source, logs.Target{Partition: target}, history)
}

// Drifts returns what the journal has of the lanes that are to keep offsets identical, and have not.
func (f *Flow) Drifts(state *journal.State) []journal.DriftedLane {
	if !f.MayKeepOffsets() {
		return nil
	}
	return slices.DeleteFunc(state.Drifts(), func(d journal.DriftedLane) bool {
		return !f.KeepsOffsets(d.Lane.Topic, d.Lane.Target) || state.IsDeleted(d.Lane.Topic)
	})
}
