// Package logs asks about single partitions and reads their batches. Callers work one partition at a
// time, each in its own goroutine; their questions reach each broker in shared requests, so that
// thousands of partitions cost a few round trips, and a dead broker holds up only its own.
package logs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/topicid"
)

// Cluster is safe for concurrent use. Its errors, and those of its partitions, are explained.
type Cluster struct {
	Client *kafka.Client

	scope    *coalesce.Scope
	metadata *coalesce.Queue[string, []*Partition]
	pinned   atomic.Pointer[string]
	fencing  *coalesce.Queue[string, bool]
	fenced   atomic.Pointer[fencingFound]

	mu        sync.Mutex
	brokers   map[int32]*broker
	addresses map[int32]string
}

// New returns a Cluster, which must be closed before its client.
func New(client *kafka.Client) *Cluster {
	c := &Cluster{Client: client, scope: coalesce.NewScope(), brokers: map[int32]*broker{}, addresses: map[int32]string{}}
	c.metadata = coalesce.NewQueue(c.scope, c.describe)
	c.fencing = coalesce.NewQueue(c.scope, c.findFencing)
	return c
}

// Close ends the requests that are out.
func (c *Cluster) Close() { c.scope.Close() }

// Partition is a partition under one leader. Its methods fail once that leader has gone.
type Partition struct {
	Topic    string
	TopicID  topicid.ID
	Index    int32
	Leader   int32 // -1 if there is none
	Epoch    int32
	Replicas int
	InSync   int

	isr     []int32
	cluster *Cluster
}

// IsInSync reports whether a broker had an in-sync replica of the partition.
func (p *Partition) IsInSync(broker int32) bool { return slices.Contains(p.isr, broker) }

// Partitions returns a topic's partitions by index, from fresh metadata. For a topic that does not
// exist, the error is kerr.UnknownTopicOrPartition.
func (c *Cluster) Partitions(ctx context.Context, topic string) ([]*Partition, error) {
	partitions, err := c.metadata.Do(ctx, topic)
	return partitions, c.explain(err, "Describe", topic)
}

// topicsAtOnce is how many topics are looked up side by side. They share requests.
const topicsAtOnce = 512

// AllPartitions is Partitions for many topics. It leaves out those that do not exist.
func (c *Cluster) AllPartitions(ctx context.Context, topics []string) ([]*Partition, error) {
	found := make([][]*Partition, len(topics))
	err := parallel.Try(ctx, topics, topicsAtOnce, func(ctx context.Context, i int, topic string) (err error) {
		if found[i], err = c.Partitions(ctx, topic); errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil
		}
		return err
	})
	return slices.Concat(found...), err
}

// Partition is Partitions for one partition, which must have a leader.
func (c *Cluster) Partition(ctx context.Context, topic string, index int32) (*Partition, error) {
	partitions, err := c.Partitions(ctx, topic)
	switch {
	case err != nil:
		return nil, err
	case index < 0 || int(index) >= len(partitions):
		return nil, &problem.Problem{
			Kind:   problem.Topic,
			Cause:  fmt.Sprintf("topic %s on %s has no partition %d", topic, c.Client.Alias, index),
			Remedy: "add partitions to it, or wait for kferry to do so",
			Err:    kerr.UnknownTopicOrPartition,
		}
	case partitions[index].Leader < 0:
		return nil, c.explain(kerr.LeaderNotAvailable, "Describe", topic)
	}
	return partitions[index], nil
}

// Address returns where a broker was at the last metadata request.
func (c *Cluster) Address(broker int32) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.addresses[broker]
}

func (c *Cluster) explain(err error, operation, topic string) error {
	return c.Client.Explain(err, kafka.OnTopic(operation, topic))
}

func (c *Cluster) describe(ctx context.Context, topics []string) ([]coalesce.Result[[]*Partition], error) {
	resp, err := c.Client.Metadata(ctx, topics, false)
	if err == nil {
		err = c.confirm(resp.ClusterID)
	}
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	for _, b := range resp.Brokers {
		c.addresses[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
	}
	c.mu.Unlock()

	described := make(map[string]coalesce.Result[[]*Partition], len(topics))
	for _, t := range resp.Topics {
		if t.Topic != nil {
			described[*t.Topic] = coalesce.Result[[]*Partition]{Value: c.partitionsOf(t), Err: kerr.ErrorForCode(t.ErrorCode)}
		}
	}
	results := make([]coalesce.Result[[]*Partition], len(topics))
	for i, topic := range topics {
		var ok bool
		if results[i], ok = described[topic]; !ok {
			results[i].Err = errUnanswered
		}
	}
	return results, nil
}

func (c *Cluster) partitionsOf(t kmsg.MetadataResponseTopic) []*Partition {
	partitions := make([]*Partition, len(t.Partitions))
	for i := range partitions {
		partitions[i] = &Partition{Topic: *t.Topic, TopicID: t.TopicID, Index: int32(i), Leader: -1, cluster: c}
	}
	for _, described := range t.Partitions {
		if described.Partition >= 0 && int(described.Partition) < len(partitions) {
			p := partitions[described.Partition]
			p.Leader, p.Epoch, p.Replicas, p.InSync = described.Leader, described.LeaderEpoch, len(described.Replicas), len(described.ISR)
			p.isr = described.ISR
		}
	}
	return partitions
}
