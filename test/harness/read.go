package harness

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Isolation is a consumer's isolation.level.
type Isolation int8

// The isolation levels, numbered as on the wire.
const (
	Uncommitted Isolation = iota
	Committed
)

// Read returns a topic's records by partition, as a consumer sees them now, once the topic exists.
func (c *Cluster) Read(t T, topic string, isolation Isolation) [][]*kgo.Record {
	t.Helper()
	partitions := make([][]*kgo.Record, len(c.EndOffsets(t, topic)))
	for partition := range partitions {
		partitions[partition] = c.ReadPartition(t, topic, int32(partition), isolation)
	}
	return partitions
}

// ReadPartition is Read for one partition.
//
// It drives the decoder of franz-go's consumer by hand, because a consumer cannot tell that it has
// reached an end that is made of aborted or compacted records.
func (c *Cluster) ReadPartition(t T, topic string, partition int32, isolation Isolation) []*kgo.Record {
	t.Helper()
	options := kgo.ProcessFetchPartitionOpts{Topic: topic, Partition: partition, Offset: c.StartOffsets(t, topic)[partition]}
	list := c.Admin.ListEndOffsets
	if isolation == Committed {
		options.IsolationLevel, list = kgo.ReadCommitted(), c.Admin.ListCommittedOffsets
	}
	var records []*kgo.Record
	for end := c.listOffsets(t, topic, list)[partition]; options.Offset < end; {
		retry(t, fmt.Sprintf("offset %d of %s-%d", options.Offset, topic, partition), func(ctx context.Context) error {
			raw, err := c.fetch(ctx, topic, partition, options.Offset, isolation)
			if err != nil {
				return err
			}
			fetched, next := kgo.ProcessFetchPartition(options, raw, kgo.DefaultDecompressor(), nil)
			if fetched.Err != nil {
				t.Fatalf("reading %s-%d from offset %d: %v", topic, partition, options.Offset, fetched.Err)
			}
			if next == options.Offset {
				return fmt.Errorf("nothing came, though the log ends at %d", end)
			}
			records, options.Offset = append(records, fetched.Records...), next
			return nil
		})
	}
	return records
}

func (c *Cluster) fetch(ctx context.Context, topic string, partition int32, offset int64, isolation Isolation) (*kmsg.FetchResponseTopicPartition, error) {
	described, err := c.describe(ctx, topic)
	if err != nil {
		return nil, err
	}
	leader := -1
	for _, p := range described.Partitions {
		if p.Partition == partition {
			leader = int(p.Leader)
		}
	}
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = partition, offset, 8<<20
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = int8(isolation)
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, TopicID: described.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	response, err := request.RequestWith(ctx, c.Client.Broker(leader))
	if err != nil {
		return nil, err
	}
	if len(response.Topics) == 0 {
		return nil, fmt.Errorf("empty answer with error code %d", response.ErrorCode)
	}
	fetched := &response.Topics[0].Partitions[0]
	return fetched, kerr.ErrorForCode(fetched.ErrorCode)
}
