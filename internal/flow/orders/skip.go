package orders

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

// Skip is the plan to leave out one record.
type Skip struct {
	Source    string `json:"source"`
	Target    string `json:"target"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`

	// The gap. It is more than one record only for a corrupt batch, from which none can be taken.
	First   int64 `json:"first"`
	Last    int64 `json:"last"`
	Corrupt bool  `json:"corrupt,omitempty"`

	Bytes     int   `json:"bytes,omitempty"`     // of the key, the value and the headers
	Timestamp int64 `json:"timestamp,omitempty"` // in Unix milliseconds
	Stored    bool  `json:"stored"`              // the order is in the journal

	lane journal.Lane
}

// PlanSkip says what skipping a source offset would leave out, and refuses one that it is too late for.
func (o Orders) PlanSkip(ctx context.Context, topic string, partition int32, offset int64) (Skip, error) {
	skip := Skip{Source: o.flow.Source, Target: o.flow.Target, Topic: topic, Partition: partition, Offset: offset, First: offset, Last: offset}
	source, target, err := o.findLane(ctx, topic, partition)
	if err != nil {
		return skip, err
	}
	skip.lane = flow.LaneOf(source, target)
	history, err := o.flow.Journal.History(ctx, skip.lane)
	if err != nil {
		return skip, err
	}
	skip.Stored = slices.Contains(o.flow.Journal.Controls().Skips[skip.lane], offset)

	filter := batch.Filter{Committed: o.flow.ReadCommitted}
	if len(history.Chains) > 0 {
		filter.Echoes = history.Chains[history.Current()].Filter.Echoes
		position, err := o.flow.Position(ctx, history)
		switch next := position.Place.Offset; {
		case err != nil:
			return skip, err
		case offset < next && o.isGap(skip.lane, offset):
			skip.Stored = true
			return skip, nil
		case offset < next && offset >= 0:
			return skip, refusal(problem.Config, fmt.Sprintf("offset %d of %s is already copied or passed: the lane is at offset %d", offset, skip.where(), next),
				"'kferry status' names the offset that a lane is blocked at")
		}
	}
	return skip, skip.describe(ctx, source, filter)
}

// Skip stores a plan, unless its record has been copied since it was made.
func (o Orders) Skip(ctx context.Context, plan Skip) (Skip, error) {
	now, err := o.PlanSkip(ctx, plan.Topic, plan.Partition, plan.Offset)
	if err == nil && now.lane != plan.lane {
		err = refusal(problem.Topic, fmt.Sprintf("topic %s or its copy was re-created meanwhile", plan.Topic), "look at 'kferry status' again")
	}
	if err == nil && !now.Stored {
		err = o.store(ctx, "skip", fmt.Sprintf("offset %d of %s", now.Offset, now.where()), journal.Skip{Lane: now.lane, Offset: now.Offset})
	}
	now.Stored = err == nil
	return now, err
}

func (s *Skip) where() string { return fmt.Sprintf("topic %s partition %d", s.Topic, s.Partition) }

func (o Orders) findLane(ctx context.Context, topic string, partition int32) (source, target *logs.Partition, err error) {
	partitions, err := o.sourcePartitions(ctx, topic)
	switch {
	case err != nil:
		return nil, nil, err
	case partition < 0 || int(partition) >= len(partitions):
		return nil, nil, refusal(problem.Topic, fmt.Sprintf("topic %s has no partition %d", topic, partition), fmt.Sprintf("give one from 0 to %d", len(partitions)-1))
	}
	lists, err := o.flow.Journal.TopicLists()
	if err != nil {
		return nil, nil, err
	}
	route := o.flow.RouteTopic(topic, lists)
	if !route.Copied {
		return nil, nil, refusal(problem.Topic, fmt.Sprintf("%s does not copy topic %s: %s", o.flow.Name(), topic, route.Rule), "there is nothing to skip")
	}
	if target, err = o.flow.To.Logs.Partition(ctx, route.Target, partition); errors.Is(err, kerr.UnknownTopicOrPartition) {
		err = refusal(problem.Topic, fmt.Sprintf("%s has no partition %d of topic %s yet, and a skip is tied to one", o.flow.Target, partition, route.Target),
			"pause the topic with 'kferry pause', let a worker create its copy, and then skip and resume")
	}
	return partitions[partition], target, err
}

func (o Orders) isGap(id journal.Lane, offset int64) (found bool) {
	o.flow.Journal.View(func(state *journal.State) {
		found = slices.ContainsFunc(state.Losses(), func(loss journal.Loss) bool {
			return loss.Lane == id && loss.Reason.IsGap() && loss.First <= offset && offset <= loss.Last
		})
	})
	return found
}

// describe reads the record.
func (s *Skip) describe(ctx context.Context, source *logs.Partition, filter batch.Filter) error {
	log, err := source.Bounds(ctx)
	if err != nil {
		return err
	}
	const remedy = "'kferry status' names the offset that a lane is blocked at"
	if s.Offset < log.Start || s.Offset >= log.End {
		return refusal(problem.Config, fmt.Sprintf("%s has no offset %d: its log starts at %d and ends before %d", s.where(), s.Offset, log.Start, log.End), remedy)
	}
	fetch, err := source.Fetch(ctx, s.Offset, filter.Isolation())
	if err != nil {
		return err
	}
	var packer batch.Packer
	spans, corruption := batch.Sift(nil, fetch, filter, &packer)
	if len(spans) == 0 && corruption != nil {
		s.Last, s.Corrupt = corruption.To-1, true
		if b, _, _ := batch.Next(fetch.Data); b != nil {
			s.First = min(s.First, max(b.BaseOffset(), log.Start))
		}
		return nil
	}
	found := false
	if len(spans) > 0 && spans[0].Keep {
		if packer.Records(spans[0].Batch, func(r batch.Record) bool {
			if found = r.Offset == s.Offset; found {
				s.Timestamp, s.Bytes = r.Timestamp, len(r.Key)+len(r.Value)
				for _, h := range r.Headers {
					s.Bytes += len(h.Key) + len(h.Value)
				}
			}
			return r.Offset < s.Offset
		}) != nil {
			s.Last, s.Corrupt, found = spans[0].To-1, true, true
		}
	}
	if !found {
		return refusal(problem.Config, fmt.Sprintf("offset %d of %s has no record to copy: it is a marker, uncommitted, compacted away or another flow's copy", s.Offset, s.where()), remedy)
	}
	return nil
}
