package placement

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/offsets/translate"
)

// Group is a consumer group or a share group of the source.
type Group struct {
	Name     string
	Commits  Commits
	Active   bool // it has members
	Unlisted bool // no broker has told whether it has
	Share    bool
	// Held is set if Commits are not the group's newest, but those that its copied state matches.
	Held *Held
	// LeftTarget says that what it read on the target before a failover does not count: the state that it
	// built from that never crossed.
	LeftTarget bool
}

// Held says when a Kafka Streams application had the commits that are placed.
type Held struct {
	Until    time.Time // zero if it still has them
	StateEnd int64
	Latest   Commits
}

// Standing is one group's positions.
type Standing struct {
	Name                           string
	ActiveOnSource, ActiveOnTarget bool
	Unlisted                       bool // no broker of the source has told whether it has members
	Share                          bool
	Placements                     []*Placement // by topic and partition
	Err                            error        // why its offsets could not be read
}

// ErrNoLane says that a partition has not been copied.
var ErrNoLane = errors.New("no lane")

// Placement is a group's position on one partition of the target.
type Placement struct {
	Checkpoint
	Unread  []string // origins of which the group has read nothing, so that it starts at their first record
	Current int64    // the offset that is committed on the target, or None
	Own     int64    // the last that the group itself committed there, or None
	End     int64    // of the target's log
	Echoed  bool     // its offset on the source is not its own, but one that group sync brought there
	Err     error    // why there is no position; ErrNoLane if the partition has not been copied

	group     *Group
	elsewhere bool // the group itself has read on another cluster than the target
	answer    *answer
}

// Final returns where a move puts the group. What it has itself committed on the target stands, but an offset
// that group sync put there may go back, as after a reset on the source.
func (p *Placement) Final() int64 { return max(p.Downstream, min(p.Own, p.End)) }

// Plan is the positions that are wanted. It does not change once it is made.
type Plan struct {
	network  *Network
	groups   []Group
	wanted   map[string][]Checkpoint // by group, with no downstream offset yet
	families map[string]*family      // by target topic
}

// NewPlan lists the positions of some groups. If any source topics are named, only theirs count.
func NewPlan(network *Network, groups []Group, topics []string) *Plan {
	p := &Plan{network: network, groups: groups, wanted: map[string][]Checkpoint{}, families: map[string]*family{}}
	destinations := map[string][]string{}
	for _, group := range groups {
		wanted := map[Partition]Checkpoint{}
		for _, source := range slices.SortedFunc(maps.Keys(group.Commits.Offsets), Partition.Compare) {
			targets, known := destinations[source.Topic]
			if !known && (len(topics) == 0 || slices.Contains(topics, source.Topic)) {
				targets = network.Destinations(source.Topic)
				destinations[source.Topic] = targets
			}
			for _, target := range targets {
				want(wanted, group.Name, source, target, group.Commits.Offsets[source])
			}
		}
		for _, c := range inOrder(wanted) {
			// With no offset on the partitions that only other sources fill, a consumer might start at the end.
			for from, to := p.filledByOthers(c); from < to; from++ {
				want(wanted, group.Name, Partition{c.SourceTopic, from}, c.Topic, Commit{})
			}
		}
		p.wanted[group.Name] = inOrder(wanted)
	}
	return p
}

// want adds a position, unless the group has one on that partition.
func want(wanted map[Partition]Checkpoint, group string, source Partition, target string, commit Commit) {
	var c Checkpoint
	c.Group, c.Topic, c.Partition = group, target, source.Index
	c.SourceTopic, c.Upstream, c.Metadata = source.Topic, commit.At, commit.Metadata
	if commit.Finished != 0 {
		c.Reread, c.Doubt = max(commit.Finished, 0), translate.Acknowledged
	}
	if _, has := wanted[c.Key().Partition]; !has {
		wanted[c.Key().Partition] = c
	}
}

func inOrder(wanted map[Partition]Checkpoint) []Checkpoint {
	return slices.SortedFunc(maps.Values(wanted), func(a, b Checkpoint) int { return a.Key().Compare(b.Key().Partition) })
}

// filledByOthers returns the range of partitions that an aggregated topic has beyond those of a position's source topic.
func (p *Plan) filledByOthers(c Checkpoint) (from, to int32) {
	if p.families[c.Topic] == nil {
		p.families[c.Topic] = p.network.familyOf(c.Topic)
	}
	f, original := p.families[c.Topic], member{p.network.Source, c.SourceTopic}
	if len(f.links) < 2 || !slices.Contains(f.members, original) {
		return 0, 0
	}
	narrow, err := original.lookUp()
	if err != nil {
		return 0, 0
	}
	wide, _ := f.members[0].lookUp() // placing reports a failure
	return int32(len(narrow.Partitions)), int32(len(wide.Partitions))
}

// Groups returns whose commits Place needs on each cluster other than the source.
func (p *Plan) Groups() map[*Cluster][]string {
	needed := map[*Cluster][]string{}
	for _, group := range p.groups {
		on := map[*Cluster]bool{}
		for _, c := range p.wanted[group.Name] {
			for _, m := range p.families[c.Topic].members {
				on[m.Cluster] = true
			}
		}
		for cluster := range on {
			needed[cluster] = append(needed[cluster], group.Name)
		}
	}
	delete(needed, p.network.Source)
	return needed
}

// Inflows returns the flows whose checkpoints Place needs, each with the cluster that they are on.
func (p *Plan) Inflows() map[*Inflow]*Cluster {
	needed := map[*Inflow]*Cluster{}
	for _, f := range p.families {
		for _, k := range f.links {
			needed[k.Inflow] = k.to.Cluster
		}
	}
	return needed
}
