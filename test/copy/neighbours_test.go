package copy_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/test/harness"
)

func TestWhatIsTooLargeForTheBudgetBlocksOnlyItsLane(t *testing.T) {
	for name, c := range map[string]struct {
		bytes int
		codec kgo.CompressionCodec
		cause string
	}{
		"a batch that is fetched":        {17 << 20, kgo.NoCompression(), "its batch takes 17825"},
		"a batch that is left unread":    {22 << 20, kgo.NoCompression(), "its batch takes 23068"},
		"a record that has to be opened": {22 << 20, kgo.GzipCompression(), "the record takes 23068"},
	} {
		t.Run(name, func(t *testing.T) {
			f := fakeFlow(t, harness.Options{})
			topic := f.Topic(t, "scans", 2, "max.message.bytes=30000000")
			f.Fill(t, topic, 5)
			f.Source.ProduceBatches(t, c.codec, &kgo.Record{Topic: topic, Value: make([]byte, c.bytes)})
			file := f.File(t, "kferry.memory.bytes=2000000", "kferry.compression.type=lz4")
			worker := harness.StartWorker(t, file)
			remedy := harness.WaitProblem(t, worker, file, "record-too-large", c.cause)
			if !strings.Contains(remedy, "raise kferry.memory.bytes to ") || !strings.Contains(remedy, "--offset 5") {
				t.Errorf("the remedy is %q", remedy)
			}
			f.Fill(t, topic, 5)
			f.Target.WaitSize(t, f.Remote(topic), 15)

			harness.Kferry(t, "skip", "--config", file, "--topic", topic, "--partition", "0", "--offset", "5", "--yes").OK(t)
			want := f.Source.Read(t, topic, harness.Committed)
			want[0] = slices.Delete(want[0], 5, 6)
			f.Target.WaitRecords(t, f.Remote(topic), want)
		})
	}
}

func TestALargeBatchCrossesUnderASmallBudget(t *testing.T) {
	f := fakeFlow(t, harness.Options{})
	topic := f.Topic(t, "scans", 3, "max.message.bytes=30000000")
	for partition := range int32(3) {
		for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.ZstdCompression()} {
			f.Source.ProduceBatches(t, codec, &kgo.Record{Topic: topic, Partition: partition, Value: make([]byte, 6<<20)})
		}
	}
	f.Fill(t, topic, 5)
	f.Start(t, "kferry.memory.bytes=2000000", "kferry.compression.type=lz4")
	f.WaitCopy(t, topic)
}

func TestANewProducerIDCostsNoListingOfTopics(t *testing.T) {
	f := fakeFlow(t, harness.Options{})
	topic := f.Topic(t, "orders", 1)
	f.Fill(t, topic, 1)
	f.Start(t, "refresh.topics.interval.seconds=600")
	f.WaitCopy(t, topic)

	const producers = 60
	var listings atomic.Int64
	f.Source.Fake.ControlKey(kmsg.Metadata.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if req.(*kmsg.MetadataRequest).Topics == nil {
			listings.Add(1)
		}
		return nil, nil, false
	})
	for i := range int64(producers) {
		harness.Check(t, harness.Flush(f.Source.NewClient(t), harness.Numbered(topic, 0, 1)))
		f.Target.WaitSize(t, f.Remote(topic), i+2)
	}
	if listings.Load() >= producers/2 {
		t.Errorf("%d producers cost %d listings", producers, listings.Load())
	}
}

func TestAPriorityTopicCrossesWhileABacklogHasUsedUpTheLimit(t *testing.T) {
	f := fakeFlow(t, harness.Options{})
	backlog, live := f.Topic(t, "backlog", 1), f.Topic(t, "live", 1)
	// The first of these is worth a quarter of an hour.
	for range 8 {
		f.Source.ProduceBatches(t, kgo.NoCompression(), &kgo.Record{Topic: backlog, Value: make([]byte, 900_000)})
	}
	file := f.File(t, "kferry.priority.topics="+live)
	harness.Kferry(t, "limit", "--config", file, "--bytes-per-second", "1000").OK(t)
	harness.StartWorker(t, file)
	f.Target.WaitSize(t, f.Remote(backlog), 1)
	for range 3 {
		f.Fill(t, live, 1)
		f.WaitCopy(t, live)
	}
	if copied := f.Target.Size(t, f.Remote(backlog)); copied > 2 {
		t.Errorf("%d records of the backlog have passed the limit", copied)
	}
}

func TestTheJournalForgetsATopicThatIsDeletedOnBothSides(t *testing.T) {
	f := fakeFlow(t, harness.Options{})
	gone, half := f.Topic(t, "gone", 2), f.Topic(t, "half", 1)
	f.Fill(t, gone, 10)
	f.Fill(t, half, 10)
	file := f.File(t, "refresh.topics.interval.seconds=1")
	worker := harness.StartWorker(t, file)
	f.WaitCopy(t, gone)
	f.WaitCopy(t, half)
	worker.Stop(t) // which hands its offsets back
	f.Source.DeleteTopic(t, gone)
	f.Source.DeleteTopic(t, half)
	f.Target.DeleteTopic(t, f.Remote(gone))
	keysOf := func(topic string) []string {
		return slices.DeleteFunc(f.JournalKeys(t), func(key string) bool { return !strings.Contains(key, topic) })
	}

	worker = harness.StartWorker(t, file)
	harness.Eventually(t, "the topic to leave the journal", func() error {
		if left := keysOf(gone); len(left) > 0 {
			return fmt.Errorf("it has %v", left)
		}
		return nil
	})
	if !slices.ContainsFunc(keysOf(half), func(key string) bool { return strings.HasPrefix(key, "chain/") }) {
		t.Error("a topic whose copy stays was forgotten")
	}
	if said := worker.WaitLog(t, "forgot topics"); !strings.Contains(said, `"topics":1}`) {
		t.Errorf("more than the deleted topic was forgotten: %s", said)
	}
	f.Source.CreateTopic(t, gone, 2)
	f.Fill(t, gone, 15)
	f.WaitCopy(t, gone)
	harness.WaitHealthy(t, file)
}
