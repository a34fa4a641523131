package move

import (
	"context"
	"fmt"
	"time"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/sync/access"
	"github.com/kferry/kferry/internal/sync/grants"
	"github.com/kferry/kferry/internal/sync/schemas"
)

// Rollback is the plan or the result of giving up a move, so that applications go on on the source.
type Rollback struct {
	Source  string   `json:"source"`
	Target  string   `json:"target"`
	Applied bool     `json:"applied"`
	Topics  []string `json:"topics"` // whose producers count as being on the source again
	Fence   []string `json:"fence"`  // the ACLs to delete there
	// StaleState are copies that hold an application's state as it went on after a failover. They are not copied
	// to again until they have been deleted.
	StaleState []string `json:"stale_state"`

	returns []journal.Record
	fence   []access.Rule
}

// IsEmpty reports whether there is nothing to give up.
func (r *Rollback) IsEmpty() bool { return len(r.returns)+len(r.fence) == 0 }

// PlanRollback lists what a rollback of some source topics, or of all, would undo.
func (mover *Mover) PlanRollback(topics []string) *Rollback {
	plan := &Rollback{Source: mover.flow.Source, Target: mover.flow.Target, Topics: []string{}, Fence: []string{}, StaleState: []string{}}
	for _, m := range mover.flow.LastMoves() {
		if !m.IsAway() || !selects(topics, m.Topic) {
			continue
		}
		plan.returns = append(plan.returns, journal.Return{Topic: m.Topic, At: max(time.Now().UnixMilli(), m.At), RolledBack: true})
		if m.Topic != "" {
			plan.Topics = append(plan.Topics, m.Topic)
		}
		if m.HoldsState(m.TargetID) {
			plan.StaleState = append(plan.StaleState, m.Target)
		}
	}
	for _, fence := range mover.flow.Fences(false) {
		if selects(topics, fence.Name) {
			plan.fence, plan.Fence = append(plan.fence, fence.Rule), append(plan.Fence, access.Describe(fence.Rule))
		}
	}
	return plan
}

// ApplyRollback lifts the fence, and takes back the write rights that the move has given. It sets no offset.
func (mover *Mover) ApplyRollback(ctx context.Context, plan *Rollback) error {
	f := mover.flow
	if len(plan.fence) > 0 {
		fence, err := grants.OpenFence(ctx, f)
		if err != nil {
			return err
		}
		defer fence.Close()
		if err := fence.Lift(ctx, plan.fence); err != nil {
			return err
		}
	}
	what := fmt.Sprintf("the producers of %s are on %s again; %s of the fence deleted", display.Plural(len(plan.Topics), "topic"), f.Source, display.Plural(len(plan.fence), "ACL"))
	if err := f.Store(ctx, append(plan.returns, f.Action("rollback", what))...); err != nil {
		return err
	}
	_, err := grants.FollowMoves(ctx, f)
	if err == nil {
		_, err = schemas.FollowMoves(ctx, f)
	}
	plan.Applied = err == nil
	return err
}
