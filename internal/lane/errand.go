package lane

import (
	"context"
	"slices"

	"github.com/kferry/kferry/internal/journal"
)

// Errand is a write to the journal that a Copier waits for. Run does not touch the Copier, which may
// go on taking fetches meanwhile; Finish brings the outcome back.
type Errand struct {
	// Loss is what the errand puts on record, if anything.
	Loss *journal.Loss

	// It claims draft, which follows previous at closing...
	draft, previous journal.Chain
	closing         journal.Point
	// ...or it announces a batch.
	pending *journal.Pending
	flight  flight
}

// Run writes to the journal.
func (e *Errand) Run(ctx context.Context, env Env) (err error) {
	if e.pending != nil {
		return env.Journal.Append(ctx, *e.pending)
	}
	if !env.Leased() {
		return ErrLeaseLapsed
	}
	e.closing.Written = env.Now().UnixMilli()
	facts := []journal.Record{journal.Checkpoint{Chain: e.previous.ChainID, Point: e.closing}}
	if e.Loss != nil {
		e.Loss.Written = e.closing.Written
		facts = append(facts, *e.Loss)
	}
	e.draft, err = claim(ctx, env, e.draft, e.previous, facts)
	return err
}

// Finish takes the result of an errand's Run.
func (c *Copier) Finish(e *Errand, err error) {
	c.errandOut = false
	switch {
	case err != nil:
		c.abort(err)
	case e.pending != nil:
		c.announced = &e.flight
	default:
		beginning := e.draft.Beginning()
		beginning.Timestamp = c.acked.Timestamp
		c.adopt(e.draft, beginning, nil)
		c.consume(beginning.Source)
		if c.corruption != nil && c.corruption.From < beginning.Source {
			c.corruption = nil
		}
	}
}

func (c *Copier) announce(f flight, pending journal.Pending) Step {
	c.errandOut, c.keptBytes = true, f.bytes
	return Step{Errand: &Errand{pending: &pending, flight: f}}
}

// changeChain claims a chain that the span fits.
func (c *Copier) changeChain(span Span) Step {
	errand := c.nextChain()
	errand.draft.SourceEpoch, errand.draft.Private = span.Epoch, span.private
	return Step{Errand: errand}
}

// skip claims a chain that starts after some offsets, so that no filter needs to remember them.
func (c *Copier) skip(from, to int64) Step {
	errand := c.nextChain()
	errand.draft.Start, errand.draft.Origin = to, journal.OriginLoss
	if c.head < len(c.queue) {
		errand.draft.SourceEpoch = c.queue[c.head].Epoch
	} else {
		errand.draft.SourceEpoch = c.leaderEpoch
	}
	errand.Loss = &journal.Loss{Lane: c.settings.Lane, Reason: journal.Refused, First: from, Last: to - 1}
	if slices.ContainsFunc(c.settings.Skips, func(offset int64) bool { return offset >= from && offset < to }) {
		errand.Loss.Reason = journal.Skipped
	}
	return Step{Errand: errand}
}

func (c *Copier) nextChain() *Errand {
	c.errandOut = true
	draft := c.chain
	draft.Number++
	draft.Start, draft.Target = c.acked.Source, max(c.acked.Target, c.acked.Scanned)
	draft.Filter, draft.Origin = c.settings.Filter, ""
	return &Errand{draft: draft, previous: c.chain, closing: c.acked}
}
