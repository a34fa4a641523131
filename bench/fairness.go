package main

import (
	"slices"
	"time"

	"github.com/kferry/kferry/test/harness"
)

// fairness measures the age of a quiet topic's records while the same worker copies a backlog.
func fairness(t harness.T, r *rig) (rows []row) {
	b := r.fill(t, usualShape())
	harness.Check(t, harness.Scoped(func(t harness.T) {
		s := r.newStream(t)
		f := s.flow
		r.target.CreateTopic(t, f.Remote(b.topic), partitions)
		file := f.File(t)
		process := r.start(t, kferry, "fairness", f)
		s.play(t, 2*time.Second, func() {})

		harness.Kferry(t, "topics", "--config", file, "--add", b.topic).OK(t)
		w := watch{rig: r, copier: process, topic: f.Remote(b.topic), partitions: partitions, perPartition: b.perPartition}
		var ages []time.Duration
		for w.reach(t, 1); w.reach(t, 0).records < b.perPartition*partitions; {
			ages = append(ages, s.play(t, 100*time.Millisecond, func() {})...)
		}
		finish(t, kferry, process)
		deleteTopic(t, r.target, w.topic)
		r.retire(t, f)
		if len(ages) == 0 {
			t.Fatalf("the backlog was copied between two looks at it; raise -records")
		}
		slices.Sort(ages)
		rows = []row{
			{measure: "a quiet topic's median age beside a backlog, ms", kferry: milliseconds(ages, 50)},
			{measure: "99th percentile, ms", kferry: milliseconds(ages, 99)},
		}
	}))
	return rows
}
