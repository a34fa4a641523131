package lane

import (
	"context"
	"errors"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// ErrLeaseLapsed ends a turn whose worker can no longer be sure that the lane is its own.
var ErrLeaseLapsed = errors.New("this worker's lease has lapsed")

var errClaimLost = errors.New("another worker claimed the lane first")

// claim follows rule B. The draft has its number. The facts go first, so that a loss is on record
// before any chain starts beyond it.
func claim(ctx context.Context, env Env, draft journal.Chain, previous journal.Chain, facts []journal.Record) (journal.Chain, error) {
	draft.Nonce, draft.Epoch = env.Nonce(), int16(draft.Number%journal.EpochsPerProducer)
	draft.Written = env.Now().UnixMilli()
	// Keeping the producer id is what fences the chains before.
	generation := draft.Number / journal.EpochsPerProducer
	if previous.Number > 0 && previous.Producer != batch.NoProducer && previous.Number/journal.EpochsPerProducer == generation {
		draft.Producer = previous.Producer
	} else {
		var err error
		if draft.Producer, err = env.Journal.Producer(ctx, generation); err != nil {
			return draft, err
		}
	}
	if !env.Leased() {
		return draft, ErrLeaseLapsed
	}
	if err := env.Journal.Append(ctx, append(facts, draft)...); err != nil {
		return draft, err
	}
	history, err := env.Journal.History(ctx, draft.Lane)
	if err != nil {
		return draft, err
	}
	if n := len(history.Chains); n == 0 || history.Chains[n-1].ChainID != draft.ChainID || history.Highest != draft.Number {
		return draft, errClaimLost
	}
	return draft, nil
}

// numberAfter returns the number of the chain that follows the highest. By rule G it is the first of a
// new producer id, unless the broker fences or no batch with the present id can still be on its way.
func (c *Copier) numberAfter(highest int64) int64 {
	allAnswered := c.lesson.claimed.Number == highest && !c.lesson.unanswered
	nextID := (highest/journal.EpochsPerProducer + 1) * journal.EpochsPerProducer
	if highest+1 < nextID && (!c.settings.Unfenced || highest == 0 || allAnswered) {
		return highest + 1
	}
	return nextID + 1 // never epoch 0, by which other flows know a producer that is no flow
}

// mayContinue is the other half of rule G: a claimer can vouch for a chain only if nobody else writes to it.
func (c *Copier) mayContinue(chain journal.ChainID) bool {
	return !c.settings.Unfenced || c.lesson.claimed == chain
}
