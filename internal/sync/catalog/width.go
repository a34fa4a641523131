package catalog

import (
	"slices"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

const widthJob = "partition counts"

// Width returns the facts on a copy's partitions. They matter only if producers would write to the copy itself.
func Width(settings config.Flow, m flow.Mirror, targetPartitions int32) (topic readiness.Topic, wider bool) {
	topic = readiness.Topic{Name: m.Name, Target: m.Target}
	if wider = isShared(settings, m) && targetPartitions > m.Partitions && !settings.Policy.IsHeartbeat(m.Name); wider {
		topic.Partitions, topic.TargetPartitions = m.Partitions, targetPartitions
	}
	return topic, wider
}

// Scatter is the warning of a copy that is wider than its source.
func Scatter(settings config.Flow, topic readiness.Topic) problem.Problem {
	cause, remedy := readiness.Scatter(topic, settings.Source, settings.Target)
	return problem.Problem{Kind: problem.Topic, Cause: cause, Remedy: remedy}
}

// noteWidths warns of the copies that have more partitions than their sources. One that was seen so only once
// may just be ahead of the source's listing.
func (k *topicSync) noteWidths(mirrors []flow.Mirror, target kafka.Listing) {
	var wide []readiness.Topic
	var warnings []problem.Problem
	before := k.Wide()
	for _, m := range mirrors {
		topic, wider := Width(k.flow.Flow, m, target.Topics[m.Target].Partitions)
		if wider {
			wide = append(wide, topic)
		}
		if wider && slices.Contains(before, topic) {
			warnings = append(warnings, Scatter(k.flow.Flow, topic))
		}
	}
	k.problems.Warn(widthJob, warnings...)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.wide = wide
}

// Wide returns the copies that have more partitions than their sources. Only the leader knows.
func (c *Catalog) Wide() []readiness.Topic {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wide
}
