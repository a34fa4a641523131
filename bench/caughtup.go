package main

import (
	"slices"
	"time"

	"github.com/kferry/kferry/test/harness"
)

type caughtUpFigures struct{ median, p99, cpu float64 }

// caughtUp measures how old a record is when a consumer of the target gets it, and at what cost,
// with default settings on both copiers.
func caughtUp(t harness.T, r *rig) []row {
	ours, theirs := both(t, r, func(t harness.T, who copier) (figures caughtUpFigures) {
		s := r.newStream(t)
		var settings []string
		if who == kferry {
			settings = r.schemaSettings(s.flow)
		}
		process := r.start(t, who, "caught-up", s.flow, settings...)
		s.play(t, steadyTick, func() {}) // waits for the copier to start
		s.play(t, r.window, func() {})
		ages := s.play(t, r.window, func() { figures.cpu = cpuShare(t, process, r.window) })
		finish(t, who, process)

		slices.Sort(ages)
		figures.median, figures.p99 = milliseconds(ages, 50), milliseconds(ages, 99)
		return figures
	})
	cheaper := goal{must: 2}
	if r.registries != nil { // MirrorMaker 2 copies no schemas
		cheaper = goal{}
	}
	return []row{
		{measure: "median age, ms", kferry: ours.median, mm2: theirs.median, goal: goal{1, 2}},
		{measure: "99th percentile age, ms", kferry: ours.p99, mm2: theirs.p99, goal: goal{must: 1}},
		{measure: "CPU, % of a core", kferry: ours.cpu, mm2: theirs.cpu, goal: cheaper},
	}
}

func milliseconds(sorted []time.Duration, percentile int) float64 {
	return float64(sorted[len(sorted)*percentile/100]) / float64(time.Millisecond)
}
