package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/record/batch"
)

// Padder uses up a partition's offsets.
type Padder struct {
	*Partition
	Admin *kafka.Client // for deletions
}

// LogEnd returns the offset that the next write would get.
func (p Padder) LogEnd(ctx context.Context) (int64, error) { return p.offset(ctx, asDebugger, latest) }

// Padders returns what the leader remembers of the producers of padding.
func (p Padder) Padders(ctx context.Context) ([]batch.ProducerState, error) {
	producers, err := p.producers(ctx)
	return slices.DeleteFunc(statesOf(producers), func(state batch.ProducerState) bool { return !batch.IsPadding(state.ID) }), err
}

// Mark writes markers, and returns once they are replicated. It never sends one twice.
func (p Padder) Mark(ctx context.Context, markers batch.Markers) error {
	_, err := await(ctx, p.cluster.broker(p.Leader).markers[markerQueue(p.Index, markers.Count)], question{Partition: p.Partition, markers: markers})
	return p.cluster.Client.Explain(err, kafka.OnCluster("Alter"))
}

// A broker appends a request's markers one by one on one thread. So long runs have queues of their own, where they
// hold up no lane that needs only a few.
const (
	longRun       = 16
	longRunQueues = 2
)

func markerQueue(partition int32, count int) int32 {
	if count < longRun {
		return 0
	}
	return 1 + partition%longRunQueues
}

// Fill writes a batch, and returns its offset once it is replicated.
func (p Padder) Fill(ctx context.Context, filler batch.Batch) (int64, error) {
	offset, err := p.produce(ctx, filler)
	return offset, p.cluster.explain(err, "Write", p.Topic)
}

// DeleteBefore moves the log's start.
func (p Padder) DeleteBefore(ctx context.Context, offset int64) error {
	err := p.Admin.DeleteRecords(ctx, []kadm.Offset{{Topic: p.Topic, Partition: p.Index, At: offset}})
	if errors.Is(err, kerr.PolicyViolation) {
		return fmt.Errorf("%w: %w", batch.ErrUndeletable, err)
	}
	return err
}

// TryMarkers finds out whether a broker would take markers, and writes none: it sends one to a partition that cannot exist.
func (c *Cluster) TryMarkers(ctx context.Context, broker int32) error {
	for _, key := range []kmsg.Key{kmsg.WriteTxnMarkers, kmsg.DescribeProducers} {
		if !c.Client.Knows(ctx, key) {
			return &problem.Problem{
				Kind:   problem.Offsets,
				Cause:  fmt.Sprintf("%s does not offer the request %s, which identical offsets need", c.Client.Alias, key.Name()),
				Remedy: "set kferry.offsets = translated, or use Apache Kafka 3.0 or later as the target",
			}
		}
	}
	nowhere := Padder{Partition: &Partition{Topic: "kferry-check", Index: -1, Leader: broker, cluster: c}}
	err := nowhere.Mark(ctx, batch.Markers{Producer: batch.FirstMarkerProducer, Count: 1})
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil
	}
	return err
}

// writeMarkers commits, since librdkafka would look for a transaction to abort.
func writeMarkers(ctx context.Context, to kmsg.Requestor, topics [][]question) (answers[struct{}], error) {
	req := kmsg.NewPtrWriteTxnMarkersRequest()
	for _, q := range slices.Concat(topics...) {
		where := []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: q.Topic, Partitions: []int32{q.Index}}}
		for i := range int32(q.markers.Count) {
			req.Markers = append(req.Markers, kmsg.WriteTxnMarkersRequestMarker{
				ProducerID: q.markers.Producer, ProducerEpoch: q.markers.Epoch, CoordinatorEpoch: q.markers.Fence + i*batch.FenceStep, Committed: true, Topics: where,
			})
		}
	}
	resp, err := req.RequestWith(ctx, to)
	if err != nil {
		return nil, err
	}
	answered := answers[struct{}]{}
	for _, marker := range resp.Markers {
		for _, topic := range marker.Topics {
			for _, p := range topic.Partitions {
				if name := (partitionName{topic.Topic, p.Partition}); answered[name].Err == nil {
					answered[name] = coalesce.Result[struct{}]{Err: kerr.ErrorForCode(p.ErrorCode)}
				}
			}
		}
	}
	return answered, nil
}
