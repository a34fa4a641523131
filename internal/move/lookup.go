package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/groups"
)

// ErrNoOffsets says that a group that was asked for by name has nothing to move.
var ErrNoOffsets = errors.New("no offsets")

func noOffsets(group, where string) error {
	return &problem.Problem{
		Kind:   problem.Other,
		Cause:  fmt.Sprintf("group %s has no %s", group, where),
		Remedy: "check its name; 'kferry status' lists the flow's groups",
		Err:    ErrNoOffsets,
	}
}

// Export returns a group's position on the target: as it stands on the source now, or else as its checkpoints have it.
func (mover *Mover) Export(ctx context.Context, group string) (GroupMove, error) {
	gone := mover.sourceGone(ctx)
	if gone == nil {
		return onceSettled(ctx, func() (GroupMove, error) { return mover.export(ctx, group) })
	}
	plan, err := mover.PlanFailover(ctx, Selection{Groups: []string{group}})
	if err != nil {
		return GroupMove{}, err
	}
	g := plan.Groups[0]
	if g.Outcome == Refused && len(g.Offsets) == 0 {
		return g, errors.New(g.Reason)
	}
	g.note(fmt.Sprintf("%v, so these are the group's checkpoints, which are %s old", gone, time.Duration(*g.AgeSeconds)*time.Second))
	g.noteFindings(plan.facts)
	return g, nil
}

// noteFindings adds what the verdict says of the group's positions.
func (g *GroupMove) noteFindings(facts readiness.Facts) {
	for _, f := range readiness.Judge(facts).Findings {
		if f.Subject == g.Name && !f.Kind.Passes() {
			g.note(f.Cause)
		}
	}
}

func (mover *Mover) export(ctx context.Context, group string) (GroupMove, error) {
	survey, err := mover.survey(ctx, Selection{Groups: []string{group}})
	if err != nil {
		return GroupMove{}, err
	}
	if len(survey.Standings) == 0 {
		return GroupMove{}, mover.nothingToMove(group)
	}
	standing := survey.Standings[0]
	for _, p := range standing.Placements {
		if errors.Is(p.Err, placement.ErrNoLane) {
			p.Err = &problem.Problem{
				Kind:   problem.Topic,
				Cause:  fmt.Sprintf("group %s reads partition %d of %s, which has not been copied yet", group, p.Partition, p.SourceTopic),
				Remedy: "wait for the copy; 'kferry status' shows how it stands",
				Err:    ErrNoOffsets,
			}
		}
		err = cmp.Or(err, p.Err)
	}
	moves := []GroupMove{mover.moveOf(standing)}
	mover.noteOpenPartitions(ctx, moves)
	facts := mover.facts(readiness.ConsumersOnly)
	facts.Groups = survey.Facts()
	moves[0].noteFindings(facts)
	return moves[0], cmp.Or(standing.Err, err)
}

func (mover *Mover) nothingToMove(group string) error {
	return noOffsets(group, fmt.Sprintf("offsets on %s for a topic that is copied to %s", mover.flow.Source, mover.flow.Target))
}

// survey finds the selected groups' positions. It fails for a name that the flow leaves out, and for a
// topic that the source does not have.
func (mover *Mover) survey(ctx context.Context, selection Selection) (*groups.Survey, error) {
	survey, err := mover.surveyor.Survey(ctx, groups.Scope{Groups: append([]string(nil), selection.Groups...), Topics: selection.Topics})
	if err != nil {
		return nil, err
	}
	for _, name := range selection.Groups {
		if route := survey.RouteGroup(name); !route.Copied {
			return nil, mover.leftOut("group", name, route.Rule, survey.GroupRemedy(name))
		}
	}
	for _, name := range selection.Topics {
		if len(survey.Destinations(name)) == 0 {
			return nil, mover.leftOut("topic", name, survey.RouteTopic(name).Rule, survey.TopicRemedy(name))
		}
		if _, err := mover.flow.From.Logs.Partitions(ctx, name); err != nil {
			return nil, err
		}
	}
	return survey, nil
}

func (mover *Mover) leftOut(kind, name, rule, remedy string) error {
	return &problem.Problem{
		Kind:   problem.Config,
		Cause:  fmt.Sprintf("flow %s leaves out %s %s (%s)", mover.flow.Name(), kind, name, rule),
		Remedy: fmt.Sprintf("give its name on %s, or %s", mover.flow.Source, remedy),
	}
}

// moveOf plans a group's move from its positions.
func (mover *Mover) moveOf(standing placement.Standing) GroupMove {
	g := GroupMove{Name: standing.Name, Outcome: Unchanged, Share: standing.Share, Offsets: []OffsetMove{}}
	for _, p := range standing.Placements {
		if p.Err != nil {
			continue
		}
		g.add(newOffsetMove(p.Checkpoint, p.Current, p.Final()), p.Downstream, mover.flow.Target)
		for _, origin := range p.Unread {
			g.note(groups.UnreadNote(p.Topic, origin))
		}
	}
	return g
}
