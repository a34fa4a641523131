package harness

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// metadataAge is how long the harness's clients may believe old metadata.
const metadataAge = 50 * time.Millisecond

// CreateTopic creates a topic with up to three replicas and KEY=VALUE configs, and waits for its leaders.
func (c *Cluster) CreateTopic(t T, topic string, partitions int, configs ...string) {
	t.Helper()
	values := map[string]*string{}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		values[key] = &value
	}
	retry(t, "the creation of "+topic, func(ctx context.Context) error {
		_, err := c.Admin.CreateTopic(ctx, int32(partitions), int16(min(len(c.Brokers), 3)), values, topic)
		if errors.Is(err, kerr.TopicAlreadyExists) { // the client has tried twice, or a deletion is not over
			_, err = c.describe(ctx, topic)
			return err
		}
		if refusal, ok := errors.AsType[*kerr.Error](err); ok && !refusal.Retriable {
			t.Fatalf("creating %s: %v", topic, err)
		}
		return err
	})
	c.EndOffsets(t, topic)
}

// Topics returns the names of all topics but Kafka's own.
func (c *Cluster) Topics(t T) []string {
	t.Helper()
	var names []string
	retry(t, "the list of topics", func(ctx context.Context) error {
		metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c.Client)
		if err != nil {
			return err
		}
		for _, topic := range metadata.Topics {
			if !topic.IsInternal {
				names = append(names, *topic.Topic)
			}
		}
		return nil
	})
	return names
}

// TopicConfig returns the configs that are set on a topic itself, once it exists.
func (c *Cluster) TopicConfig(t T, topic string) map[string]string {
	t.Helper()
	values := map[string]string{}
	retry(t, "the configs of "+topic, func(ctx context.Context) error {
		described, err := c.Admin.DescribeTopicConfigs(ctx, topic)
		if err != nil {
			return err
		}
		for _, config := range described[0].Configs {
			if config.Source == kmsg.ConfigSourceDynamicTopicConfig {
				values[config.Key] = config.MaybeValue()
			}
		}
		return described[0].Err
	})
	return values
}

// SetTopicConfig sets one config of a topic, and waits until a broker shows it.
func (c *Cluster) SetTopicConfig(t T, topic, key, value string) {
	t.Helper()
	retry(t, "a change of "+key, func(ctx context.Context) error {
		altered, err := c.Admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: key, Value: &value}}, topic)
		if err != nil {
			return err
		}
		return altered[0].Err
	})
	Until(t, key+" to change", func() bool { return c.TopicConfig(t, topic)[key] == value })
}

// StartOffsets returns the log start of each partition, once the topic exists.
func (c *Cluster) StartOffsets(t T, topic string) []int64 {
	t.Helper()
	return c.listOffsets(t, topic, c.Admin.ListStartOffsets)
}

// EndOffsets returns the high watermark of each partition, once the topic exists.
func (c *Cluster) EndOffsets(t T, topic string) []int64 {
	t.Helper()
	return c.listOffsets(t, topic, c.Admin.ListEndOffsets)
}

// Size returns the sum of a topic's end offsets, once it exists.
func (c *Cluster) Size(t T, topic string) int64 {
	t.Helper()
	var size int64
	for _, end := range c.EndOffsets(t, topic) {
		size += end
	}
	return size
}

// WaitSize waits until the sum of a topic's end offsets is at least size.
func (c *Cluster) WaitSize(t T, topic string, size int64) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%d records in %s", size, topic), func() error {
		if now := c.Size(t, topic); now < size {
			return fmt.Errorf("it has %d", now)
		}
		return nil
	})
}

// DeleteRecords moves a partition's log start to offset.
func (c *Cluster) DeleteRecords(t T, topic string, partition int32, offset int64) {
	t.Helper()
	retry(t, "the deletion of records", func(ctx context.Context) error {
		deleted, err := c.Admin.DeleteRecords(ctx, kadm.OffsetsList{{Topic: topic, Partition: partition, At: offset}}.Offsets())
		return errors.Join(err, deleted.Error())
	})
}

// Commit commits offsets for a group that has no members.
func (c *Cluster) Commit(t T, group string, offsets ...kadm.Offset) {
	t.Helper()
	retry(t, "a commit for "+group, func(ctx context.Context) error {
		return c.Admin.CommitAllOffsets(ctx, group, kadm.OffsetsList(offsets).Offsets())
	})
}

// Produce writes records to the topics and partitions that they name, and fills in their offsets.
func (c *Cluster) Produce(t T, records ...*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	Check(t, c.Client.ProduceSync(ctx, records...).FirstErr())
}

// ProduceBatches writes records so that those of a partition share one batch, with a codec.
func (c *Cluster) ProduceBatches(t T, codec kgo.CompressionCodec, records ...*kgo.Record) {
	t.Helper()
	client := c.NewClient(t, kgo.ProducerBatchCompression(codec), kgo.ManualFlushing(), kgo.MaxBufferedRecords(len(records)+1))
	defer client.Close()
	Check(t, Flush(client, records))
}

// Flush produces records and waits for all of them. With kgo.ManualFlushing those of a partition share a batch.
func Flush(client *kgo.Client, records []*kgo.Record) error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	results := make(chan error, len(records))
	for _, record := range records {
		client.Produce(ctx, record, func(_ *kgo.Record, err error) { results <- err })
	}
	err := client.Flush(ctx)
	for i := 0; err == nil && i < len(records); i++ {
		err = <-results
	}
	return err
}

func (c *Cluster) listOffsets(t T, topic string, list func(context.Context, ...string) (kadm.ListedOffsets, error)) []int64 {
	t.Helper()
	var offsets []int64
	retry(t, "the offsets of "+topic, func(ctx context.Context) error {
		// kadm would wait long for a topic that does not exist yet.
		if _, err := c.describe(ctx, topic); err != nil {
			return err
		}
		listed, err := list(ctx, topic)
		if err = errors.Join(err, listed.Error()); err != nil {
			return err
		}
		offsets = make([]int64, len(listed[topic]))
		listed.Each(func(o kadm.ListedOffset) { offsets[o.Partition] = o.Offset })
		return nil
	})
	return offsets
}

// metadata asks a broker, never a cache.
func (c *Cluster) metadata(ctx context.Context, topics ...string) (*kmsg.MetadataResponse, error) {
	request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	return request.RequestWith(ctx, c.Client)
}

func (c *Cluster) describe(ctx context.Context, topic string) (kmsg.MetadataResponseTopic, error) {
	metadata, err := c.metadata(ctx, topic)
	if err != nil {
		return kmsg.MetadataResponseTopic{}, err
	}
	return metadata.Topics[0], kerr.ErrorForCode(metadata.Topics[0].ErrorCode)
}

// DiskBytes returns the size of a topic's segments, over all its replicas.
func (c *Cluster) DiskBytes(t T, topic string) (bytes int64) {
	t.Helper()
	described, err := c.Admin.DescribeAllLogDirs(context.Background(), nil)
	Check(t, err)
	described.Each(func(dir kadm.DescribedLogDir) {
		for _, partition := range dir.Topics[topic] {
			bytes += partition.Size
		}
	})
	return bytes
}
