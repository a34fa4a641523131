package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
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

type caughtUpFigures struct{ median, p99, cpu float64 }

// caughtUp measures how old a record is when a consumer of the target gets it, and at what cost,
// with default settings on both copiers.
func caughtUp(t harness.T, r *rig) []row {
	ours, theirs := both(t, r, func(t harness.T, who copier) caughtUpFigures {
		f := r.flow(harness.Unique("steady-"))
		topic := f.Topic(t, "", partitions)
		r.target.CreateTopic(t, f.Remote(topic), partitions)
		for partition := range int32(partitions) {
			r.source.Produce(t, harness.Numbered(topic, partition, 1)...)
		}
		process := r.start(t, who, "caught-up", f)
		r.target.WaitSize(t, f.Remote(topic), partitions)

		s := stream{
			producer: r.source.NewClient(t, kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ManualFlushing()),
			consumer: r.target.NewClient(t, kgo.ConsumeTopics(f.Remote(topic)), kgo.ConsumeResetOffset(kgo.NewOffset().At(1))),
			events:   newEvents(),
			records:  int(2*r.window/steadyTick+1) * perTick,
			start:    time.Now(),
		}
		ctx, cancel := context.WithTimeout(context.Background(), 2*r.window+harness.Patience)
		defer cancel()
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return s.produce(ctx) })
		group.Go(func() error { return s.consume(ctx) })
		time.Sleep(r.window)
		cpu := cpuShare(t, process, r.window)
		harness.Check(t, group.Wait())
		finish(t, who, process)

		ages := s.ages[len(s.ages)/2:]
		slices.Sort(ages)
		return caughtUpFigures{median: ages[len(ages)/2], p99: ages[len(ages)*99/100], cpu: cpu}
	})
	return []row{
		{measure: "median age, ms", kferry: ours.median, mm2: theirs.median, goal: goal{must: 1}},
		{measure: "99th percentile age, ms", kferry: ours.p99, mm2: theirs.p99, goal: goal{must: 1}},
		{measure: "CPU, % of a core", kferry: ours.cpu, mm2: theirs.cpu, goal: goal{must: 2}},
	}
}

// stream is steady traffic into the source and out of the target. A record's key is when it was sent.
type stream struct {
	producer, consumer *kgo.Client
	events             [][]byte
	records            int
	start              time.Time
	ages               []float64 // in ms, in the order of arrival
}

func (s *stream) produce(ctx context.Context) error {
	for sent := 0; sent < s.records && ctx.Err() == nil; {
		time.Sleep(time.Until(s.start.Add(time.Duration(sent/perTick) * steadyTick)))
		key := binary.BigEndian.AppendUint64(nil, uint64(time.Since(s.start)))
		records := make([]*kgo.Record, perTick)
		for i := range records {
			records[i] = &kgo.Record{Partition: int32(sent % partitions), Key: key, Value: s.events[sent%len(s.events)]}
			sent++
		}
		if err := harness.Flush(s.producer, records); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) consume(ctx context.Context) error {
	s.ages = make([]float64, 0, s.records)
	for len(s.ages) < s.records {
		fetches := s.consumer.PollFetches(ctx)
		now := time.Since(s.start)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("only %d of %d records arrived: %w", len(s.ages), s.records, err)
		}
		fetches.EachRecord(func(record *kgo.Record) {
			age := now - time.Duration(binary.BigEndian.Uint64(record.Key))
			s.ages = append(s.ages, float64(age)/float64(time.Millisecond))
		})
	}
	return nil
}
