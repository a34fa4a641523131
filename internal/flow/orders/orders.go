// Package orders gives orders to a flow: live lists, pauses, a limit and skips. An order is a record in
// the flow's journal, so it needs no running worker and outlasts every one. Orders are checked first,
// and one that is refused changes nothing.
package orders

import (
	"context"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
)

// Orders takes the orders for one flow. It is not safe for concurrent use.
type Orders struct{ flow *flow.Flow }

// For reads a flow's journal, if it has one. The flow's other clients are connected as they are needed.
func For(ctx context.Context, f *flow.Flow) (Orders, error) {
	return Orders{f}, f.OpenIfRun(ctx, flow.Producer)
}

// store writes orders, and puts on record who gave them.
func (o Orders) store(ctx context.Context, command, what string, orders ...journal.Record) error {
	if len(orders) == 0 {
		return nil
	}
	return o.flow.Store(ctx, append(orders, o.flow.Action(command, what))...)
}

func refusal(kind problem.Kind, cause, remedy string) error {
	return &problem.Problem{Kind: kind, Cause: cause, Remedy: remedy}
}
