package placement

import "cmp"

// None is the offset of a partition that has no commit.
const None = -1

// Partition names a partition on one cluster.
type Partition struct {
	Topic string
	Index int32
}

// Compare orders partitions by topic and index.
func (p Partition) Compare(other Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Index, other.Index))
}

// Commit is an offset that is committed for a group.
type Commit struct {
	At          int64
	LeaderEpoch int32 // negative in what group sync commits
	Metadata    string
	Finished    int64 // records from At on that a share group is done with; negative if there may be some
}

// Commits is one group's offsets on one cluster, or why they are not known.
type Commits struct {
	Offsets map[Partition]Commit
	Err     error
}

// At returns a partition's offset, or None.
func (c Commits) At(partition Partition) int64 {
	if offset, ok := c.Offsets[partition]; ok {
		return offset.At
	}
	return None
}

// Observed is what has been read for a plan. Commits have to be read before checkpoints: in that order, no
// offset that group sync has committed can pass for the group's own.
type Observed struct {
	Commits     map[*Cluster]map[string]Commits // by group, on the clusters other than the source
	Unreachable map[*Cluster]bool               // third clusters that have stopped answering
	Checkpoints map[*Inflow]Checkpoints         // as far as they could be read
	Stored      Checkpoints                     // the flow's own
	OnTarget    map[string]bool                 // the groups that have members there
}

// ownCommit returns what a group itself committed last on a partition, or None. An offset that group
// sync put there says nothing new, and must not travel back to where it came from.
func (o Observed) ownCommit(on *Cluster, key Key) int64 {
	commit, ok := o.Commits[on][key.Group].Offsets[key.Partition]
	if !ok {
		return None
	}
	for _, in := range on.Inflows {
		if synced := o.Checkpoints[in][key].Synced; synced.Wrote(commit) {
			return synced.Own
		}
	}
	return commit.At
}

// Wrote reports whether a commit is group sync's.
func (s LastSync) Wrote(commit Commit) bool {
	return s != LastSync{} && commit.LeaderEpoch < 0 && (commit.At == s.Offset || commit.At == s.Before)
}
