package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
)

// A copy takes any timestamp and keeps it, since its records are old by the time they arrive. Once producers
// write to it, it has to treat theirs as the source did.

// timestampsOf returns those of a topic's settings for timestamps that a copy does not have anyway.
func timestampsOf(source effectiveConfigs) (settings map[string]string) {
	lenient := needOf(source)
	for name, value := range source {
		if harmOf(name) == misdates && value != lenient[name] {
			if settings == nil {
				settings = map[string]string{}
			}
			settings[name] = value
		}
	}
	return settings
}

// givenAtMove reports whether the copy has a setting from a move.
func (p pair) givenAtMove(name string) bool {
	value, given := p.known.Timestamps[name]
	return given && p.moved.At > 0 && p.copy.effectiveConfigs[name] == value
}

// timestampEdits returns what a move sets. It leaves alone what the user has chosen. Where a record that the
// target refuses is skipped, it sets no limit, which a late record could fail.
func (p pair) timestampEdits() effectiveConfigs {
	edits := effectiveConfigs{}
	for name, value := range p.known.Timestamps {
		present, offered := p.copy.effectiveConfigs[name]
		if offered && present != value && !p.setByUser(name) && !p.rules.excludes(name) && (name == timestampType || !p.rules.flow.SkipRefused) {
			edits[name] = value
		}
	}
	return edits
}

// GiveTimestamps gives the copies of some source topics their sources' settings for timestamps. Their moves
// must be on record. It needs only the target, and counts the copies that it changes.
func GiveTimestamps(ctx context.Context, f *flow.Flow, topics []string) (changed int, err error) {
	own, rules := store.Get(f.Journal, journalOf), newConfigRules(f.Flow)
	pairs := map[string]*pair{}
	var forgotten []journal.Record
	for _, topic := range topics {
		known := own.copies[topic]
		if len(known.Timestamps) == 0 || !f.SyncTopicConfigs.Enabled {
			continue
		}
		pairs[known.Target] = &pair{rules: rules, known: known, overrides: own.overrides[topic]}
		if demand := own.demands[topic]; demand.Timestamps { // which would have the leader lift them again
			forgotten = append(forgotten, journal.Demand{Topic: topic, TargetID: demand.TargetID})
		}
	}
	var specs []kafka.TopicSpec
	failed, err := describeConfigs(ctx, f.To.Admin, slices.Sorted(maps.Keys(pairs)), func(name string, configs kafka.Configs) {
		pairs[name].copy = configsOf(configs)
		if edits := pairs[name].timestampEdits(); len(edits) > 0 {
			specs = append(specs, kafka.TopicSpec{Name: name, Configs: edits})
		}
	})
	if err = cmp.Or(err, f.Journal.Append(ctx, forgotten...)); err != nil {
		return 0, err
	}
	for i, outcome := range f.To.Admin.AlterTopics(ctx, specs, false) {
		failed[specs[i].Name] = f.To.Admin.ExplainChange(outcome.Err, "AlterConfigs", specs[i])
	}
	maps.DeleteFunc(failed, func(_ string, err error) bool { return err == nil || isUnknownTopic(err) })
	return len(specs), failed.summary()
}
