package move

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/sync/groups"
)

// assessRisks compares each group's exact position with the one that a failover would give it now.
func (mover *Mover) assessRisks(ctx context.Context, plan *Switchover) error {
	readers := map[placement.Partition][]*OffsetMove{}
	for _, g := range plan.Groups {
		for i := range g.Offsets {
			m := &g.Offsets[i]
			stored, ok := plan.survey.Stored.Checkpoints[placement.Key{Group: g.Name, Partition: placement.Partition{Topic: m.Topic, Index: m.Partition}}]
			if m.Old != nil {
				stored.Downstream, ok = max(stored.Downstream, *m.Old), true
			}
			m.Risk = &Risk{Checkpointed: ok, Reread: max(m.New-stored.Downstream, 0) + m.Reread, Lose: m.Skipped}
			if route := plan.survey.RouteTopic(m.SourceTopic); route.Copied && route.Target == m.Topic {
				source := placement.Partition{Topic: m.SourceTopic, Index: m.Partition}
				readers[source] = append(readers[source], m)
			}
		}
	}
	partitions := slices.Collect(maps.Keys(readers))
	errs := make([]error, len(partitions))
	parallel.Each(partitions, groups.PartitionsAtOnce, func(i int, p placement.Partition) {
		_, lane, err := plan.survey.Lane(ctx, p)
		if err != nil {
			return // only other sources fill the partition
		}
		for _, m := range readers[p] {
			var uncopied int64
			if uncopied, errs[i] = lane.Uncopied(ctx, m.SourceOffset); errs[i] != nil {
				return
			}
			m.Risk.Lose += uncopied
		}
	})
	return cmp.Or(errs...)
}
