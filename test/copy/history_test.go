//go:build kafka

package copy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// The broker forgets the producer all the time, so it would append whatever was on its way behind a refused batch.
func TestOldRecordsStayInOrderPastRefusalsAndRestarts(t *testing.T) {
	t.Parallel()
	target := harness.Start(t, harness.Options{Relay: true, JVM: harness.JVM{LogLevel: "info"}, Settings: []string{"producer.id.expiration.check.interval.ms=1"}})
	target.Brokers[0].Relay.Delay(20 * time.Millisecond)
	f := harness.NewFlow(kafkaClusters(t)[0], target)
	topic := f.Topic(t, "history", 1, "retention.ms=-1")
	target.CreateTopic(t, f.Remote(topic), 1, "cleanup.policy=compact", "min.compaction.lag.ms=9000000000000")
	file := f.File(t, "errors.tolerance=all")

	var want []*kgo.Record
	write := func(batches int, refused bool) {
		for i := range batches {
			record := noise(topic, 70_000) // too large to be merged
			record.Timestamp = time.Now().Add(-30 * 24 * time.Hour)
			if refused && i%40 == 39 {
				record.Key = nil
			} else {
				want = append(want, record)
			}
			f.Source.ProduceBatches(t, kgo.NoCompression(), record)
		}
	}
	write(210, true)
	worker := harness.StartWorker(t, file)
	target.WaitRecords(t, f.Remote(topic), [][]*kgo.Record{want})
	if !strings.Contains(target.Brokers[0].Log(), "with ack=0") {
		t.Error("no refusal met a train")
	}

	for range 3 {
		worker.Stop(t)
		copied := target.Size(t, f.Remote(topic))
		write(150, false)
		worker = harness.StartWorker(t, file)
		target.WaitSize(t, f.Remote(topic), copied+5)
	}
	target.WaitRecords(t, f.Remote(topic), [][]*kgo.Record{want})
}
