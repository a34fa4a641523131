package harness

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/record/batch"
)

// SkipTo has partition 0 of a topic start at an offset, as if retention had taken all before it. The cluster has one
// broker. It returns how long the broker took to accept that many empty records.
func (c *Cluster) SkipTo(t T, topic string, offset int64) time.Duration {
	t.Helper()
	const most = 100_000
	described, err := c.describe(context.Background(), topic)
	Check(t, err)
	var filler batch.Batch
	began := time.Now()
	for end := c.EndOffsets(t, topic)[0]; end < offset; end += int64(filler.Count()) {
		if records := int(min(offset-end, most)); filler == nil || filler.Count() != records {
			filler = batch.Filler(records, time.Now().UnixMilli())
			filler.Restamp(batch.Stamp{Producer: batch.NoProducer})
		}
		request := kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{{
			Topic: topic, TopicID: described.TopicID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: filler}},
		}}}
		response, err := request.RequestWith(context.Background(), c.Client.Broker(int(c.Brokers[0].ID)))
		Check(t, err)
		Check(t, kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))
	}
	took := time.Since(began)
	c.DeleteRecords(t, topic, 0, offset)
	return took
}

// WaitIdentical is WaitCopy for identical offsets. Both logs have to end at the same offset, and each copy has to
// have its original's. What the source has deleted is not compared.
func (f *Flow) WaitIdentical(t T, topics ...string) {
	t.Helper()
	for _, topic := range topics {
		f.Source.WaitStable(t, topic)
		ends, starts := f.Source.EndOffsets(t, topic), f.Source.StartOffsets(t, topic)
		Eventually(t, "the copy of "+topic+" to end where its source does", func() error {
			if got := f.Target.EndOffsets(t, f.Remote(topic)); !slices.Equal(got, ends) {
				return fmt.Errorf("it ends at %v, and its source at %v", got, ends)
			}
			return nil
		})
		for partition, originals := range f.Source.Read(t, topic, Committed) {
			copies := f.Target.ReadPartition(t, f.Remote(topic), int32(partition), Committed)
			for len(copies) > 0 && copies[0].Offset < starts[partition] {
				copies = copies[1:]
			}
			Check(t, ComparePartition(originals, copies))
			for i, original := range originals {
				if copies[i].Offset != original.Offset {
					t.Fatalf("%s has its copy at offset %d", Describe(original), copies[i].Offset)
				}
			}
		}
	}
}
