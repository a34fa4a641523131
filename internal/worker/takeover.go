package worker

import (
	"context"

	"github.com/kferry/kferry/internal/cutover"
)

func (r *flowRun) newTakeover() *cutover.Takeover {
	handover := cutover.Handover{Flow: r.Flow, Source: r.source, Target: r.target, Admin: r.targetAdmin.Client, Journal: r.journal}
	return cutover.NewTakeover(handover, r.problems, r.log)
}

func (r *flowRun) watchMM2(ctx context.Context) { r.takeover.Run(ctx, r.pump.Interrupt) }
