package main

import (
	"math/rand/v2"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// promisedMemory is what docs/installing.md says to give a worker by default, in MiB.
const promisedMemory = 192

// large measures kferry's peak memory on huge records, and on small batches that expand hugely. Each is copied as it
// is, and then with another codec, so that every batch is opened.
func large(t harness.T, r *rig) (rows []row) {
	noise := make([]byte, 20e6)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It never fails.
	for _, c := range []struct {
		measure             string
		partitions, batches int
		codec               kgo.CompressionCodec
		values              [][]byte // of a batch
	}{
		{"records of 20 MB on 12 partitions", 12, 4, kgo.NoCompression(), [][]byte{noise}},
		{"batches that expand to 200 MB on 8 partitions", 8, 2, kgo.ZstdCompression(), slices.Repeat([][]byte{make([]byte, 1e6)}, 200)},
	} {
		harness.Check(t, harness.Scoped(func(t harness.T) {
			prefix := harness.Unique("large-")
			topic := r.flow(prefix).Topic(t, "", c.partitions, "max.message.bytes=25000000")
			client := r.source.NewClient(t, kgo.ProducerBatchCompression(c.codec), kgo.ManualFlushing(), kgo.ProducerBatchMaxBytes(256<<20), kgo.BrokerMaxWriteBytes(300<<20))
			for i := range c.partitions * c.batches {
				var records []*kgo.Record
				for _, value := range c.values {
					records = append(records, &kgo.Record{Topic: topic, Partition: int32(i % c.partitions), Value: value})
				}
				harness.Check(t, harness.Flush(client, records))
			}
			for _, way := range [][2]string{{"", ""}, {", opened", "kferry.compression.type=lz4"}} {
				f := r.flow(prefix)
				worker := r.start(t, kferry, "large", f, way[1])
				r.target.WaitSize(t, f.Remote(topic), int64(c.partitions*c.batches*len(c.values)))
				rows = append(rows, row{measure: "peak memory, MiB: " + c.measure + way[0], kferry: peakMemory(t, worker), limit: promisedMemory})
				finish(t, kferry, worker)
				deleteTopic(t, r.target, f.Remote(topic))
				r.retire(t, f)
			}
			deleteTopic(t, r.source, topic)
		}))
	}
	return rows
}
