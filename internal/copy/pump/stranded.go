package pump

import (
	"context"
	"fmt"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/lane"
)

// Stranding is what a lane has to do about the records that a failover has left on its source.
type Stranding struct {
	// PassTo is the source offset before which what has not been copied must not be.
	PassTo int64
	// Watch ends the turn at the first record that it would send.
	Watch bool
	// Settle, if set, takes the place of the turn. It is given the lane's position, and the means to write.
	Settle func(ctx context.Context, from int64, claim func() (Held, error)) error
}

var errFailedOver = fmt.Errorf("%w: a failover came during the resume", lane.ErrRetry)

func (d *driver) stranding(ctx context.Context, source, target *logs.Partition) (Stranding, error) {
	if d.pump.Stranded == nil {
		return Stranding{}, nil
	}
	d.mu.Lock()
	met := d.metStranded
	d.metStranded = false
	d.mu.Unlock()
	return d.pump.Stranded(ctx, source, target, met)
}

func (p *Pump) lastFailover() (at int64) {
	p.Journal.View(func(state *journal.State) { at = state.LastFailover() })
	return at
}

// settleStranded reports whether the turn, which has not begun, was used up.
func (d *driver) settleStranded(ctx context.Context, t *turn) (used bool, err error) {
	if t.stranding.Settle == nil {
		return false, nil
	}
	return true, t.stranding.Settle(ctx, t.copier.Progress().Source, func() (Held, error) { return t.claimForRepair(ctx) })
}
