package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/wait"
)

// TopicSpec describes one of kferry's own topics.
type TopicSpec struct {
	Name       string
	Partitions int32
	Factor     config.Factor
	Configs    map[string]string
	Remedy     string // if set, what to do when the broker refuses one of the configs
}

// EnsureTopic creates a topic unless it exists, and gives the brokers a moment to learn of it. An
// existing topic is left as it is, and needs no right to create. A replication factor that is not
// explicit shrinks to the brokers there are. Errors are explained.
func (c *Client) EnsureTopic(ctx context.Context, spec TopicSpec) (created bool, err error) {
	topic, brokers, err := c.lookUpTopic(ctx, spec.Name)
	if err != nil {
		return false, c.Explain(err, Need{})
	}
	switch err := kerr.ErrorForCode(topic.ErrorCode); {
	case err == nil, errors.Is(err, kerr.LeaderNotAvailable):
		return false, nil
	case !errors.Is(err, kerr.UnknownTopicOrPartition):
		return false, c.Explain(err, Need{"Describe", "Topic", spec.Name})
	}

	factor := spec.Factor.N
	if !spec.Factor.Explicit && brokers > 0 && int(factor) > brokers {
		factor = int16(brokers)
	}
	err = c.createTopic(ctx, spec, factor)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		refusal := problem.From(c.Explain(err, Need{"Create", "Topic", spec.Name}))
		if errors.Is(err, kerr.InvalidConfig) && spec.Remedy != "" {
			refusal.Remedy = spec.Remedy
		}
		return false, refusal
	}
	created = err == nil
	if created && factor != spec.Factor.N {
		c.WarnOfFewReplicas(factor)
	}
	c.awaitLeaders(ctx, spec.Name)
	return created, nil
}

func (c *Client) lookUpTopic(ctx context.Context, name string) (topic kmsg.MetadataResponseTopic, brokers int, err error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	resp, err := req.RequestWith(ctx, c.Client)
	if err != nil {
		return topic, 0, err
	}
	if len(resp.Topics) != 1 {
		return topic, 0, errNotKafka
	}
	return resp.Topics[0], len(resp.Brokers), nil
}

func (c *Client) createTopic(ctx context.Context, spec TopicSpec, factor int16) error {
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = spec.Name, spec.Partitions, factor
	for _, name := range slices.Sorted(maps.Keys(spec.Configs)) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: new(spec.Configs[name])})
	}
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics, req.TimeoutMillis = []kmsg.CreateTopicsRequestTopic{topic}, int32(answerTimeout.Milliseconds())
	resp, err := req.RequestWith(ctx, c.Client)
	if err != nil {
		return err
	}
	if len(resp.Topics) != 1 {
		return errNotKafka
	}
	return BrokerError(resp.Topics[0].ErrorCode, resp.Topics[0].ErrorMessage)
}

// awaitLeaders spares the topic's first user an error in the common case. It promises nothing, since
// each broker learns of a topic in its own time.
func (c *Client) awaitLeaders(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	leaderless := func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 }
	for {
		topic, _, err := c.lookUpTopic(ctx, name)
		if err != nil || topic.ErrorCode == 0 && !slices.ContainsFunc(topic.Partitions, leaderless) {
			return
		}
		if !wait.For(ctx, 25*time.Millisecond) {
			return
		}
	}
}

// WarnOfFewReplicas logs, once, that a replication factor that was not set has been lowered.
func (c *Client) WarnOfFewReplicas(replicas int16) {
	c.fewReplicas.Do(func() {
		c.log.Warn("new topics get fewer replicas than usual, as there are too few brokers", "replicas", replicas,
			"remedy", "start more brokers, or set each replication factor to say that this is meant")
	})
}
