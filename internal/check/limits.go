package check

import (
	"maps"
	"math"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/catalog"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/spell"
)

// inherit returns the configs of a new copy: the target's defaults, under what comes from the source.
func inherit(flow config.Flow, defaults, source topicConfigs) topicConfigs {
	configs := maps.Clone(defaults)
	for name, config := range source {
		if configs != nil && catalog.CopiesConfigFrom(config.source, flow.UseSourceDefaults) && flow.TopicConfigs.Passes(name) {
			configs[name] = config
		}
	}
	return configs
}

// compareLimits warns of what a source topic takes and its copy would refuse or change.
func (c *flowCheck) compareLimits() {
	compared := 0
	for _, topic := range c.copies {
		if topic.sourceConfigs != nil && topic.targetConfigs != nil {
			compared++
			c.compareSizes(topic)
			c.compareTimestamps(topic)
		}
	}
	if compared > 0 && c.troubles(Limits) == 0 {
		c.passf(Limits, "%s will take the sizes and timestamps that %s does, in %s", c.flow.Target, c.flow.Source, spell.Plural(compared, "topic"))
	}
}

func (c *flowCheck) compareSizes(topic *copied) {
	source, target := topic.sourceConfigs, topic.targetConfigs
	largest := min(source.limit(maxMessageBytes), source.limit(segmentBytes))
	for _, name := range []string{maxMessageBytes, segmentBytes} {
		if target.limit(name) < largest && largest != math.MaxInt64 {
			c.warnf(Limits, name, problem.RecordTooLarge, "raise it there; a record over it blocks its partition until then",
				"%s on %s has %s=%d, but %s on %s takes %d bytes", topic.target, c.flow.Target, name, target.limit(name), topic.source, c.flow.Source, largest)
		}
	}
	compacts := func(configs topicConfigs) bool { return strings.Contains(configs[cleanupPolicy].value, "compact") }
	if compacts(target) && !compacts(source) {
		c.warnf(Limits, cleanupPolicy, problem.RecordRefused, "set cleanup.policy=delete there",
			"%s on %s is compacted and its source is not: it refuses records with no key, and drops older ones", topic.target, c.flow.Target)
	}
}

func (c *flowCheck) compareTimestamps(topic *copied) {
	if !topic.exists {
		return // kferry creates topics that take any timestamp
	}
	// It opens an existing one too, but for the topic's own overrides and the configs that it must leave alone.
	source, target := topic.sourceConfigs, maps.Clone(topic.targetConfigs)
	maps.DeleteFunc(target, func(name string, config topicConfig) bool {
		return config.source != kmsg.ConfigSourceDynamicTopicConfig && c.flow.SyncTopicConfigs.Enabled && c.flow.TopicConfigs.Passes(name)
	})
	if target[timestampType].value == "LogAppendTime" {
		c.warnf(Limits, timestampType, problem.Topic, "set message.timestamp.type=CreateTime there",
			"%s on %s has message.timestamp.type=LogAppendTime, which replaces every timestamp", topic.target, c.flow.Target)
		return
	}
	// A record that was young enough for the source has aged by the time that it is copied.
	for _, name := range []string{timestampBefore, timestampDifference} {
		if limit := target.limit(name); limit < math.MaxInt64/int64(time.Millisecond) {
			c.warnf(Limits, name, problem.RecordRefused, "raise it there; such a record blocks its partition until then",
				"%s on %s has %s=%d, so it refuses records older than %s", topic.target, c.flow.Target, name, limit, time.Duration(limit)*time.Millisecond)
		}
	}
	if limit := target.limit(timestampAfter); limit < source.limit(timestampAfter) {
		c.warnf(Limits, timestampAfter, problem.RecordRefused, "raise it there; such a record blocks its partition until then",
			"%s on %s has %s=%d, so it refuses records from the future that its source takes", topic.target, c.flow.Target, timestampAfter, limit)
	}
}
