package pump

import (
	"time"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

// This file is a turn's side towards the target: which sender takes its batches, and how each one fared.

// queueForSending puts the turn in a sender's list. Its batches stay in order only on one connection,
// so it changes senders when it has none in flight.
func (t *turn) queueForSending(now time.Time) {
	if t.copier.PaddingLeft() > 0 {
		t.paddedAt = now
	}
	r := route{broker: t.target.Leader, track: caughtUpTrack, priority: t.driver.priority}
	switch {
	case t.copier.NeedsRoom():
		r.track = largeTrack
	case t.driver.stalled:
		r.track = stalledTrack
	case !t.behindAt.IsZero():
		r.track, r.trains, r.padded = t.driver.backlogTrack(), t.copier.IsInHistory(now), now.Sub(t.paddedAt) < backlogLinger
		// Fewer connections make fuller requests, which cost a broker less. But each waits for its replicas, and builds its batches.
		switch {
		case t.target.Replicas > 1:
		case r.padded:
			r.track = 1
		case !t.copier.IsPrivate():
			r.track = 1 + r.track%unreplicatedTracks
		}
	}
	if t.sender == nil || t.sender.route != r && (!t.copier.IsInTrain() || r.track == largeTrack) {
		if t.copier.InFlight() > 0 {
			return
		}
		t.sender = t.driver.pump.sender(r)
	}
	t.waiting = true
	t.sender.enlist(t)
}

// take returns the turn's next step. If that has a batch, the sender calls written.
func (t *turn) take(link lane.Link, trains bool) (step lane.Step) {
	t.update(func() {
		t.waiting = false
		if !t.driver.pump.Leased() {
			t.copier.Stop()
		}
		link.Slow = link.Slow && t.target.Replicas > 1
		if t.copier.IsPrivate() {
			link.Keep, link.AheadBytes = t.keep, t.driver.pump.aheadBytes(t.sender.pipeline.isFar())
		}
		if trains {
			link.TrainBytes = t.train.bytes()
		}
		begins := !t.copier.IsInTrain()
		step = t.copier.Next(link)
		if step.Silent && begins {
			t.train.began = link.Now
		}
		if step.Batch != nil {
			t.borrowed++
		} else if step.Task != nil {
			t.task = step.Task
		}
	})
	return step
}

// keep is lane.Link.Keep. Its memory is reused, since as garbage it would double the worker's size.
func (t *turn) keep(b batch.Batch, offset int64) batch.Batch {
	buf := t.driver.pump.Budget.get(len(b))
	t.built = append(t.built, loan{buf, offset + 1})
	return append(buf.bytes[:0], b...)
}

func (t *turn) passed() { t.update(t.copier.Passed) }

func (t *turn) written() { t.update(func() { t.borrowed-- }) }

func (t *turn) acked(baseOffset, logStart int64, now time.Time) {
	t.update(func() {
		delivery := t.copier.Acked(baseOffset)
		if delivery.Records == 0 {
			return
		}
		t.delivered, t.progressed, t.driver.stalled, t.targetStart = true, true, false, logStart
		t.copier.SawTargetStart(logStart)
		t.driver.status.count(delivery, now)
		t.train.arrived(now)
		if t.unrecorded += delivery.Bytes; t.unrecorded >= pointBytes {
			wait.Signal(t.driver.pump.due)
		}
	})
}

func (t *turn) failed(failure lane.Failure, err error, stalled bool) {
	t.update(func() {
		t.driver.stalled, t.progressed = t.driver.stalled || stalled, false
		t.copier.Failed(failure, err)
	})
}

const (
	shortestTrain  = 1 << 20
	trainDoublings = 3
	// trainTime is far less than a lane waits for an answer, so that a thin link or a quota cuts no train short.
	trainTime = time.Second
)

// trainLength finds out by trial how long a lane's trains may be.
type trainLength struct {
	doublings int
	began     time.Time // of the train that is under way
}

func (l *trainLength) bytes() int { return shortestTrain << l.doublings }

func (l *trainLength) arrived(now time.Time) {
	switch {
	case l.began.IsZero():
	case now.Sub(l.began) < trainTime/2:
		l.doublings = min(l.doublings+1, trainDoublings)
	case now.Sub(l.began) > trainTime:
		l.doublings = max(l.doublings-1, 0)
	}
	l.began = time.Time{}
}
