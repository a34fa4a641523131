package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/translate"
)

// Map is a flow's surroundings and its live lists, as of one reading of the journals.
type Map struct {
	placement.Network
	surveyor               *Surveyor
	topicLists, groupLists config.Lists
	readers                map[*placement.Cluster]*clusterReaders
	settings               map[*placement.Inflow]*config.Flow // nil for a flow that the file does not have
	journals               map[*placement.Inflow]*store.Store
	thirds                 map[string]*placement.Cluster // by alias; nil for one that did not answer
}

// Map reads the journals on the source and the target to their ends.
func (s *Surveyor) Map(ctx context.Context) (_ *Map, err error) {
	m := &Map{
		surveyor: s, readers: map[*placement.Cluster]*clusterReaders{}, settings: map[*placement.Inflow]*config.Flow{},
		journals: map[*placement.Inflow]*store.Store{}, thirds: map[string]*placement.Cluster{},
	}
	if err := s.flow.Journal.Sync(ctx); err != nil {
		return nil, err
	}
	if m.topicLists, err = s.flow.Journal.TopicLists(); err != nil {
		return nil, err
	}
	if m.groupLists, err = s.flow.Journal.GroupLists(); err != nil {
		return nil, err
	}
	if m.Source, err = m.read(ctx, s.source); err != nil {
		return nil, err
	}
	if m.Target, err = m.read(ctx, s.target); err != nil {
		return nil, err
	}
	m.Truncated = store.Get(s.flow.Journal, lastTruncation)
	m.Third = func(in *placement.Inflow) *placement.Cluster { return m.third(ctx, in) }
	m.Route = func(topic string) string { return m.RouteTopic(topic).CopyName() }
	m.Carries = func(alias, topic string) bool {
		return slices.ContainsFunc(s.flow.File.InForce().AllFlows, func(other config.Flow) bool {
			return other.Source == alias && other.RouteTopic(topic, config.Lists{}).Copied
		})
	}
	return m, nil
}

func lastTruncation(state *journal.State) (last time.Time) {
	for _, loss := range state.Losses() {
		if at := time.UnixMilli(loss.Written); at.After(last) && (loss.Reason == journal.TargetTruncated || loss.Reason == journal.SourceTruncated) {
			last = at
		}
	}
	return last
}

// read returns a cluster with the flows into it.
func (m *Map) read(ctx context.Context, s *clusterReaders) (_ *placement.Cluster, err error) {
	f, isTarget := m.surveyor.flow, s == m.surveyor.target
	cluster := &placement.Cluster{Alias: s.Admin.Alias, Topic: s.topicsAsOfNow(ctx)}
	ctx, cancel := s.bounded(ctx, s.Logs.Client)
	defer cancel()
	if s.id == "" {
		if s.id, err = s.Logs.Client.ClusterID(ctx); err != nil {
			return nil, err
		}
	}
	cluster.ID, m.readers[cluster] = s.id, s

	var ignored []string
	if isTarget {
		ignored = []string{f.Source}
		cluster.Inflows = append(cluster.Inflows, m.inflow(flow.Neighbour{Alias: f.Source, Settings: &f.Flow, Journal: f.Journal}, m.Source.ID))
	}
	neighbours, err := s.neighbours.Read(ctx, nil, ignored...)
	for _, n := range neighbours {
		// Without the journal of another writer on the target, its records could be skipped. Elsewhere
		// positions only come out earlier, which must do where kferry is not allowed to look.
		if n.Err != nil && (isTarget || !n.Denied()) {
			return nil, n.Err
		}
		if n.Journal != nil {
			cluster.Inflows = append(cluster.Inflows, m.inflow(n, n.SourceID(s.id)))
		}
	}
	return cluster, err
}

func (m *Map) inflow(n flow.Neighbour, sourceID string) *placement.Inflow {
	in := &placement.Inflow{Alias: n.Alias, SourceID: sourceID, InFile: n.Settings != nil, Current: n.Journal.Current}
	in.SetLanes(store.Get(n.Journal, (*journal.State).Lanes))
	if in.InFile && m.surveyor.syncs[n.Settings.Name()] != nil {
		in.Syncs = m.surveyor.syncs[n.Settings.Name()].asOfNow()
	}
	m.settings[in], m.journals[in] = n.Settings, n.Journal
	return in
}

// third reads a cluster that is neither the source nor the target, once.
func (m *Map) third(ctx context.Context, in *placement.Inflow) *placement.Cluster {
	if _, tried := m.thirds[in.Alias]; !tried && in.InFile {
		m.thirds[in.Alias] = nil
		if s := m.surveyor.thirdReaders(*m.settings[in]); s != nil && time.Now().After(s.restUntil) {
			var err error
			if m.thirds[in.Alias], err = m.read(ctx, s); err != nil {
				s.restUntil = time.Now().Add(thirdPause)
			}
		}
	}
	if cluster := m.thirds[in.Alias]; cluster != nil && in.InFile && cluster.ID == in.SourceID {
		return cluster
	}
	return nil
}

// RouteTopic decides a source topic by the file and the live lists.
func (m *Map) RouteTopic(name string) config.Route {
	return m.surveyor.flow.RouteTopic(name, m.topicLists)
}

// RouteGroup decides a group likewise.
func (m *Map) RouteGroup(name string) config.Route {
	return m.surveyor.flow.RouteGroup(name, m.groupLists)
}

// TopicRemedy says how to have the flow copy a topic that it leaves out.
func (m *Map) TopicRemedy(name string) string {
	return m.surveyor.flow.TopicRemedy(name, m.topicLists, m.surveyor.flow.Flags())
}

// GroupRemedy is TopicRemedy for a group.
func (m *Map) GroupRemedy(name string) string {
	return m.surveyor.flow.GroupRemedy(name, m.groupLists, m.surveyor.flow.Flags())
}

// ReverseJournal returns the journal of the flow the other way. It is nil, and so empty, if there is none.
func (m *Map) ReverseJournal() *store.Store { return m.journals[m.Reverse()] }

// Lane returns the present lane of a source partition, and its translator.
func (m *Map) Lane(ctx context.Context, source placement.Partition) (journal.Lane, *translate.Lane, error) {
	return laneOf(ctx, m.Own(), m.Reverse(), m.surveyor.source, m.surveyor.target, source)
}

// ReverseLane is Lane for a partition of the target, and the flow the other way.
func (m *Map) ReverseLane(ctx context.Context, target placement.Partition) (journal.Lane, *translate.Lane, error) {
	return laneOf(ctx, m.Reverse(), m.Own(), m.surveyor.target, m.surveyor.source, target)
}

func laneOf(ctx context.Context, in, back *placement.Inflow, from, to *clusterReaders, name placement.Partition) (journal.Lane, *translate.Lane, error) {
	source, err := from.Logs.Partition(ctx, name.Topic, name.Index)
	if err != nil {
		return journal.Lane{}, nil, err
	}
	history := in.Current(journal.Lane{Topic: name.Topic, TopicID: source.TopicID, Partition: name.Index})
	target, err := targetOf(ctx, to.Logs, name, history)
	if err != nil {
		return journal.Lane{}, nil, err
	}
	lane := in.Translator(history, translate.NewLog(logs.Target{Partition: source}), translate.NewLog(logs.Target{Partition: target}))
	if back != nil {
		if other := back.Current(flow.LaneOf(target, source)); len(other.Chains) > 0 {
			lane.Against(back.Translator(other, nil, nil))
		}
	}
	return history.Lane, lane, nil
}

// LaneWithoutSource is Map.Lane for a flow whose source is gone.
func LaneWithoutSource(ctx context.Context, f *flow.Flow, name placement.Partition) (journal.Lane, *translate.Lane, error) {
	history := f.Journal.Current(journal.Lane{Topic: name.Topic, Partition: name.Index})
	target, err := targetOf(ctx, f.To.Logs, name, history)
	if err != nil {
		return journal.Lane{}, nil, err
	}
	return history.Lane, translate.NewLane(history, nil, translate.NewLog(logs.Target{Partition: target}), nil), nil
}

// targetOf returns the partition that a source partition's history is about.
func targetOf(ctx context.Context, cluster *logs.Cluster, name placement.Partition, history journal.History) (target *logs.Partition, err error) {
	if len(history.Chains) > 0 {
		if target, err = cluster.Partition(ctx, history.Lane.Target, name.Index); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil, err
		}
	}
	if target == nil || !target.TopicID.Matches(history.Lane.TargetID) {
		return nil, &problem.Problem{
			Kind:   problem.Topic,
			Cause:  fmt.Sprintf("partition %d of %s has not been copied to %s", name.Index, name.Topic, cluster.Client.Alias),
			Remedy: "'kferry status' shows whether it is being copied, and 'kferry check --topics' whether it should be",
			Err:    placement.ErrNoLane,
		}
	}
	return target, nil
}
