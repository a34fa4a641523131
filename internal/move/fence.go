package move

import (
	"context"
	"fmt"
	"time"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/sync/access"
	"github.com/kferry/kferry/internal/sync/grants"
)

// liftTimeout is how long a switchover that gives up, or is interrupted, has to open the source again.
const liftTimeout = 30 * time.Second

// fencing is the fence of one switchover.
type fencing struct {
	*Mover
	fence  *grants.Fence
	rules  []access.Rule
	raised bool
}

func (f *fencing) close() {
	if f.fence != nil {
		f.fence.Close()
	}
}

func (f *fencing) plan(ctx context.Context, look *Switchover) (err error) {
	if f.fence == nil {
		if f.fence, err = grants.OpenFence(ctx, f.flow); err != nil {
			return err
		}
	}
	f.rules, err = f.fence.Plan(ctx, drainedTopics(look.drains))
	look.Fence = f.described()
	return err
}

func (f *fencing) described() (acls []string) {
	for _, rule := range f.rules {
		acls = append(acls, access.Describe(rule))
	}
	return acls
}

func (f *fencing) raise(ctx context.Context, look *Switchover) error {
	if err := f.plan(ctx, look); err != nil || len(f.rules) == 0 {
		return err
	}
	f.raised = true
	if err := f.flow.Store(ctx, f.flow.Action("switchover", fmt.Sprintf("fenced %s with %s", f.flow.Source, display.Plural(len(f.rules), "ACL")))); err != nil {
		return err
	}
	return f.fence.Raise(ctx, f.rules)
}

// lift takes back what raise did, so that applications which cannot move can at least go on.
func (f *fencing) lift(ctx context.Context) error {
	if !f.raised {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), liftTimeout)
	defer cancel()
	if err := f.fence.Lift(ctx, f.rules); err != nil {
		return fmt.Errorf("%s is still fenced, until 'kferry rollback': %w", f.flow.Source, err)
	}
	return f.flow.Store(ctx, f.flow.Action("switchover", "lifted the fence, since the move was not made"))
}
