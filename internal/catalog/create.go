package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/problem"
)

// newCopy is a copy that is about to be created.
type newCopy struct {
	Mirror
	source  map[string]string // nil if the source's configs could not be read
	configs map[string]string
}

// create makes the missing copies with their final configs, and adds them to target.
func (k *keeper) create(ctx context.Context, missing []Mirror, target listing, blocked failures) {
	if len(missing) == 0 {
		return
	}
	pending, err := k.planCopies(ctx, missing, blocked)
	if err != nil {
		blockAll(blocked, missing, err)
		return
	}
	factor := k.flow.ReplicationFactor.N
	if !k.flow.ReplicationFactor.Explicit && target.brokers > 0 && int(factor) > target.brokers {
		factor = int16(target.brokers)
	}
	before := len(target.topics)
	for len(pending) > 0 {
		var again []newCopy
		for _, some := range batches(pending, func(c newCopy) int { return int(c.Partitions) + len(c.configs) }) {
			again = append(again, k.createBatch(ctx, some, factor, target, blocked)...)
		}
		pending = again
	}
	if len(target.topics) > before && factor != k.flow.ReplicationFactor.N {
		k.target.WarnOfFewReplicas(factor)
	}
}

func (k *keeper) planCopies(ctx context.Context, missing []Mirror, blocked failures) ([]newCopy, error) {
	var sample map[string]setting
	_, err := describeConfigs(ctx, k.target, []string{k.flow.JournalTopic()}, func(_ string, d described) { sample = settingsOf(d) })
	if err != nil {
		return nil, err
	}
	names := make([]string, len(missing))
	for i, m := range missing {
		names[i] = m.Name
	}
	sources := map[string]map[string]string{}
	unread, err := describeConfigs(ctx, k.source, names, func(name string, d described) { sources[name] = k.rules.copied(d) })
	if err != nil {
		return nil, err
	}
	var planned []newCopy
	for _, m := range missing {
		// With the wrong cleanup.policy or retention a copy loses records, so that takes the user's word.
		if p := problem.From(unread[m.Name]); p != nil {
			if p.Kind != problem.Denied {
				blocked[m.Name] = p
				continue
			}
			if k.flow.SyncTopicConfigs.Enabled {
				blocked[m.Name] = withRemedy(p, p.Remedy+"; or set sync.topic.configs.enabled=false to create the copy with the target's defaults")
				continue
			}
		}
		planned = append(planned, newCopy{m, sources[m.Name], initialConfigs(sources[m.Name], sample)})
	}
	return planned, nil
}

// createBatch sends one request, and returns the copies to try again with one config less.
func (k *keeper) createBatch(ctx context.Context, some []newCopy, factor int16, target listing, blocked failures) (again []newCopy) {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.TimeoutMillis = timeoutMillis
	byTarget := map[string]newCopy{}
	for _, c := range some {
		topic := kmsg.CreateTopicsRequestTopic{Topic: c.Target, NumPartitions: c.Partitions, ReplicationFactor: factor}
		for _, name := range slices.Sorted(maps.Keys(c.configs)) {
			topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: new(c.configs[name])})
		}
		req.Topics, byTarget[c.Target] = append(req.Topics, topic), c
	}
	resp, err := req.RequestWith(ctx, k.target.Client)
	if err != nil {
		for _, c := range some {
			blocked[c.Name] = k.target.Explain(err, onTopic("Create", c.Target))
		}
		return nil
	}
	for _, result := range resp.Topics {
		c, asked := byTarget[result.Topic]
		err := kafka.BrokerError(result.ErrorCode, result.ErrorMessage)
		switch unknown := unknownConfig(err, c.configs); {
		case !asked, errors.Is(err, kerr.TopicAlreadyExists): // the next pass finds it
		case unknown != "":
			if _, fromSource := c.source[unknown]; fromSource {
				k.log.Warn("left out a config that the target does not have", "target_topic", c.Target, "config", unknown)
			}
			delete(c.configs, unknown)
			again = append(again, c)
		case err != nil:
			blocked[c.Name] = withConfigRemedy(k.target.Explain(err, onTopic("Create", c.Target)))
		default:
			k.log.Info("created a topic", "topic", c.Name, "target_topic", c.Target, "partitions", c.Partitions)
			if c.source == nil {
				k.log.Warn("the source denies DescribeConfigs, so a copy has the target's default configs", "target_topic", c.Target)
			}
			target.topics[c.Target] = Topic{Name: c.Target, ID: result.TopicID, Partitions: c.Partitions}
			k.note(journal.Copy{Topic: c.Name, Target: c.Target, TargetID: result.TopicID, Configs: c.source})
		}
	}
	return again
}

// unknownConfig returns the one of configs that a broker has refused because it has no such config, as
// one of another release or vendor may.
func unknownConfig(err error, configs map[string]string) string {
	if !errors.Is(err, kerr.InvalidConfig) {
		return ""
	}
	_, name, _ := strings.Cut(err.Error(), "Unknown topic config name: ")
	if _, sent := configs[name]; !sent {
		return ""
	}
	return name
}

// grow adds the partitions that copies lack.
func (k *keeper) grow(ctx context.Context, small []Mirror, blocked failures) {
	for _, some := range batches(small, func(m Mirror) int { return int(m.Partitions) }) {
		req := kmsg.NewPtrCreatePartitionsRequest()
		req.TimeoutMillis = timeoutMillis
		byTarget := map[string]Mirror{}
		for _, m := range some {
			req.Topics, byTarget[m.Target] = append(req.Topics, kmsg.CreatePartitionsRequestTopic{Topic: m.Target, Count: m.Partitions}), m
		}
		resp, err := req.RequestWith(ctx, k.target.Client)
		if err != nil {
			blockAll(blocked, some, k.target.Explain(err, onTopic("Alter", "")))
			continue
		}
		for _, result := range resp.Topics {
			m := byTarget[result.Topic]
			switch err := kafka.BrokerError(result.ErrorCode, result.ErrorMessage); {
			case err == nil:
				k.log.Info("added partitions", "topic", m.Name, "target_topic", m.Target, "partitions", m.Partitions)
			case !errors.Is(err, kerr.InvalidPartitions): // which says that it has as many already
				blocked[m.Name] = k.target.Explain(err, onTopic("Alter", m.Target))
			}
		}
	}
}

func blockAll(blocked failures, mirrors []Mirror, err error) {
	for _, m := range mirrors {
		blocked[m.Name] = err
	}
}

func isUnknownTopic(err error) bool { return errors.Is(err, kerr.UnknownTopicOrPartition) }

// withConfigRemedy names the way around a source's config that the target refuses.
func withConfigRemedy(err error) error {
	if !errors.Is(err, kerr.InvalidConfig) {
		return err
	}
	return withRemedy(err, "change that config on the source, or add its name to config.properties.exclude")
}

func withRemedy(err error, remedy string) error {
	p := *problem.From(err)
	p.Remedy = remedy
	return &p
}
