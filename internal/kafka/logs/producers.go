package logs

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/record/batch"
)

// Transaction is a producer's open transaction in one partition.
type Transaction struct {
	Producer int64
	Epoch    int16
	First    int64 // its first offset, which retention may have deleted
}

// OldestTransaction returns the open transaction that began first, or nil. It needs Read on the topic,
// and brokers of Kafka 3.0 or later.
func (p *Partition) OldestTransaction(ctx context.Context) (oldest *Transaction, err error) {
	producers, err := p.producers(ctx)
	for _, active := range producers {
		if first := active.CurrentTxnStartOffset; first >= 0 && (oldest == nil || first < oldest.First) {
			oldest = &Transaction{Producer: active.ProducerID, Epoch: int16(active.ProducerEpoch), First: first}
		}
	}
	return oldest, err
}

// LastTimestamps returns the timestamp of the last batch of each idempotent producer that the leader remembers.
func (p *Partition) LastTimestamps(ctx context.Context) (map[int64]int64, error) {
	producers, err := p.producers(ctx)
	last := map[int64]int64{}
	for _, active := range producers {
		if !batch.IsPadding(active.ProducerID) {
			last[active.ProducerID] = active.LastTimestamp
		}
	}
	return last, err
}

type activeProducers = []kmsg.DescribeProducersResponseTopicPartitionActiveProducer

func (p *Partition) producers(ctx context.Context) (activeProducers, error) {
	return ask(ctx, p, "Read", 0, func(b *broker) *coalesce.Queue[question, activeProducers] { return b.producers })
}

func askProducers(ctx context.Context, to kmsg.Requestor, topics [][]question) (answers[activeProducers], error) {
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
	answered := answers[activeProducers]{}
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			answered.set(topic.Topic, p.Partition, p.ActiveProducers, p.ErrorCode)
		}
	}
	return answered, nil
}
