package groups

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/streams"
	"github.com/kferry/kferry/internal/record/batch"
)

// relistAfter is how long a Surveyor goes by its list of the source's topics while no group gains its first
// commit. An application has made its topics by then.
const relistAfter = 30 * time.Second

// applications is what a Surveyor remembers of the source's Kafka Streams applications.
type applications struct {
	topics    []string
	listed    time.Time
	listedFor []string // the groups that had commits
	trails    map[string]*streams.Trail
}

// findApps finds the applications among some groups. In background work, it holds their commits back to those
// that their copied state matches. A switchover has no need to, since it drains the state first.
func (s *Surveyor) findApps(ctx context.Context, survey *Survey, groups []placement.Group, background bool) error {
	if err := s.apps.list(ctx, s.flow.From.Admin, groups); err != nil {
		return err
	}
	names := slices.Collect(maps.Keys(survey.Listed))
	for _, g := range groups {
		names = append(names, g.Name)
	}
	survey.Apps, survey.unheld = streams.Applications(names, slices.Concat(s.apps.topics, knownTopics(s.flow))), map[string]bool{}
	trails := map[string]*streams.Trail{}
	var stored map[string][]placement.Checkpoint
	if background && len(survey.Apps) > 0 {
		stored = survey.Stored.ByGroup()
	}
	var held []*placement.Group
	for i := range groups {
		g := &groups[i]
		state := survey.Apps[g.Name]
		g.LeftTarget = holdsState(survey.ReverseJournal(), state)
		if background && len(state) > 0 && len(g.Commits.Offsets) > 0 && g.Commits.Err == nil {
			held, trails[g.Name] = append(held, g), cmp.Or(s.apps.trails[g.Name], &streams.Trail{})
		}
	}
	parallel.Each(held, PartitionsAtOnce, func(_ int, g *placement.Group) {
		// After a failover its lanes pass over its state, so they match nothing new.
		if state := survey.Apps[g.Name]; !holdsState(s.flow.Journal, state) {
			s.snapshot(ctx, trails[g.Name], streams.Snapshot{At: survey.At, Commits: g.Commits}, state)
		}
		trails[g.Name].Hold(g, stored[g.Name])
	})
	for _, g := range held {
		survey.unheld[g.Name] = len(g.Commits.Offsets) == 0
	}
	s.apps.trails = trails
	return nil
}

func (a *applications) list(ctx context.Context, source *kafka.Client, groups []placement.Group) error {
	var committing []string
	for _, g := range groups {
		if len(g.Commits.Offsets) > 0 {
			committing = append(committing, g.Name)
		}
	}
	if len(committing) == 0 || slices.Equal(committing, a.listedFor) && time.Since(a.listed) < relistAfter {
		return nil
	}
	listed, err := source.ListTopics(ctx, nil)
	if err == nil {
		a.topics, a.listed, a.listedFor = listed.Names(), time.Now(), committing
	}
	return err
}

func knownTopics(f *flow.Flow) (names []string) {
	for _, topic := range f.KnownTopics() {
		names = append(names, topic.Name)
	}
	return names
}

// holdsState reports whether a flow keeps some of an application's state from crossing.
func holdsState(of *store.Store, topics []string) bool {
	return len(topics) > 0 && store.Get(of, func(state *journal.State) bool {
		return slices.ContainsFunc(topics, func(topic string) bool {
			return state.LastMove(topic).HoldsState(state.Current(journal.Lane{Topic: topic}).Lane.TargetID)
		})
	})
}

// snapshot completes a snapshot with the state's bounds, and adds it to a trail. If they cannot be read, the
// checkpoint stays where it is, and ages.
func (s *Surveyor) snapshot(ctx context.Context, trail *streams.Trail, snapshot streams.Snapshot, state []string) {
	partitions, err := s.flow.From.Logs.AllPartitions(ctx, state)
	if err != nil {
		return
	}
	bounds := make([]batch.Bounds, len(partitions))
	if parallel.Try(ctx, partitions, PartitionsAtOnce, func(ctx context.Context, i int, p *logs.Partition) (err error) {
		bounds[i], err = p.Bounds(ctx)
		return err
	}) != nil {
		return
	}
	snapshot.State = map[placement.Partition]batch.Bounds{}
	lanes := map[placement.Partition]journal.History{}
	for i, p := range partitions {
		name := placement.Partition{Topic: p.Topic, Index: p.Index}
		snapshot.State[name], lanes[name] = bounds[i], s.flow.Journal.Current(journal.Lane{Topic: p.Topic, TopicID: p.TopicID, Partition: p.Index})
	}
	trail.Add(snapshot, lanes)
}
