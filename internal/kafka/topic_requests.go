package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// TopicsPerRequest bounds an answer's size: a topic has some forty configs.
	TopicsPerRequest = 250
	// recordsPerRequest keeps a request well under the 10,000 metadata records that a controller takes at once.
	recordsPerRequest = 4000
	// adminTimeoutMillis is how long a controller may take over a change to topics.
	adminTimeoutMillis = 15000
)

// Inherit, as a config's value in a change, removes the topic's override.
const Inherit = "(inherit)"

// TopicOutcome is a cluster's answer for one topic.
type TopicOutcome struct {
	Err error // not explained
	// The rest is told only of a new topic, and not by every broker.
	ID      [16]byte
	Factor  int16
	Configs map[string]string // effective values
}

// TopicChange sends specs to a cluster, which carries them out unless validateOnly is set. The outcomes
// are in the order of the specs. Client.CreateTopics and Client.AlterTopics are its two kinds.
type TopicChange func(ctx context.Context, specs []TopicSpec, validateOnly bool) []TopicOutcome

// CreateTopics creates topics exactly as specified.
func (c *Client) CreateTopics(ctx context.Context, specs []TopicSpec, validateOnly bool) []TopicOutcome {
	return inBatches(specs, func(some []TopicSpec) (map[string]TopicOutcome, error) {
		req := kmsg.NewPtrCreateTopicsRequest()
		req.TimeoutMillis, req.ValidateOnly = adminTimeoutMillis, validateOnly
		for _, spec := range some {
			topic := kmsg.CreateTopicsRequestTopic{Topic: spec.Name, NumPartitions: spec.Partitions, ReplicationFactor: spec.Factor.N}
			for _, name := range slices.Sorted(maps.Keys(spec.Configs)) {
				topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: new(spec.Configs[name])})
			}
			req.Topics = append(req.Topics, topic)
		}
		resp, err := req.RequestWith(ctx, c.Mutations())
		if err != nil {
			return nil, err
		}
		outcomes := map[string]TopicOutcome{}
		for _, topic := range resp.Topics {
			configs := map[string]string{}
			for _, config := range topic.Configs {
				if config.Value != nil {
					configs[config.Name] = *config.Value
				}
			}
			outcomes[topic.Topic] = TopicOutcome{
				Err: BrokerError(topic.ErrorCode, topic.ErrorMessage), ID: topic.TopicID, Factor: topic.ReplicationFactor, Configs: configs,
			}
		}
		return outcomes, nil
	})
}

// AlterTopics changes the configs that the specs name, and no others.
func (c *Client) AlterTopics(ctx context.Context, specs []TopicSpec, validateOnly bool) []TopicOutcome {
	return inBatches(specs, func(some []TopicSpec) (map[string]TopicOutcome, error) {
		req := kmsg.NewPtrIncrementalAlterConfigsRequest()
		req.ValidateOnly = validateOnly
		for _, spec := range some {
			resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: spec.Name}
			for _, name := range slices.Sorted(maps.Keys(spec.Configs)) {
				edit := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Value: new(spec.Configs[name])}
				if *edit.Value == Inherit {
					edit.Op, edit.Value = kmsg.IncrementalAlterConfigOpDelete, nil
				}
				resource.Configs = append(resource.Configs, edit)
			}
			req.Resources = append(req.Resources, resource)
		}
		resp, err := req.RequestWith(ctx, c.Client)
		if err != nil {
			return nil, err
		}
		outcomes := map[string]TopicOutcome{}
		for _, resource := range resp.Resources {
			outcomes[resource.ResourceName] = TopicOutcome{Err: BrokerError(resource.ErrorCode, resource.ErrorMessage)}
		}
		return outcomes, nil
	})
}

func inBatches(specs []TopicSpec, send func([]TopicSpec) (map[string]TopicOutcome, error)) []TopicOutcome {
	all := make([]TopicOutcome, 0, len(specs))
	for _, some := range Batches(specs, func(spec TopicSpec) int { return int(spec.Partitions) + len(spec.Configs) }) {
		outcomes, err := send(some)
		for _, spec := range some {
			outcome, answered := outcomes[spec.Name]
			if err != nil {
				outcome.Err = err
			} else if !answered {
				outcome.Err = errNotKafka
			}
			all = append(all, outcome)
		}
	}
	return all
}

// Batches splits changes to topics into requests, given how many metadata records each one makes.
func Batches[T any](items []T, records func(T) int) [][]T {
	var all [][]T
	start, sum := 0, 0
	for i, item := range items {
		sum += records(item)
		if i > start && (sum > recordsPerRequest || i-start == TopicsPerRequest) {
			all, start, sum = append(all, items[start:i]), i, records(item)
		}
	}
	if start < len(items) {
		all = append(all, items[start:])
	}
	return all
}

// AddPartitions grows topics to the counts that they state. The outcomes are in the order of the specs.
func (c *Client) AddPartitions(ctx context.Context, specs []TopicSpec) []TopicOutcome {
	return inBatches(specs, func(some []TopicSpec) (map[string]TopicOutcome, error) {
		req := kmsg.NewPtrCreatePartitionsRequest()
		req.TimeoutMillis = adminTimeoutMillis
		for _, spec := range some {
			req.Topics = append(req.Topics, kmsg.CreatePartitionsRequestTopic{Topic: spec.Name, Count: spec.Partitions})
		}
		resp, err := req.RequestWith(ctx, c.Mutations())
		if err != nil {
			return nil, err
		}
		outcomes := map[string]TopicOutcome{}
		for _, topic := range resp.Topics {
			outcomes[topic.Topic] = TopicOutcome{Err: BrokerError(topic.ErrorCode, topic.ErrorMessage)}
		}
		return outcomes, nil
	})
}

// DeleteTopic deletes a topic. One that does not exist counts as deleted.
func (c *Client) DeleteTopic(ctx context.Context, name string) error {
	if _, err := c.admin.DeleteTopic(ctx, name); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return c.Explain(err, OnTopic("Delete", name))
	}
	return nil
}

// DeleteRecords moves the start of some partitions' logs to the given offsets.
func (c *Client) DeleteRecords(ctx context.Context, offsets []kadm.Offset) error {
	deleted, err := c.admin.DeleteRecords(ctx, kadm.OffsetsList(offsets).Offsets())
	for _, outcome := range deleted.Sorted() {
		if outcome.Err != nil {
			return c.Explain(outcome.Err, OnTopic("Delete", outcome.Topic))
		}
	}
	return c.Explain(err, OnTopic("Delete", offsets[0].Topic))
}
