package move

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/groups"
)

// accessLasts is how long a switchover that waits goes by one comparison of access.
const accessLasts = 5 * time.Second

// look finds the groups and topics afresh, and judges them.
func (mover *Mover) look(ctx context.Context, options SwitchoverOptions, w *watch) (*Switchover, error) {
	survey, err := mover.survey(ctx, options.Selection)
	if err != nil {
		return nil, mover.suggestFailover(ctx, err)
	}
	for _, name := range options.Groups {
		if !slices.Contains(survey.Names(), name) {
			return nil, mover.nothingToMove(name)
		}
	}
	result := &Switchover{Result: mover.newResult(), Stranded: []Backlog{}, survey: survey}
	facts := mover.facts(readiness.Switchover)
	facts.Accepted = options.Accept
	if options.ConsumersOnly {
		facts.Move = readiness.ConsumersOnly
	}
	if survey.Partial != nil && len(options.Groups) == 0 {
		facts.Errors = []string{"some groups may be missing: " + survey.Partial.Error()}
	}
	facts.Groups = mover.lookAtGroups(ctx, result, options.Selection, w)
	if facts.Topics, err = mover.lookAtTopics(ctx, result, options, facts.Groups, w); err != nil {
		return nil, err
	}
	if facts.Shortfalls, err = mover.lookAtAccess(ctx, result, options.Selection, w); err != nil {
		return nil, err
	}
	if facts.Remembered, err = mover.lookAtSchemas(ctx, options.Selection, facts); err != nil {
		return nil, err
	}
	result.judge(facts)
	w.looks++
	if len(result.Blockers()) == 0 && w.isListening() {
		result.WaitingFor = append(result.WaitingFor, Wait{Kind: WaitQuiet, Text: fmt.Sprintf("%s to stay quiet for %s", mover.flow.Source, options.Quiet)})
	}
	return result, nil
}

func (mover *Mover) suggestFailover(ctx context.Context, err error) error {
	p := *problem.From(err)
	if p.Kind != problem.Unreachable {
		return err
	}
	if _, err := mover.flow.To.Admin.ClusterID(ctx); err == nil {
		p.Remedy += "; if " + mover.flow.Source + " is gone, use 'kferry failover'"
	}
	return &p
}

// lookAtGroups plans the groups' moves, and returns their facts.
func (mover *Mover) lookAtGroups(ctx context.Context, result *Switchover, selection Selection, w *watch) (facts []readiness.Group) {
	survey := result.survey
	all := survey.Facts()
	groups.NoteUnsupported(ctx, mover.flow, all, survey.Shares)
	w.beginLook()
	for i, standing := range survey.Standings {
		readsMore := func(p *placement.Placement) bool { return !mover.flow.Policy.IsHeartbeat(p.SourceTopic) }
		if len(selection.Groups) == 0 && standing.Err == nil && !slices.ContainsFunc(standing.Placements, readsMore) {
			continue
		}
		g := all[i]
		g.Commits = w.seeCommits(standing, survey)
		if g.App != nil {
			g.App.Split = splits(selection.Topics, g.App)
		}
		facts = append(facts, g)
		if move := mover.moveOf(standing); g.Unsupported == "" {
			if standing.ActiveOnTarget && move.Outcome != ToMove {
				move.note("it already runs on " + mover.flow.Target)
			}
			result.Groups = append(result.Groups, move)
		}
	}
	facts = append(facts, all[len(survey.Standings):]...)
	for _, name := range mover.consumersWithoutOffsets(ctx, survey, selection) {
		facts = append(facts, readiness.Group{Name: name, Members: true})
	}
	if chosen := slices.DeleteFunc(slices.Clone(survey.LeftOut), config.IsConnectGroup); len(chosen) > 0 {
		result.Warnings = append(result.Warnings, "the flow's lists leave behind these groups that read copied topics: "+display.Some(chosen, groupsNamed))
	}
	return facts
}

const groupsNamed = 20

// consumersWithoutOffsets returns the groups that read a selected topic and have yet to commit, which
// they may do as they stop.
func (mover *Mover) consumersWithoutOffsets(ctx context.Context, survey *groups.Survey, selection Selection) []string {
	if len(selection.Groups) > 0 {
		return survey.Unplaced
	}
	members := mover.flow.From.Admin.Members(ctx, survey.Unplaced)
	isMoved := func(topic string) bool {
		return selects(selection.Topics, topic) && !mover.flow.Policy.IsHeartbeat(topic) && len(survey.Destinations(topic)) > 0
	}
	return slices.DeleteFunc(slices.Clone(survey.Unplaced), func(name string) bool {
		return !slices.ContainsFunc(members[name], func(m kafka.Member) bool { return slices.ContainsFunc(m.Topics, isMoved) })
	})
}

// lookAtAccess returns what the target lacks for the applications that move.
func (mover *Mover) lookAtAccess(ctx context.Context, result *Switchover, selection Selection, w *watch) ([]readiness.Shortfall, error) {
	if time.Since(w.compared) > accessLasts {
		mirrors, err := mover.flow.Mirrors(ctx)
		if err != nil {
			return nil, err
		}
		w.comparer.Flow, w.comparer.Neighbour = mover.flow, result.survey.ReverseJournal()
		if w.access, err = w.comparer.Compare(ctx, mirrors); err != nil {
			return nil, err
		}
		w.compared = time.Now()
	}
	names, topics := result.survey.Names(), drainedTopics(result.drains)
	return slices.DeleteFunc(w.access.Shortfalls(mover.flow.Flow, names), func(s readiness.Shortfall) bool {
		return !selection.concerns(s.Principal, s.Groups, s.Topics, names, topics)
	}), nil
}
