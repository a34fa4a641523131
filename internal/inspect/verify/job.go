package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/copy/keydiff"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

const (
	// A leader may move, or retention overtake the comparison. Then the lane is begun again.
	attempts   = 3
	retryPause = time.Second
)

// laneJob is one source partition and its copy.
type laneJob struct {
	*verifiedFlow
	lane      journal.Lane // names alone
	copiedNow bool
	restamped *restampedError // once the target has been found to replace timestamps
	counted   batch.Bounds    // the source offsets that the meter still expects
	result    Lane
}

func (j *laneJob) measure(ctx context.Context, m *meter) {
	if m.report == nil {
		return
	}
	if p, err := j.From.Logs.Partition(ctx, j.lane.Topic, j.lane.Partition); err == nil {
		if bounds, err := p.Bounds(ctx); err == nil {
			j.counted = bounds
			m.add(0, bounds.End-bounds.Start)
		}
	}
}

func (j *laneJob) run(ctx context.Context, m *meter) {
	progress := func(offset int64) {
		if offset = min(offset, j.counted.End); offset > j.counted.Start {
			m.add(offset-j.counted.Start, 0)
			j.counted.Start = offset
		}
	}
	defer progress(j.counted.End)
	for attempt := 1; ; attempt++ {
		err := j.compare(ctx, progress)
		if restamped, ok := errors.AsType[*restampedError](err); ok {
			j.restamped = restamped
			err = j.compare(ctx, progress)
		}
		if difference, ok := errors.AsType[*Difference](err); ok {
			j.result.Difference, err = difference, nil
		}
		p := problem.From(err)
		j.result.Problem = p
		if p == nil || attempt == attempts || p.Kind == problem.Denied || p.Kind == problem.CorruptBatch || p.Kind == problem.Unreachable {
			return
		}
		if !wait.For(ctx, retryPause) {
			return
		}
	}
}

func (j *laneJob) compare(ctx context.Context, progress func(int64)) error {
	j.result = Lane{Source: j.Source, Target: j.Target, Topic: j.lane.Topic, TargetTopic: j.lane.Target, Partition: j.lane.Partition}
	source, sourceLog, err := openLog(ctx, j.From.Logs, j.lane.Topic, j.lane.Partition)
	if err != nil {
		return err
	}
	// The end is read before the journal, so that every batch before it belongs to a chain in there.
	target, targetLog, err := openLog(ctx, j.To.Logs, j.lane.Target, j.lane.Partition)
	if err != nil {
		return err
	}
	if err := j.Journal.Sync(ctx); err != nil {
		return err
	}
	if source == nil {
		j.result.leaveOut(SourceDeleted, targetLog.Start, targetLog.End)
		return nil
	}
	id := j.lane
	id.TopicID = source.TopicID
	if target != nil {
		id.TargetID = target.TopicID
	}
	c := comparison{result: &j.result, progress: progress}
	c.source.log, c.target.log = sourceLog, targetLog
	c.target.log.keepsTimestamps = j.restamped == nil
	if j.restamped != nil {
		c.source.log.undated, c.target.log.undated = true, true
		j.result.leaveOut(Timestamps, j.restamped.offset, targetLog.End)
	}
	var history, replaced journal.History
	j.Journal.View(func(state *journal.State) {
		history = state.History(id)
		replaced = state.Current(journal.Lane{Topic: id.Topic, TopicID: id.TopicID, Target: id.Target, Partition: id.Partition})
		if target == nil { // it has no id, and so matches whichever topic was copied to last
			history = journal.History{}
		}
		c.producers = state.ProducerIDs()
		c.repairs, c.keys = state.RepairChains(id), keydiff.NewRules(j.Flow.Flow, state, id)
		c.gaps = slices.DeleteFunc(state.Losses(), func(loss journal.Loss) bool {
			return loss.Lane != history.Lane || !loss.Reason.IsGap() && loss.Reason != journal.Stranded
		})
	})

	switch {
	case len(history.Chains) > 0:
		err = j.compareLane(ctx, &c, history, source, target)
	case !j.copiedNow:
	case len(replaced.Chains) > 0:
		err = c.lostTopic(ctx, replaced)
	default:
		err = c.tail(ctx, sourceLog.Start, j.RecordFilter(id.Topic))
	}
	if corrupt, ok := errors.AsType[*corruptError](err); ok {
		return source.Corrupt(corrupt.offset, corrupt.err)
	}
	// It comes last, so that it hides no difference in the records themselves.
	if err == nil && c.shifted != nil && j.KeepsOffsets(id.Topic, id.Target) {
		return c.shifted
	}
	return err
}

// compareLane compares the records that both sides have, and then looks at what only one of them has.
func (j *laneJob) compareLane(ctx context.Context, c *comparison, history journal.History, source, target *logs.Partition) error {
	settled := c.target.log.End
	history, err := c.catchUp(ctx, history, source, target)
	if err != nil {
		return err
	}
	if err := c.lane(ctx, history, settled); err != nil {
		return err
	}
	if err := j.secondCopy(ctx, c, history, source, target); err != nil {
		return err
	}

	c.source.date() // retention goes by the source's timestamps
	keeping, known := j.keepings[j.lane.Topic]
	if !known {
		return j.withoutConfigs()
	}
	if err := c.removedCopies(ctx, mayRemoveUnder(keeping, time.Now())); err != nil {
		return err
	}
	drops := slices.ContainsFunc(history.Chains, func(chain journal.Claim) bool { return chain.Filter.Edits.Drops() })
	if !keeping.Source.Compacts || !c.mayEndApart() || drops {
		return nil
	}
	return j.compareFinalValues(ctx, c, history, source, target)
}

// withoutConfigs fails a lane whose copy lacks records, since nothing shows whether it may.
func (j *laneJob) withoutConfigs() error {
	if len(j.result.notComparedFor(TargetRetention, TargetCompacted, SourceCompacted)) == 0 {
		return nil
	}
	return &problem.Problem{
		Kind: problem.Denied,
		Cause: fmt.Sprintf("records have been removed from topic %s on %s or its copy on %s, and the configs that would show whether that is right cannot be read",
			j.lane.Topic, j.Source, j.Target),
		Remedy: "allow DescribeConfigs on both topics; 'kferry check' prints the commands",
	}
}

// catchUp adds the lane's present position to its history, where that is certain. A running worker
// records one only every few seconds, and one that was killed never did.
func (c *comparison) catchUp(ctx context.Context, history journal.History, source, target *logs.Partition) (journal.History, error) {
	position, err := lane.Locate(ctx, source, logs.Target{Partition: target}, history)
	if err != nil {
		return history, err
	}
	progress, place := position.TargetProgress, position.Place
	c.source.log.Bounds, c.target.log.Bounds = place.Log, batch.Bounds{Start: progress.Log.Start, End: max(progress.Log.End, progress.Target)}
	c.source.log.End = max(c.source.log.End, place.Offset)
	if c.tipKnown = place.Exact && len(progress.Void) == 0; c.tipKnown {
		history = withPoint(history, progress.Claim.ChainID, journal.Position{Sequence: progress.Sequence, Source: place.Offset, Target: progress.Target})
	}
	if place.Lost > 0 {
		c.source.log.End = place.Offset // no worker has put the truncation on record yet
	}
	return history, nil
}

// openLog returns a nil partition and an empty log for one that does not exist.
func openLog(ctx context.Context, cluster *logs.Cluster, topic string, index int32) (*logs.Partition, log, error) {
	p, err := cluster.Partition(ctx, topic, index)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, log{}, nil
	} else if err != nil {
		return nil, log{}, err
	}
	bounds, err := p.Bounds(ctx)
	return p, log{Bounds: bounds, fetch: func(ctx context.Context, offset int64, committed bool) (batch.Fetch, error) {
		return p.Fetch(ctx, offset, batch.Filter{Committed: committed}.Isolation())
	}}, err
}
