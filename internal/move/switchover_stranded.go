package move

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/sync/groups"
)

// countStranded reports what the flow the other way has left to copy. It holds up nothing.
func (mover *Mover) countStranded(ctx context.Context, result *Switchover, selection Selection) {
	reverse := result.survey.Reverse()
	if reverse == nil {
		return
	}
	partitions := slices.DeleteFunc(reverse.Partitions(), func(p placement.Partition) bool { return mover.flow.Policy.IsHeartbeat(p.Topic) })
	backlogs, errs := make([]Backlog, len(partitions)), make([]error, len(partitions))
	parallel.Each(partitions, groups.PartitionsAtOnce, func(i int, p placement.Partition) {
		backlogs[i] = Backlog{Topic: p.Topic, Partition: p.Index}
		backlogs[i].Records, errs[i] = onceSettled(ctx, func() (int64, error) {
			id, lane, err := result.survey.ReverseLane(ctx, p)
			switch {
			case errors.Is(err, placement.ErrNoLane), errors.Is(err, kerr.UnknownTopicOrPartition):
				return 0, nil
			case err != nil || !selects(selection.Topics, id.Target):
				return 0, err
			case reverse.Alias != mover.flow.Target && !result.survey.RouteTopic(id.Target).Copied: // another team's
				return 0, nil
			}
			return lane.Uncopied(ctx, 0)
		})
	})
	result.Stranded = slices.DeleteFunc(backlogs, func(b Backlog) bool { return b.Records == 0 })
	if err := cmp.Or(errs...); err != nil {
		result.Warnings = append(result.Warnings, "stranded records could not all be counted: "+err.Error())
	}
}
