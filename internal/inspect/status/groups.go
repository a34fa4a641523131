package status

import (
	"slices"
	"time"

	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/groups"
)

// groupsReport is how the consumer groups stand, from the leader or else from their checkpoints.
type groupsReport struct {
	Groups   []groupReport `json:"groups,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
	Latency  *float64      `json:"latency,omitempty"` // of the latest checkpoints, in milliseconds
}

type groupReport struct {
	GroupSync
	Facts readiness.Group `json:"facts"`
}

// reportGroups is nil for nil.
func reportGroups(snapshot *groups.Snapshot) *groupsReport {
	if snapshot == nil {
		return nil
	}
	report := &groupsReport{Warnings: snapshot.Warnings}
	if !snapshot.Checkpointed.IsZero() {
		report.Latency = new(float64(snapshot.CheckpointLatencyMS))
	}
	for _, g := range snapshot.Groups {
		notes := slices.DeleteFunc(append([]string{g.Reason}, g.Notes...), func(note string) bool { return note == "" })
		sync := GroupSync{Group: g.Facts.Name, State: string(g.State), Notes: notes, LagRecords: g.Lag, Checkpointed: timeOf(g.Observed.UnixMilli())}
		report.Groups = append(report.Groups, groupReport{sync, g.Facts})
	}
	return report
}

func leadsGroups(s summary) bool { return s.Worker.Leader && s.Detail.Groups != nil }

func (e *viewInput) groups() groupsReport {
	if at := slices.IndexFunc(e.workers, leadsGroups); at >= 0 {
		return *e.workers[at].Detail.Groups
	}
	if e.viewer.Groups != nil {
		return *e.viewer.Groups
	}
	return groupsReport{}
}

// checkpointAge is that of the oldest checkpoint, or nil if there is none.
func (r groupsReport) checkpointAge(now time.Time) (oldest *float64) {
	for _, group := range r.Groups {
		if age := secondsBetween(group.Checkpointed.UnixMilli(), now.UnixMilli()); !group.Checkpointed.IsZero() && (oldest == nil || age > *oldest) {
			oldest = &age
		}
	}
	return oldest
}
