package main

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

const (
	frozenBacklog     = 2 << 30 // bytes
	frozenRecordBytes = 16 << 10
	frozenFor         = 45 * time.Second
	frozenMemoryLimit = 256e6 / (1 << 20) // MiB
)

// frozen measures kferry's peak memory when the target stops answering early in a backlog of gigabytes.
func frozen(t harness.T, r *rig) (rows []row) {
	harness.Check(t, harness.Scoped(func(t harness.T) {
		f := r.flow(harness.Unique("frozen-"))
		topic := f.Topic(t, "backlog", partitions)
		total := fillWithNoise(t, r.source, topic)
		worker := r.start(t, kferry, "frozen", f)
		r.target.WaitSize(t, f.Remote(topic), 1)

		broker := r.target.Brokers[0]
		copied := r.target.Size(t, f.Remote(topic))
		broker.Freeze()
		time.Sleep(frozenFor)
		broker.Thaw()
		if copied > total/2 {
			t.Fatalf("%d of %d records were copied before the freeze", copied, total)
		}

		r.target.WaitSize(t, f.Remote(topic), total)
		rows = []row{{measure: "peak memory, MiB: the target frozen for 45 s, 2 GiB behind", kferry: peakMemory(t, worker), limit: frozenMemoryLimit}}
		finish(t, kferry, worker)
		if size := r.target.Size(t, f.Remote(topic)); size != total {
			t.Fatalf("the copy has %d records, and the source %d", size, total)
		}
		deleteTopic(t, r.source, topic)
		deleteTopic(t, r.target, f.Remote(topic))
	}))
	return rows
}

// fillWithNoise writes frozenBacklog bytes that no codec can shrink, and returns the number of records.
func fillWithNoise(t harness.T, c *harness.Cluster, topic string) int64 {
	client := c.NewClient(t, kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(512<<10), kgo.MaxBufferedBytes(64<<20))
	value := make([]byte, frozenRecordBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value) // It never fails.
	const count = frozenBacklog / frozenRecordBytes
	var outcome kgo.FirstErrPromise
	for i := range int32(count) {
		client.Produce(context.Background(), &kgo.Record{Topic: topic, Partition: i % partitions, Value: value}, outcome.Promise())
	}
	harness.Check(t, outcome.Err())
	return count
}
