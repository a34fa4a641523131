package check

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
)

var topicName = regexp.MustCompile(`^[\w-][\w.-]{0,248}$`)

// listTopics finds the topics that the flow would copy, and reports whether the source has answered.
func (c *flowCheck) listTopics(ctx context.Context) bool {
	admin := c.flow.From.Admin
	listed, err := admin.ListTopics(ctx, nil)
	if err != nil {
		c.report(Failed, Reach, c.flow.Source, err)
		return false
	}
	c.sourceTopics = listed.Names()
	// A topic that may not be described is not listed, so those that are asked for by name are tried too.
	wanted := slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.sourceTopics, c.flow.Topics.Include.Unused(c.sourceTopics), c.topics))))
	wanted = slices.DeleteFunc(wanted, func(name string) bool {
		return listed.Lacks(name) && !topicName.MatchString(name) || !c.flow.RouteTopic(name, c.liveTopics).Copied
	})
	if len(c.topics) == 0 {
		c.topics = c.sourceTopics
	}
	views, _, err := admin.ViewTopics(ctx, wanted)
	c.report(Failed, Reach, c.flow.Source, err)
	for _, name := range wanted {
		if view := views[name]; view.Exists || view.Hidden {
			topic := kafka.Topic{Name: name, Partitions: int32(view.Partitions)}
			c.situation.Topics = append(c.situation.Topics, flow.Mirror{Topic: topic, Target: c.flow.RouteTopic(name, c.liveTopics).Target})
		}
	}
	c.warnOfIdlePatterns("topic", c.flow.Topics, c.sourceTopics)
	if len(c.copies()) == 0 {
		c.warnf(Names, "", problem.Config, "look at topics and topics.exclude, and at the right to Describe topics",
			"nothing would be copied now: %s lists %s, and none passes", c.flow.Source, display.Plural(len(c.sourceTopics), "topic"))
	}
	if c.flow.SyncTopicACLs.Enabled {
		_, err := admin.ACLs(ctx, kmsg.ACLResourceTypeTopic, new(".")) // a name that no topic can have
		c.situation.SourceHasACLs = err == nil || errors.Is(err, kerr.ClusterAuthorizationFailed)
	}
	return err == nil
}

// copies returns the topics that would be copied and are known to exist.
func (c *flowCheck) copies() []flow.Mirror {
	return slices.DeleteFunc(slices.Clone(c.situation.Topics), func(m flow.Mirror) bool { return m.Partitions == 0 })
}

func (c *flowCheck) listGroups(ctx context.Context) {
	if !c.flow.EmitCheckpoints.Enabled {
		return
	}
	listed, err := c.flow.From.Admin.ListGroups(ctx)
	c.report(levelIf(c.flow.SyncGroupOffsets.Enabled || c.flow.Sets("emit.checkpoints.enabled")), Rights, "", err)
	names := slices.Sorted(maps.Keys(listed))
	c.situation.Groups = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, c.groups)))), func(name string) bool {
		return !c.flow.RouteGroup(name, c.liveGroups).Copied
	})
	if len(c.groups) == 0 {
		c.groups = names
	}
	c.warnOfIdlePatterns("group", c.flow.Groups, names)
}

// warnOfIdlePatterns leaves out the default patterns, which nobody wrote.
func (c *flowCheck) warnOfIdlePatterns(noun string, filter config.Filter, names []string) {
	for _, setting := range c.flow.Settings {
		list := filter.Include
		if setting.Key == noun+"s.exclude" {
			list = filter.Exclude
		} else if setting.Key != noun+"s" {
			continue
		}
		for _, entry := range list.Unused(names) {
			if setting.From != "" && !config.IsDefaultPattern(entry) {
				if !strings.Contains(setting.Value, entry) {
					entry = "a provider's pattern" // its text is never shown
				}
				c.warnf(Names, setting.Key, problem.Config, "a pattern must match the whole name, and in the same case",
					"%s in %s (line %d) matches no %s that %s lists", entry, setting.From, setting.Line, noun, c.flow.Source)
			}
		}
	}
}
