package move

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/offsets/translate"
	"github.com/kferry/kferry/internal/sync/catalog"
	"github.com/kferry/kferry/internal/sync/groups"
)

// Backlog is the records of one partition that have not been copied.
type Backlog struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Records   int64  `json:"records"`
}

// drain is how the copy of one source partition stands.
type drain struct {
	Backlog
	source *logs.Partition
	tip    translate.Tip
	end    int64 // of what can be read
	open   bool  // a transaction
	err    error

	// For identical offsets:
	unpadded bool
	drift    *problem.Problem
}

func drainedTopics(drains []drain) (topics []string) {
	for _, d := range drains {
		topics = append(topics, d.Topic)
	}
	return slices.Compact(topics)
}

// lookAtTopics returns the facts of the topics whose producers move, and of those that the groups go on to read.
func (mover *Mover) lookAtTopics(ctx context.Context, result *Switchover, options SwitchoverOptions, moving []readiness.Group, w *watch) ([]readiness.Topic, error) {
	survey := result.survey
	names, state, err := mover.topicsToDrain(ctx, survey, options, moving)
	if err != nil {
		return nil, err
	}
	partitions, err := mover.flow.From.Logs.AllPartitions(ctx, names)
	if err != nil {
		return nil, err
	}
	if w.looks == 0 && !w.QuietIsSet {
		w.learnRhythms(ctx, partitions, store.Get(survey.ReverseJournal(), (*journal.State).ProducerIDs))
	}
	result.drains = make([]drain, len(partitions))
	parallel.Each(partitions, groups.PartitionsAtOnce, func(i int, p *logs.Partition) {
		d := &result.drains[i]
		d.Backlog, d.source = Backlog{Topic: p.Topic, Partition: p.Index}, p
		d.err = mover.measure(ctx, d, survey.Map)
	})
	topics := mover.sumUpDrains(result, w)
	for i, topic := range topics {
		topics[i].IsState = slices.Contains(state, topic.Name)
	}
	if err := mover.compareWidths(ctx, topics); err != nil {
		return nil, err
	}
	topics = withTopicsRead(topics, moving)
	mover.noteDrifts(topics)
	w.transactions.Look(ctx, mover.flow.To.Logs, topics, true)
	return topics, nil
}

// topicsToDrain returns the source topics whose producers move, and those of them that hold state. Heartbeats
// never stop, so they do not count.
func (mover *Mover) topicsToDrain(ctx context.Context, survey *groups.Survey, options SwitchoverOptions, moving []readiness.Group) (topics, state []string, err error) {
	var used []string
	for _, g := range moving {
		used = append(used, g.Topics()...)
		if g.App != nil {
			state = append(state, survey.Apps[g.Name]...)
		}
	}
	switch {
	case options.ConsumersOnly:
		topics = state
	case len(options.Topics) > 0:
		topics = options.Topics
	case len(options.Groups) > 0:
		topics = used
	default:
		listed, err := mover.flow.From.Admin.ListTopics(ctx, nil)
		if err != nil {
			return nil, nil, err
		}
		topics = listed.Names()
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(topics))), func(topic string) bool {
		return mover.flow.Policy.IsHeartbeat(topic) || !survey.RouteTopic(topic).Copied
	}), state, nil
}

func (mover *Mover) measure(ctx context.Context, d *drain, around *groups.Map) (err error) {
	identical := mover.flow.KeepsOffsets(d.Topic, around.RouteTopic(d.Topic).Target)
	if d.end, d.open, err = d.source.Stable(ctx); err != nil {
		return err
	}
	id, lane, err := around.Lane(ctx, placement.Partition{Topic: d.Topic, Index: d.Partition})
	if errors.Is(err, placement.ErrNoLane) {
		start, err := d.source.Start(ctx)
		d.Records, d.unpadded = d.end-start, identical && d.end > 0
		return err
	} else if err != nil {
		return err
	}
	if d.tip, err = lane.Tip(ctx); err != nil {
		return err
	}
	if identical {
		if err := mover.compareOffsets(ctx, d, id, lane); err != nil {
			return err
		}
	}
	if d.Records, err = lane.Uncopied(ctx, 0); err != nil || !d.open {
		return err
	}
	held, err := lane.Uncopied(ctx, d.end)
	d.Records = max(d.Records-held, 0)
	return err
}

func (mover *Mover) sumUpDrains(result *Switchover, w *watch) (topics []readiness.Topic) {
	now, controls, unrepaired := time.Now(), mover.flow.Journal.Controls(), mover.unrepaired()
	for _, d := range result.drains {
		if n := len(topics); n == 0 || topics[n-1].Name != d.Topic {
			topics = append(topics, readiness.Topic{
				Name: d.Topic, Target: result.survey.RouteTopic(d.Topic).Target,
				Paused: controls.IsPaused(d.Topic), KeepingUp: true, OwesRepair: slices.Contains(unrepaired, d.Topic),
			})
		}
		t := &topics[len(topics)-1]
		t.Partitions++
		if d.err != nil {
			t.Err = d.err.Error()
			continue
		}
		t.Uncopied, t.KeepingUp = t.Uncopied+d.Records, w.seeLane(now, d) && t.KeepingUp
		t.Unpadded, t.Drift = t.Unpadded || d.unpadded, cmp.Or(t.Drift, d.drift)
		if d.open {
			t.Transaction = cmp.Or(t.Transaction, &d.Partition)
		}
	}
	for i, t := range topics {
		topics[i].Writes = w.producersOf(now, t.Name)
	}
	return topics
}

func (mover *Mover) compareWidths(ctx context.Context, topics []readiness.Topic) error {
	names := []string{}
	for _, t := range topics {
		names = append(names, t.Target)
	}
	listed, err := mover.flow.To.Admin.ListTopics(ctx, names)
	for i, t := range topics {
		mirror := flow.Mirror{Topic: kafka.Topic{Name: t.Name, Partitions: t.Partitions}, Target: t.Target}
		width, _ := catalog.Width(mover.flow.Flow, mirror, listed.Topics[t.Target].Partitions)
		topics[i].TargetPartitions = width.TargetPartitions
	}
	return err
}

// withTopicsRead adds the topics that groups read, and whose producers do not move.
func withTopicsRead(topics []readiness.Topic, moving []readiness.Group) []readiness.Topic {
	known := map[string]bool{}
	for _, t := range topics {
		known[t.Target] = true
	}
	for _, g := range moving {
		for _, r := range g.Readings {
			if !known[r.Target] && r.Target != "" {
				topics, known[r.Target] = append(topics, readiness.Topic{Name: r.Topic, Target: r.Target}), true
			}
		}
	}
	return topics
}
