package logs

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/record/batch"
)

const (
	appendBytes         = 512 << 10 // of a batch before compression; well under the default max.message.bytes
	plainBytes          = 1 << 10   // a lone value up to this size is not worth a compressor
	appendTimeoutMillis = 5000
)

// Append writes records of kferry's own in order, with acks=all. It never sends one twice: after an
// error they may or may not land, even much later.
func (p *Partition) Append(ctx context.Context, records ...batch.Record) error {
	for len(records) > 0 {
		n, size := 0, 0
		for ; n < len(records); n++ {
			if size += len(records[n].Key) + len(records[n].Value); size > appendBytes && n > 0 {
				break
			}
		}
		spec := batch.Spec{Stamp: batch.Stamp{Producer: batch.NoProducer}}
		if n > 1 || len(records[0].Value) > plainBytes {
			spec.Codec = batch.LZ4
		}
		if err := p.Send(ctx, batch.Build(spec, records[:n])); err != nil {
			return err
		}
		records = records[n:]
	}
	return nil
}

// Send is Append for one batch.
func (p *Partition) Send(ctx context.Context, built batch.Batch) error {
	_, err := p.produce(ctx, built)
	return p.cluster.explain(err, "Write", p.Topic)
}

// produce goes straight to the broker, since the client's producer would retry.
func (p *Partition) produce(ctx context.Context, built batch.Batch) (offset int64, err error) {
	req := kmsg.NewPtrProduceRequest()
	req.Acks, req.TimeoutMillis = -1, appendTimeoutMillis
	req.Topics = []kmsg.ProduceRequestTopic{{
		Topic: p.Topic, TopicID: p.TopicID,
		Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: p.Index, Records: built}},
	}}
	resp, err := req.RequestWith(ctx, p.cluster.broker(p.Leader))
	if err != nil {
		return 0, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return 0, errUnanswered
	}
	result := resp.Topics[0].Partitions[0]
	return result.BaseOffset, kafka.BrokerError(result.ErrorCode, result.ErrorMessage)
}
