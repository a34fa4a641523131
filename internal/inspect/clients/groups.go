package clients

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/sync/groups"
)

// Group is one that has members, or that has committed without any.
type Group struct {
	Group   string         `json:"group"`
	Members []kafka.Member `json:"members"`
	// Last is now for a group with members. For another it is when a worker saw its offsets change, if one did.
	Last time.Time `json:"last,omitzero"`
}

func (l *look) findGroups(ctx context.Context) error {
	listed, err := l.Admin.ListGroups(ctx)
	if err != nil {
		return err
	}
	var active, idle []string
	shares := map[string]bool{}
	for name, state := range listed {
		shares[name] = state.Share
		if state.Active {
			active = append(active, name)
		} else {
			idle = append(idle, name)
		}
	}
	members := l.Admin.Members(ctx, active)
	for _, name := range active {
		l.Groups = append(l.Groups, Group{Group: name, Members: append([]kafka.Member{}, members[name]...), Last: time.Now().UTC()})
	}
	for name, commits := range groups.FetchCommits(ctx, l.Admin, idle, shares) {
		if last, committed := l.lastCommit(name, commits); committed {
			l.Groups = append(l.Groups, Group{Group: name, Members: []kafka.Member{}, Last: last})
		}
	}
	slices.SortFunc(l.Groups, func(a, b Group) int { return strings.Compare(a.Group, b.Group) })
	return nil
}

// lastCommit reports whether a group with no members has committed in the window. Kafka does not tell when it did,
// so this goes by what a switchover and the workers have seen of its offsets.
func (l *look) lastCommit(name string, commits placement.Commits) (last time.Time, committed bool) {
	if changes := groups.LatestChanges(l.checkpoints[name]); len(changes) > 0 && changes[len(changes)-1].After(l.Since) {
		last = changes[len(changes)-1].UTC()
	}
	moved := l.groupMoves[name]
	if moved.Offsets == nil || !l.SinceMove || moved.At < l.Since.UnixMilli() {
		return last, !last.IsZero()
	}
	sums, synced := map[string]int64{}, map[string]bool{}
	for partition, commit := range commits.Offsets {
		sums[partition.Topic] += commit.At
		synced[partition.Topic] = synced[partition.Topic] || slices.ContainsFunc(l.synced, func(all placement.Checkpoints) bool {
			return all[placement.Key{Group: name, Partition: partition}].Synced.Wrote(commit)
		})
	}
	for topic, then := range moved.Offsets {
		if now, has := sums[topic]; has && now != then && !synced[topic] {
			return last, true
		}
	}
	return last, false
}
