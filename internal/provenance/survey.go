package provenance

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/store"
	"github.com/kferry/kferry/internal/topology"
)

// neighbour is another flow that writes to this one's source, or to its target.
type neighbour struct {
	Writer
	flow    *config.Flow // nil if it is in another file
	cluster string       // its source's id, if known

	view      func(func(*journal.State)) // lends its journal
	producers []int64
	lanes     map[string][]journal.Lane // by target topic
	relays    map[string][]topology.Path
	lists     config.Lists

	unknown error // why its source's id is not known
	retired bool  // this file has its source and no such flow, and no worker runs it
}

// survey is the flows around this one, as of one reading of their journals. It does not change.
type survey struct {
	flow           config.Flow
	source, target string // cluster ids
	upstream       []*neighbour
	beside         []*neighbour // read only if a third cluster writes to the source
	besideErr      error
	verdicts       map[string]verdict // by source topic
}

// takeSurvey is called by one round at a time.
func (t *Tracker) takeSurvey(ctx context.Context) (*survey, error) {
	s := &survey{flow: t.Flow, source: t.SourceID, target: t.TargetID}
	into := t.flowsInto(t.Flow.Source)
	var expected []string
	for _, flow := range into {
		expected = append(expected, flow.Source)
	}
	writers, err := t.onSource.Read(ctx, expected, "")
	if err != nil {
		return nil, err
	}
	s.upstream = neighbours(writers, into, s.source)
	if slices.ContainsFunc(s.upstream, func(n *neighbour) bool { return n.cluster != "" && n.cluster != s.target }) {
		s.beside, s.besideErr = t.surveyTarget(ctx, s.upstream)
	}
	return s, nil
}

func (t *Tracker) surveyTarget(ctx context.Context, upstream []*neighbour) ([]*neighbour, error) {
	writers, err := t.onTarget.Read(ctx, nil, t.Flow.Source)
	if err != nil {
		return nil, err
	}
	into := t.flowsInto(t.Flow.Target)
	// A flow of this file counts before it has started.
	for _, flow := range into {
		if flow.Source != t.Flow.Source && !slices.ContainsFunc(writers, func(w Writer) bool { return w.Alias == flow.Source }) {
			writers = append(writers, Writer{Alias: flow.Source})
		}
	}
	beside := neighbours(writers, into, t.TargetID)
	for _, n := range beside {
		known := slices.IndexFunc(upstream, func(up *neighbour) bool {
			return up.flow != nil && up.cluster != "" && (up.cluster == n.cluster || n.cluster == "" && up.Alias == n.Alias)
		})
		switch {
		case n.flow == nil:
			n.retired = known >= 0 && t.hasNoWorker(ctx, n.Alias)
		case n.cluster != "":
		case known >= 0:
			n.cluster = upstream[known].cluster
		case slices.ContainsFunc(upstream, func(up *neighbour) bool { return up.flow == nil && up.cluster != t.TargetID }):
			n.cluster, n.unknown = t.sourceID(ctx, *n.flow)
		}
	}
	return beside, nil
}

func (t *Tracker) flowsInto(alias string) []config.Flow {
	return slices.DeleteFunc(slices.Clone(t.Flows), func(f config.Flow) bool { return f.Target != alias })
}

// sourceID asks a cluster for its id, once.
func (t *Tracker) sourceID(ctx context.Context, flow config.Flow) (string, error) {
	if id := t.ids[flow.Source]; id != "" {
		return id, nil
	}
	client, err := kafka.Open(flow.SourceAdmin, t.Log)
	if err != nil {
		return "", err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Second) // lanes may be waiting for the survey
	defer cancel()
	t.ids[flow.Source], err = client.ClusterID(ctx)
	return t.ids[flow.Source], err
}

// hasNoWorker is false where that cannot be told.
func (t *Tracker) hasNoWorker(ctx context.Context, alias string) bool {
	name := config.Flow{Source: alias}.WorkerGroup()
	groups, err := t.Target.Client.Admin.DescribeGroups(ctx, name)
	group, described := groups[name]
	return err == nil && described && len(group.Members) == 0 && (group.Err == nil || errors.Is(group.Err, kerr.GroupIDNotFound))
}

func neighbours(writers []Writer, flows []config.Flow, cluster string) []*neighbour {
	var all []*neighbour
	for _, w := range writers {
		n := &neighbour{Writer: w, lanes: map[string][]journal.Lane{}}
		if i := slices.IndexFunc(flows, func(f config.Flow) bool { return f.Source == w.Alias }); i >= 0 {
			n.flow = &flows[i]
		}
		if w.Store != nil {
			n.view = w.Store.View
			n.view(func(state *journal.State) { n.describe(state, cluster) })
		}
		all = append(all, n)
	}
	return all
}

func (n *neighbour) describe(state *journal.State, cluster string) {
	for _, producer := range state.Producers() {
		// The ids in a journal that was restored from another cluster are other people's here.
		if producer.TargetCluster == cluster {
			n.cluster, n.producers = producer.SourceCluster, append(n.producers, producer.ID)
		}
	}
	for _, lane := range state.Lanes() {
		n.lanes[lane.Target] = append(n.lanes[lane.Target], lane)
	}
	n.relays = state.Relays()
	// A flow whose lists do not compile says so itself.
	n.lists, _ = store.TopicLists(state.Controls())
}

// sources returns the topics that the flow has ever copied into one.
func (n *neighbour) sources(target string) []string {
	var topics []string
	for _, lane := range n.lanes[target] {
		topics = append(topics, lane.Topic)
	}
	return slices.Compact(topics)
}

func (n *neighbour) history(lane journal.Lane) (history journal.History) {
	n.view(func(state *journal.State) { history = state.History(lane) })
	return history
}

// routes reports whether a flow of this file is set to make a copy.
func (n *neighbour) routes(from, to string) bool {
	if n.flow == nil {
		return false
	}
	route := n.flow.RouteTopic(from, n.lists)
	return route.Copied && route.Target == to
}
