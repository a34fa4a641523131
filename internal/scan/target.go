package scan

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/coalesce"
	"github.com/kferry/kferry/internal/lane"
)

// Target is a partition as a lane's target, on which a denied read is not the end.
type Target struct{ *Partition }

// Read implements lane.Target.
func (t Target) Read(ctx context.Context, offset int64) (lane.Fetch, error) {
	fetch, err := t.Partition.Read(ctx, offset)
	return fetch, markUnreadable(err)
}

// Producers implements lane.Target. They only shorten a scan, so a broker that cannot list them has none.
func (t Target) Producers(ctx context.Context) ([]lane.ProducerState, error) {
	states, err := ask(ctx, t.Partition, "Read", 0, func(b *broker) *coalesce.Queue[question, []lane.ProducerState] { return b.producers })
	if err = markUnreadable(err); errors.Is(err, lane.ErrUnreadable) {
		return nil, err
	}
	return states, nil
}

func markUnreadable(err error) error {
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return fmt.Errorf("%w: %w", lane.ErrUnreadable, err)
	}
	return err
}

func askProducers(ctx context.Context, to *kgo.Broker, topics [][]question) (answers[[]lane.ProducerState], error) {
	req := kmsg.NewPtrDescribeProducersRequest()
	for _, questions := range topics {
		topic := kmsg.DescribeProducersRequestTopic{Topic: questions[0].Topic}
		for _, q := range questions {
			topic.Partitions = append(topic.Partitions, q.Index)
		}
		req.Topics = append(req.Topics, topic)
	}
	resp, err := req.RequestWith(ctx, to)
	if err != nil {
		return nil, err
	}
	answered := answers[[]lane.ProducerState]{}
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			var states []lane.ProducerState
			for _, active := range p.ActiveProducers {
				states = append(states, lane.ProducerState{ID: active.ProducerID, Epoch: int16(active.ProducerEpoch), LastSequence: active.LastSequence})
			}
			answered.set(topic.Topic, p.Partition, states, p.ErrorCode)
		}
	}
	return answered, nil
}
