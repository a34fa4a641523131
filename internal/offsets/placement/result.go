package placement

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/offsets/translate"
)

// Effort says how hard Place tries, and what it may take from last time.
type Effort struct {
	// Budget, if set, makes it background work. Offsets that are moving are translated within the budget, and
	// groups are left out whose offsets group sync brought from the target.
	Budget *translate.Budget
	Memory Memory
	Now    time.Time
	// Run does some jobs, which may run side by side.
	Run func(jobs []func())
}

// Memory is the answers of a Result, kept so that an unchanged offset is not translated again.
type Memory map[Key]*answer

// Result is where the source's groups stand.
type Result struct {
	Standings []Standing // in the order of the plan's groups
	Unplaced  []string   // groups that have members on the source, and no offset to move
	Memory    Memory
}

// Place finds the plan's positions. What fails for a partition is in its placements.
func (p *Plan) Place(ctx context.Context, seen Observed, effort Effort) Result {
	onSource := map[string]Commits{}
	seen.Commits = maps.Clone(seen.Commits)
	if seen.Commits == nil {
		seen.Commits = map[*Cluster]map[string]Commits{}
	}
	seen.Commits[p.network.Source] = onSource

	result := Result{Memory: Memory{}}
	byPartition := map[Partition][]*Placement{}
	for _, group := range p.groups {
		onSource[group.Name] = group.Commits
		standing := Standing{
			Name: group.Name, ActiveOnSource: group.Active, ActiveOnTarget: seen.OnTarget[group.Name], Unlisted: group.Unlisted, Share: group.Share,
			Err: cmp.Or(group.Commits.Err, seen.Commits[p.network.Target][group.Name].Err),
		}
		for _, c := range p.wanted[group.Name] {
			placement := &Placement{Checkpoint: group.describe(c), group: &group}
			standing.Placements = append(standing.Placements, placement)
			byPartition[c.Key().Partition] = append(byPartition[c.Key().Partition], placement)
		}
		if len(standing.Placements) == 0 && standing.Err == nil && group.Active {
			result.Unplaced = append(result.Unplaced, group.Name)
		}
		result.Standings = append(result.Standings, standing)
	}

	var jobs []func()
	for partition, placements := range byPartition {
		pl := &placer{network: p.network, family: p.families[partition.Topic], index: partition.Index, seen: seen, effort: effort}
		jobs = append(jobs, func() { pl.placeAll(ctx, placements) })
	}
	effort.Run(jobs)
	result.conclude(effort.Budget != nil)
	return result
}

// describe adds to a checkpoint what kind of group it is of.
func (g Group) describe(c Checkpoint) Checkpoint {
	c.Share = g.Share
	if g.Held != nil {
		c.App = AppDetail{Matched: true, StateEnd: g.Held.StateEnd, Latest: g.Held.Latest.At(Partition{c.SourceTopic, c.Partition})}
		if !g.Held.Until.IsZero() {
			c.Until = g.Held.Until.UnixMilli()
		}
	}
	return c
}

// conclude keeps the answers. In background work it drops the topics on which a group's offsets only
// mirror the target's.
func (r *Result) conclude(background bool) {
	for i := range r.Standings {
		standing, read := &r.Standings[i], map[string]bool{}
		for _, p := range standing.Placements {
			read[p.Topic] = read[p.Topic] || p.elsewhere || !background
			if p.answer != nil {
				r.Memory[p.Key()] = p.answer
			}
		}
		standing.Placements = slices.DeleteFunc(standing.Placements, func(p *Placement) bool { return !read[p.Topic] })
	}
	r.Standings = slices.DeleteFunc(r.Standings, func(s Standing) bool { return len(s.Placements) == 0 && s.Err == nil })
}

// Confirm takes the target as it was before Place and as it is after. It withdraws the positions on topics
// into which a lane began meanwhile, since that lane's first records may lie before them unseen. A lane is
// in its journal before its first batch is on the target.
func (r Result) Confirm(before, after *Cluster) {
	lanesInto := func(c *Cluster, topic string) (count int) {
		for _, in := range c.Inflows {
			count += len(in.byTarget[topic])
		}
		return count
	}
	for key := range r.Memory {
		if lanesInto(before, key.Topic) != lanesInto(after, key.Topic) {
			delete(r.Memory, key)
		}
	}
	for _, standing := range r.Standings {
		for _, p := range standing.Placements {
			if lanesInto(before, p.Topic) != lanesInto(after, p.Topic) {
				p.Err = ErrNoLane
			}
		}
	}
}

// Names returns the groups that have a position, or may get one.
func (r Result) Names() []string {
	names := append([]string{}, r.Unplaced...)
	for _, standing := range r.Standings {
		names = append(names, standing.Name)
	}
	return names
}
