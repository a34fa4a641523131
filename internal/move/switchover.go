package move

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/groups"
)

// switchoverPoll is the time between looks at what a switchover waits for.
const switchoverPoll = 500 * time.Millisecond

// SwitchoverOptions say what a switchover moves, and what it waits for.
type SwitchoverOptions struct {
	Selection
	ConsumersOnly bool          // producers go on writing to the source
	Quiet         time.Duration // how long clients of the source must have done nothing
	// QuietIsSet says that the user chose that time. Otherwise it grows to suit a client's rhythm.
	QuietIsSet bool
	Timeout    time.Duration
	Fence      bool
	Accept     []readiness.Kind
}

// Result is what a switchover and a failover both report.
type Result struct {
	Source  string `json:"source"`
	Target  string `json:"target"`
	Applied bool   `json:"applied"`
	// CanStart says that the move is finished, and that nothing is known to keep an application from starting.
	CanStart   bool              `json:"can_start"`
	Verdict    readiness.Verdict `json:"verdict"`
	Groups     []GroupMove       `json:"groups"`
	Steps      []string          `json:"steps,omitempty"`      // that it took besides setting offsets
	Unfinished []string          `json:"unfinished,omitempty"` // steps that failed
	Warnings   []string          `json:"warnings,omitempty"`
}

// IsFinished reports whether the move was made, with every group and every step.
func (r *Result) IsFinished() bool {
	return r.Applied && Count(r.Groups, Refused)+len(r.Unfinished) == 0
}

func (mover *Mover) newResult() Result {
	return Result{Source: mover.flow.Source, Target: mover.flow.Target, Groups: []GroupMove{}}
}

// Switchover is the plan or the result of a planned move.
type Switchover struct {
	Result
	WaitingFor []Wait `json:"waiting_for"` // the blockers that can pass by themselves
	// Stranded are records on the target that the flow the other way has not yet brought to the source.
	Stranded []Backlog `json:"stranded"`
	Fence    []string  `json:"fence,omitempty"` // the ACLs that --fence makes on the source

	survey *groups.Survey
	drains []drain
}

// WaitQuiet is the kind of wait for the quiet period. The others are kinds of finding.
const WaitQuiet readiness.Kind = "quiet"

// Wait is one thing that a switchover waits for.
type Wait struct {
	Kind readiness.Kind `json:"kind"`
	Name string         `json:"name,omitempty"` // of the group or the topic
	Text string         `json:"text"`
}

// Blockers returns those that have not been accepted.
func (s *Switchover) Blockers() []readiness.Finding {
	return slices.DeleteFunc(slices.Clone(s.Verdict.Findings), func(f readiness.Finding) bool { return !f.Blocks() })
}

func (s *Switchover) isBlockedBy(kinds ...readiness.Kind) bool {
	return slices.ContainsFunc(s.Blockers(), func(f readiness.Finding) bool { return slices.Contains(kinds, f.Kind) })
}

// isHopeless reports whether a blocker is there to stay. What a group would skip or read again may yet change
// while it runs, or while the copy does.
func (s *Switchover) isHopeless() bool {
	inFlux := s.isBlockedBy(readiness.Members, readiness.Commits, readiness.Copy, readiness.Producers)
	return s.isBlockedBy(readiness.Partitions, readiness.Unreadable) || !inFlux && s.isBlockedBy(readiness.Missing, readiness.State, readiness.Offsets)
}

// onlyListens reports whether it waits only to be sure that clients have stopped. That is kferry's own doing, so
// it does not count against a short timeout.
func (s *Switchover) onlyListens() bool {
	return !slices.ContainsFunc(s.Blockers(), func(f readiness.Finding) bool { return !f.Expected })
}

// mayFence reports whether only writes are left to wait for. A fence before that would stop applications for nothing.
func (s *Switchover) mayFence() bool {
	return !slices.ContainsFunc(s.Blockers(), func(f readiness.Finding) bool {
		return f.Kind != readiness.Producers && f.Kind != readiness.Transaction && f.Kind != readiness.Copy
	})
}

// Rehearse says what a switchover would do and wait for, and what a failover would cost instead.
func (mover *Mover) Rehearse(ctx context.Context, options SwitchoverOptions) (*Switchover, error) {
	return onceSettled(ctx, func() (*Switchover, error) {
		result, err := mover.look(ctx, options, newWatch(options))
		if err != nil {
			return nil, err
		}
		result.WaitingFor = slices.DeleteFunc(result.WaitingFor, func(w Wait) bool { return w.Kind == WaitQuiet })
		if options.Fence {
			fence := fencing{Mover: mover}
			defer fence.close()
			if err := fence.plan(ctx, result); err != nil {
				return nil, err
			}
		}
		mover.countStranded(ctx, result, options.Selection)
		mover.noteOpenPartitions(ctx, result.Groups)
		return result, mover.assessRisks(ctx, result)
	})
}

// Switch waits until it is safe, and then moves. If it is not safe in time, it leaves all as it was, and the
// result says why. progress sees each look but the last.
func (mover *Mover) Switch(ctx context.Context, options SwitchoverOptions, progress func([]Wait)) (*Switchover, error) {
	fence := fencing{Mover: mover}
	defer fence.close()
	result, err := mover.await(ctx, options, &fence, progress)
	if err != nil || len(result.Blockers()) > 0 {
		return result, errors.Join(err, fence.lift(ctx))
	}
	result.Fence = fence.described()
	mover.commit(ctx, result.Groups)
	result.Applied = true
	mover.completeSwitchover(ctx, result, options)
	mover.countStranded(ctx, result, options.Selection)
	mover.noteOpenPartitions(ctx, result.Groups)
	return result, nil
}

// await returns the look at which it is safe to move, or at which there is no more use in waiting.
func (mover *Mover) await(ctx context.Context, options SwitchoverOptions, fence *fencing, progress func([]Wait)) (*Switchover, error) {
	deadline, w := time.Now().Add(options.Timeout), newWatch(options)
	result, err := onceSettled(ctx, func() (*Switchover, error) { return mover.look(ctx, options, w) })
	if err == nil && options.Fence {
		err = fence.plan(ctx, result) // so that one which cannot work is refused before any wait
	}
	for err == nil {
		switch {
		case result.isHopeless():
			return result, nil
		case options.Fence && !w.fenced && result.mayFence():
			if err := fence.raise(ctx, result); err != nil {
				return nil, err
			}
			// Writes that were on their way, and the drain, get their time whatever has passed.
			w.restartFenced()
			if least := time.Now().Add(2 * options.Quiet); deadline.Before(least) {
				deadline = least
			}
		case len(result.WaitingFor) == 0 && len(result.Blockers()) == 0, time.Now().After(deadline) && !result.onlyListens():
			return result, nil
		default:
			progress(result.WaitingFor)
		}
		result, err = mover.lookAgain(ctx, options, w, result)
	}
	return nil, err
}

// lookAgain fails only if it is interrupted. Any other failure may pass.
func (mover *Mover) lookAgain(ctx context.Context, options SwitchoverOptions, w *watch, last *Switchover) (*Switchover, error) {
	wait.For(ctx, switchoverPoll)
	next, err := mover.look(ctx, options, w)
	switch {
	case ctx.Err() != nil:
		return nil, &problem.Problem{Kind: problem.Other, Cause: "interrupted, and nothing was changed", Remedy: "run the command again", Err: ctx.Err()}
	case err != nil:
		facts := mover.facts(readiness.Switchover)
		facts.Errors = []string{err.Error()}
		last.judge(facts)
		return last, nil
	}
	return next, nil
}

func (s *Switchover) judge(facts readiness.Facts) {
	s.Verdict, s.WaitingFor = readiness.Judge(facts), []Wait{}
	for _, f := range s.Blockers() {
		if f.Kind.Passes() && !slices.ContainsFunc(s.WaitingFor, func(w Wait) bool { return w.Kind == f.Kind && w.Name == f.Subject }) {
			s.WaitingFor = append(s.WaitingFor, Wait{Kind: f.Kind, Name: f.Subject, Text: f.Cause})
		}
	}
}
