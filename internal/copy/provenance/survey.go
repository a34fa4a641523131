package provenance

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
)

// survey is the flows around this one, as of one reading of their journals. It is shared among lanes, so no field
// but confirmed changes once it has been published.
type survey struct {
	flow           config.Flow
	flowFlags      string
	source, target string // cluster ids
	own            routes
	upstream       []*neighbour
	beside         []*neighbour // read only if a third cluster writes to the source
	besideErr      error
	verdicts       map[string]verdict // by source topic

	announcedAt map[deliveryKey]time.Time
	confirmed   atomic.Pointer[time.Time] // when the upstream flows were last seen to have no other paths
}

func (t *Tracker) newSurvey() *survey {
	s := &survey{flow: t.Flow.Flow, flowFlags: t.Flow.Flags(), source: t.Flow.Clusters.SourceCluster, target: t.Flow.Clusters.TargetCluster}
	s.confirmed.Store(new(time.Now()))
	return s
}

// takeSurvey is called by one round at a time.
func (t *Tracker) takeSurvey(ctx context.Context) (*survey, error) {
	s := t.newSurvey()
	var expected []string
	for _, settings := range t.flowsInto(t.Flow.Source) {
		expected = append(expected, settings.Source)
	}
	writers, err := t.onSource.ReadAnnounced(ctx, t.Flow.Clusters.SourceCluster, expected)
	if err != nil && !flow.HidesOrigin(t.Flow.Flow) {
		writers, err = t.onSource.Read(ctx, expected) // prefixed names need nothing of srm-meta.internal
	}
	if err != nil {
		return nil, err
	}
	s.upstream = neighbours(writers, s.source)
	for _, n := range s.upstream {
		n.recallLostJournal()
	}
	if slices.ContainsFunc(s.upstream, func(n *neighbour) bool { return n.cluster != "" && n.cluster != s.target }) {
		s.beside, s.besideErr = t.surveyTarget(ctx, s.upstream)
	}
	t.Flow.Journal.View(func(state *journal.State) { s.own = routesOf(state) })
	return s, nil
}

// readTarget returns a survey of the other flows into the target alone.
func (t *Tracker) readTarget(ctx context.Context) (_ *survey, err error) {
	var writers []flow.Neighbour
	if flow.HidesOrigin(t.Flow.Flow) {
		writers, err = t.onTarget.ReadAnnounced(ctx, t.Flow.Clusters.TargetCluster, nil, t.Flow.Source)
	} else {
		writers, err = t.onTarget.Read(ctx, nil, t.Flow.Source)
	}
	if err != nil {
		return nil, err
	}
	// A flow is retired by deleting its journal.
	writers = slices.DeleteFunc(writers, func(w flow.Neighbour) bool { return w.Journal == nil && w.Err == nil })
	s := t.newSurvey()
	s.beside = neighbours(writers, t.Flow.Clusters.TargetCluster)
	return s, nil
}

func (t *Tracker) surveyTarget(ctx context.Context, upstream []*neighbour) ([]*neighbour, error) {
	read, err := t.targetSurveys.Do(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	var beside []*neighbour
	for _, n := range read.beside {
		beside = append(beside, new(*n)) // others may have the same answer
	}
	// A flow of this file counts before it has started.
	for _, settings := range t.flowsInto(t.Flow.Target) {
		if settings.Source != t.Flow.Source && !slices.ContainsFunc(beside, func(n *neighbour) bool { return n.Alias == settings.Source }) {
			beside = append(beside, &neighbour{Neighbour: flow.Neighbour{Alias: settings.Source, Settings: &settings}})
		}
	}
	for _, n := range beside {
		known := slices.IndexFunc(upstream, func(up *neighbour) bool {
			return up.Settings != nil && up.cluster != "" && (up.cluster == n.cluster || n.cluster == "" && up.Alias == n.Alias)
		})
		switch {
		case n.Settings == nil:
			n.retired = known >= 0 && t.hasNoWorker(ctx, n.Alias)
		case n.cluster != "":
		case known >= 0:
			n.cluster = upstream[known].cluster
		case slices.ContainsFunc(upstream, func(up *neighbour) bool { return up.Settings == nil && up.cluster != t.Flow.Clusters.TargetCluster }):
			n.cluster, n.unknown = t.sourceID(ctx, *n.Settings)
		}
	}
	return beside, nil
}

func (t *Tracker) flowsInto(alias string) []config.Flow {
	return slices.DeleteFunc(slices.Clone(t.Flow.File.InForce().AllFlows), func(f config.Flow) bool { return f.Target != alias })
}

// sourceID asks another flow's source for its id, once.
func (t *Tracker) sourceID(ctx context.Context, settings config.Flow) (_ string, err error) {
	if id := t.ids[settings.Source]; id != "" {
		return id, nil
	}
	other := flow.New(t.Flow.File, settings, t.Flow.Log)
	defer other.Close()
	if err := other.Connect(flow.SourceAdmin); err != nil {
		return "", err
	}
	ctx, cancel := other.From.Admin.WithTimeout(ctx, time.Second) // lanes may be waiting for the survey
	defer cancel()
	t.ids[settings.Source], err = other.From.Admin.ClusterID(ctx)
	return t.ids[settings.Source], err
}

// hasNoWorker is false where that cannot be told.
func (t *Tracker) hasNoWorker(ctx context.Context, alias string) bool {
	workers, err := t.Flow.WorkersOf(ctx, alias)
	return err == nil && workers == 0
}

// AddNeeds says which journals on the source a flow has to read, among those of its file's flows.
func AddNeeds(n *flow.Needs) {
	for _, other := range n.Flow.File.AllFlows {
		if other.Target == n.Flow.Source && flow.HidesOrigin(n.Flow.Flow) {
			n.OnTopics(flow.Consumer, kmsg.ACLOperationRead, flow.Vital, "to recognise that flow's copies", other.JournalTopic())
		}
	}
}
