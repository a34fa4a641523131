package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

// maxNotes keeps a group of many topics to a few lines.
const maxNotes = 5

// after returns the snapshot that follows a round. facts begin with those of the survey's standings, and
// refused has the errors of its commits.
func (s Snapshot) after(survey *Survey, facts []readiness.Group, flow config.Flow, refused map[string]error, observed time.Time) Snapshot {
	s.Observed, s.Groups, s.Warnings = survey.At, make([]Group, len(facts)), nil
	if survey.Partial != nil {
		s.Warnings = []string{"some groups may be missing: " + survey.Partial.Error()}
	}
	stored := sync.OnceValue(survey.Stored.ByGroup) // only a group that fails needs them
	for i := range facts {
		g := &s.Groups[i]
		g.Facts = facts[i]
		switch {
		case i < len(survey.Standings):
			if g.place(survey.Standings[i], survey.At); g.cause != nil {
				g.backdate(stored()[survey.Standings[i].Name], observed)
			}
			g.State, g.Reason = g.judge(survey.Standings[i], flow, refused[g.Facts.Name])
		case g.Facts.LeftOut != "":
			g.State = LeftOut
		default:
			g.State, g.Reason = Waiting, "its state has not been copied yet"
		}
	}
	return s
}

func (g *Group) place(standing placement.Standing, at time.Time) {
	g.cause = standing.Err
	var checkpoints []placement.Checkpoint
	for _, p := range standing.Placements {
		if p.Err != nil && !errors.Is(p.Err, placement.ErrNoLane) {
			g.cause = cmp.Or(g.cause, p.Err)
		}
		if p.Err != nil || standing.Err != nil {
			continue
		}
		checkpoints = append(checkpoints, p.Checkpoint)
		g.Lag += max(p.End-max(p.Downstream, p.Current), 0)
		for _, origin := range p.Unread {
			if note := UnreadNote(p.Topic, origin); len(g.Notes) < maxNotes && !slices.Contains(g.Notes, note) {
				g.Notes = append(g.Notes, note)
			}
		}
	}
	g.Observed = ObservedAt(checkpoints, at)
}

// backdate makes a group as old as the oldest of its stored checkpoints.
func (g *Group) backdate(stored []placement.Checkpoint, observed time.Time) {
	for _, c := range stored {
		if at := c.Observed(observed); g.Observed.IsZero() || at.Before(g.Observed) {
			g.Observed = at
		}
	}
}

// UnreadNote says that a group starts at an origin's first record.
func UnreadNote(topic, origin string) string {
	return fmt.Sprintf("%s: it has read none of the records from %s, so it starts at the first of them", topic, origin)
}

func (g *Group) judge(standing placement.Standing, flow config.Flow, refusal error) (State, string) {
	waiting := slices.IndexFunc(standing.Placements, func(p *placement.Placement) bool { return errors.Is(p.Err, placement.ErrNoLane) })
	switch {
	case g.cause != nil:
		return Failing, g.cause.Error()
	case standing.ActiveOnTarget || errors.Is(refusal, kafka.ErrGroupActive):
		return ActiveOnTarget, "it has members on " + flow.Target
	case refusal != nil:
		return Failing, refusal.Error()
	case waiting >= 0:
		return Waiting, standing.Placements[waiting].SourceTopic + " has not been copied yet"
	case standing.Share:
		return Checkpointed, "only a move sets a share group's offsets"
	case !flow.SyncGroupOffsets.Enabled:
		return Checkpointed, "sync.group.offsets.enabled is false"
	case slices.ContainsFunc(standing.Placements, func(p *placement.Placement) bool { return p.Downstream > p.Current }):
		return Checkpointed, "the next sync is not due yet"
	}
	return Synced, ""
}

// failing returns the snapshot after a round that failed. The groups keep their positions, which age.
func (s Snapshot) failing(err error) Snapshot {
	s.Groups = append([]Group{}, s.Groups...)
	for i := range s.Groups {
		g := &s.Groups[i]
		g.State, g.Reason = Failing, err.Error()
		g.Facts.Unobserved, g.Facts.Members, g.Facts.Commits = true, false, nil
	}
	return s
}

// Stored describes the groups by their checkpoints, for when no worker runs. It needs only the target.
func Stored(ctx context.Context, f *flow.Flow) (*Snapshot, error) {
	checkpoints, observed, err := ReadCheckpoints(ctx, f)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{Observed: observed, Groups: []Group{}}
	for _, facts := range StoredFacts(f, checkpoints) {
		snapshot.Groups = append(snapshot.Groups, Group{
			Facts: facts, State: Checkpointed, Reason: "no worker is observing it", Observed: ObservedAt(checkpoints[facts.Name], observed),
		})
	}
	return snapshot, nil
}
