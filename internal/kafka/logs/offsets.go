package logs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/record/batch"
)

// offsetKind is who asks for an offset, which decides how much of the log counts.
type offsetKind int

const (
	asConsumer offsetKind = iota
	asCommittedConsumer
	asDebugger // sees what is not replicated yet
	offsetKinds
)

const (
	latest   = -1
	earliest = -2
)

func (kind offsetKind) ask(ctx context.Context, to kmsg.Requestor, topics [][]question) (answers[int64], error) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.TimeoutMillis = 5000
	switch kind {
	case asCommittedConsumer:
		req.IsolationLevel = int8(batch.Committed)
	case asDebugger:
		req.ReplicaID = -2
	}
	for _, questions := range topics {
		topic := kmsg.ListOffsetsRequestTopic{Topic: questions[0].Topic}
		for _, q := range questions {
			topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: q.Index, CurrentLeaderEpoch: q.Epoch, Timestamp: q.about})
		}
		req.Topics = append(req.Topics, topic)
	}
	resp, err := req.RequestWith(ctx, to)
	if err != nil {
		return nil, err
	}
	answered := answers[int64]{}
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			answered.set(topic.Topic, p.Partition, p.Offset, p.ErrorCode)
		}
	}
	return answered, nil
}

func (p *Partition) offset(ctx context.Context, kind offsetKind, timestamp int64) (int64, error) {
	return ask(ctx, p, "Describe", timestamp, func(b *broker) *coalesce.Queue[question, int64] { return b.offsets[kind] })
}

// Start returns the log's first offset.
func (p *Partition) Start(ctx context.Context) (int64, error) {
	return p.offset(ctx, asConsumer, earliest)
}

// End returns the end of what a consumer can read: the high watermark, or the last stable offset.
func (p *Partition) End(ctx context.Context, isolation batch.Isolation) (int64, error) {
	if isolation == batch.Committed {
		return p.offset(ctx, asCommittedConsumer, latest)
	}
	return p.offset(ctx, asConsumer, latest)
}

// Stable returns the last stable offset, and whether a transaction is open.
func (p *Partition) Stable(ctx context.Context) (stable int64, open bool, err error) {
	// In this order, only a transaction can keep the stable offset behind.
	end, err := p.End(ctx, batch.Uncommitted)
	if err == nil {
		stable, err = p.End(ctx, batch.Committed)
	}
	return stable, stable < end, err
}

// OffsetAt returns the first offset with a timestamp at or after t, or -1 if there is none.
func (p *Partition) OffsetAt(ctx context.Context, t time.Time) (int64, error) {
	return p.offset(ctx, asConsumer, max(t.UnixMilli(), 0))
}

// OffsetOf returns the offset at which a reader begins who is told to start somewhere.
func (p *Partition) OffsetOf(ctx context.Context, start config.Start, isolation batch.Isolation) (int64, error) {
	if start.Ago > 0 {
		start.Time = time.Now().Add(-start.Ago)
	}
	if !start.Latest && start.Time.IsZero() {
		return p.Start(ctx)
	}
	// The end is read first, so that a record written between the two questions is not passed over.
	end, err := p.End(ctx, isolation)
	if err != nil || start.Time.IsZero() {
		return end, err
	}
	offset, err := p.OffsetAt(ctx, start.Time)
	if offset < 0 {
		offset = end
	}
	return offset, err
}

// Bounds returns the log's start and its high watermark.
func (p *Partition) Bounds(ctx context.Context) (bounds batch.Bounds, err error) {
	if bounds.Start, err = p.Start(ctx); err == nil {
		bounds.End, err = p.End(ctx, batch.Uncommitted)
	}
	return bounds, err
}

// settleTimeout is how long replicas may take before the wait is reported and begun again.
const settleTimeout = 5 * time.Second

// Settle notes the end of the log, and returns its bounds once the high watermark has reached that end.
func (p *Partition) Settle(ctx context.Context) (bounds batch.Bounds, err error) {
	if bounds.End, err = p.offset(ctx, asDebugger, latest); err != nil {
		return bounds, err
	}
	deadline := time.Now().Add(settleTimeout)
	for pause := time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		replicated, err := p.End(ctx, batch.Uncommitted)
		if err != nil && !errors.Is(err, kerr.OffsetNotAvailable) {
			return bounds, err
		}
		if err == nil && replicated >= bounds.End {
			break
		}
		if time.Now().After(deadline) {
			return bounds, &problem.Problem{
				Kind:   problem.UnderMinISR,
				Cause:  fmt.Sprintf("the last writes to topic %s on %s are not being replicated", p.Topic, p.cluster.Client.Alias),
				Remedy: "bring back the partition's followers; 'kferry topics --describe --under-replicated-partitions' lists them",

				Settling: true, // the followers of a new partition may not have begun to fetch
			}
		}
		if !wait.For(ctx, pause) {
			return bounds, ctx.Err()
		}
	}
	bounds.Start, err = p.Start(ctx)
	return bounds, err
}

// LeaderEpoch returns the epoch of the partition's leader.
func (p *Partition) LeaderEpoch() int32 { return p.Epoch }

type epochEnd struct {
	epoch int32
	end   int64
}

// EpochEnd returns the highest leader epoch up to the given one that the leader knows, and the offset after it.
func (p *Partition) EpochEnd(ctx context.Context, epoch int32) (int32, int64, error) {
	found, err := ask(ctx, p, "Describe", int64(epoch), func(b *broker) *coalesce.Queue[question, epochEnd] { return b.epochEnds })
	return found.epoch, found.end, err
}

func askEpochEnds(ctx context.Context, to kmsg.Requestor, topics [][]question) (answers[epochEnd], error) {
	req := kmsg.NewPtrOffsetForLeaderEpochRequest()
	req.ReplicaID = -1
	for _, questions := range topics {
		topic := kmsg.OffsetForLeaderEpochRequestTopic{Topic: questions[0].Topic}
		for _, q := range questions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: q.Index, CurrentLeaderEpoch: q.Epoch, LeaderEpoch: int32(q.about)})
		}
		req.Topics = append(req.Topics, topic)
	}
	resp, err := req.RequestWith(ctx, to)
	if err != nil {
		return nil, err
	}
	answered := answers[epochEnd]{}
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			answered.set(topic.Topic, p.Partition, epochEnd{p.LeaderEpoch, p.EndOffset}, p.ErrorCode)
		}
	}
	return answered, nil
}
