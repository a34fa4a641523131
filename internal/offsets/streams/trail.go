package streams

import (
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/record/batch"
)

// Snapshot is an application's commits, and the bounds of its state's partitions as read after those. All the
// state that the committed input has made lies before the ends.
type Snapshot struct {
	At      time.Time
	Commits placement.Commits
	State   map[placement.Partition]batch.Bounds
}

// StateEnd sums up the ends. While the lanes' positions have the same sum, no later state has been copied.
func (s Snapshot) StateEnd() (sum int64) {
	for _, bounds := range s.State {
		sum += bounds.End
	}
	return sum
}

func (s Snapshot) equal(other Snapshot) bool {
	return maps.Equal(s.Commits.Offsets, other.Commits.Offsets) && maps.Equal(s.State, other.State)
}

// isCopied reports whether the target has all of the snapshot's state.
func (s Snapshot) isCopied(lanes map[placement.Partition]journal.History) bool {
	for partition, bounds := range s.State {
		history := lanes[partition]
		switch {
		case bounds.Start >= bounds.End:
		case len(history.Chains) == 0, history.Chains[history.Current()].Furthest().Source < bounds.End:
			return false
		case !IsChangelog(partition.Topic) && passedOver(history, max(s.Commits.At(partition), bounds.Start), bounds.End):
			// The application has since read and purged them. What they did to its state is in a later snapshot.
			return false
		}
	}
	return true
}

// passedOver reports whether a lane has left out some of the offsets from one up to another.
func passedOver(history journal.History, from, to int64) bool {
	var reached int64
	for _, claim := range history.Chains {
		if (claim.Origin == journal.OriginLoss || claim.Origin == journal.OriginStart) && max(reached, from) < min(claim.Start, to) {
			return true
		}
		reached = max(reached, claim.Furthest().Source)
	}
	return false
}

// maxWaiting bounds the snapshots that wait for a lane. Beyond it, they are kept further apart.
const maxWaiting = 64

// Trail is the snapshots of one application. The zero value has none.
type Trail struct {
	waiting []Snapshot // oldest first
	matched *Snapshot
}

// Add takes the newest snapshot and the lanes of its state.
func (t *Trail) Add(newest Snapshot, lanes map[placement.Partition]journal.History) {
	if n := len(t.waiting); n > 0 && t.waiting[n-1].equal(newest) {
		t.waiting = t.waiting[:n-1]
	}
	if len(t.waiting) == maxWaiting {
		for i := range maxWaiting / 2 {
			t.waiting[i] = t.waiting[2*i]
		}
		t.waiting = t.waiting[:maxWaiting/2]
	}
	t.waiting = append(t.waiting, newest)
	for i, s := range slices.Backward(t.waiting) {
		if s.isCopied(lanes) {
			t.matched, t.waiting = &s, slices.Delete(t.waiting, 0, i+1)
			return
		}
	}
}

// Hold gives a group the commits of the newest snapshot whose state has been copied, or else those of its
// stored checkpoints, if they were held back too. With neither, it is left with no commits.
func (t *Trail) Hold(group *placement.Group, stored []placement.Checkpoint) {
	held := &placement.Held{Latest: group.Commits}
	commits := placement.Commits{Offsets: map[placement.Partition]placement.Commit{}}
	if t.matched != nil {
		commits, held.Until, held.StateEnd = t.matched.Commits, t.matched.At, t.matched.StateEnd()
	}
	for _, c := range stored {
		if t.matched == nil && c.App.Matched {
			commits.Offsets[placement.Partition{Topic: c.SourceTopic, Index: c.Partition}] = placement.Commit{At: c.Upstream, Metadata: c.Metadata}
			held.Until, held.StateEnd = c.Observed(time.Time{}), c.App.StateEnd
		}
	}
	if maps.EqualFunc(commits.Offsets, group.Commits.Offsets, func(a, b placement.Commit) bool { return a.At == b.At }) {
		held.Until = time.Time{}
	}
	group.Commits, group.Held = commits, held
}
