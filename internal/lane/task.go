package lane

import (
	"context"
	"slices"

	"github.com/kferry/kferry/internal/journal"
)

// Task is slow work that a Copier waits for, such as a write to the journal. Run does not touch the
// Copier, which may go on taking fetches meanwhile; Finish brings the outcome back.
type Task struct {
	// Losses are what the task has put on record, once it has run.
	Losses []journal.Loss

	// It claims draft, which follows previous at closing...
	draft, previous journal.Chain
	closing         journal.Point
	// ...unless it has other work.
	run    func(context.Context, Env) error
	finish func()
}

// IsClaim reports whether the task claims a chain.
func (e *Task) IsClaim() bool { return e.run == nil }

// Run does the task's work.
func (e *Task) Run(ctx context.Context, env Env) (err error) {
	if e.run != nil {
		return e.run(ctx, env)
	}
	if !env.Leased() {
		return ErrLeaseLapsed
	}
	e.closing.Written = env.Now().UnixMilli()
	facts := []journal.Record{journal.PointRecord{Chain: e.previous.ChainID, Point: e.closing}}
	for i := range e.Losses {
		e.Losses[i].Written = e.closing.Written
	}
	e.draft, err = claim(ctx, env, e.draft, e.previous, append(facts, recordsOf(e.Losses)...))
	return err
}

// Finish takes the result of a task's Run.
func (c *Copier) Finish(e *Task, err error) {
	c.taskRunning, c.announcing = false, false
	switch {
	case err != nil:
		c.abort(err)
	case e.finish != nil:
		e.finish()
	default:
		c.adoptClaimed(e.draft, c.acked.Timestamp)
		c.consume(e.draft.Start)
		if c.corruption != nil && c.corruption.From < e.draft.Start {
			c.corruption = nil
		}
	}
}

// announce puts all the batches that have been built since the last time in one write to the journal.
func (c *Copier) announce() Step {
	var pendings []journal.Record
	for _, f := range c.built[c.announced:] {
		pendings = append(pendings, f.pending)
	}
	c.taskRunning, c.announcing = true, true
	return Step{Task: &Task{
		run:    func(ctx context.Context, env Env) error { return env.Journal.Announce(ctx, pendings...) },
		finish: func() { c.announced = min(c.announced+len(pendings), len(c.built)) },
	}}
}

// changeChain claims a chain that the span fits.
func (c *Copier) changeChain(span queuedSpan) Step {
	task := c.nextChain()
	task.draft.SourceEpoch, task.draft.Private = span.Epoch, span.private
	return Step{Task: task}
}

// skip claims a chain that starts after some offsets, so that no filter needs to remember them.
func (c *Copier) skip(from, to int64) Step {
	task := c.nextChain()
	task.draft.Start, task.draft.Origin = to, journal.OriginLoss
	if c.head < len(c.queue) {
		task.draft.SourceEpoch = c.queue[c.head].Epoch
	} else {
		task.draft.SourceEpoch = c.leaderEpoch
	}
	task.Losses = []journal.Loss{{Lane: c.settings.Lane, Reason: journal.Refused, First: from, Last: to - 1}}
	if slices.ContainsFunc(c.settings.Skips, func(offset int64) bool { return offset >= from && offset < to }) {
		task.Losses[0].Reason = journal.Skipped
	}
	return Step{Task: task}
}

func (c *Copier) nextChain() *Task {
	c.taskRunning = true
	draft := c.chain
	draft.Number = c.numberAfter(c.chain.Number)
	draft.Start, draft.Target = c.acked.Source, max(c.acked.Target, c.acked.Scanned)
	draft.Filter, draft.Origin, draft.Drift = c.settings.Filter, "", c.acked.Drift
	return &Task{draft: draft, previous: c.chain, closing: c.acked}
}
