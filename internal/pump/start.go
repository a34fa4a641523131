package pump

import (
	"context"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/scan"
)

// start says where a lane begins that nobody has copied before.
func (p *Pump) start(ctx context.Context, id journal.Lane, source *scan.Partition) (int64, error) {
	offset, err := ConfiguredStart(ctx, p.Flow, source)
	if err != nil || p.Provenance == nil {
		return offset, err
	}
	afterCopies, ok, err := p.Provenance.Start(ctx, id)
	if ok {
		offset = max(offset, afterCopies)
	}
	return offset, err
}

// ConfiguredStart is where the flow's settings start a new lane.
func ConfiguredStart(ctx context.Context, flow config.Flow, source *scan.Partition) (int64, error) {
	start := flow.Start
	if !start.Latest && start.Time.IsZero() {
		return source.Start(ctx)
	}
	// The end is read first, so that a record written between the two questions is not passed over.
	end, err := source.End(ctx, scan.IsolationOf(journal.Filter{Committed: flow.ReadCommitted}))
	if err != nil || start.Time.IsZero() {
		return end, err
	}
	offset, err := source.OffsetAt(ctx, start.Time)
	if offset < 0 {
		offset = end
	}
	return offset, err
}
