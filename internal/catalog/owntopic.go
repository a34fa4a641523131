package catalog

import (
	"context"
	"time"

	"github.com/kferry/kferry/internal/batch"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/scan"
)

// ownTopic is a compacted topic on the target, to whose first partition the leader writes.
type ownTopic struct {
	cluster   *scan.Cluster
	admin     *kafka.Client
	spec      kafka.TopicSpec
	partition *scan.Partition // nil after an error
}

func (c *Catalog) ownTopic(name string, factor config.Factor) *ownTopic {
	spec := kafka.TopicSpec{Name: name, Partitions: 1, Factor: factor, Configs: map[string]string{"cleanup.policy": "compact"}}
	return &ownTopic{cluster: c.clusters.Target, admin: c.target, spec: spec}
}

// find looks the topic up afresh, and creates it if it is missing.
func (t *ownTopic) find(ctx context.Context) (err error) {
	if t.partition, err = t.cluster.Partition(ctx, t.spec.Name, 0); !isUnknownTopic(err) {
		return err
	}
	if _, err = t.admin.EnsureTopic(ctx, t.spec); err == nil {
		t.partition, err = t.cluster.Partition(ctx, t.spec.Name, 0)
	}
	return err
}

// write tries twice, so that a leader's move is no problem. These records do no harm if they repeat.
func (t *ownTopic) write(ctx context.Context, key, value []byte) error {
	record := batch.Record{Timestamp: time.Now().UnixMilli(), Key: key, Value: value}
	if t.partition != nil && t.partition.Append(ctx, record) == nil {
		return nil
	}
	if err := t.find(ctx); err != nil {
		return err
	}
	return t.partition.Append(ctx, record)
}
