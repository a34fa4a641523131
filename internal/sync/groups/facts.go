package groups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/offsets/streams"
	"github.com/kferry/kferry/internal/offsets/translate"
)

// Facts returns what the verdict needs to know of the groups. It lacks what only a watch over time can tell.
func (s *Survey) Facts() (facts []readiness.Group) {
	for _, standing := range s.Standings {
		facts = append(facts, s.factsOf(standing))
	}
	for _, name := range slices.Sorted(maps.Keys(s.unheld)) {
		if s.unheld[name] {
			state := s.Apps[name]
			facts = append(facts, readiness.Group{
				Name: name, Members: s.Listed[name].Active, App: appOf(s.flow, state), Readings: []readiness.Reading{{Topic: state[0], NoPosition: true}},
			})
		}
	}
	lists, _ := s.flow.Journal.GroupLists() // the survey has compiled them
	for _, name := range s.LeftOut {
		if config.IsConnectGroup(name) {
			facts = append(facts, readiness.Group{Name: name, LeftOut: s.flow.GroupRemedy(name, lists, s.flow.Flags())})
		}
	}
	return facts
}

func (s *Survey) factsOf(standing placement.Standing) readiness.Group {
	g := readiness.Group{Name: standing.Name, Members: standing.ActiveOnSource, App: appOf(s.flow, s.Apps[standing.Name])}
	if standing.Err != nil {
		g.Err = standing.Err.Error()
	} else if s.Partial != nil && standing.Unlisted {
		g.Err = fmt.Sprintf("it may have members on %s: %v", s.flow.Source, s.Partial)
	}
	changes, leftTarget := false, g.App != nil && holdsState(s.ReverseJournal(), s.Apps[g.Name])
	for _, p := range standing.Placements {
		switch r := readingOn(&g, p.Checkpoint); {
		case errors.Is(p.Err, placement.ErrNoLane):
			r.NoPosition = true
		case p.Err != nil:
			r.Err = p.Err.Error()
		default:
			addCheckpoint(&g, r, p.Checkpoint)
			changes = changes || p.Final() != p.Current
			if leftTarget {
				g.App.Unreplayed += max(p.Own-p.Downstream, 0)
			}
		}
	}
	g.TargetMembers = standing.ActiveOnTarget && changes
	if g.App != nil {
		g.App.Diverged = holdsState(s.flow.Journal, s.Apps[g.Name]) && (g.Members || changes)
	}
	return g
}

// StoredFacts is Survey.Facts for the groups' checkpoints alone, by name.
func StoredFacts(f *flow.Flow, checkpoints map[string][]placement.Checkpoint) (facts []readiness.Group) {
	names := slices.Sorted(maps.Keys(checkpoints))
	apps := streams.Applications(names, knownTopics(f))
	for _, name := range names {
		g := readiness.Group{Name: name, Unobserved: true, App: appOf(f, apps[name])}
		for _, c := range checkpoints[name] {
			addCheckpoint(&g, readingOn(&g, c), c)
		}
		if g.App != nil {
			g.App.Unmatched = !slices.ContainsFunc(checkpoints[name], func(c placement.Checkpoint) bool { return c.App.Matched })
		}
		facts = append(facts, g)
	}
	return facts
}

// appOf is nil for a group that has no state.
func appOf(f *flow.Flow, state []string) *readiness.App {
	if len(state) == 0 {
		return nil
	}
	lists, _ := f.Journal.TopicLists() // a flow whose lists do not compile does not run
	app := &readiness.App{}
	for _, name := range state {
		app.State = append(app.State, readiness.StateTopic{Name: name, Target: f.RouteTopic(name, lists).CopyName()})
	}
	return app
}

// readingOn returns the group's reading of a checkpoint's topic. Checkpoints have to come by topic.
func readingOn(g *readiness.Group, c placement.Checkpoint) *readiness.Reading {
	if n := len(g.Readings); n == 0 || g.Readings[n-1].Target != c.Topic {
		g.Readings = append(g.Readings, readiness.Reading{Topic: c.SourceTopic, Target: c.Topic})
	}
	return &g.Readings[len(g.Readings)-1]
}

func addCheckpoint(g *readiness.Group, r *readiness.Reading, c placement.Checkpoint) {
	r.Reread, r.Missing, r.Ahead = r.Reread+c.Reread, r.Missing+c.Missing, r.Ahead || c.Doubt == translate.NotCopied
	// A position that has expired replays nothing.
	if doubt := c.Inexactness(); doubt != "" && doubt != translate.Expired {
		r.Doubt = doubt.Explain()
	}
	if g.App != nil && c.App.Matched {
		g.App.Recount += max(c.App.Latest-c.Upstream, 0)
	}
}

// LatestChanges returns the times at which a group's offsets were last seen to change while it had no members.
func LatestChanges(checkpoints []placement.Checkpoint) []time.Time {
	var latest placement.Checkpoint
	for _, c := range checkpoints {
		if c.Changes[2] > latest.Changes[2] {
			latest = c
		}
	}
	return latest.ChangeTimes()
}

// NoteUnsupported marks the share groups if the target cannot take them.
func NoteUnsupported(ctx context.Context, f *flow.Flow, facts []readiness.Group, shares map[string]bool) {
	if !slices.ContainsFunc(facts, func(g readiness.Group) bool { return shares[g.Name] }) || f.To.Admin.HasShareGroups(ctx) {
		return
	}
	for i, g := range facts {
		if shares[g.Name] {
			facts[i].Unsupported = "it is a share group, and the brokers of " + f.Target + " cannot set such a group's offsets before Kafka 4.2"
		}
	}
}
