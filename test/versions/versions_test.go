//go:build kafka

// Package versions_test checks kferry against the oldest and the newest brokers that it supports.
package versions_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var clusters = harness.Shared(
	harness.Options{JVM: harness.JVM{Version: "2.8.2"}},
	harness.Options{JVM: harness.JVM{Version: "3.3.2"}},
	harness.Options{JVM: harness.JVM{Version: "3.9.1"}},
	harness.Options{JVM: harness.JVM{Version: "4.4.0"}},
)

const v282, v332, v391, v440 = 0, 1, 2, 3

func newFlow(t *testing.T, source, target int) (f *harness.Flow, file string) {
	t.Parallel()
	f = harness.NewFlow(clusters(t)[source], clusters(t)[target])
	return f, f.File(t)
}

func TestCopiesAcrossVersionsThroughAKill(t *testing.T) {
	t.Parallel()
	for name, pair := range map[string][2]int{
		"2.8.2 to 3.3.2": {v282, v332}, "3.3.2 to 3.9.1": {v332, v391}, "3.9.1 to 3.3.2": {v391, v332}, "3.3.2 to 4.4.0": {v332, v440}, "4.4.0 to 3.9.1": {v440, v391},
	} {
		t.Run(name, func(t *testing.T) {
			f, file := newFlow(t, pair[0], pair[1])
			plain, transactional := f.Topic(t, "plain", 2), f.Topic(t, "transactional", 2)
			loads := []*harness.Traffic{
				f.Source.StartLoad(t, harness.Load{Topic: plain, Rate: 200, Codec: kgo.ZstdCompression()}),
				f.Source.StartLoad(t, harness.Load{Topic: transactional, Rate: 10, Transactional: true}),
			}
			worker := harness.StartWorker(t, file)
			f.WaitProgress(t, plain)
			f.WaitProgress(t, transactional)
			worker.Kill()
			harness.StartWorker(t, file)
			f.WaitProgress(t, plain)
			harness.StopLoads(t, loads...)
			f.WaitCopy(t, plain, transactional)
			harness.Verify(t, file)
			waitHealthy(t, file)
		})
	}
}

func TestOldMessageFormatsAndTheirUpgrade(t *testing.T) {
	t.Parallel()
	for magic, format := range []string{"0.9.0", "0.10.2"} {
		t.Run(fmt.Sprint("magic ", magic), func(t *testing.T) {
			f, file := newFlow(t, v282, v391)
			codecs := []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression()}
			topic := f.Topic(t, "old", len(codecs), "message.format.version="+format)
			// The harness cannot read the lz4 of format 0, whose checksum is wrong, so it keeps what it wrote.
			want := make([][]*kgo.Record, len(codecs))
			write := func(timestamps bool) {
				for partition, codec := range codecs {
					client := f.Source.NewClient(t, kgo.DisableIdempotentWrite(), kgo.ManualFlushing(), kgo.ProducerBatchCompression(codec))
					records := harness.Numbered(topic, int32(partition), 20)
					records[1].Key, records[2].Value = nil, nil
					harness.Check(t, harness.Flush(client, records))
					for _, r := range records {
						if !timestamps {
							r.Timestamp = time.UnixMilli(-1)
						}
					}
					want[partition] = append(want[partition], records...)
				}
			}
			write(magic > 0)
			if stored := firstMagic(t, f.Source, topic); stored != magic {
				t.Fatalf("the source stores format %d", stored)
			}
			f.Source.DeleteRecords(t, topic, 1, 7) // inside a compressed set
			want[1] = want[1][7:]

			worker := harness.StartWorker(t, file)
			f.Target.WaitRecords(t, f.Remote(topic), want)
			worker.Kill()
			write(magic > 0)
			f.Source.SetTopicConfig(t, topic, "message.format.version", "2.8")
			// The broker applies that a moment later, and only then lets an idempotent producer write.
			harness.Eventually(t, "format 2", func() error {
				probe := harness.Numbered(topic, 0, 1)
				err := harness.Flush(f.Source.NewClient(t), probe)
				if err == nil {
					want[0] = append(want[0], probe...)
				}
				return err
			})
			write(true)
			harness.StartWorker(t, file)
			f.Target.WaitRecords(t, f.Remote(topic), want)
			harness.Verify(t, file)
			waitHealthy(t, file)
		})
	}
}

func TestRecreatedTopicIsNoticedOnAnOldSource(t *testing.T) {
	f, file := newFlow(t, v282, v391)
	topic, other := f.Topic(t, "orders", 1), f.Topic(t, "other", 1)
	f.Fill(t, topic, 50)
	worker := harness.StartWorker(t, file)
	f.WaitCopy(t, topic)
	before := f.Source.Read(t, topic, harness.Committed)[0]

	// This broker is fetched from by name, so the new topic could be read on from the old offset.
	worker.Freeze()
	f.Fill(t, other, 1) // ends the fetch that is out, which would tell of the deletion
	f.Source.DeleteTopic(t, topic)
	f.Topic(t, "orders", 1)
	after := harness.Numbered(topic, 0, 80)
	f.Source.ProduceBatches(t, kgo.NoCompression(), after...)
	worker.Thaw()
	f.Target.WaitRecords(t, f.Remote(topic), [][]*kgo.Record{slices.Concat(before, after)})
	worker.WaitEvent(t, harness.Event{"topic": topic, "reason": "source-recreated"})
	harness.Verify(t, file)
}

func waitHealthy(t *testing.T, file string) {
	t.Helper()
	harness.Eventually(t, "the flow to be healthy", func() error {
		if status := harness.Kferry(t, "status", "--config", file, "--fail-if-unhealthy"); status.Code != 0 {
			return fmt.Errorf("%s%s", status.Stdout, status.Stderr)
		}
		return nil
	})
}

// firstMagic returns the format in which a broker serves a topic's first record.
func firstMagic(t *testing.T, c *harness.Cluster, topic string) int {
	t.Helper()
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.PartitionMaxBytes = 1 << 20
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	response, err := request.RequestWith(context.Background(), c.Client.Broker(int(c.Brokers[0].ID)))
	harness.Check(t, err)
	fetched := response.Topics[0].Partitions[0]
	harness.Check(t, kerr.ErrorForCode(fetched.ErrorCode))
	const magicAt = 16
	return int(fetched.RecordBatches[magicAt])
}
