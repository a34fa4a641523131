// Package check says what a configuration will do and, online, whether the clusters will let it.
// It changes nothing on any cluster.
package check

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/sync/catalog"
)

// Options says what to check.
type Options struct {
	Offline bool
	// The names to show the fate of. Online, an empty list stands for all that the source has.
	Topics, Groups []string
	// Needs adds what all of a worker's jobs need.
	Needs func(*flow.Needs)
}

// atOnce is how many flows or topics are looked at together.
const atOnce = 8

// Run checks every flow of a file. Whatever is wrong with a cluster is in the report.
func Run(ctx context.Context, file *config.File, opts Options, log *slog.Logger) (Report, error) {
	flows := make([]*flowCheck, len(file.Flows))
	for i, settings := range file.Flows {
		flows[i] = &flowCheck{flow: flow.New(file, settings, log), topics: opts.Topics, groups: opts.Groups}
		defer flows[i].flow.Close()
		if err := checkLogins(flows[i].flow); err != nil {
			return Report{}, err
		}
	}
	if !opts.Offline {
		connectAll(ctx, flows)
		refuseTwins(flows)
		parallel.Each(flows, atOnce, func(_ int, c *flowCheck) { c.inspect(ctx, opts.Needs) })
		warnOfScatter(flows)
	}
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}
	refuseCycles(file, flows)
	refuseAggregation(flows)
	report := Report{
		File: file.Name, OK: true, Offline: opts.Offline,
		Flows: []Flow{}, Details: []Detail{}, Warnings: append([]config.Warning{}, file.Warnings...), Scripts: scriptsOf(flows),
	}
	for _, c := range flows {
		summary, detail := c.describe()
		report.Flows, report.Details = append(report.Flows, summary), append(report.Details, detail)
	}
	report.OK = len(flows) > 0 && report.count(Failed) == 0
	return report, nil
}

// checkLogins refuses a file with a login that a worker would refuse at its start.
func checkLogins(f *flow.Flow) error {
	for role := range (flow.OnSource | flow.OnTarget).Each {
		client := f.SettingsOf(role)
		if err := kafka.CheckSecurity(client.Security); err != nil {
			return fmt.Errorf("%s: cluster %s: %w", f.File.Name, client.Cluster, err)
		}
	}
	return nil
}

// flowCheck gathers what is known of one flow.
type flowCheck struct {
	findings
	flow           *flow.Flow
	topics, groups []string // the names to show
	links          map[flow.Role]*link

	journalErr             error
	liveTopics, liveGroups config.Lists
	sourceTopics           []string
	situation              flow.Situation
	atLeastOnce            bool
	lacks                  []lack
}

func (c *flowCheck) describe() (Flow, Detail) {
	f := c.flow.Flow
	summary := Flow{
		Source: f.Source, SourceBootstrap: f.Consumer.Written, SourceProtocol: f.Consumer.Security.Protocol, SourceUser: f.Consumer.Security.User(),
		Target: f.Target, TargetBootstrap: f.Producer.Written, TargetProtocol: f.Producer.Security.Protocol, TargetUser: f.Producer.Security.User(),
		ReplicationFactor: f.ReplicationFactor.N, SyncGroupOffsets: f.GroupSyncAsked, CheckpointsTopic: f.CheckpointsTopic(),
		Topics: map[string]*string{}, Groups: map[string]bool{},
	}
	detail := Detail{Source: f.Source, Target: f.Target, Settings: f.Settings, Topics: []Name{}, Groups: []Name{}, flow: f}
	colliding := c.reportNames()
	for _, topic := range c.topics {
		route := f.RouteTopic(topic, c.liveTopics)
		summary.Topics[topic] = nil
		if route.Target != "" {
			summary.Topics[topic] = &route.Target
		}
		if colliding[topic] {
			route.Copied, route.Rule = false, route.Rule+", but collides with another topic"
		}
		detail.Topics = append(detail.Topics, Name{Name: topic, Copied: route.Copied, Target: route.Target, Rule: route.Rule})
	}
	for _, group := range c.groups {
		route := f.RouteGroup(group, c.liveGroups)
		summary.Groups[group] = route.Copied
		detail.Groups = append(detail.Groups, Name{Name: group, Copied: route.Copied, Target: route.Target, Rule: route.Rule})
	}
	c.reportLacks()
	detail.Findings = c.list()
	return summary, detail
}

// reportNames reports the names that the settings fail on, and returns those that collide.
func (c *flowCheck) reportNames() map[string]bool {
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.topics, c.sourceTopics))))
	for _, topic := range names {
		route := c.flow.RouteTopic(topic, c.liveTopics)
		// A name that was only asked about may never exist, but a pattern that runs too long is at fault itself.
		_, exists := slices.BinarySearch(c.sourceTopics, topic)
		c.report(levelIf(exists || route.Target == ""), Names, "topic", route.Err)
	}
	for _, group := range c.groups {
		c.report(Failed, Names, "group", c.flow.RouteGroup(group, c.liveGroups).Err)
	}
	colliding := map[string]bool{}
	for _, collision := range c.flow.Collisions(names, c.liveTopics) {
		c.report(Failed, Names, "collision", collision.Err())
		for _, topic := range collision.Sources {
			colliding[topic] = true
		}
	}
	return colliding
}

// warnOfScatter finds copies with more partitions than their sources, as when several flows aggregate unlike ones.
func warnOfScatter(flows []*flowCheck) {
	type destination struct{ cluster, topic string }
	widest := map[destination]int32{}
	widestFrom := map[destination]string{}
	for _, c := range flows {
		for _, topic := range c.copies() {
			if to := (destination{c.flow.Target, topic.Target}); topic.Partitions > widest[to] {
				widest[to], widestFrom[to] = topic.Partitions, c.flow.Source
			}
		}
	}
	for _, c := range flows {
		for _, topic := range c.copies() {
			if to := (destination{c.flow.Target, topic.Target}); topic.Partitions < widest[to] {
				c.warnf(Limits, "scatter", problem.Topic, "give the sources equal partition counts, or copy them under different names",
					"keys will scatter in %s on %s: it gathers %s from %s and %s from %s, so one key can land in two partitions",
					topic.Target, c.flow.Target, display.Plural(int(topic.Partitions), "partition"), c.flow.Source, display.Plural(int(widest[to]), "partition"), widestFrom[to])
			} else if facts, wider := catalog.Width(c.flow.Flow, topic, int32(c.situation.OnTarget[topic.Target].Partitions)); wider {
				c.report(Warned, Limits, "wider", new(catalog.Scatter(c.flow.Flow, facts)))
			}
		}
	}
}
