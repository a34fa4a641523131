package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/translate"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/internal/sync/groups"
)

// targetLog is a partition of the target.
type targetLog struct {
	id topicid.ID
	batch.Bounds
	err error
}

func (mover *Mover) logsOf(ctx context.Context, checkpoints map[string][]placement.Checkpoint) map[placement.Partition]*targetLog {
	logs := map[placement.Partition]*targetLog{}
	for _, all := range checkpoints {
		for _, c := range all {
			logs[c.Key().Partition] = &targetLog{}
		}
	}
	names := slices.Collect(maps.Keys(logs))
	parallel.Each(names, groups.PartitionsAtOnce, func(_ int, name placement.Partition) {
		log := logs[name]
		log.Bounds, log.err = onceSettled(ctx, func() (batch.Bounds, error) {
			partition, err := mover.flow.To.Logs.Partition(ctx, name.Topic, name.Index)
			if err != nil {
				return batch.Bounds{}, err
			}
			log.id = partition.TopicID
			return partition.Bounds(ctx)
		})
	})
	return logs
}

// otherCheckpoints returns those of the file's other flows into the target. Where they fill the same
// topic, theirs allow for every origin too, and went on after this flow's source had gone.
func (mover *Mover) otherCheckpoints(ctx context.Context) (all []placement.Checkpoints) {
	for _, other := range mover.flow.File.AllFlows {
		if other.Target != mover.flow.Target || other.Source == mover.flow.Source {
			continue
		}
		if topic := groups.NewCheckpointsTopic(mover.flow.To.Logs, other.CheckpointsTopic()); topic.Read(ctx) == nil {
			all = append(all, topic.Checkpoints)
		}
	}
	return all
}

type failoverPlanner struct {
	*Mover
	observed time.Time
	logs     map[placement.Partition]*targetLog
	others   []placement.Checkpoints
}

// moveOf brings the checkpoints up to date with the logs too.
func (f failoverPlanner) moveOf(name string, checkpoints []placement.Checkpoint, commits placement.Commits, active bool) GroupMove {
	g := GroupMove{Name: name, Outcome: Unchanged, Offsets: []OffsetMove{}}
	failure := commits.Err
	g.Observed, g.Share = groups.ObservedAt(checkpoints, f.observed), checkpoints[0].Share
	g.AgeSeconds = ageOf(g.Observed)
	for i, c := range checkpoints {
		log := f.logs[c.Key().Partition]
		if errors.Is(log.err, kerr.UnknownTopicOrPartition) {
			g.note(fmt.Sprintf("%s no longer exists on %s", c.Topic, f.flow.Target))
			continue
		} else if log.err != nil {
			failure = cmp.Or(failure, log.err)
			continue
		}
		c = f.onLog(c, log)
		current := commits.At(c.Key().Partition)
		if current > c.Downstream {
			c.Reread, c.Missing = max(c.Reread-(current-c.Downstream), 0), 0
		}
		move := newOffsetMove(c, current, min(current, log.End))
		checkpoints[i], move.AgeSeconds = c, ageOf(c.Observed(f.observed))
		g.add(move, c.Downstream, f.flow.Target)
	}
	switch {
	case failure != nil:
		g.refuse(failure.Error())
	case active && g.Outcome == ToMove:
		g.refuse(hasMembersOn(f.flow.Target))
	case active:
		g.note("it already runs on " + f.flow.Target)
	}
	return g
}

// onLog returns the best position that a checkpoint gives on the partition as it is now.
func (f failoverPlanner) onLog(c placement.Checkpoint, log *targetLog) placement.Checkpoint {
	if !c.Describes(log.id) {
		c.Downstream, c.Doubt = log.Start, translate.Expired
		return c
	}
	for _, checkpoints := range f.others {
		if other, ok := checkpoints[c.Key()]; ok && other.TargetID == log.id && !other.ByMM2 && other.Written.After(c.Written) {
			c.Downstream = max(c.Downstream, other.Downstream)
		}
	}
	if c.Downstream < log.Start {
		c.Doubt, c.Missing = translate.Expired, c.Missing+log.Start-c.Downstream
	}
	c.Downstream = min(max(c.Downstream, log.Start), log.End)
	return c
}

func ageOf(t time.Time) *int64 { return new(int64(max(time.Since(t), 0).Seconds())) }
