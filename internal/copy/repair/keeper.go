// Package repair keeps deleted keys deleted. It notices from the journal when a lane of a compacted topic
// may have missed tombstones, compares the keys of both logs while the lane goes on, and holds the lane
// only to write the tombstones that the copy lacks.
package repair

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
)

// Keeper looks after the lanes of one pump, and repairs one at a time. What it knows of them comes from the
// journal, so it makes no difference which worker had a lane before, or how that one ended.
type Keeper struct {
	pump    *pump.Pump
	journal *store.Store

	lanes     map[journal.Lane]*laneMemory
	repairing *laneMemory        // nil while no repair runs
	cancel    context.CancelFunc // ends that repair
}

// laneMemory is what a Keeper remembers of a lane between two looks.
type laneMemory struct {
	id     journal.Lane
	status laneStatus
	newest journal.ChainID // at the last look
	due    time.Time       // the next look, if no chain is claimed before; zero for none

	policy policy // of the source topic
	seen   *sourceEndReading
	owed   bool
	ready  bool // for its repair

	failure  error // of its last repair
	failures int
	rests    time.Time // no repair starts before
}

// laneStatus is the little that is kept of a pump.LaneStatus.
type laneStatus struct {
	identified        bool // the pump knows the lane by the same ids
	copying           bool
	target, sourceEnd int64
}

func (w *laneMemory) note(status *pump.LaneStatus) {
	w.status = laneStatus{status.Lane == w.id, status.State == pump.Copying || status.State == pump.Idle, status.Point.Target, status.Point.SourceEnd}
}

func (w *laneMemory) name() pump.Name {
	return pump.Name{Topic: w.id.Topic, Target: w.id.Target, Partition: w.id.Partition}
}

const (
	// Rounds are this far apart at least, and at most.
	shortestPause = 20 * time.Millisecond
	longestPause  = 5 * time.Second
	pausePerLane  = 50 * time.Microsecond // keeps rounds over many lanes from taking much of a core
	// grace is how long looks may fail unreported.
	grace       = 10 * time.Second
	longestRest = time.Minute

	lookJob, owedJob, repairJob = "compacted topics", "deleted keys", "repair"
)

// New returns a Keeper. Its journal has to be kept in sync.
func New(lanes *pump.Pump) *Keeper {
	return &Keeper{pump: lanes, journal: lanes.Flow.Journal}
}

type outcome struct {
	took time.Duration
	err  error
}

// Run returns when ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	defer k.pump.Problems.Forget(lookJob, owedJob, repairJob)
	var repairs sync.WaitGroup
	defer repairs.Wait()
	finished := make(chan outcome, 1)
	for {
		pause := k.round(ctx)
		if k.repairing != nil && k.lanes[k.repairing.id] != k.repairing {
			k.cancel() // the lane has gone to another worker
		}
		if next := k.next(); next != nil {
			running, cancel := context.WithCancel(ctx)
			k.repairing, k.cancel = next, cancel
			r := &repair{pump: k.pump, journal: k.journal, lane: *next}
			repairs.Go(func() {
				defer cancel()
				began := time.Now()
				err := r.run(running)
				finished <- outcome{time.Since(began), err}
			})
		}
		select {
		case <-ctx.Done():
			return
		case result := <-finished:
			k.finish(result)
		case <-time.After(pause):
		case <-k.pump.Claims():
			wait.For(ctx, shortestPause+time.Duration(len(k.lanes))*pausePerLane)
		}
	}
}

// next returns the lane to repair now, if any. Short logs go first.
func (k *Keeper) next() (next *laneMemory) {
	if k.repairing != nil {
		return nil
	}
	now := time.Now()
	for _, w := range k.lanes {
		if w.ready && w.status.copying && now.After(w.rests) && (next == nil || w.status.target < next.status.target) {
			next = w
		}
	}
	return next
}

// finish lets a lane rest for as long as its repair took, so that one which is always owed another does
// not keep the clusters busy, or the other lanes waiting.
func (k *Keeper) finish(result outcome) {
	w, now := k.repairing, time.Now()
	k.repairing = nil
	w.ready, w.due, w.failure, w.rests = false, now, result.err, now.Add(result.took)
	if result.err == nil {
		w.seen, w.failures = nil, 0
		return
	}
	k.pump.Flow.Log.Info("a repair ended early, and is still owed", "topic", w.id.Topic, "partition", w.id.Partition, "cause", result.err)
	w.rests = w.rests.Add(min(time.Second<<min(w.failures, 10), longestRest))
	w.failures++
}

// report makes the flow unhealthy for as long as a repair is owed.
func (k *Keeper) report() {
	var topics []string
	var failed *laneMemory
	for _, w := range k.lanes {
		if !w.owed {
			continue
		}
		topics = append(topics, w.id.Target)
		// One failure is most likely a leader's move.
		if w.failures > 1 && (failed == nil || w.id.Target < failed.id.Target) {
			failed = w
		}
	}
	var owed, failure error
	if len(topics) > 0 {
		owed = Owed(k.pump.Flow.Source, topics)
	}
	if failed != nil {
		p := *problem.From(failed.failure)
		p.Cause = fmt.Sprintf("the deleted keys in %s cannot be repaired: %s", failed.id.Target, p.Cause)
		failure = &p
	}
	k.pump.Problems.Report(owedJob, owed)
	k.pump.Problems.Report(repairJob, failure)
}

const topicsNamed = 5

// Owed is the problem of a flow from a source alias while some of its copies wait for a repair.
func Owed(source string, copies []string) *problem.Problem {
	copies = slices.Compact(slices.Sorted(slices.Values(copies)))
	if len(copies) > topicsNamed {
		copies = append(copies[:topicsNamed], "and others")
	}
	return &problem.Problem{
		Kind:   problem.DeletedKeys,
		Cause:  fmt.Sprintf("keys that were deleted on %s may live on in %s, since tombstones may have gone before they were copied", source, strings.Join(copies, ", ")),
		Remedy: "let the flow run: once a lane has caught up, kferry compares its keys and deletes those",
	}
}
