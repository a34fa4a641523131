package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/kferry/kferry/test/harness"
)

const (
	steadyRate = 5000                 // records a second
	steadyTick = 5 * time.Millisecond // the Java producer's default linger.ms
	perTick    = int(steadyRate * steadyTick / time.Second)
)

// stream is steady traffic into a new topic and out of its copy. A record's key is when it was sent.
type stream struct {
	flow               *harness.Flow
	producer, consumer *kgo.Client
	events             [][]byte
	sent               int
	created            time.Time

	// Compaction may leave only one record of a tick in a partition, so no more than that is counted.
	compacted bool
	lastKeys  [partitions]uint64
}

// newStream makes the topics. A source topic with configs is taken to be compacted.
func (r *rig) newStream(t harness.T, configs ...string) *stream {
	f := r.flow(harness.Unique("steady-"))
	topic := f.Topic(t, "", partitions, configs...)
	r.target.CreateTopic(t, f.Remote(topic), partitions)
	return &stream{
		flow:      f,
		producer:  r.source.NewClient(t, kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ManualFlushing()),
		consumer:  r.target.NewClient(t, kgo.ConsumeTopics(f.Remote(topic))),
		events:    newEvents(),
		created:   time.Now(),
		compacted: len(configs) > 0,
	}
}

// play sends records for a while, and calls meanwhile. It returns their ages once all have arrived.
func (s *stream) play(t harness.T, length time.Duration, meanwhile func()) (ages []time.Duration) {
	ticks := max(1, int(length/steadyTick))
	ctx, cancel := context.WithTimeout(context.Background(), length+harness.Patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.produce(ctx, ticks) })
	count := ticks * perTick
	if s.compacted {
		count = ticks * partitions
	}
	group.Go(func() (err error) {
		ages, err = s.consume(ctx, count)
		return err
	})
	meanwhile()
	harness.Check(t, group.Wait())
	return ages
}

func (s *stream) produce(ctx context.Context, ticks int) error {
	start := time.Now()
	for tick := 0; tick < ticks && ctx.Err() == nil; tick++ {
		time.Sleep(time.Until(start.Add(time.Duration(tick) * steadyTick)))
		key := binary.BigEndian.AppendUint64(nil, uint64(time.Since(s.created)))
		records := make([]*kgo.Record, perTick)
		for i := range records {
			records[i] = &kgo.Record{Partition: int32(s.sent % partitions), Key: key, Value: s.events[s.sent%len(s.events)]}
			s.sent++
		}
		if err := harness.Flush(s.producer, records); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) consume(ctx context.Context, count int) ([]time.Duration, error) {
	ages := make([]time.Duration, 0, count)
	for len(ages) < count {
		fetches := s.consumer.PollFetches(ctx)
		now := time.Since(s.created)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("only %d of %d records arrived: %w", len(ages), count, err)
		}
		fetches.EachRecord(func(record *kgo.Record) {
			key := binary.BigEndian.Uint64(record.Key)
			if !s.compacted || key != s.lastKeys[record.Partition] {
				ages = append(ages, now-time.Duration(key))
			}
			s.lastKeys[record.Partition] = key
		})
	}
	if len(ages) > count {
		return nil, fmt.Errorf("%d records arrived, but only %d were sent", len(ages), count)
	}
	return ages, nil
}
