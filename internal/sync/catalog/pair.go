package catalog

import (
	"maps"
	"slices"
	"strconv"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/topicid"
)

// pair is a source topic and its copy, with all that decides the copy's configs. Its methods are pure.
//
// A copy needs to keep and accept what its source does, by effective values. It gets there in two steps:
// what is set on the source is carried over, and then whatever still falls short is raised. Only the first
// step can make a copy keep less than before, and only because the user has changed the source. Neither
// step touches what the user has chosen for the copy.
type pair struct {
	flow.Mirror
	rules  configRules
	exists bool

	source, copy topicConfigs     // for a copy that does not exist, the target's defaults
	copied       effectiveConfigs // the source's configs that are followed
	defaults     effectiveConfigs // the target's; nil if they are not known
	copyID       topicid.ID
	replicas     int // of the copy; 0 if not known

	sourceReplicas int

	known     journal.Copy
	overrides journal.Overrides
	moved     journal.LastMove
	topicPlace
}

// contribution is what this flow's source asks of the copy.
func (p pair) contribution() effectiveConfigs {
	need := needOf(p.source.effectiveConfigs)
	if wanted, _ := need.level(minISR); p.replicas > 0 && wanted > int64(p.replicas) {
		need[minISR] = strconv.Itoa(p.replicas)
	}
	if p.role == peer {
		// What kferry has set on the source came from this very topic, and must not travel back.
		for name, set := range p.setOnSource {
			if value, known := p.copy.effectiveConfigs[name]; known && harmOf(name) != misdates && slices.Contains(set, p.source.effectiveConfigs[name]) {
				need[name] = value
			}
		}
	}
	return need
}

// need is what the copy has to keep and accept, for all the flows that write to it.
func (p pair) need() effectiveConfigs {
	need := p.contribution()
	if p.role != replica {
		return need
	}
	for _, other := range p.otherSources {
		need = gather(need, other)
	}
	return need
}

// setByKferry reports whether the copy overrides a config with a value that a flow gave it. The source's
// last value counts too: MirrorMaker 2 and earlier releases left no other record.
func (p pair) setByKferry(name string) bool {
	value := p.copy.effectiveConfigs[name]
	carried, wasCarried := p.known.Configs[name]
	return p.copy.overrides(name) &&
		(wasCarried && carried == value || p.givenAtMove(name) || slices.Contains(p.overrides.Values[name], value) || slices.Contains(p.setByOthers[name], value))
}

func (p pair) setByUser(name string) bool { return p.copy.overrides(name) && !p.setByKferry(name) }

// choice is the way in which the user has settled a config of a copy.
type choice string

const (
	noChoice       choice = ""
	ownOverride    choice = "the topic's own override"
	syncDisabled   choice = "sync.topic.configs.enabled=false"
	excluded       choice = "config.properties.exclude"
	targetDefaults choice = "use.defaults.from=target"
	original       choice = "its being the original"
	move           choice = "the move of its producers"
)

func (p pair) choiceOf(name string) choice {
	timestamps := harmOf(name) == misdates
	switch {
	case p.setByUser(name):
		return ownOverride
	case !p.exists && timestamps:
		return noChoice
	case p.givenAtMove(name) && p.moved.IsAway() && !p.timestampRefused:
		return move
	case p.exists && !p.rules.flow.SyncTopicConfigs.Enabled:
		return syncDisabled
	case p.rules.excludes(name):
		return excluded
	case timestamps && p.role == peer && !p.givenAtMove(name) && !p.timestampRefused && !p.rules.flow.SkipRefused:
		return original
	case !timestamps && p.rules.flow.UseTargetDefaults && p.inheritsNeed(name):
		return targetDefaults
	}
	return noChoice
}

// inheritsNeed reports whether the source needs a config's level only because of its brokers' defaults.
func (p pair) inheritsNeed(name string) bool {
	switch {
	case name == segmentBytes:
		return p.source.inherits(maxMessageBytes)
	case isRetention(name) && !p.source.deletes() && p.copy.deletes():
		return p.source.inherits(cleanupPolicy)
	}
	return p.source.inherits(name)
}

// excuse returns the choice, if any, because of which the copy may fall short in a config. A copy that
// the user has made delete, where its source does not, does so by whatever retention it has.
func (p pair) excuse(name string, need effectiveConfigs) choice {
	chosen := p.choiceOf(name)
	if chosen == noChoice && isRetention(name) && !need.deletes() && p.copy.deletes() {
		return p.choiceOf(cleanupPolicy)
	}
	return chosen
}

// record returns what the journal has to hold before any of the edits are made.
func (p pair) record(edits ...effectiveConfigs) journal.Overrides {
	record := journal.Overrides{Topic: p.Name, Target: p.Target, Values: map[string][]string{}}
	for name, value := range p.copy.effectiveConfigs {
		if p.setByKferry(name) {
			record.Values[name] = []string{value}
		}
	}
	for _, some := range edits {
		for name, value := range some {
			if value != inherit && !slices.Contains(record.Values[name], value) {
				record.Values[name] = append(record.Values[name], value)
			}
		}
	}
	if p.shared && p.role == replica {
		record.Source = p.contribution()
		maps.DeleteFunc(record.Source, func(name, _ string) bool { return harmOf(name) == misdates })
	}
	return record
}

func sameOverrides(a, b journal.Overrides) bool {
	return maps.Equal(a.Source, b.Source) && maps.EqualFunc(a.Values, b.Values, slices.Equal)
}
