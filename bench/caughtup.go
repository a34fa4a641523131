package main

import (
	"slices"
	"time"

	"github.com/kferry/kferry/test/harness"
)

// caughtUpTurns is how many parts each copier's window has. They take turns, for the reason that backlogs do.
const caughtUpTurns = 5

type caughtUpFigures struct{ median, p99, cpu float64 }

// follower is a copier on a stream of its own.
type follower struct {
	*stream
	process *harness.Process
	ages    []time.Duration
	cpu     float64
}

func (r *rig) follow(t harness.T, who copier) *follower {
	f := &follower{stream: r.newStream(t)}
	var settings []string
	if who == kferry {
		settings = r.schemaSettings(f.flow)
	}
	f.process = r.start(t, who, "caught-up", f.flow, settings...)
	f.play(t, steadyTick, func() {}) // waits for the copier to start
	f.play(t, r.window, func() {})
	return f
}

// caughtUp measures how old a record is when a consumer of the target gets it, and at what cost,
// with default settings on both copiers.
func caughtUp(t harness.T, r *rig) []row {
	copiers := []copier{kferry, mm2}
	if r.kferryOnly {
		copiers = copiers[:1]
	}
	figures := map[copier]caughtUpFigures{}
	harness.Check(t, harness.Scoped(func(t harness.T) {
		var followers []*follower
		for _, who := range copiers {
			followers = append(followers, r.follow(t, who))
		}
		turn := r.window / caughtUpTurns
		for range caughtUpTurns {
			for _, f := range followers {
				f.ages = append(f.ages, f.play(t, turn, func() { f.cpu += cpuShare(t, f.process, turn) / caughtUpTurns })...)
			}
		}
		for i, f := range followers {
			finish(t, copiers[i], f.process)
			slices.Sort(f.ages)
			figures[copiers[i]] = caughtUpFigures{milliseconds(f.ages, 50), milliseconds(f.ages, 99), f.cpu}
		}
	}))
	ours, theirs := figures[kferry], figures[mm2]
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
