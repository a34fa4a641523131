// Package provenance tells a flow which source batches other flows wrote, and which of those it must
// not copy. A flow's batches carry its producer id, and its journal, on the same cluster, names that id
// and the lane before the first of them is written. So whoever has seen a batch, and then reads the
// cluster's journals to their end, knows who wrote it.
package provenance

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config/topology"
	"github.com/kferry/kferry/internal/flow"
)

// Tracker is a flow's knowledge of who writes to its source. A batch may be copied only after Learn has judged its
// producer, by a survey of the journals that began after the batch was fetched. Where a journal cannot be read the
// topic waits, since a batch that has gone round cannot be called back. It is safe for concurrent use.
type Tracker struct {
	Flow     *flow.Flow
	Problems *problem.Log
	ReadOnly bool // it writes nothing to the journal

	scope         *coalesce.Scope
	surveys       *coalesce.Queue[struct{}, *survey]
	imports       *coalesce.Queue[string, mm2Positions]
	offsetsTopics *coalesce.Queue[struct{}, []string]
	mm2Searches   *semaphore.Weighted
	targetSurveys *coalesce.Queue[struct{}, *survey]
	bids          *coalesce.Queue[*wantedDelivery, struct{}]

	latest         atomic.Pointer[survey]
	judged         accountedProducers
	screened       atomic.Pointer[accountedProducers] // emptied now and then, since one record is only a sample
	lastHidden     atomic.Pointer[time.Time]          // when the source last denied a journal to Screen
	firstPositions sync.Map                           // by offsets topic: mm2Positions
	met            sync.Map                           // by topic: producers whose batches wait for a Delivery

	// Only rounds of surveys touch these, each kind its own cluster.
	onSource, onTarget *flow.Neighbours
	ids                map[string]string // by alias
}

// New returns a Tracker for a flow that has been identified. It must be closed before the flow.
func New(f *flow.Flow, problems *problem.Log) *Tracker {
	t := &Tracker{
		Flow: f, Problems: problems, scope: coalesce.NewScope(), ids: map[string]string{},
		onSource: f.Neighbours(f.From.Logs), onTarget: f.Neighbours(f.To.Logs),
	}
	t.surveys, t.imports = coalesce.NewQueue(t.scope, alone(t.resurvey)), coalesce.NewQueue(t.scope, t.readMM2Offsets)
	t.offsetsTopics, t.mm2Searches = coalesce.NewQueue(t.scope, alone(t.listOffsetsTopics)), semaphore.NewWeighted(mm2Searches)
	t.targetSurveys, t.bids = coalesce.NewQueue(t.scope, alone(t.readTarget)), coalesce.NewQueue(t.scope, t.bid)
	t.screened.Store(&accountedProducers{})
	return t
}

// alone adapts a question that takes no input, so that all who ask at one time share the answer.
func alone[Out any](answer func(context.Context) (Out, error)) coalesce.Run[struct{}, Out] {
	return func(ctx context.Context, _ []struct{}) ([]coalesce.Result[Out], error) {
		value, err := answer(ctx)
		return []coalesce.Result[Out]{{Value: value}}, err
	}
}

// Close ends the requests that are out.
func (t *Tracker) Close() {
	t.scope.Close()
	t.onSource.Close()
	t.onTarget.Close()
}

// Admit says why a lane of a topic must not run, if it must not. It asks whether the lane would be
// at-least-once only where that matters.
func (t *Tracker) Admit(ctx context.Context, topic string, atLeastOnce func(context.Context) (bool, error)) error {
	if _, err := t.judge(ctx, topic, nil); err != nil {
		return err
	}
	target := t.Flow.TargetName(topic)
	if reader := t.recogniser(topic, target); reader != "" {
		if weak, err := atLeastOnce(ctx); weak {
			return topology.AtLeastOnceInCycle(t.Flow.Name(), reader, target)
		} else if err != nil {
			return err
		}
	}
	if err := t.obtainOwnDelivery(ctx, topic); err != nil {
		return err
	}
	return t.obtainMetDeliveries(ctx, topic)
}

// recogniser returns a flow that has to tell this one's copies of a topic from other records, if there is one.
func (t *Tracker) recogniser(topic, target string) string {
	if len(t.Echoes(topic)) > 0 && topic == target {
		return "a flow out of " + t.Flow.Target
	}
	graph := flow.Graph(t.Flow.File.InForce().AllFlows, nil)
	wrote := topology.Hop{From: topology.Place{Cluster: t.Flow.Source, Topic: topic}, To: topology.Place{Cluster: t.Flow.Target, Topic: target}}
	for _, next := range graph.Hops(wrote.To) {
		if topology.Drops(wrote, next, graph.Carries) {
			return next.Flow()
		}
	}
	return ""
}

// Learn judges the producers of batches that have been fetched from a topic. It sends no request if it
// has judged them all before. After an error, none of those batches may be copied.
func (t *Tracker) Learn(ctx context.Context, topic string, producers []int64) error {
	s, err := t.judge(ctx, topic, producers)
	if err != nil || t.ReadOnly || len(s.verdicts[topic].passages) == 0 || s.verdicts[topic].prefixed {
		return err
	}
	return t.requireDeliveries(s, topic, producers)
}

// judge returns a survey that accounts for some producers of a topic.
func (t *Tracker) judge(ctx context.Context, topic string, producers []int64) (*survey, error) {
	if s := t.latest.Load(); s != nil && s.verdicts[topic].err == nil && t.judged.all(topic, producers) {
		passesOn := slices.ContainsFunc(s.verdicts[topic].passages, func(p relayedCopies) bool { return p.mayHaveWritten(producers) })
		if !passesOn || s.verdicts[topic].prefixed || s.knowsAllPaths(ctx) {
			return s, nil
		}
	}
	s, err := t.surveys.Do(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.blindness(topic), s.verdicts[topic].err); err != nil {
		return nil, err
	}
	for _, id := range producers {
		if s.isStranger(id) {
			t.judged.add(anyTopic, id)
		} else {
			t.judged.add(topic, id) // that flow may yet begin to write to other topics
		}
	}
	return s, nil
}

// Echoes returns the producers whose batches in a topic must be dropped, in ascending order. It covers
// all that Learn has been told of. The result must not be changed.
func (t *Tracker) Echoes(topic string) []int64 {
	if s := t.latest.Load(); s != nil {
		return s.verdicts[topic].echoes
	}
	return nil
}

// IsEcho reports whether a batch that has been fetched from a topic must be dropped, by its producer.
func (t *Tracker) IsEcho(ctx context.Context, topic string, producer int64) (bool, error) {
	_, err := t.judge(ctx, topic, []int64{producer})
	return slices.Contains(t.Echoes(topic), producer), err
}

// resurvey reads the journals and judges every topic that another flow writes to.
func (t *Tracker) resurvey(ctx context.Context) (*survey, error) {
	// Flows that close a ring at the same moment each write and then read, so one of them sees it.
	for round := 0; ; round++ {
		s, err := t.takeSurvey(ctx)
		if err != nil {
			return nil, err
		}
		s.judgeAll(t.latest.Load())
		lists, err := t.Flow.Journal.TopicLists()
		if news := s.news(lists, time.Now()); err == nil && len(news) > 0 && !t.ReadOnly && round < maxRounds {
			if err := t.Flow.Journal.Append(ctx, news...); err != nil {
				return nil, err
			}
			if err := t.Flow.Journal.Sync(ctx); err != nil {
				return nil, err
			}
			continue
		}
		s.noteAnnounced(t.latest.Load(), time.Now())
		t.latest.Store(s)
		return s, nil
	}
}

// maxRounds ends a survey while a worker with another file keeps writing other relays.
const maxRounds = 4
