package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
)

// create makes the missing copies with their final configs, and adds them to target.
func (k *topicSync) create(ctx context.Context, missing []flow.Mirror, target kafka.Listing, blocked failures) {
	if len(missing) == 0 {
		return
	}
	defaults, err := describeDefaults(ctx, k.target, k.flow.JournalTopic())
	if err != nil {
		blockAll(blocked, missing, err)
		return
	}
	changes, err := k.surveyor.planCopies(ctx, missing, defaults, target.Brokers, blocked)
	if err == nil {
		err = k.carryOut(ctx, k.target.CreateTopics, changes)
	}
	if err != nil {
		blockAll(blocked, missing, err)
		return
	}
	for _, c := range changes {
		switch {
		case errors.Is(c.outcome.Err, kerr.TopicAlreadyExists): // the next pass finds it
		case c.outcome.Err != nil:
			blocked[c.Name] = k.target.ExplainChange(c.outcome.Err, "Create", c.wanted)
		default:
			k.noteCreation(c, target)
		}
	}
}

func (k *topicSync) noteCreation(c *change, target kafka.Listing) {
	k.log.Info("created a topic", "topic", c.Name, "target_topic", c.Target, "partitions", c.Partitions)
	if c.copied == nil {
		k.log.Warn("the source denies DescribeConfigs, so a copy has the target's default configs", "target_topic", c.Target)
	}
	if c.wanted.Factor.N < k.flow.ReplicationFactor.N {
		k.target.WarnOfFewReplicas(c.wanted.Factor.N)
	}
	target.Topics[c.Target] = kafka.Topic{Name: c.Target, ID: c.outcome.ID, Partitions: c.Partitions}
	target.Replicas[c.Target] = max(int(c.outcome.Factor), 0)
	created := journal.Copy{Topic: c.Name, Target: c.Target, TargetID: c.outcome.ID, Configs: c.copied, Replica: c.shared, Reviewed: true}
	if c.shared {
		created.Timestamps = timestampsOf(c.source.effectiveConfigs)
	}
	k.note(created)
	k.configsDue = time.Time{}
}

// planCopies returns the requests that create the missing copies, and blocks those that it cannot plan.
func (s *surveyor) planCopies(ctx context.Context, missing []flow.Mirror, defaults effectiveConfigs, brokers int, blocked failures) ([]*change, error) {
	pairs, unread, err := s.readSources(ctx, missing, defaults)
	if err != nil {
		return nil, err
	}
	for name, err := range unread {
		// With the wrong cleanup.policy or retention a copy loses records, so that takes the user's word.
		if p := problem.From(err); p.Kind != problem.Denied {
			blocked[name] = p
		} else if s.flow.SyncTopicConfigs.Enabled {
			blocked[name] = withRemedy(p, p.Remedy+"; or set sync.topic.configs.enabled=false to create the copy with the target's defaults")
		}
	}
	pairs = slices.DeleteFunc(pairs, func(p *pair) bool { return blocked[p.Name] != nil })
	if err := s.place(ctx, pairs); err != nil {
		return nil, err
	}
	told := maps.Clone(defaults)
	maps.DeleteFunc(told, func(_, value string) bool { return value == "" })
	changes := make([]*change, len(pairs))
	for i, p := range pairs {
		p.role, p.copy.effectiveConfigs = replica, told
		changes[i] = &change{pair: p, wanted: p.newSpec(brokers)}
	}
	return changes, nil
}

// grow adds the partitions that copies lack.
func (k *topicSync) grow(ctx context.Context, small []flow.Mirror, blocked failures) {
	specs := make([]kafka.TopicSpec, len(small))
	for i, m := range small {
		specs[i] = kafka.TopicSpec{Name: m.Target, Partitions: m.Partitions}
	}
	for i, outcome := range k.target.AddPartitions(ctx, specs) {
		m := small[i]
		switch {
		case outcome.Err == nil:
			k.log.Info("added partitions", "topic", m.Name, "target_topic", m.Target, "partitions", m.Partitions)
		case !errors.Is(outcome.Err, kerr.InvalidPartitions): // which says that it has as many already
			blocked[m.Name] = k.target.Explain(outcome.Err, kafka.OnTopic("Alter", m.Target))
		}
	}
}

func blockAll(blocked failures, mirrors []flow.Mirror, err error) {
	for _, m := range mirrors {
		blocked[m.Name] = err
	}
}

func isUnknownTopic(err error) bool { return errors.Is(err, kerr.UnknownTopicOrPartition) }

func withRemedy(err error, remedy string) error {
	p := *problem.From(err)
	p.Remedy = remedy
	return &p
}
