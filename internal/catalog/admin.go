package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/kafka"
)

const (
	// topicsPerRequest bounds an answer's size: a topic has some forty configs.
	topicsPerRequest = 250
	timeoutMillis    = 15000
)

// failures holds explained errors by topic.
type failures map[string]error

func onTopic(operation, name string) kafka.Need {
	return kafka.Need{Operation: operation, Resource: "Topic", Name: name}
}

// listing is one answer to a metadata request. A topic that is in neither map does not exist.
type listing struct {
	topics  map[string]Topic
	failed  failures
	brokers int
}

func (l listing) lacks(name string) bool {
	_, exists := l.topics[name]
	return !exists && l.failed[name] == nil
}

// list asks for the named topics, or for all if names is nil.
func list(ctx context.Context, client *kafka.Client, names []string) (listing, error) {
	req := kmsg.NewPtrMetadataRequest()
	if names != nil {
		req.Topics = make([]kmsg.MetadataRequestTopic, len(names))
		for i := range names {
			req.Topics[i].Topic = &names[i]
		}
	}
	resp, err := req.RequestWith(ctx, client.Client)
	if err != nil {
		return listing{}, client.Explain(err, kafka.Need{})
	}
	found := listing{topics: make(map[string]Topic, len(resp.Topics)), failed: failures{}, brokers: len(resp.Brokers)}
	for _, t := range resp.Topics {
		err := kerr.ErrorForCode(t.ErrorCode)
		switch {
		case t.Topic == nil, errors.Is(err, kerr.UnknownTopicOrPartition):
		case err != nil:
			found.failed[*t.Topic] = client.Explain(err, onTopic("Describe", *t.Topic))
		case len(t.Partitions) == 0:
			found.failed[*t.Topic] = client.Explain(kerr.LeaderNotAvailable, onTopic("Describe", *t.Topic))
		default:
			found.topics[*t.Topic] = Topic{Name: *t.Topic, ID: t.TopicID, Partitions: int32(len(t.Partitions))}
		}
	}
	return found, nil
}

// described is a topic's configs as a broker reports them.
type described = []kmsg.DescribeConfigsResponseResourceConfig

// describeConfigs visits each topic that could be described, and returns why the others could not.
func describeConfigs(ctx context.Context, client *kafka.Client, names []string, visit func(string, described)) (failures, error) {
	failed := failures{}
	for some := range slices.Chunk(names, topicsPerRequest) {
		req := kmsg.NewPtrDescribeConfigsRequest()
		for _, name := range some {
			req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
		}
		resp, err := req.RequestWith(ctx, client.Client)
		if err != nil {
			return nil, client.Explain(err, onTopic("DescribeConfigs", ""))
		}
		for _, r := range resp.Resources {
			if err := kafka.BrokerError(r.ErrorCode, r.ErrorMessage); err != nil {
				failed[r.ResourceName] = client.Explain(err, onTopic("DescribeConfigs", r.ResourceName))
			} else {
				visit(r.ResourceName, r.Configs)
			}
		}
	}
	return failed, nil
}

// edits are changes to one topic's configs. A nil value removes an override.
type edits map[string]*string

// alterConfigs changes the named configs and no others.
func alterConfigs(ctx context.Context, client *kafka.Client, byTopic map[string]edits) (failures, error) {
	failed := failures{}
	for some := range slices.Chunk(slices.Sorted(maps.Keys(byTopic)), topicsPerRequest) {
		req := kmsg.NewPtrIncrementalAlterConfigsRequest()
		for _, topic := range some {
			resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}
			for _, name := range slices.Sorted(maps.Keys(byTopic[topic])) {
				edit := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Value: byTopic[topic][name]}
				if edit.Value == nil {
					edit.Op = kmsg.IncrementalAlterConfigOpDelete
				}
				resource.Configs = append(resource.Configs, edit)
			}
			req.Resources = append(req.Resources, resource)
		}
		resp, err := req.RequestWith(ctx, client.Client)
		if err != nil {
			return nil, client.Explain(err, onTopic("AlterConfigs", ""))
		}
		for _, r := range resp.Resources {
			if err := kafka.BrokerError(r.ErrorCode, r.ErrorMessage); err != nil {
				failed[r.ResourceName] = client.Explain(err, onTopic("AlterConfigs", r.ResourceName))
			}
		}
	}
	return failed, nil
}

// partitionsPerRequest keeps a request under the 10,000 metadata records that a controller takes at
// once, with room for those of the topics and their configs.
const partitionsPerRequest = 4000

// batches splits items into requests, given how many metadata records each one makes.
func batches[T any](items []T, weight func(T) int) [][]T {
	var all [][]T
	start, sum := 0, 0
	for i, item := range items {
		if sum += weight(item); i > start && (sum > partitionsPerRequest || i-start == topicsPerRequest) {
			all, start, sum = append(all, items[start:i]), i, weight(item)
		}
	}
	if start < len(items) {
		all = append(all, items[start:])
	}
	return all
}
