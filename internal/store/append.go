package store

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/batch"
	"github.com/kferry/kferry/internal/coalesce"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/scan"
)

const (
	batchBytes    = 512 << 10 // before compression; well under the default max.message.bytes
	timeoutMillis = 5000
)

// Append writes records in order, with acks=all. It never sends one twice, which is what makes a claim
// safe: after an error they may or may not land, even much later. View shows them after a Sync.
func (s *Store) Append(ctx context.Context, records ...journal.Record) error {
	if len(records) == 0 {
		return nil
	}
	encoded := make([]batch.Record, len(records))
	now := time.Now().UnixMilli()
	for i, record := range records {
		key, value, err := journal.Encode(record)
		if err != nil {
			return err
		}
		encoded[i] = batch.Record{Timestamp: now, Key: key, Value: value}
	}
	_, err := s.appends.Do(ctx, &encoded)
	return err
}

func (s *Store) write(ctx context.Context, appends []*[]batch.Record) ([]coalesce.Result[struct{}], error) {
	var batches [][]batch.Record
	size := batchBytes
	for _, records := range appends {
		for _, r := range *records {
			if size += len(r.Key) + len(r.Value); size > batchBytes {
				batches, size = append(batches, nil), len(r.Key)+len(r.Value)
			}
			batches[len(batches)-1] = append(batches[len(batches)-1], r)
		}
	}
	err := s.withLeader(ctx, func(p *scan.Partition) error {
		for _, records := range batches {
			if err := s.produce(ctx, p, records); err != nil {
				return s.cluster.Client.Explain(err, kafka.Need{Operation: "Write", Resource: "Topic", Name: s.topic})
			}
		}
		return nil
	})
	return make([]coalesce.Result[struct{}], len(appends)), err
}

// produce goes straight to the broker, since the client's producer would retry.
func (s *Store) produce(ctx context.Context, p *scan.Partition, records []batch.Record) error {
	built := batch.Build(batch.Spec{LeaderEpoch: -1, Stamp: batch.Stamp{Producer: batch.NoProducer}, Codec: batch.LZ4}, records)
	req := kmsg.NewPtrProduceRequest()
	req.Acks, req.TimeoutMillis = -1, timeoutMillis
	req.Topics = []kmsg.ProduceRequestTopic{{Topic: s.topic, TopicID: s.id, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: built}}}}
	resp, err := req.RequestWith(ctx, s.cluster.Client.Broker(int(p.Leader)))
	if err != nil {
		return err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return errors.New("the broker's answer to a write has no result")
	}
	result := resp.Topics[0].Partitions[0]
	return kafka.BrokerError(result.ErrorCode, result.ErrorMessage)
}
