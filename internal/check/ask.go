package check

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/kafka"
)

// These are the questions that check asks of a cluster. None of them changes it.

// namesPerRequest keeps requests and answers small when a flow has many topics.
const namesPerRequest = 500

// topicView is a topic as one identity sees it. Kafka reports rights for absent topics too.
type topicView struct {
	hidden     bool // Describe is denied, so nothing else is known
	exists     bool
	partitions int
	operations int32 // a bit for each one allowed
}

// denies reports whether an operation is known to be denied. Some brokers do not report rights.
func (v topicView) denies(operation kmsg.ACLOperation) bool {
	if v.hidden {
		// Each of these would imply Describe.
		return operation == kmsg.ACLOperationRead || operation == kmsg.ACLOperationWrite || operation == kmsg.ACLOperationDescribe
	}
	return denied(v.operations, operation)
}

const notReported = math.MinInt32

func denied(operations int32, operation kmsg.ACLOperation) bool {
	return operations != notReported && operations&(1<<operation) == 0
}

func (l *link) viewTopics(ctx context.Context, names []string) (map[string]topicView, error) {
	views := map[string]topicView{}
	for chunk := range slices.Chunk(names, namesPerRequest) {
		req := kmsg.NewPtrMetadataRequest()
		req.IncludeTopicAuthorizedOperations = true
		for _, name := range chunk {
			req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		}
		resp, err := req.RequestWith(ctx, l)
		if err != nil {
			return nil, l.Explain(err, kafka.Need{})
		}
		for _, topic := range resp.Topics {
			if topic.Topic != nil {
				views[*topic.Topic] = topicView{
					hidden:     topic.ErrorCode == kerr.TopicAuthorizationFailed.Code,
					exists:     topic.ErrorCode == 0 || topic.ErrorCode == kerr.LeaderNotAvailable.Code,
					partitions: len(topic.Partitions),
					operations: topic.AuthorizedOperations,
				}
			}
		}
	}
	return views, nil
}

// clusterDenies reports whether an operation on the cluster is known to be denied.
func (l *link) clusterDenies(ctx context.Context, operation kmsg.ACLOperation) bool {
	req := kmsg.NewPtrDescribeClusterRequest()
	req.IncludeClusterAuthorizedOperations = true
	resp, err := req.RequestWith(ctx, l)
	return err == nil && resp.ErrorCode == 0 && denied(resp.ClusterAuthorizedOperations, operation)
}

// hasAuthorizer asks for the ACLs of a topic that cannot exist. An error is a denial of Describe.
func (l *link) hasAuthorizer(ctx context.Context) (bool, error) {
	req := kmsg.NewPtrDescribeACLsRequest()
	req.ResourceType, req.ResourceName, req.ResourcePatternType = kmsg.ACLResourceTypeTopic, new("."), kmsg.ACLResourcePatternTypeLiteral
	req.Operation, req.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	resp, err := req.RequestWith(ctx, l)
	if err == nil && resp.ErrorCode == kerr.ClusterAuthorizationFailed.Code {
		return true, kerr.ClusterAuthorizationFailed
	}
	return err == nil && resp.ErrorCode == 0, nil
}

// topicConfigs holds the configs that decide whether a topic takes a record.
type topicConfigs map[string]topicConfig

type topicConfig struct {
	value  string
	source kmsg.ConfigSource
}

const (
	maxMessageBytes     = "max.message.bytes"
	segmentBytes        = "segment.bytes"
	cleanupPolicy       = "cleanup.policy"
	minISR              = "min.insync.replicas"
	timestampType       = "message.timestamp.type"
	timestampBefore     = "message.timestamp.before.max.ms"
	timestampAfter      = "message.timestamp.after.max.ms"
	timestampDifference = "message.timestamp.difference.max.ms"
)

// limit reads a numeric config. One that the broker does not have limits nothing.
func (t topicConfigs) limit(name string) int64 {
	if n, err := strconv.ParseInt(t[name].value, 10, 64); err == nil {
		return n
	}
	return math.MaxInt64
}

// describeConfigs leaves out the topics whose configs cannot be read.
func (l *link) describeConfigs(ctx context.Context, topics []string) (map[string]topicConfigs, error) {
	names := []string{maxMessageBytes, segmentBytes, cleanupPolicy, minISR, timestampType, timestampBefore, timestampAfter, timestampDifference}
	described := map[string]topicConfigs{}
	for chunk := range slices.Chunk(topics, namesPerRequest) {
		req := kmsg.NewPtrDescribeConfigsRequest()
		for _, topic := range chunk {
			req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: names})
		}
		resp, err := req.RequestWith(ctx, l)
		if err != nil {
			return nil, l.Explain(err, kafka.Need{})
		}
		for _, resource := range resp.Resources {
			if resource.ErrorCode != 0 {
				continue
			}
			described[resource.ResourceName] = topicConfigs{}
			for _, config := range resource.Configs {
				if config.Value != nil {
					described[resource.ResourceName][config.Name] = topicConfig{*config.Value, config.Source}
				}
			}
		}
	}
	return described, nil
}

// rehearsal is what creating a topic would come to.
type rehearsal struct {
	err     error
	factor  int16
	configs topicConfigs // nil if the broker does not tell
}

func (l *link) rehearseCreation(ctx context.Context, topics []kmsg.CreateTopicsRequestTopic) (map[string]rehearsal, error) {
	// A controller takes at most 10,000 partitions in a request.
	const topicsPerRequest, timeoutMillis = 50, 10_000
	outcomes := map[string]rehearsal{}
	for chunk := range slices.Chunk(topics, topicsPerRequest) {
		req := kmsg.NewPtrCreateTopicsRequest()
		req.Topics, req.ValidateOnly, req.TimeoutMillis = chunk, true, timeoutMillis
		resp, err := req.RequestWith(ctx, l)
		if err != nil {
			return nil, l.Explain(err, kafka.Need{})
		}
		for _, topic := range resp.Topics {
			outcome := rehearsal{err: kafka.BrokerError(topic.ErrorCode, topic.ErrorMessage), factor: topic.ReplicationFactor}
			if errors.Is(outcome.err, kerr.TopicAlreadyExists) {
				outcome.err = nil
			}
			if len(topic.Configs) > 0 {
				outcome.configs = topicConfigs{}
			}
			for _, config := range topic.Configs {
				if config.Value != nil {
					outcome.configs[config.Name] = topicConfig{*config.Value, kmsg.ConfigSource(config.Source)}
				}
			}
			outcomes[topic.Topic] = outcome
		}
	}
	return outcomes, nil
}
