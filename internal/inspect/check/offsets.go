package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

// What one broker with two cores takes, in offsets a second, and the size of an empty record.
const (
	fillerPace  = 10_000_000
	markerPace  = 100_000
	fillerBytes = 0.85
)

const partitionsAtOnce = 64

// identicalCopies returns the topics that are to keep their offsets.
func (c *flowCheck) identicalCopies() []flow.Mirror {
	return slices.DeleteFunc(c.copies(), func(m flow.Mirror) bool { return !c.flow.KeepsOffsets(m.Name, m.Target) })
}

// tryOffsets finds out whether offsets can be identical, and how long it takes to get there.
func (c *flowCheck) tryOffsets(ctx context.Context) {
	copies := c.identicalCopies()
	if len(copies) == 0 {
		return
	}
	before := c.troubles(Offsets) + len(c.lacks)
	c.tryMarkers(ctx)
	var names []string
	for _, m := range copies {
		names = append(names, m.Name)
	}
	for _, drift := range store.Get(c.flow.Journal, c.flow.Drifts) {
		if slices.Contains(names, drift.Lane.Topic) {
			c.report(levelIf(drift.IsOpen()), Offsets, "drift", drift.Problem())
		}
	}
	compactOnly := map[string]bool{}
	// Where they cannot be described, the rights say so.
	_ = c.flow.From.Admin.DescribeConfigs(ctx, kafka.ConfigQuery{Topics: names, Only: []string{"cleanup.policy"}}, func(topic string, configs kafka.Configs, _ error) {
		compactOnly[topic] = configs.Value("cleanup.policy") == "compact"
	})
	partitions, err := c.flow.From.Logs.AllPartitions(ctx, names)
	c.report(Failed, Offsets, "look", err)
	ways, errs := make([]wayToStart, len(partitions)), make([]error, len(partitions))
	parallel.Each(partitions, partitionsAtOnce, func(i int, p *logs.Partition) { ways[i], errs[i] = c.findWay(ctx, p, compactOnly[p.Topic]) })

	var total wayToStart
	for i, way := range ways {
		if !problem.Is(errs[i], problem.Denied) { // which is reported with the rights
			c.report(Failed, Offsets, "copy", errs[i])
		}
		total.filler, total.markers = total.filler+way.filler, total.markers+way.markers
		if target := c.flow.RouteTopic(partitions[i].Topic, c.liveTopics).Target; way.filler > 0 && c.situation.OnTarget[target].Denies(kmsg.ACLOperationDelete) {
			c.missingOnTarget(kmsg.ACLOperationDelete, flow.Vital, "to delete the filler for identical offsets", target)
		}
	}
	if c.troubles(Offsets)+len(c.lacks) == before {
		c.passf(Offsets, "%s can have identical offsets%s", display.Plural(len(copies), "topic"), total.describe(c.flow.Journal.Controls().BytesPerSecond))
	}
}

func (c *flowCheck) tryMarkers(ctx context.Context) {
	err := c.flow.To.Logs.TryMarkers(ctx, c.links[flow.Producer].brokers[0])
	if !errors.Is(err, kerr.ClusterAuthorizationFailed) {
		c.report(Failed, Offsets, "markers", err)
		return
	}
	right := flow.Right{Role: flow.Producer, Operation: kmsg.ACLOperationAlter, Resource: kmsg.ACLResourceTypeCluster, Severity: flow.Vital, Purpose: "for the markers of identical offsets"}
	if !c.links[flow.Producer].ClusterDenies(ctx, right.Operation) { // which is not enough before Kafka 3.8
		right.Operation = kmsg.ACLOperationClusterAction
	}
	c.missing(right, "")
}

// wayToStart is the offsets that lie before a lane's first copy.
type wayToStart struct{ filler, markers int64 }

func (w wayToStart) describe(limit int64) string {
	if w == (wayToStart{}) {
		return ""
	}
	seconds, bytes := float64(w.filler)/fillerPace+float64(w.markers)/markerPace, float64(w.filler)*fillerBytes+float64(w.markers*batch.MarkerBytes)
	pace := "on one broker"
	if limit > 0 && bytes/float64(limit) > seconds {
		seconds, pace = bytes/float64(limit), "under the flow's limit"
	}
	return fmt.Sprintf(": padding %s up to the first records writes %s, and takes about %s %s",
		display.Plural(w.filler+w.markers, "offset"), display.Bytes(bytes), display.Seconds(max(seconds, 1)), pace)
}

// findWay looks at one partition on both sides.
func (c *flowCheck) findWay(ctx context.Context, source *logs.Partition, compactOnly bool) (way wayToStart, err error) {
	filter := batch.Filter{Committed: c.flow.ReadCommitted}
	originals, err := source.Bounds(ctx)
	if err != nil {
		return way, err
	}
	var copies batch.Bounds
	name := c.flow.RouteTopic(source.Topic, c.liveTopics).Target
	target, err := c.flow.To.Logs.Partition(ctx, name, source.Index)
	if err == nil {
		copies, err = target.Bounds(ctx)
	}
	if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return way, err
	}
	isEmpty := copies.Start == copies.End
	if chains := c.chainsOf(source, target); len(chains) > 0 && chains[len(chains)-1].Identical {
		isEmpty = isEmpty || !slices.ContainsFunc(chains, func(claim journal.Claim) bool { return claim.Furthest().Sequence > 0 })
	} else if err := c.requireSameOffsets(ctx, source, target, originals, copies); err != nil {
		return way, err
	}
	start, err := source.OffsetOf(ctx, c.flow.Start, filter.Isolation())
	if err != nil {
		return way, err
	}
	from := copies.End
	if !compactOnly && isEmpty && start-from > lane.LeastFilled {
		way.filler, from = start-from, start
	}
	first := max(start, from)
	if first < originals.End {
		fetch, err := source.Read(ctx, first)
		if b, _, _ := batch.Next(fetch.Data); b != nil {
			first = max(first, b.BaseOffset())
		} else if err != nil {
			return way, err
		}
	}
	if way.markers = first - from; way.markers > c.flow.MaxHole() {
		return way, lane.HoleTooLarge(source.Topic, source.Index, batch.Bounds{Start: from, End: first}, c.flow.MaxHole())
	}
	return way, nil
}

func (c *flowCheck) chainsOf(source, target *logs.Partition) []journal.Claim {
	if target == nil {
		return nil
	}
	return store.Get(c.flow.Journal, func(state *journal.State) journal.History { return state.History(flow.LaneOf(source, target)) }).Chains
}

// requireSameOffsets is for a copy that no chain with identical offsets vouches for.
func (c *flowCheck) requireSameOffsets(ctx context.Context, source, target *logs.Partition, originals, copies batch.Bounds) error {
	if copies.End == 0 {
		return nil
	}
	filter := c.flow.RecordFilter(source.Topic)
	same, err := lane.HasSameOffsets(ctx, lane.Env{Fetch: source.FetchAt(filter.Isolation()), FetchTarget: target.FetchAt(filter.Isolation())}, filter, originals, copies)
	switch {
	case err != nil:
		return err
	case !same:
		return &problem.Problem{
			Kind:   problem.Offsets,
			Cause:  fmt.Sprintf("partition %d of %s on %s already has other offsets than %s on %s, from an earlier copy or from writers on both sides", target.Index, target.Topic, c.flow.Target, source.Topic, c.flow.Source),
			Remedy: "if it holds only copies, delete it, so that it is filled anew; or leave the topic out of kferry.offsets.topics",
		}
	case c.flow.CopiesBack(source.Topic, target.Topic) || copies.End <= originals.End:
		return nil
	}
	return &problem.Problem{
		Kind:   problem.Offsets,
		Cause:  fmt.Sprintf("partition %d of %s on %s is longer than its source, so it has writers of its own", target.Index, target.Topic, c.flow.Target),
		Remedy: "identical offsets allow writers on one side at a time: stop them and delete the copy, or leave the topic out of kferry.offsets.topics",
	}
}

// refuseAggregation finds copies that are to keep their offsets, and that another flow writes to as well.
func refuseAggregation(flows []*flowCheck) {
	for _, c := range flows {
		for _, other := range flows {
			if other == c || other.flow.Target != c.flow.Target || !c.flow.MayKeepOffsets() {
				continue
			}
			ours, theirs := c.namesOnTarget(), other.namesOnTarget()
			for _, target := range slices.Sorted(maps.Keys(ours)) {
				if _, shared := theirs[target]; shared && c.flow.KeepsOffsets(ours[target], target) && !c.isFedBy(other, flows) {
					c.report(Failed, Offsets, "aggregation", &problem.Problem{
						Kind:   problem.Offsets,
						Cause:  fmt.Sprintf("%s on %s gathers records from %s and %s, so it cannot have the offsets of either", target, c.flow.Target, c.flow.Source, other.flow.Source),
						Remedy: "copy them under different names, or leave the topic out of kferry.offsets.topics",
					})
				}
			}
		}
	}
}

// isFedBy reports whether a flow runs between the sources of two others. In such a mesh a topic may have one origin.
func (c *flowCheck) isFedBy(other *flowCheck, flows []*flowCheck) bool {
	return slices.ContainsFunc(flows, func(between *flowCheck) bool {
		ends := []string{c.flow.Source, other.flow.Source}
		return slices.Contains(ends, between.flow.Source) && slices.Contains(ends, between.flow.Target)
	})
}

// namesOnTarget maps the name of each copy to that of its original.
func (c *flowCheck) namesOnTarget() map[string]string {
	names := map[string]string{}
	for _, topic := range slices.Concat(c.topics, c.sourceTopics) {
		if route := c.flow.RouteTopic(topic, c.liveTopics); route.Copied {
			names[route.Target] = topic
		}
	}
	return names
}
