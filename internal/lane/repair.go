package lane

import (
	"context"

	"github.com/kferry/kferry/internal/journal"
)

// ClaimForRepair ends a turn that has sent nothing, and claims a chain for batches that are no copies.
//
// The chain is private, so no Resume continues it, and the lane's next batch has a higher epoch, which
// fences whatever of the repair is still on its way. It gets no point and announces no batch, so the next
// chain starts at the same source offset. That also copies again what a stale worker has put before it.
func (c *Copier) ClaimForRepair(ctx context.Context, env Env) (journal.Chain, error) {
	c.Stop()
	task := c.nextChain()
	task.draft.Private = true
	err := task.Run(ctx, env)
	return task.draft, err
}

// OwesBatch reports whether an announced batch is still to be sent. A new chain could copy it again.
func (c *Copier) OwesBatch() bool { return len(c.built) > 0 }
