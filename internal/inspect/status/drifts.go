package status

import (
	"slices"
	"time"

	"github.com/kferry/kferry/internal/journal"
)

// judgeDrifts keeps those of the topics that are copied now. One that is over is only a warning.
func (e *viewInput) judgeDrifts(problems, warnings *findings, topics []Topic) {
	if len(e.drifts) == 0 {
		return
	}
	targets := map[string]string{}
	for _, t := range topics {
		targets[t.Topic] = t.TargetTopic
	}
	e.drifts = slices.DeleteFunc(slices.Clone(e.drifts), func(d journal.DriftedLane) bool { return targets[d.Lane.Topic] != d.Lane.Target })
	for _, drift := range e.drifts {
		found := warnings
		if drift.IsOpen() {
			found = problems
		}
		found.addLane(drift.Problem(), drift.Lane.Topic, time.Time{})
	}
}
