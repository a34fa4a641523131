package pump

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
)

// driver runs one lane, turn after turn, for as long as it is assigned.
type driver struct {
	pump     *Pump
	name     Name
	serial   int // spreads the lanes over connections
	priority bool
	cancel   context.CancelFunc
	wake     chan struct{} // the operator's orders have changed
	done     chan struct{}

	// Only the driver's goroutine touches these.
	lesson      lane.Lesson
	leaderUntil time.Time // a follower failed it, so it reads from the leader

	mu          sync.Mutex
	turn        *turn // nil between turns
	status      LaneStatus
	trouble     failureRun
	stalled     bool // its last write timed out waiting for replicas
	starved     bool // the source's tiered storage has not served it, or its next batch is too large to fetch
	standsBy    bool // see Settings.Admit
	hasRecord   bool // it had something to send while it stood by
	metStranded bool // see Settings.Stranded
	drifted     bool // as was last logged
	batchBytes  int  // the size of a recent source batch
}

const (
	// A lane that is dropped has this long for its acknowledgements, and again for its last point.
	drainTimeout = 3 * time.Second
	// followerPenalty is how long a lane avoids followers after one has failed it.
	followerPenalty = time.Minute
)

func startDriver(p *Pump, name Name, serial int) *driver {
	ctx, cancel := context.WithCancel(p.ctx)
	d := &driver{pump: p, name: name, serial: serial, cancel: cancel, wake: make(chan struct{}, 1), done: make(chan struct{})}
	d.priority = p.Flow.Priority.Passes(name.Topic)
	d.status = LaneStatus{Lane: journal.Lane{Topic: name.Topic, Target: name.Target, Partition: name.Partition}, State: Starting, Since: time.Now()}
	d.status.Assigned, d.status.Priority = d.status.Since, d.priority
	go d.run(ctx)
	return d
}

func (d *driver) backlogTrack() int { return 1 + d.serial%backlogTracks }

func (d *driver) paused() bool { return d.pump.controls.Load().IsPaused(d.name.Topic) }

func (d *driver) run(ctx context.Context) {
	defer close(d.done)
	defer d.retire()
	for ctx.Err() == nil {
		if d.setPaused(d.paused()) {
			select {
			case <-ctx.Done():
			case <-d.wake:
			}
			continue
		}
		t, err := d.resumeAside(ctx)
		used := err != nil
		if !used {
			used, err = d.settleStranded(ctx, t)
		}
		if !used {
			used, err = d.fill(ctx, t)
		}
		if !used && !d.lend(ctx, t) {
			err = d.drive(ctx, t)
		}
		if err != nil && ctx.Err() == nil {
			wait.ForSignal(ctx, d.fail(err), d.wake)
		}
	}
}

// drive runs a turn's tasks until it is over, and journals where it got to.
func (d *driver) drive(ctx context.Context, t *turn) error {
	d.mu.Lock()
	d.turn = t
	t.begin()
	t.followPadding()
	d.mu.Unlock()

	for ctx.Err() == nil && !d.tend(ctx, t) {
		select {
		case <-ctx.Done():
		case <-d.wake:
		case <-t.wake:
		}
	}
	if ctx.Err() != nil {
		d.drain(t)
	}

	d.mu.Lock()
	records := t.checkpoint(true)
	_, err := t.copier.Over()
	t.end()
	d.turn, d.lesson, d.status.Point = nil, t.copier.Lesson(), t.copier.Progress()
	d.mu.Unlock()
	if t.sourceErr != nil && t.replica != t.source.Leader {
		d.leaderUntil = time.Now().Add(followerPenalty)
	}

	// The point only spares the next resume some work, so a failure to write it is no reason to stop.
	lasting, cancel := context.WithTimeout(d.pump.ctx, drainTimeout)
	defer cancel()
	if failed := d.pump.Journal.Append(lasting, records...); failed != nil {
		d.pump.Flow.Log.Debug("a point was not written", "topic", d.name.Topic, "partition", d.name.Partition, "cause", failed)
	}
	if err == nil {
		err = t.sourceErr
	}
	return err
}

// tend does what a turn waits for, and reports whether it is over.
func (d *driver) tend(ctx context.Context, t *turn) (over bool) {
	d.mu.Lock()
	controls := d.pump.controls.Load()
	if !slices.Equal(controls.Skips[t.settings.Lane], t.settings.Skips) || controls.LastFailover > t.failover {
		t.copier.Stop()
		t.settle()
	} else if d.paused() {
		t.copier.StopSoon()
		t.settle()
	}
	task, probeDue, aside := t.task, t.probeDue, t.aside
	t.task, t.probeDue = nil, false
	d.mu.Unlock()

	if aside != nil {
		t.offerAside(ctx, aside)
	}
	switch {
	case task != nil:
		err := task.Run(ctx, t.env)
		if task.IsClaim() {
			wait.Signal(d.pump.claims)
		}
		if err == nil {
			d.pump.logLosses(task.Losses...)
		}
		t.update(func() {
			t.copier.Finish(task, err)
			t.progressed = t.progressed || err == nil && len(task.Losses) > 0
			t.followPadding()
		})
	case probeDue:
		d.probeRights(ctx, t)
		d.probeSource(ctx, t)
		d.probeTarget(ctx, t)
		d.probeBacklog(ctx, t)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	over, _ = t.copier.Over()
	return over
}

// drain stops a turn, and waits a while for what is in flight.
func (d *driver) drain(t *turn) {
	t.update(t.copier.StopSoon)
	deadline, cancel := context.WithTimeout(d.pump.ctx, drainTimeout)
	defer cancel()
	for {
		d.mu.Lock()
		quiet := t.copier.InFlight() == 0 && !t.copier.Ready(time.Now())
		d.mu.Unlock()
		if quiet || !wait.ForSignal(deadline, drainTimeout, t.wake) {
			return
		}
	}
}
