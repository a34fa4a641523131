package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// PlaceTopic creates a topic whose partitions each have the given replicas, the leader first.
func (c *Cluster) PlaceTopic(t T, topic string, replicas ...[]int32) {
	t.Helper()
	wanted := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: -1, ReplicationFactor: -1}
	for partition, brokers := range replicas {
		wanted.ReplicaAssignment = append(wanted.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: brokers})
	}
	retry(t, "the creation of "+topic, func(ctx context.Context) error {
		request := kmsg.NewPtrCreateTopicsRequest()
		request.Topics = []kmsg.CreateTopicsRequestTopic{wanted}
		response, err := request.RequestWith(ctx, c.Client)
		if err != nil || response.Topics[0].ErrorCode == kerr.TopicAlreadyExists.Code {
			return err
		}
		return kerr.ErrorForCode(response.Topics[0].ErrorCode)
	})
	c.EndOffsets(t, topic)
}

// DeleteTopic deletes a topic. It returns once that life of it is gone, though a flow may make another.
func (c *Cluster) DeleteTopic(t T, topic string) {
	t.Helper()
	var id [16]byte
	retry(t, "the topic "+topic, func(ctx context.Context) error {
		described, err := c.describe(ctx, topic)
		id = described.TopicID
		return err
	})
	deleted := false
	retry(t, "the deletion of "+topic, func(ctx context.Context) error {
		described, err := c.describe(ctx, topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && described.TopicID != id {
			return nil
		}
		if err == nil && !deleted {
			_, err = c.Admin.DeleteTopic(ctx, topic)
			deleted = err == nil
		}
		return errors.Join(err, errors.New("it is still there"))
	})
	c.Client.PurgeTopicsFromClient(topic)
}

// WaitReplicas waits until each partition of a topic has a leader and so many replicas in sync.
func (c *Cluster) WaitReplicas(t T, topic string, inSync int) {
	t.Helper()
	c.waitPartitions(t, topic, fmt.Sprint(inSync, " replicas in sync"), func(p kmsg.MetadataResponseTopicPartition) bool {
		return p.Leader >= 0 && len(p.ISR) == inSync
	})
}

// MoveLeaders gives each partition of a topic to its next replica. All replicas have to be in sync.
func (c *Cluster) MoveLeaders(t T, topic string) {
	t.Helper()
	var order kadm.AlterPartitionAssignmentsReq
	c.waitPartitions(t, topic, "all replicas in sync", func(p kmsg.MetadataResponseTopicPartition) bool {
		next := slices.Index(p.Replicas, p.Leader) + 1
		order.Assign(topic, p.Partition, slices.Concat(p.Replicas[next:], p.Replicas[:next]))
		return len(p.ISR) == len(p.Replicas)
	})
	partitions := kadm.TopicsSet{}
	for partition := range order[topic] {
		partitions.Add(topic, partition)
	}
	retry(t, "new leaders of "+topic, func(ctx context.Context) error {
		altered, err := c.Admin.AlterPartitionAssignments(ctx, order)
		if err = errors.Join(err, altered.Error()); err != nil {
			return err
		}
		if _, err := c.Admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, partitions); err != nil {
			return err
		}
		return c.checkPartitions(ctx, topic, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader == order[topic][p.Partition][0] })
	})
}

func (c *Cluster) waitPartitions(t T, topic, what string, holds func(kmsg.MetadataResponseTopicPartition) bool) {
	t.Helper()
	retry(t, topic+" to have "+what, func(ctx context.Context) error { return c.checkPartitions(ctx, topic, holds) })
}

func (c *Cluster) checkPartitions(ctx context.Context, topic string, holds func(kmsg.MetadataResponseTopicPartition) bool) error {
	described, err := c.describe(ctx, topic)
	for _, p := range described.Partitions {
		if !holds(p) {
			return fmt.Errorf("partition %d has the leader %d, and %v of %v in sync", p.Partition, p.Leader, p.ISR, p.Replicas)
		}
	}
	return err
}

// Replace kills the cluster, and starts an empty one with another id on the same addresses.
func (c *Cluster) Replace(t T) {
	t.Helper()
	c.Kill()
	for _, b := range c.Brokers {
		Check(t, os.RemoveAll(b.DataDir))
	}
	c.id = newClusterID()
	c.Client = c.NewClient(ownedBy{t, c.owner})
	c.Admin = kadm.NewClient(c.Client)
	c.Restart(t)
}
