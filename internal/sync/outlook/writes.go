package outlook

import (
	"context"
	"fmt"
	"slices"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/sync/grants"
)

// topicsNamed is how many topics a problem lists.
const topicsNamed = 5

// watchMoves notices a move back, and reports the writes that the source takes after a move.
func (j *Job) watchMoves(ctx context.Context, intoSource *flow.Neighbours) error {
	moves := j.flow.LastMoves()
	// What has been written comes first: it may be the work of applications that have only just come back.
	written := store.Get(j.flow.Journal, func(state *journal.State) []journal.LastMove {
		return slices.DeleteFunc(moves, func(m journal.LastMove) bool { return !isWrittenAfter(state, m) })
	})
	if slices.ContainsFunc(j.flow.LastMoves(), journal.LastMove.IsAway) {
		if err := j.flow.NoteReturns(ctx, intoSource); err != nil {
			return err
		}
	} else {
		intoSource.Close()
	}
	var topics, state []string
	for _, m := range written {
		if now := j.flow.LastMove(m.Topic); now.HoldsState(m.TargetID) {
			state = append(state, m.Topic)
		} else if now.IsAway() && now.At == m.At {
			topics = append(topics, m.Topic)
		}
	}
	j.problems.Report(writesJob, writesProblem(j.flow, topics, state))
	return grants.ForgetLifted(ctx, j.flow)
}

// isWrittenAfter reports whether the lanes of a topic have met records that came after its move. The flow the
// other way moves the source's end offsets too, so this goes by what has been copied.
func isWrittenAfter(state *journal.State, m journal.LastMove) bool {
	if !m.IsAway() && !m.HoldsState(m.TargetID) {
		return false
	}
	for index, then := range m.Partitions {
		history := state.Current(journal.Lane{Topic: m.Topic, Partition: int32(index)})
		if !history.Lane.TargetID.Matches(m.TargetID) {
			continue
		}
		passes := 0
		for _, claim := range history.Chains {
			last := claim.Furthest()
			if claim.Origin == journal.OriginLoss && claim.Written > m.At {
				passes++
			}
			// What a failover has stranded is copied later too, and only its timestamp tells.
			if last.Sequence > 0 && last.Target > then.Copied && (!m.Failover || last.Timestamp > m.At) {
				return true
			}
		}
		// The first pass over an application's state is for what was stranded.
		if m.HoldsState(m.TargetID) && (passes > 1 || passes > 0 && m.Return != nil) {
			return true
		}
	}
	return false
}

func writesProblem(f *flow.Flow, topics, state []string) error {
	switch {
	case len(state) > 0:
		return &problem.Problem{
			Kind:   problem.OldSide,
			Cause:  fmt.Sprintf("an application that has failed over to %s still runs on %s, and what it writes to %s is not copied", f.Target, f.Source, display.Some(state, topicsNamed)),
			Remedy: fmt.Sprintf("stop it on %s; or, to go on from its state there, delete its group and its own topics on %s, so that they are copied afresh", f.Source, f.Target),
		}
	case len(topics) > 0:
		return &problem.Problem{
			Kind:   problem.OldSide,
			Cause:  fmt.Sprintf("%s has taken records in %s after the move to %s", f.Source, display.Some(topics, topicsNamed), f.Target),
			Remedy: fmt.Sprintf("find the producers with 'kferry clients --cluster %s', stop them, and run 'kferry switchover %s' again; if they are to stay, run 'kferry rollback'", f.Source, f.Flags()),
		}
	}
	return nil
}
