package status

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

const (
	// onItsWaySeconds is how long records may wait for a lane that still counts as keeping up.
	onItsWaySeconds = 5
	// maxFindingsOfOne is for each group and topic. 'kferry ready' lists them all.
	maxFindingsOfOne = 5
)

// judgeMove completes a view with the verdict on a move. The lanes' facts are the view's own, and the rest
// are the leader's.
func (e *viewInput) judgeMove(view *Flow, report groupsReport) {
	facts := readiness.Facts{Source: e.source, Target: e.target, Flags: e.flags, Remembered: slices.Concat(e.accessGaps, e.schemaFindings)}
	if !slices.ContainsFunc(e.workers, leadsGroups) {
		facts.Remembered = slices.Concat(facts.Remembered, e.groupGaps)
	}
	if !e.accessKnown {
		facts.Errors = []string{"no worker has compared the rights on both clusters yet"}
	}
	for _, g := range report.Groups {
		if g.Facts.Name == "" {
			g.Facts = readiness.Group{Name: g.Group, Unobserved: true}
		}
		facts.Groups = append(facts.Groups, g.Facts)
	}
	facts.Topics = e.topicFacts(view.Topics)

	verdict := readiness.Judge(facts)
	view.Move = firstFindings(verdict.Standing, maxFindings)
	for i, topic := range verdict.Topics {
		view.Topics[i].Move = firstFindings(topic.Standing, maxFindingsOfOne)
	}
	for i, g := range verdict.Groups {
		view.Groups = append(view.Groups, Group{report.Groups[i].GroupSync, firstFindings(g.Standing, maxFindingsOfOne)})
	}
	slices.SortFunc(view.Groups, func(a, b Group) int {
		return cmp.Or(falseFirst(a.Readiness != readiness.NotReady, b.Readiness != readiness.NotReady),
			falseFirst(a.Readiness == readiness.Ready, b.Readiness == readiness.Ready), strings.Compare(a.Group, b.Group))
	})
}

func firstFindings(s readiness.Standing, most int) readiness.Standing {
	s.Findings = s.Findings[:min(len(s.Findings), most)]
	return s
}

func (e *viewInput) topicFacts(topics []Topic) []readiness.Topic {
	copies := map[string][]readiness.Topic{}
	for _, worker := range e.workers {
		for _, t := range worker.Detail.Copies {
			copies[t.Name] = append(copies[t.Name], t)
		}
	}
	owed := map[string]bool{}
	for _, lane := range e.owed {
		owed[lane.Topic] = true
	}
	drifts := map[string]*problem.Problem{}
	for _, drift := range slices.Backward(e.drifts) {
		drifts[drift.Lane.Topic] = drift.Problem()
	}
	facts := make([]readiness.Topic, len(topics))
	for i, t := range topics {
		f := &facts[i]
		f.Name, f.Target = t.Topic, t.TargetTopic
		if e.policy.IsHeartbeat(t.Topic) {
			continue // they never stop, and no application needs them
		}
		f.Uncopied, f.Unsure, f.OwesRepair, f.Paused = t.LagRecords, !t.LagKnown, owed[t.Topic], t.LaneStates[Paused] > 0
		f.Unpadded, f.Drift = t.LaneStates[Padding] > 0, drifts[t.Topic]
		f.KeepingUp = !f.Paused && !f.Unpadded && !t.State.standsStill() && t.LagSeconds < onItsWaySeconds
		if t.State == Copying && t.LagKnown && f.KeepingUp {
			f.Writes = &readiness.Activity{}
		}
		for _, c := range copies[t.Topic] {
			f.Partitions, f.TargetPartitions = max(f.Partitions, c.Partitions), max(f.TargetPartitions, c.TargetPartitions)
			f.TargetTransaction = cmp.Or(f.TargetTransaction, c.TargetTransaction)
		}
	}
	return facts
}
