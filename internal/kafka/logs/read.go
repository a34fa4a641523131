package logs

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/record/batch"
)

// One round of reads is all that a broker's readers hold at a time.
const (
	roundBytes     = 4 << 20
	partitionBytes = 1 << 20
)

// An empty answer below the end is asked for again so many times, each with a longer wait.
const (
	emptyReads    = 4
	firstReadWait = 500 * time.Millisecond
	// RemoteReadWait is the longest that a broker gets for a read from tiered storage.
	RemoteReadWait = 5 * time.Second
)

// Read is Fetch for a reader who sees open and aborted transactions too.
func (p *Partition) Read(ctx context.Context, offset int64) (batch.Fetch, error) {
	return p.Fetch(ctx, offset, batch.Uncommitted)
}

// Fetch returns about a megabyte of batches from an offset on, without waiting for more. The data may
// be shared with other callers, and must not be changed. It has no batch only if the log has none there.
func (p *Partition) Fetch(ctx context.Context, offset int64, isolation batch.Isolation) (batch.Fetch, error) {
	fetch, err := p.fetch(ctx, offset, isolation)
	if err == nil && !fetch.HasBatch() && offset < fetch.End {
		err = p.confirmEmpty(ctx, fetch, isolation)
	}
	return fetch, err
}

func (p *Partition) fetch(ctx context.Context, offset int64, isolation batch.Isolation) (batch.Fetch, error) {
	return ask(ctx, p, "Read", offset, func(b *broker) *coalesce.Queue[question, batch.Fetch] { return b.reads[isolation] })
}

// FetchOf returns a partition's part of a fetch response.
func FetchOf(isolation batch.Isolation, offset int64, p *kmsg.FetchResponseTopicPartition) batch.Fetch {
	fetch := batch.Fetch{Offset: offset, Data: p.RecordBatches, End: p.HighWatermark}
	if isolation == batch.Committed && p.LastStableOffset >= 0 {
		fetch.End, fetch.Held = p.LastStableOffset, max(p.HighWatermark-p.LastStableOffset, 0)
	}
	for _, aborted := range p.AbortedTransactions {
		fetch.Aborted = append(fetch.Aborted, batch.Aborted{Producer: aborted.ProducerID, FirstOffset: aborted.FirstOffset})
	}
	return fetch
}

type readKind batch.Isolation

func (kind readKind) ask(ctx context.Context, to kmsg.Requestor, topics [][]question) (answers[batch.Fetch], error) {
	req := kmsg.NewPtrFetchRequest()
	req.MaxBytes, req.IsolationLevel = roundBytes, int8(kind)
	// With no least size, a broker spends the wait only on a remote read. The first question has waited longest.
	req.MaxWaitMillis = int32(min(firstReadWait<<min(topics[0][0].deferred, emptyReads), RemoteReadWait).Milliseconds())
	names, asked := map[topicid.ID]string{}, map[partitionName]question{}
	for _, questions := range topics {
		topic := kmsg.FetchRequestTopic{Topic: questions[0].Topic, TopicID: questions[0].TopicID}
		names[topic.TopicID] = topic.Topic
		for _, q := range questions {
			p := kmsg.NewFetchRequestTopicPartition()
			p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = q.Index, q.Epoch, q.about, partitionBytes
			topic.Partitions, asked[partitionName{q.Topic, q.Index}] = append(topic.Partitions, p), q
		}
		req.Topics = append(req.Topics, topic)
	}
	resp, err := req.RequestWith(ctx, to)
	if err != nil {
		return nil, err
	}

	answered, anyBatch := answers[batch.Fetch]{}, false
	for _, topic := range resp.Topics {
		if topic.Topic == "" {
			topic.Topic = names[topic.TopicID]
		}
		for i, p := range topic.Partitions {
			fetch := FetchOf(batch.Isolation(kind), asked[partitionName{topic.Topic, p.Partition}].about, &topic.Partitions[i])
			answered.set(topic.Topic, p.Partition, fetch, p.ErrorCode)
			anyBatch = anyBatch || fetch.HasBatch()
		}
	}
	// Only the first partition with data is sure of a whole batch, and not even that if it comes from
	// tiered storage and is slow. So an empty answer below the end is asked for again.
	for name, answer := range answered {
		doubted := anyBatch || asked[name].deferred < emptyReads
		if fetch := answer.Value; doubted && answer.Err == nil && !fetch.HasBatch() && fetch.Offset < fetch.End {
			answered[name] = coalesce.Result[batch.Fetch]{Err: errDeferred}
		}
	}
	return answered, nil
}

// Spans visits the stretches of the log that begin from one offset up to another, as a filter sees them,
// until visit returns false. The last may reach past to. It returns the offset at which it stopped,
// which is before to if the readable log ends first.
func (p *Partition) Spans(ctx context.Context, from, to int64, filter batch.Filter, visit func(batch.Span) bool) (int64, error) {
	var packer batch.Packer
	var spans []batch.Span
	for from < to {
		fetch, err := p.Fetch(ctx, from, filter.Isolation())
		if err != nil {
			return from, err
		}
		var corruption *batch.Corruption
		spans, corruption = batch.Sift(spans[:0], fetch, filter, &packer)
		if len(spans) == 0 && corruption == nil {
			return max(from, min(fetch.End, to)), nil
		}
		for _, span := range spans {
			if span.From >= to || !visit(span) {
				return span.From, nil
			}
			from = span.To
		}
		if corruption != nil && from < to {
			return from, p.Corrupt(from, corruption.Err)
		}
	}
	return from, nil
}

// Walk is Spans that also opens the batches. It visits each stretch first with no record, and then with each
// of its records that passes the filter. A record's bytes last only until visit returns.
func (p *Partition) Walk(ctx context.Context, from, to int64, filter batch.Filter, visit func(batch.Span, *batch.Record) bool) (int64, error) {
	var packer batch.Packer
	var unreadable error
	var record batch.Record // one for the walk, since visit makes it escape
	reached, err := p.Spans(ctx, from, to, filter, func(span batch.Span) bool {
		more := visit(span, nil)
		if more && span.Keep {
			unreadable = packer.Records(span.Batch, func(r batch.Record) bool {
				if r.Offset >= span.From && r.Offset < to {
					record = r
					more = visit(span, &record)
				}
				return more && r.Offset < to
			})
		}
		return more && unreadable == nil
	})
	if unreadable != nil {
		err = p.Corrupt(reached, unreadable)
	}
	return min(reached, max(to, from)), err
}

// Each is Walk for the records alone.
func (p *Partition) Each(ctx context.Context, from, to int64, filter batch.Filter, visit func(batch.Record) bool) (int64, error) {
	return p.Walk(ctx, from, to, filter, func(_ batch.Span, r *batch.Record) bool { return r == nil || visit(*r) })
}

// Records is Each for all the records that a consumer would see.
func (p *Partition) Records(ctx context.Context, from, to int64, isolation batch.Isolation, visit func(batch.Record)) (int64, error) {
	return p.Each(ctx, from, to, batch.Filter{Committed: isolation == batch.Committed}, func(r batch.Record) bool {
		visit(r)
		return true
	})
}

// Corrupt explains a batch that cannot be read.
func (p *Partition) Corrupt(offset int64, err error) error {
	return &problem.Problem{
		Kind:   problem.CorruptBatch,
		Cause:  fmt.Sprintf("topic %s partition %d on %s is corrupt at offset %d: %v", p.Topic, p.Index, p.cluster.Client.Alias, offset, err),
		Remedy: "move the partition's leader to a replica with a sound copy",
		Err:    err,
	}
}

// FetchAt returns Fetch at one isolation level.
func (p *Partition) FetchAt(isolation batch.Isolation) func(context.Context, int64) (batch.Fetch, error) {
	return func(ctx context.Context, offset int64) (batch.Fetch, error) { return p.Fetch(ctx, offset, isolation) }
}
