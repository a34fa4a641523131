package main

import (
	"slices"
	"time"

	"github.com/kferry/kferry/test/harness"
)

const (
	handOverLimit = 2 * time.Second  // when a worker comes or goes in good order
	takeOverLimit = 12 * time.Second // when it just falls silent
	freeze        = 25 * time.Second
)

// stalls measures the longest that a record waits while one of three workers comes, goes or freezes.
func stalls(t harness.T, r *rig) []row { return measureStalls(t, r, func() {}) }

// roughStalls is stalls on a topic that the cleaner thins while a lane waits, and with the group's
// coordinator moving to another broker right after each event.
func roughStalls(t harness.T, r *rig) []row {
	moveCoordinator := func() { r.target.MoveLeaders(t, "__consumer_offsets") }
	return measureStalls(t, r, moveCoordinator, "cleanup.policy=compact", "segment.ms=1000", "min.cleanable.dirty.ratio=0.01")
}

func measureStalls(t harness.T, r *rig, alongside func(), configs ...string) (rows []row) {
	harness.Check(t, harness.Scoped(func(t harness.T) {
		s := r.newStream(t, configs...)
		var workers []*harness.Process // oldest first, so the first leads the group
		join := func() { workers = append(workers, r.start(t, kferry, "stalls", s.flow)) }
		remove := func(i int) *harness.Process {
			worker := workers[i]
			workers = slices.Delete(workers, i, i+1)
			return worker
		}
		settle := func() {
			for len(workers) < 3 {
				join()
				s.play(t, handOverLimit, func() {})
			}
		}
		measure := func(event string, limit, watch time.Duration, happen func()) {
			longest := slices.Max(s.play(t, watch, func() { happen(); alongside() }))
			rows = append(rows, row{measure: "longest stall, s: " + event, kferry: longest.Seconds(), limit: limit.Seconds()})
		}

		settle()
		measure("SIGTERM", handOverLimit, 2*handOverLimit, func() { finish(t, kferry, remove(1)) })
		measure("a worker joins", handOverLimit, 2*handOverLimit, join)
		measure("kill -9 of a member", takeOverLimit, takeOverLimit, remove(1).Kill)
		settle()
		measure("kill -9 of the leader", takeOverLimit, takeOverLimit, remove(0).Kill)
		settle()
		measure("SIGSTOP for 25 s", takeOverLimit, freeze+2*handOverLimit, func() {
			workers[1].Freeze()
			time.AfterFunc(freeze, workers[1].Thaw)
		})
	}))
	return rows
}
