package move

import (
	"context"
	"time"

	"github.com/kferry/kferry/internal/offsets/readiness"
)

// Readiness is what 'kferry ready' reports.
type Readiness struct {
	Source string `json:"source"`
	Target string `json:"target"`
	// SourceLost says that the source cannot be asked, so the verdict is that on a failover.
	SourceLost bool `json:"source_lost"`
	readiness.Verdict
	Warnings []string `json:"warnings,omitempty"`
}

// Ready gives the verdict that a switchover would go by. Like one, it watches the source for the quiet period.
func (mover *Mover) Ready(ctx context.Context, options SwitchoverOptions) (*Readiness, error) {
	report := &Readiness{Source: mover.flow.Source, Target: mover.flow.Target}
	if gone := mover.sourceGone(ctx); gone != nil {
		plan, err := mover.PlanFailover(ctx, options.Selection)
		if err != nil {
			return nil, err
		}
		plan.facts.Errors = append(plan.facts.Errors, gone.Error())
		report.SourceLost, report.Verdict, report.Warnings = true, readiness.Judge(plan.facts), plan.Warnings
		return report, nil
	}
	w := newWatch(options)
	result, err := onceSettled(ctx, func() (*Switchover, error) { return mover.look(ctx, options, w) })
	for err == nil && (w.isListening() || result.isBlockedBy(readiness.TargetTransaction) && time.Since(w.began) < w.Quiet) {
		result, err = mover.lookAgain(ctx, options, w, result)
	}
	if err != nil {
		return nil, err
	}
	report.Verdict, report.Warnings = result.Verdict, result.Warnings
	return report, nil
}
