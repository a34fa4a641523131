package logs

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/record/batch"
)

// Target is a partition as a lane's target, on which a denied read is not the end.
type Target struct{ *Partition }

// Read marks a denial as batch.ErrUnreadable.
func (t Target) Read(ctx context.Context, offset int64) (batch.Fetch, error) {
	fetch, err := t.Partition.Read(ctx, offset)
	return fetch, markUnreadable(err)
}

// Producers returns what the leader remembers of each producer. They only shorten a scan, so a broker that cannot list them has none.
func (t Target) Producers(ctx context.Context) ([]batch.ProducerState, error) {
	producers, err := t.producers(ctx)
	if err = markUnreadable(err); errors.Is(err, batch.ErrUnreadable) {
		return nil, err
	}
	return statesOf(producers), nil
}

func statesOf(producers activeProducers) (states []batch.ProducerState) {
	for _, active := range producers {
		states = append(states, batch.ProducerState{ID: active.ProducerID, Epoch: int16(active.ProducerEpoch), LastSequence: active.LastSequence, Fence: active.CoordinatorEpoch})
	}
	return states
}

func markUnreadable(err error) error {
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return fmt.Errorf("%w: %w", batch.ErrUnreadable, err)
	}
	return err
}
