package groups

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/record/batch"
)

// CheckpointsTopic is the checkpoints of one flow, as far as they have been read.
type CheckpointsTopic struct {
	placement.Checkpoints
	topic logs.StateTopic
}

// NewCheckpointsTopic returns one of which nothing has been read yet.
func NewCheckpointsTopic(cluster *logs.Cluster, name string) *CheckpointsTopic {
	read := placement.Checkpoints{}
	return &CheckpointsTopic{read, logs.StateTopic{Cluster: cluster, Name: name, Lost: logs.Clearing(read)}}
}

// Read reads the topic to its end. One that does not exist is empty.
func (c *CheckpointsTopic) Read(ctx context.Context) error { return c.topic.Read(ctx, c.Apply) }

// checkpointsPerAppend leaves room in a batch for the headers.
const checkpointsPerAppend = 1000

// write appends checkpoints, which the next Read shows.
func (c *CheckpointsTopic) write(ctx context.Context, checkpoints []placement.Checkpoint) error {
	for some := range slices.Chunk(checkpoints, checkpointsPerAppend) {
		records := make([]batch.Record, len(some))
		for i, checkpoint := range some {
			records[i] = checkpoint.Record()
		}
		if err := c.topic.Append(ctx, records...); err != nil {
			return err
		}
	}
	return nil
}

// observedAt returns when a flow's checkpoints were last current, as of the journal's last Sync.
func observedAt(f *flow.Flow) time.Time {
	if millis := store.Get(f.Journal, (*journal.State).GroupsObserved); millis > 0 {
		return time.UnixMilli(millis)
	}
	return time.Time{}
}

// ReadCheckpoints returns the checkpoints of the groups that a flow's lists pass, and when the flow last
// found them current. It needs only the target. The journal is taken as it is, and must be synced first.
func ReadCheckpoints(ctx context.Context, f *flow.Flow) (map[string][]placement.Checkpoint, time.Time, error) {
	observed := observedAt(f)
	lists, err := f.Journal.GroupLists()
	if err != nil {
		return nil, observed, err
	}
	stored := NewCheckpointsTopic(f.To.Logs, f.CheckpointsTopic())
	if err := stored.Read(ctx); err != nil {
		return nil, observed, err
	}
	checkpoints := stored.ByGroup()
	maps.DeleteFunc(checkpoints, func(name string, _ []placement.Checkpoint) bool { return !f.RouteGroup(name, lists).Copied })
	originals := map[string]string{}
	for topic, target := range store.Get(f.Journal, func(state *journal.State) map[string]string { return maps.Collect(state.CopiedNames) }) {
		originals[target] = topic
	}
	for _, all := range checkpoints {
		for i, c := range all {
			all[i].SourceTopic = cmp.Or(c.SourceTopic, originals[c.Topic]) // MirrorMaker 2's do not name it
		}
	}
	return checkpoints, observed, nil
}

// ObservedAt returns when a group's positions were last known to be current: the oldest of those that are
// still observed, if any is. The others are on topics that it has left, or that are gone.
func ObservedAt(checkpoints []placement.Checkpoint, flowObserved time.Time) (at time.Time) {
	var newest time.Time
	for _, c := range checkpoints {
		observed := c.Observed(flowObserved)
		if observed.After(newest) {
			newest = observed
		}
		if c.Until == 0 && (at.IsZero() || observed.Before(at)) {
			at = observed
		}
	}
	return cmp.Or(at, newest)
}

// FetchCommits reads many groups' offsets on a cluster. shares has the names of the share groups.
func FetchCommits(ctx context.Context, admin *kafka.Client, names []string, shares map[string]bool) map[string]placement.Commits {
	all := make(map[string]placement.Commits, len(names))
	plain := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return shares[name] })
	admin.FetchOffsets(ctx, plain, func(group string, offsets []kadm.Offset, err error) {
		all[group] = placement.Commits{Offsets: map[placement.Partition]placement.Commit{}, Err: err}
		for _, o := range offsets {
			all[group].Offsets[placement.Partition{Topic: o.Topic, Index: o.Partition}] = placement.Commit{At: o.At, LeaderEpoch: o.LeaderEpoch, Metadata: o.Metadata}
		}
	})
	if len(plain) == len(names) || !admin.HasShareGroups(ctx) {
		return all
	}
	shared := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !shares[name] })
	admin.FetchShareOffsets(ctx, shared, func(group string, offsets []kafka.ShareOffset, err error) {
		all[group] = placement.Commits{Offsets: map[placement.Partition]placement.Commit{}, Err: err}
		for _, o := range offsets {
			all[group].Offsets[placement.Partition{Topic: o.Topic, Index: o.Partition}] = placement.Commit{At: o.At, Finished: o.Finished}
		}
	})
	return all
}
