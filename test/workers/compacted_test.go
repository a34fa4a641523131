//go:build kafka

package workers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// TestTakeoversOnACompactedTopicWithHoles has the faults happen while every lane is among holes. There a
// lane sends one batch at a time, each announced in the journal. The target takes only one of these
// records in a batch, so that each costs two round trips and the copy cannot be over too soon.
func TestTakeoversOnACompactedTopicWithHoles(t *testing.T) {
	t.Parallel()
	const partitions, kept = 3, 500
	f := newFlow(t)
	topic := thinnedTopic(t, f, partitions, kept)
	f.Target.CreateTopic(t, f.Remote(topic), partitions, "max.message.bytes=1000")
	c := startCrew(t, f, f.File(t, "sync.topic.configs.enabled=false", "kferry.compression.type=none"), partitions)
	c.copying(topic)

	c.take(false).Stop(t)
	c.copying(topic)
	c.join()
	c.copying(topic)

	frozen := c.take(false)
	frozen.Freeze()
	c.take(true).Kill()
	c.settle()
	frozen.Thaw()
	c.add(frozen)

	f.WaitCopy(t, topic)
	c.stop()
	f.WaitCopy(t, topic)
}

// thinnedTopic makes a topic in which the cleaner has removed every other record, and then stopped.
func thinnedTopic(t *testing.T, f *harness.Flow, partitions, kept int) string {
	topic := f.Topic(t, "thinned", partitions, "cleanup.policy=compact", "segment.ms=100", "min.cleanable.dirty.ratio=0")
	var records []*kgo.Record
	for partition := range int32(partitions) {
		for i, record := range harness.Numbered(topic, partition, 2*kept) {
			if i%2 == 1 {
				record.Key = []byte("overwritten")
			}
			record.Value = append(record.Value, strings.Repeat(".", 600)...)
			records = append(records, record)
		}
	}
	f.Source.Produce(t, records...)
	later := 0
	harness.Eventually(t, "the cleaner", func() error {
		later++
		for partition := range int32(partitions) { // it leaves the active segment alone
			f.Source.Produce(t, harness.Numbered(topic, partition, 1)...)
		}
		for partition, left := range f.Source.Read(t, topic, harness.Committed) {
			if len(left) > kept+1+later {
				return fmt.Errorf("partition %d still has %d records", partition, len(left))
			}
		}
		return nil
	})
	f.Source.SetTopicConfig(t, topic, "min.compaction.lag.ms", "86400000")
	return topic
}
