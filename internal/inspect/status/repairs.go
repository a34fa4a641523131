package status

import (
	"slices"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/copy/repair"
	"github.com/kferry/kferry/internal/journal"
)

const keysRepaired = "keys-repaired"

// judgeRepairs speaks for lanes that no worker does, as when none runs or a lane has just moved.
func judgeRepairs(problems *findings, flow *Flow, owed []journal.Lane) {
	var copies []string
	for _, lane := range owed {
		if slices.ContainsFunc(flow.Topics, func(t Topic) bool { return t.Topic == lane.Topic && t.TargetTopic == lane.Target }) {
			copies = append(copies, lane.Target)
		}
	}
	said := slices.ContainsFunc(problems.found, func(f *Finding) bool { return f.Kind == problem.DeletedKeys })
	if len(copies) > 0 && !said {
		problems.add(repair.Owed(flow.Source, copies))
	}
}

// withRepairs adds each lane's last repair. Repairs take only the room that the other events leave, and
// those that deleted keys come first.
func withRepairs(events []Event, repairs []journal.Repaired) []Event {
	newestFirst := func(a, b Event) int { return b.Time.Compare(a.Time) }
	var deleting, others []Event
	for _, r := range repairs {
		event := repairEvent(r)
		if r.Deleted > 0 {
			deleting = append(deleting, event)
		} else {
			others = append(others, event)
		}
	}
	slices.SortStableFunc(deleting, newestFirst)
	slices.SortStableFunc(others, newestFirst)
	events = append(append(events, deleting...), others...)
	events = events[:min(len(events), maxEvents)]
	slices.SortStableFunc(events, newestFirst)
	return events
}

func repairEvent(r journal.Repaired) Event {
	message := "the lane may have missed tombstones, so its keys were compared: " + display.Plural(r.Deleted, "key") + " deleted from the copy"
	if r.Left > 0 {
		message += "; it keeps " + display.Plural(r.Left, "key") + " that the source lacks, written by others or not known to be deleted"
	}
	return Event{timeOf(r.Written), keysRepaired, r.Lane.Topic, r.Lane.Partition, message}
}
