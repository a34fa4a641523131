package guard

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
)

// publishTimeout is how long new topics wait for srm-meta.internal.
const publishTimeout = 15 * time.Second

// reserve makes the wanted copies the flow's own, but for those that it returns as conflicts. A flow that
// has never run gets none unless it gets all: it may be another flow under a new alias, whose live lists
// it lacks.
func (g *Gate) reserve(ctx context.Context, wanted map[topicNames]journal.Lineage) ([]conflict, error) {
	target := g.newSurvey(g.Flow.To.Logs)
	defer target.close()
	unsettled := g.unsettled(wanted)
	// A flow that comes second leaves no record that could get in the way of the first.
	earlier, err := g.conflicts(ctx, target, unsettled)
	if err != nil || len(earlier) > 0 && g.isNew() {
		return earlier, err
	}
	for _, c := range earlier {
		delete(wanted, c.topicNames)
	}
	unsettled = g.unsettled(wanted)
	maps.Copy(wanted, g.ownTopics(wanted))

	news := g.reservations(wanted)
	if err := g.write(ctx, news); err != nil {
		return nil, err
	}
	if len(news) > 0 || len(unsettled) > 0 {
		g.publish(ctx, wanted)
	}
	later, err := g.conflicts(ctx, target, unsettled)
	if err != nil {
		return nil, err
	}
	for _, copied := range unsettled {
		g.granted[copied] = true
	}
	for _, c := range later {
		delete(g.granted, c.topicNames)
	}
	return append(earlier, later...), nil
}

func (g Guard) isNew() bool { return store.Get(g.Flow.Journal, (*journal.State).Identity) == nil }

// ownTopics returns the flow's own prefixed topics that are not wanted as copies. A flow back whose aliases
// or separator differ would take them for the target's own.
func (g Guard) ownTopics(wanted map[topicNames]journal.Lineage) map[topicNames]journal.Lineage {
	own := map[topicNames]journal.Lineage{}
	for name, target := range g.Flow.OwnPrefixedTopics() {
		if _, mirrored := wanted[topicNames{name, target}]; !mirrored {
			own[topicNames{name, target}] = journal.Lineage{Prefixed: true}
		}
	}
	return own
}

// reservations returns the records that the journal lacks.
func (g Guard) reservations(wanted map[topicNames]journal.Lineage) (news []journal.Record) {
	own := g.own()
	for _, copied := range slices.SortedFunc(maps.Keys(wanted), compareNames) {
		s, lineage := own.owned[copied], wanted[copied]
		if !s.reserved || s.Prefixed != lineage.Prefixed || !slices.Equal(s.Upstream, lineage.Upstream) {
			news = append(news, journal.Reservation{Topic: copied.topic, Target: copied.target, SourceCluster: g.Flow.Clusters.SourceCluster, Lineage: lineage})
		}
	}
	return news
}

// publish repeats the reservations in srm-meta.internal. A flow runs without that topic, and its leader
// reports why it cannot be written.
func (g Guard) publish(ctx context.Context, wanted map[topicNames]journal.Lineage) {
	record := flow.Reserved{Version: flow.MetaVersion, Source: g.Flow.Source, SourceCluster: g.Flow.Clusters.SourceCluster}
	for _, copied := range slices.SortedFunc(maps.Keys(wanted), compareNames) {
		record.Topics = append(record.Topics, flow.ReservedTopic{Source: copied.topic, Target: copied.target, Lineage: wanted[copied]})
	}
	ctx, cancel := g.Flow.To.Logs.Client.WithTimeout(ctx, publishTimeout)
	defer cancel()
	value, _ := json.Marshal(record) // no field can fail
	if err := g.Flow.OwnTopic(flow.MetaSpec(g.Flow.Flow)).Put(ctx, []byte(record.Key()), value); err != nil {
		g.Flow.Log.Debug("reservations were not listed", "cause", err)
	}
}
