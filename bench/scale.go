package main

import (
	"fmt"
	"slices"

	"github.com/kferry/kferry/test/harness"
)

// onFakes runs a measure on a pair of fake brokers of its own, which hold any number of partitions.
func (r *rig) onFakes(t harness.T, measure func(harness.T, *rig)) {
	harness.Check(t, harness.Scoped(func(t harness.T) {
		clusters := harness.StartAll(t, harness.Options{Fake: true}, harness.Options{Fake: true})
		measure(t, &rig{options: r.options, source: clusters[0], target: clusters[1]})
	}))
}

// scale repeats wide with ten times the partitions. Nothing may grow by more than that.
func scale(t harness.T, r *rig) []row {
	const factor, restarts = 10, 5
	var figures [2]wideFigures
	for i, topics := range []int{r.wideTopics, factor * r.wideTopics} {
		r.onFakes(t, func(t harness.T, r *rig) { figures[i] = r.newSpread(t, topics).measure(t, kferry, "scale", restarts) })
	}
	var rows []row
	grows := func(measure string, of func(wideFigures) float64) {
		rows = append(rows,
			row{measure: fmt.Sprintf("%s, %s partitions", measure, number(float64(factor*r.wideTopics*widePartitions))), kferry: of(figures[1])},
			row{measure: "times that of a tenth as many", kferry: of(figures[1]) / of(figures[0]), limit: factor})
	}
	grows("s until all have crossed", func(f wideFigures) float64 { return f.seconds })
	grows("CPU s until then", func(f wideFigures) float64 { return f.cpu })
	grows("peak memory, MiB", func(f wideFigures) float64 { return f.memory })
	return append(rows, row{measure: "idle CPU, % of a core", kferry: figures[1].idle})
}

// history times restarts early and late in a flow's life, in which every restart finds new records.
func history(t harness.T, r *rig) (rows []row) {
	const topics, lives, sampled = 20, 200, 15
	r.onFakes(t, func(t harness.T, r *rig) {
		s := r.newSpread(t, topics)
		f := s.newFlow()
		var seconds []float64
		for range lives {
			r.target.Fake.Compact()
			process, took := s.restart(t, kferry, "history", f)
			finish(t, kferry, process)
			if seconds = append(seconds, took.Seconds()); len(seconds) == 1 {
				// Real restarts lie further apart than the ten minutes for which tombstones are kept.
				r.target.SetTopicConfig(t, "mm2-kferry."+f.SourceAlias+".internal", "delete.retention.ms", "0")
			}
		}
		early, late := median(seconds[1:1+sampled]), median(seconds[lives-sampled:])
		rows = []row{
			{measure: fmt.Sprintf("s to restart %d partitions the %dth time", topics*widePartitions, lives), kferry: late},
			{measure: "times that of the first restarts", kferry: late / early, limit: 1.5},
		}
	})
	return rows
}

func median(some []float64) float64 { return slices.Sorted(slices.Values(some))[len(some)/2] }
