package move

import (
	"context"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/sync/groups"
)

// LastCopy is how far one source partition had been copied, as the target alone can tell.
type LastCopy struct {
	Topic       string `json:"topic"`
	Partition   int32  `json:"partition"`
	TargetTopic string `json:"target_topic"`
	// LastOffset is the last source offset that is known to have been dealt with, or -1.
	LastOffset int64     `json:"last_copied_offset"`
	LastTime   time.Time `json:"last_copied_time,omitzero"` // the timestamp of the last records copied
	SourceEnd  int64     `json:"source_end"`                // the furthest that the source's log was seen to reach
	// UncopiedOffsets lie between the two. They count as lost records only in a log whose offsets have all
	// been records so far: markers, aborted records and other flows' copies take offsets too.
	UncopiedOffsets int64  `json:"uncopied_offsets"`
	HeldOffsets     int64  `json:"held_offsets"` // those of them in or behind an open transaction, which may yet abort
	LostAtLeast     int64  `json:"lost_at_least"`
	Note            string `json:"note,omitempty"`
	// DiffersFrom is set for identical offsets. Those before it mean the same on both clusters, and no others do.
	DiffersFrom *int64 `json:"differs_from,omitempty"`

	lane     journal.Lane
	copied   int64 // the target offset after the last copy
	doubtful int64 // uncopied offsets that are not known to be records, nor to be none
}

func (mover *Mover) lastCopies(ctx context.Context, checkpoints map[string][]placement.Checkpoint) ([]LastCopy, error) {
	lists, err := mover.flow.Journal.TopicLists()
	if err != nil {
		return nil, err
	}
	lanes := store.Get(mover.flow.Journal, func(state *journal.State) []journal.History {
		return slices.DeleteFunc(state.CurrentLanes(), func(history journal.History) bool { return state.IsDeleted(history.Lane.Topic) })
	})
	lanes = slices.DeleteFunc(lanes, func(history journal.History) bool {
		topic := history.Lane.Topic
		return mover.flow.Policy.IsHeartbeat(topic) || !mover.flow.RouteTopic(topic, lists).Copied
	})
	// What a group has read, the source had.
	read := map[journal.Lane]int64{} // by the source's side alone
	for _, all := range checkpoints {
		for _, c := range all {
			source := journal.Lane{Topic: c.SourceTopic, TopicID: c.SourceID, Partition: c.Partition}
			read[source] = max(read[source], c.Upstream, c.App.Latest)
		}
	}

	copies := make([]LastCopy, len(lanes))
	parallel.Each(lanes, groups.PartitionsAtOnce, func(i int, history journal.History) {
		position, err := mover.flow.PositionOnTarget(ctx, history)
		if err != nil {
			position = lane.Recorded(history)
		}
		id := history.Lane
		backlog := store.Get(mover.flow.Journal, func(state *journal.State) journal.Backlog { return state.Backlog(id) })
		copies[i] = lastCopy(history, position.TargetProgress, backlog, read[journal.Lane{Topic: id.Topic, TopicID: id.TopicID, Partition: id.Partition}])
		if mover.flow.KeepsOffsets(id.Topic, id.Target) {
			copies[i].DiffersFrom = new(position.FirstDifference())
		}
		if err != nil {
			copies[i].Note = "as of the journal: " + err.Error()
		}
	})
	return copies, nil
}

func lastCopy(history journal.History, progress lane.TargetProgress, backlog journal.Backlog, read int64) LastCopy {
	id, from := history.Lane, progress.From
	next := from.Source + progress.Sequence - from.Sequence
	c := LastCopy{Topic: id.Topic, Partition: id.Partition, TargetTopic: id.Target, LastOffset: next - 1, SourceEnd: max(next, read), lane: id, copied: progress.Target}
	if progress.Timestamp > 0 {
		c.LastTime = time.UnixMilli(progress.Timestamp)
	}
	newest := history.Chains[history.Current()].Furthest()
	c.SourceEnd = max(c.SourceEnd, from.SourceEnd, newest.SourceEnd, backlog.End)
	readable := c.SourceEnd - next
	c.SourceEnd = max(c.SourceEnd, newest.SourceEnd+newest.Held, backlog.End+backlog.Held)
	c.UncopiedOffsets, c.HeldOffsets = c.SourceEnd-next, c.SourceEnd-next-readable
	// A worker may have counted the first of them.
	var counted int64
	if backlog.From <= next && next < backlog.Counted {
		counted, c.LostAtLeast = backlog.Counted-next, max(backlog.Records-(next-backlog.From), 0)
	}
	allRecords := backlog.Records == backlog.Counted-backlog.From
	// Every chain counts: a source that is failing moves its leaders, and a chain that new has met no marker yet.
	if allRecords && !slices.ContainsFunc(history.Chains, passedOverOffsets) {
		counted, c.LostAtLeast = readable, readable
	}
	if progress.Blind {
		counted, c.LostAtLeast = 0, 0
	}
	c.doubtful = max(c.UncopiedOffsets-counted, 0)
	return c
}

func passedOverOffsets(claim journal.Claim) bool {
	furthest := claim.Furthest()
	return furthest.Source-claim.Start != furthest.Sequence
}
