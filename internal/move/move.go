// Package move moves applications from a flow's source to its target, by switchover or by failover.
//
// Every step can be interrupted and repeated. Each reads afresh where things stand, and none undoes what
// a consumer has done since.
package move

import (
	"context"
	"errors"
	"fmt"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/groups"
	"github.com/kferry/kferry/internal/sync/schemas"
)

// Mover moves a flow's groups. A failover needs only the flow's target, and all else both sides.
// It is not safe for concurrent use.
type Mover struct {
	flow     *flow.Flow
	surveyor *groups.Surveyor // nil without the source
	schemas  *schemas.Pair    // nil until they have been compared
}

// New returns a Mover for a flow that is open. It must be closed before the flow.
func New(f *flow.Flow) *Mover {
	m := &Mover{flow: f}
	if f.From.Logs != nil && f.From.Admin != nil {
		m.surveyor = groups.NewSurveyor(f)
	}
	return m
}

// Close ends the requests that are out.
func (mover *Mover) Close() {
	if mover.surveyor != nil {
		mover.surveyor.Close()
	}
	if mover.schemas != nil {
		mover.schemas.Close()
	}
}

// onceSettled repeats a step that only reads, while brokers start or elect leaders.
func onceSettled[T any](ctx context.Context, step func() (T, error)) (T, error) {
	return kafka.Settled(ctx, kafka.Patience{Limit: flow.SettleTime}, step)
}

// sourceGone returns why the source cannot be asked at all, if it cannot.
func (mover *Mover) sourceGone(ctx context.Context) error {
	if mover.surveyor == nil {
		return fmt.Errorf("the keys for %s are not on this machine", mover.flow.Source)
	}
	if _, err := mover.flow.From.Admin.ClusterID(ctx); problem.Is(err, problem.Unreachable) {
		return errors.New(problem.From(err).Cause)
	}
	return nil
}

// facts returns those that every verdict begins with.
func (mover *Mover) facts(kind readiness.Move) readiness.Facts {
	return readiness.Facts{Source: mover.flow.Source, Target: mover.flow.Target, Flags: mover.flow.Flags(), Move: kind}
}
