package schemas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/registry"
	"github.com/kferry/kferry/internal/sync/subjects"
)

// No listing shows a subject's config or mode, so each is asked for by itself. The functions here touch only the
// clients, and may run beside the Pair's others.

// lackingConfig returns a subject's config on the source, unless the target has all of it.
func (p *Pair) lackingConfig(ctx context.Context, s *subjects.Subject) (registry.Config, error) {
	wanted, err := p.source.Config(ctx, s.Name)
	if err != nil {
		return nil, err
	}
	present, err := p.target.Config(ctx, s.Target)
	if err != nil || present.Covers(wanted) {
		return nil, err
	}
	return wanted, nil
}

// keepSettings gives those of some subjects that the flow has locked their sources' configs, and locks any again that
// someone else has opened.
func (p *Pair) keepSettings(ctx context.Context, some []*subjects.Subject) error {
	taken := takenBy(p.flow.Journal, p.target.Context)
	unlocked := make([]string, len(some))
	err := parallel.Try(ctx, some, atOnce, func(ctx context.Context, i int, s *subjects.Subject) error {
		if subject, isTaken := taken[s.Target]; !isTaken || subject.Open || s.Held {
			return nil
		}
		config, err := p.lackingConfig(ctx, s)
		if config != nil {
			err = p.target.SetConfig(ctx, s.Target, config)
		}
		if _, refused := errors.AsType[*registry.Refusal](err); refused {
			return &problem.Problem{Kind: problem.Schemas, Cause: fmt.Sprintf("the config of subject %s cannot be copied: %v", s.Name, err), Remedy: "mend that in the registry"}
		} else if err != nil {
			return err
		}
		locked, err := p.target.IsLocked(ctx, s.Target)
		if !locked {
			unlocked[i] = s.Target
		}
		return err
	})
	if err != nil {
		return err
	}
	unlocked = slices.DeleteFunc(unlocked, func(name string) bool { return name == "" })
	_, err = followMoves(ctx, p.flow, p.target.Client, func(s journal.TakenSubject) bool { return isBehindItsMove(s) || slices.Contains(unlocked, s.Name) })
	return err
}

// Depart is a switchover's step, once the move is on record: the subjects get their last configs, and are opened.
// It returns how many that were.
func (p *Pair) Depart(ctx context.Context) (opened int, err error) {
	before := len(Locked(p.flow))
	if err = p.keepSettings(ctx, p.plan.Subjects); err != nil {
		_, failed := followMoves(ctx, p.flow, p.target.Client, isBehindItsMove)
		err = cmp.Or(failed, err)
	}
	err = cmp.Or(err, p.flow.Journal.Sync(ctx))
	return before - len(Locked(p.flow)), err
}
