package pump

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/lane"
)

// turn connects a lane's Copier to a fetcher and a sender. Its driver's lock guards it. Methods that
// fetchers and senders call take that lock; after any change, settle works out who has to know.
type turn struct {
	driver    *driver
	copier    *lane.Copier
	env       lane.Env
	settings  lane.Settings
	stranding Stranding
	failover  int64 // the last that stranding allows for
	source    *logs.Partition
	target    *logs.Partition
	ended     bool
	wake      chan struct{} // for the driver. It is the turn's own, so that a late signal cuts no pause short
	probeDue  bool

	schemasUntil atomic.Int64 // the source offset before which all records have their schemas on the target

	replica   int32 // the source broker that it reads from
	racked    bool
	far       bool     // it has had a backlog at a distant broker
	fetcher   *fetcher // that serves it
	successor *fetcher // that takes over with its next request
	poll      *fetcher // its long poll, once it has caught up
	told      fetchPlan
	behindAt  time.Time // when it last had a backlog; zero once it is back with those caught up
	heard     bool      // the source has answered
	sourceErr error
	aside     *fetched // that waits for the driver
	held      loans    // memory that the Copier's queue points into
	built     loans    // and that of the batches which it has built ahead
	kept      int      // the bytes of those, as the budget counts them
	borrowed  int      // batches that a sender has taken and not yet written

	sender       *sender
	waiting      bool // in the sender's list
	task         *lane.Task
	train        trainLength
	paddedAt     time.Time // when it last had markers to write
	rightsKnown  bool      // only the driver touches it
	probed       fetchPlan // likewise: the plan at the last probe
	delivered    bool      // since the last probe
	progressed   bool
	resumedAt    int64 // source offset
	unrecorded   int   // bytes acknowledged since the last point
	pointsToThin int
	targetStart  int64
}

// loans are buffers that the Copier points into, oldest first.
type loans []loan

type loan struct {
	*buffer
	until int64 // it is needed for source offsets before this
}

// end gives back those that are not needed from a source offset on.
func (l *loans) end(needed int64, giveBack func(*buffer)) {
	done := 0
	for ; done < len(*l) && (*l)[done].until <= needed; done++ {
		giveBack((*l)[done].buffer)
	}
	*l = slices.Delete(*l, 0, done)
}

func (t *turn) update(change func()) {
	t.driver.mu.Lock()
	defer t.driver.mu.Unlock()
	change()
	t.settle()
}

// begin puts the turn on a backlog track, whose polls are short: the long poll may be out for a while.
func (t *turn) begin() {
	t.resumedAt = t.copier.Progress().Source
	t.moveToBacklog()
	if !t.copier.CaughtUp() {
		t.setBehind(time.Now())
	}
	t.settle()
}

func (t *turn) end() {
	t.copier.Stop()
	t.ended = true
	t.setBehind(time.Time{})
	t.moveTo(nil)
	t.leavePoll()
	t.release()
	if t.aside != nil {
		t.aside.letGo(t.driver.pump.memory)
		t.aside = nil
	}
}

func (t *turn) settle() {
	t.release()
	if t.ended {
		return
	}
	now := time.Now()
	if t.driver.standsBy && t.copier.HasRecord() {
		t.driver.hasRecord = true
		t.copier.Stop()
	}
	if t.stranding.Watch && (t.copier.HasRecord() || t.copier.OwesBatch()) {
		t.driver.metStranded = true
		t.copier.Stop()
	}
	if !t.waiting && t.copier.Ready(now) {
		t.queueForSending(now)
	}
	t.routeFetches(now)
	// A lane that passes over a long run of echoes has nothing acknowledged to show for it.
	begun := t.driver.status.State == Starting && t.copier.Progress().Source > t.resumedAt
	if t.heard && (t.progressed || begun || t.copier.CaughtUp()) {
		if _, err := t.copier.Over(); err == nil && t.sourceErr == nil {
			t.driver.works()
		}
	}
	if over, _ := t.copier.Over(); over || t.task != nil || t.aside != nil {
		wait.Signal(t.wake)
	}
}

func (t *turn) release() {
	memory := t.driver.pump.memory
	if t.borrowed > 0 {
		return
	}
	t.held.end(t.copier.Unsent(), memory.letGo)
	t.built.end(t.copier.FirstKept(), memory.put)
	if kept := t.copier.KeptBytes(); kept != t.kept {
		memory.add(int64(kept - t.kept))
		t.kept = kept
	}
}
