package pump

import (
	"context"
	"fmt"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/scan"
)

// copySearchBytes bounds what a new lane reads in search of its target's last record. Where timestamps
// are in order, the first batch has it.
const copySearchBytes = 8 << 20

// start says where a lane begins that neither the journal nor MirrorMaker 2's offsets know. It refuses
// if the target shows that somebody has copied from there on even so.
func (p *Pump) start(ctx context.Context, source, target *scan.Partition, filter journal.Filter) (int64, error) {
	offset, err := source.OffsetOf(ctx, p.Flow.Start, scan.IsolationOf(filter))
	if err != nil {
		return 0, err
	}
	if p.Provenance != nil {
		afterCopies, ok, err := p.Provenance.Start(ctx, scan.LaneOf(source, target))
		if err != nil {
			return 0, err
		} else if ok {
			offset = max(offset, afterCopies)
		}
		filter.Echoes = p.Provenance.Echoes(source.Topic) // as Start has just found them
	}
	copied, err := scan.LastCopy(ctx, source, target, scan.Search{From: offset, Filter: filter, Bytes: copySearchBytes})
	if copied >= 0 {
		return 0, &problem.Problem{
			Kind:   problem.NeedsReset,
			Cause:  fmt.Sprintf("topic %s on %s already holds copies of topic %s, which neither the journal nor MirrorMaker 2's offsets account for", target.Topic, p.Flow.Target, source.Topic),
			Remedy: p.ResetRemedy,
		}
	}
	return offset, err
}
