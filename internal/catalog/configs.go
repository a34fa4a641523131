package catalog

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/config"
)

// This file decides which configs a copy gets. It is pure.

const (
	maxMessageBytes = "max.message.bytes"
	timestampAfter  = "message.timestamp.after.max.ms"
	unlimited       = "9223372036854775807"
)

// timestampSafe returns the value with which a config lets every timestamp in unchanged, if the config
// bears on that. The source's own value is never copied: it was met when the record was first written,
// and may not be met when it is copied.
func timestampSafe(name string) (value string, bears bool) {
	switch name {
	case "message.timestamp.type":
		return "CreateTime", true
	case timestampAfter, "message.timestamp.before.max.ms", "message.timestamp.difference.max.ms":
		return unlimited, true
	}
	return "", false
}

// configRules are a flow's rules for configs. They remember the filter's answers, as every topic has
// the same few names.
type configRules struct {
	filter      config.Filter
	useDefaults bool
	passing     map[string]bool
}

func newConfigRules(flow config.Flow) configRules {
	return configRules{filter: flow.TopicConfigs, useDefaults: flow.UseSourceDefaults, passing: map[string]bool{}}
}

func (r configRules) passes(name string) bool {
	passes, known := r.passing[name]
	if !known {
		passes = r.filter.Passes(name)
		r.passing[name] = passes
	}
	return passes
}

// CopiesConfigFrom reports whether a source topic's config is copied, going by where its value comes from.
func CopiesConfigFrom(origin kmsg.ConfigSource, useDefaults bool) bool {
	return origin != kmsg.ConfigSourceStaticBrokerConfig && (origin != kmsg.ConfigSourceDefaultConfig || useDefaults)
}

// copied picks the configs of a source topic that MirrorMaker 2 would copy.
func (r configRules) copied(source described) map[string]string {
	picked := map[string]string{}
	for _, c := range source {
		if !CopiesConfigFrom(c.Source, r.useDefaults) || c.IsDefault && !r.useDefaults || c.ReadOnly || c.IsSensitive || c.Value == nil {
			continue
		}
		if _, bears := timestampSafe(c.Name); !bears && r.passes(c.Name) {
			picked[c.Name] = *c.Value
		}
	}
	return picked
}

// setting is a config of a target topic.
type setting struct {
	value    string
	override bool // set on the topic itself
}

func settingsOf(target described) map[string]setting {
	settings := make(map[string]setting, len(target))
	for _, c := range target {
		s := setting{override: c.Source == kmsg.ConfigSourceDynamicTopicConfig}
		if c.Value != nil {
			s.value = *c.Value
		}
		settings[c.Name] = s
	}
	return settings
}

// initialConfigs returns the configs of a new copy. sample is any topic of the target, to show what its
// brokers do to timestamps; it is nil if none could be described.
func initialConfigs(source map[string]string, sample map[string]setting) map[string]string {
	configs := map[string]string{}
	maps.Copy(configs, source)
	if sample == nil {
		configs[timestampAfter] = unlimited
	}
	for name, s := range sample {
		if safe, bears := timestampSafe(name); bears && (s.override || s.value != safe) {
			configs[name] = safe
		}
	}
	return configs
}

// admitTimestamps returns the edits that make an existing copy take every timestamp, where neither its
// own overrides nor the flow's exclusions say otherwise.
func (r configRules) admitTimestamps(target map[string]setting) edits {
	changes := edits{}
	for name, s := range target {
		if safe, bears := timestampSafe(name); bears && !s.override && s.value != safe && r.passes(name) {
			changes[name] = &safe
		}
	}
	return changes
}

// adopt returns the edits for a copy that kferry did not create. Nothing is known of what changed, so
// the source only fills in what the topic does not set itself. The size limit stays in any case.
func (r configRules) adopt(source map[string]string, target map[string]setting) edits {
	changes := r.admitTimestamps(target)
	for name, s := range target {
		if value, wanted := source[name]; wanted && !s.override && s.value != value && name != maxMessageBytes {
			changes[name] = &value
		}
	}
	return changes
}

// follow returns the edits that carry over what changed on the source between before and now, and the
// changed configs that it keeps because the target has overrides of its own. An override is the
// target's own if it is not what the source had. The size limit follows in any case, since the next
// record may need it.
func (r configRules) follow(before, now map[string]string, target map[string]setting) (changes edits, kept []string) {
	changes = r.admitTimestamps(target)
	for name, s := range target {
		old, had := before[name]
		value, has := now[name]
		own := s.override && (!had || s.value != old)
		switch {
		case had == has && old == value, has && s.value == value, !r.passes(name):
		case has && (!own || name == maxMessageBytes):
			changes[name] = &value
		case own:
			kept = append(kept, name)
		case s.override:
			changes[name] = nil
		}
	}
	return changes, kept
}
