//go:build kafka

package faults_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

const month = 30 * 24 * time.Hour

// writeAt writes a batch of records that all have one timestamp.
func (tr trial) writeAt(topic string, partition int32, count int, at time.Time) []*kgo.Record {
	tr.t.Helper()
	records := harness.Numbered(topic, partition, count)
	for _, r := range records {
		r.Timestamp = at
	}
	harness.Check(tr.t, harness.Flush(tr.Source.Client, records))
	return records
}

// waitForgotten waits until the target remembers no producer of a topic's first partition.
func (tr trial) waitForgotten(topic string) {
	tr.t.Helper()
	harness.Until(tr.t, "the target to forget the producer", func() bool {
		described, err := tr.Target.Admin.DescribeProducers(context.Background(), kadm.TopicsSet{tr.Remote(topic): {0: {}}})
		return err == nil && len(described.SortedPartitions()) == 1 && len(described.SortedProducers()) == 0
	})
}

func TestOddTimestampsCrossAndOutliveTheProducersState(t *testing.T) {
	tr := calmTrial(t)
	topic := tr.Topic(t, "orders", 4, "retention.ms=-1", "message.timestamp.after.max.ms=9223372036854775807")
	times := []time.Time{time.Now().Add(-month), time.UnixMilli(-1), time.Now().Add(12 * month), time.Now()}
	write := func() {
		for round := range 20 {
			for partition := range 3 {
				tr.writeAt(topic, int32(partition), 5, times[partition])
			}
			tr.writeAt(topic, 3, 5, times[round%len(times)])
		}
	}
	worker := tr.start()
	for round := range 4 {
		write()
		if round == 2 {
			worker.Kill()
			write()
			tr.waitForgotten(topic)
			worker = tr.start()
		}
		tr.WaitCopy(t, topic)
		tr.waitForgotten(topic)
	}
	tr.finish(topic)
}

func TestRetentionByAgeGoesOnRecord(t *testing.T) {
	tr := calmTrial(t, "sync.topic.configs.enabled=false")
	topic := tr.Topic(t, "orders", 1, "retention.ms=-1", "segment.ms=60000")
	tr.Target.CreateTopic(t, tr.Remote(topic), 1, "retention.ms=-1")
	copied := tr.writeAt(topic, 0, 100, time.Now().Add(-month))
	worker := tr.start()
	tr.WaitCopy(t, topic)
	worker.Stop(t)

	tr.writeAt(topic, 0, 50, time.Now().Add(-month))
	kept := tr.writeAt(topic, 0, 10, time.Now()) // in a new segment
	tr.Source.SetTopicConfig(t, topic, "retention.ms", "86400000")
	harness.Until(t, "retention", func() bool { return tr.Source.StartOffsets(t, topic)[0] == 150 })
	tr.start()
	tr.Target.WaitRecords(t, tr.Remote(topic), [][]*kgo.Record{slices.Concat(copied, kept)})
	tr.wantGaps(gap{topic, 0, 100, 149})
	harness.Verify(t, tr.file)
}

func TestCompactionAheadOfTheLaneIsNoLoss(t *testing.T) {
	tr := calmTrial(t, "sync.topic.configs.enabled=false")
	topic := tr.Topic(t, "table", 1, "cleanup.policy=compact", "segment.ms=60000", "min.cleanable.dirty.ratio=0")
	tr.Target.CreateTopic(t, tr.Remote(topic), 1)
	rows := func(version string, at time.Time) (records []*kgo.Record) {
		for key := range 50 {
			records = append(records, &kgo.Record{Topic: topic, Key: []byte(strconv.Itoa(key)), Value: []byte(version), Timestamp: at})
		}
		tr.Source.Produce(t, records...)
		return records
	}
	earlier := time.Now().Add(-time.Hour)
	copied := rows("copied", earlier)
	worker := tr.start()
	tr.WaitCopy(t, topic)
	worker.Stop(t)

	rows("never seen", earlier)
	rows("last", earlier)
	tr.Fill(t, topic, 1) // closes the segment
	harness.Until(t, "the cleaner", func() bool { return len(tr.Source.Read(t, topic, harness.Committed)[0]) == 51 })
	tr.start()
	tr.Target.WaitRecords(t, tr.Remote(topic), joined([][]*kgo.Record{copied}, tr.Source.Read(t, topic, harness.Committed)))
	harness.Verify(t, tr.file)
	tr.wantGaps()
}

// withNullKey returns a topic whose copy is compacted and whose offset 37 has no key, and what can be copied.
func (tr trial) withNullKey() (topic string, want [][]*kgo.Record) {
	topic = tr.Topic(tr.t, "orders", 2)
	tr.Target.CreateTopic(tr.t, tr.Remote(topic), 2, "cleanup.policy=compact")
	want = [][]*kgo.Record{harness.Numbered(topic, 0, 100), harness.Numbered(topic, 1, 100)}
	want[0][37].Key = nil
	tr.Source.ProduceBatches(tr.t, kgo.Lz4Compression(), slices.Concat(want...)...)
	want[0] = slices.Delete(want[0], 37, 38)
	return topic, want
}

func TestNullKeyBlocksItsLaneUntilItIsSkipped(t *testing.T) {
	tr := calmTrial(t, "sync.topic.configs.enabled=false")
	topic, want := tr.withNullKey()
	remedy := tr.waitProblem(tr.start(), "record-refused", "offset 37")
	tr.Target.WaitRecords(t, tr.Remote(topic), [][]*kgo.Record{want[0][:37], want[1]})

	flags := fmt.Sprintf("--topic %s --partition 0 --offset 37", topic)
	if !strings.Contains(remedy, flags) {
		t.Errorf("the remedy is %q", remedy)
	}
	tr.command("skip", strings.Fields(flags+" --yes")...).OK(t)
	tr.Target.WaitRecords(t, tr.Remote(topic), want)
	tr.wantGaps(gap{topic, 0, 37, 37})
	harness.Verify(t, tr.file)
}

func TestNullKeyIsLeftOutWhereErrorsAreTolerated(t *testing.T) {
	tr := calmTrial(t, "sync.topic.configs.enabled=false", "errors.tolerance=all")
	topic, want := tr.withNullKey()
	worker := tr.start()
	tr.Target.WaitRecords(t, tr.Remote(topic), want)
	tr.wantEvent(worker, topic, "refused")
	tr.wantGaps(gap{topic, 0, 37, 37})
	harness.Verify(t, tr.file)
}
