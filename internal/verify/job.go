package verify

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/scan"
	"github.com/kferry/kferry/internal/wait"
)

const (
	// A leader may move, or retention overtake the comparison. Then the lane is begun again.
	attempts   = 3
	retryPause = time.Second
)

// job is one source partition and its copy.
type job struct {
	*flow
	lane      journal.Lane // names alone
	copiedNow bool

	counted lane.Bounds // the source offsets that the meter still expects
	result  Lane
}

func (j *job) measure(ctx context.Context, m *meter) {
	if m.report == nil {
		return
	}
	if p, err := j.source.Partition(ctx, j.lane.Topic, j.lane.Partition); err == nil {
		if bounds, err := p.Bounds(ctx); err == nil {
			j.counted = bounds
			m.add(0, bounds.End-bounds.Start)
		}
	}
}

func (j *job) run(ctx context.Context, m *meter) {
	progress := func(offset int64) {
		if offset = min(offset, j.counted.End); offset > j.counted.Start {
			m.add(offset-j.counted.Start, 0)
			j.counted.Start = offset
		}
	}
	defer progress(j.counted.End)
	for attempt := 1; ; attempt++ {
		j.result = Lane{Source: j.Source, Target: j.Target, Topic: j.lane.Topic, TargetTopic: j.lane.Target, Partition: j.lane.Partition}
		err := j.compare(ctx, progress)
		if difference, ok := errors.AsType[*Difference](err); ok {
			j.result.Difference, err = difference, nil
		}
		p := problem.From(err)
		if j.result.Problem = p; p == nil || attempt == attempts || p.Kind == problem.Denied || p.Kind == problem.CorruptBatch || p.Kind == problem.Unreachable {
			return
		}
		if !wait.For(ctx, retryPause) {
			return
		}
	}
}

func (j *job) compare(ctx context.Context, progress func(int64)) error {
	source, sourceLog, err := openLog(ctx, j.source, j.lane.Topic, j.lane.Partition)
	if err != nil {
		return err
	}
	// The end is read before the journal, so that every batch before it belongs to a chain in there.
	target, targetLog, err := openLog(ctx, j.target, j.lane.Target, j.lane.Partition)
	if err != nil {
		return err
	}
	if err := j.journal.Sync(ctx); err != nil {
		return err
	}
	if source == nil {
		j.result.leaveOut(SourceDeleted, targetLog.Start, targetLog.End)
		return nil
	}
	id := j.lane
	if id.TopicID = source.TopicID; target != nil {
		id.TargetID = target.TopicID
	}
	c := comparison{result: &j.result, progress: progress}
	c.source.log, c.target.log = sourceLog, targetLog
	var history, replaced journal.History
	j.journal.View(func(state *journal.State) {
		history = state.History(id)
		for _, other := range history.Others {
			if other.TopicID == id.TopicID && other.Target == id.Target {
				replaced = state.History(other)
			}
		}
		for _, producer := range state.Producers() {
			c.producers = append(c.producers, producer.ID)
		}
		c.gaps = slices.DeleteFunc(state.Losses(), func(loss journal.Loss) bool { return loss.Lane != id || !loss.Reason.IsGap() })
	})

	switch {
	case len(history.Chains) > 0:
		if history, err = c.catchUp(ctx, history, source, target); err == nil {
			err = c.lane(ctx, history, targetLog.End)
		}
	case !j.copiedNow:
	case len(replaced.Chains) > 0:
		err = c.lostTopic(ctx, replaced)
	default:
		err = c.tail(ctx, sourceLog.Start, journal.Filter{Committed: j.ReadCommitted})
	}
	if corrupt, ok := errors.AsType[*corruptError](err); ok {
		return source.Corrupt(corrupt.offset, corrupt.err)
	}
	return err
}

// catchUp adds the lane's present position to its history, where that is certain. A running worker
// records one only every few seconds, and one that was killed never did.
func (c *comparison) catchUp(ctx context.Context, history journal.History, source, target *scan.Partition) (journal.History, error) {
	landing, err := lane.Land(ctx, scan.Target{Partition: target}, history)
	if err != nil {
		return history, err
	}
	place, err := lane.Walk(ctx, source, history, landing)
	if err != nil {
		return history, err
	}
	c.source.log.Bounds, c.target.log.Bounds = place.Log, lane.Bounds{Start: landing.Log.Start, End: max(landing.Log.End, landing.Target)}
	c.source.log.End = max(c.source.log.End, place.Offset)
	if c.tipKnown = place.Exact && len(landing.Void) == 0; c.tipKnown {
		history = withPoint(history, landing.Claim.ChainID, journal.Position{Sequence: landing.Sequence, Source: place.Offset, Target: landing.Target})
	}
	if place.Lost > 0 {
		c.source.log.End = place.Offset // no worker has put the truncation on record yet
	}
	return history, nil
}

// openLog returns a nil partition and an empty log for one that does not exist.
func openLog(ctx context.Context, cluster *scan.Cluster, topic string, index int32) (*scan.Partition, log, error) {
	p, err := cluster.Partition(ctx, topic, index)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, log{}, nil
	} else if err != nil {
		return nil, log{}, err
	}
	bounds, err := p.Bounds(ctx)
	return p, log{bounds, func(ctx context.Context, offset int64, committed bool) (lane.Fetch, error) {
		return p.Fetch(ctx, offset, scan.IsolationOf(journal.Filter{Committed: committed}))
	}}, err
}
