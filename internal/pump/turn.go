package pump

import (
	"slices"
	"time"

	"github.com/kferry/kferry/internal/batch"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/scan"
	"github.com/kferry/kferry/internal/wait"
)

// turn connects a lane's Copier to a fetcher and a sender. Its driver's lock guards it. Methods that
// fetchers and senders call take that lock; after any change, settle works out who has to know.
type turn struct {
	driver   *driver
	copier   *lane.Copier
	env      lane.Env
	settings lane.Settings
	source   *scan.Partition
	target   *scan.Partition
	ended    bool
	wake     chan struct{} // for the driver. It is the turn's own, so that a late signal cuts no pause short
	probeDue bool

	replica   int32 // the source broker that it reads from
	racked    bool
	fetcher   *fetcher // that serves it
	successor *fetcher // that takes over with its next request
	told      fetchPlan
	behindAt  time.Time // when it last had a backlog; zero once it is back with those caught up
	heard     bool      // the source has answered
	sourceErr error

	held     []heldFetch // memory that the Copier's queue points into, oldest first
	kept     int         // the Copier's own bytes, as the budget counts them
	borrowed int         // batches that a sender has taken and not yet written

	sender      *sender
	waiting     bool // in the sender's list
	errand      *lane.Errand
	resendAfter error // the driver has to find the leader first

	rightsKnown  bool // only the driver touches it
	delivered    bool // since the last probe
	progressed   bool
	resumedAt    int64 // source offset
	unrecorded   int   // bytes acknowledged since the last point
	pointsToThin int
	targetStart  int64
}

type heldFetch struct {
	*buffer
	to int64 // the source offset after it
}

type fetchPlan struct {
	wanted  bool
	offset  int64
	bytes   int
	unheard bool // the turn needs an answer, even if there is nothing to read
}

// backlogLinger keeps a lane that is about as fast as its source from changing connections all the time.
const backlogLinger = time.Second

func (t *turn) update(change func()) {
	t.driver.mu.Lock()
	defer t.driver.mu.Unlock()
	change()
	t.settle()
}

// begin puts the turn on a backlog track, whose polls are short: the long poll may be out for a while.
func (t *turn) begin() {
	t.resumedAt = t.copier.Progress().Source
	t.moveTo(t.fetcherOn(t.driver.track))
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
	t.release()
}

func (t *turn) fetcherOn(track int) *fetcher {
	return t.driver.pump.fetcher(route{t.replica, track, t.racked})
}

func (t *turn) moveTo(f *fetcher) {
	for _, concerned := range []*fetcher{t.fetcher, f} {
		if concerned != nil {
			concerned.review(t)
		}
	}
	t.fetcher, t.successor = f, nil
}

func (t *turn) setBehind(at time.Time) {
	switch was, is := !t.behindAt.IsZero(), !at.IsZero(); {
	case is && !was:
		t.driver.pump.behind.Add(1)
	case was && !is:
		t.driver.pump.behind.Add(-1)
	}
	t.behindAt = at
}

func (t *turn) settle() {
	t.release()
	if t.ended {
		return
	}
	now := time.Now()
	if !t.waiting && t.resendAfter == nil && t.copier.Ready(now) {
		t.queueForSending()
	}
	t.routeFetches(now)
	// A lane that passes over a long run of echoes has nothing acknowledged to show for it.
	begun := t.driver.status.State == Starting && t.copier.Progress().Source > t.resumedAt
	if t.heard && (t.progressed || begun || t.copier.CaughtUp()) && t.resendAfter == nil {
		if _, err := t.copier.Over(); err == nil && t.sourceErr == nil {
			t.driver.works()
		}
	}
	if over, _ := t.copier.Over(); over || t.errand != nil || t.resendAfter != nil {
		wait.Signal(t.wake)
	}
}

func (t *turn) release() {
	if kept := t.copier.KeptBytes(); kept != t.kept {
		t.driver.pump.memory.add(int64(kept - t.kept))
		t.kept = kept
	}
	done := 0
	for ; t.borrowed == 0 && done < len(t.held) && t.held[done].to <= t.copier.Unsent(); done++ {
		t.driver.pump.memory.letGo(t.held[done].buffer)
	}
	t.held = slices.Delete(t.held, 0, done)
}

// leastTrialBytes is the smallest fetch with which a blocked lane tries again.
const leastTrialBytes = 16 << 10

// appetite returns how much to fetch at a time, and whether the queue has enough for now. A blocked lane
// will most likely drop what it fetches, try after try, so it takes little until a batch has crossed.
func (t *turn) appetite() (bytes int, full bool) {
	d := t.driver
	bytes = t.fetcher.laneBytes(d.batchBytes)
	if d.status.State != Blocked || d.batchBytes == 0 {
		return bytes, t.copier.QueuedBytes() >= bytes
	}
	if !t.heard {
		bytes = min(bytes, max(2*d.batchBytes, leastTrialBytes))
	}
	_, waiting := t.copier.Waiting()
	return bytes, waiting || t.copier.QueuedBytes() >= bytes
}

func (t *turn) routeFetches(now time.Time) {
	offset, wanted := t.copier.FetchOffset()
	bytes, full := t.appetite()
	if wanted && (full || t.heard && offset < t.copier.Progress().SourceEnd) {
		t.setBehind(now)
	}
	switch onBacklog := t.fetcher.route.track != caughtUpTrack; {
	case !t.behindAt.IsZero() && now.Sub(t.behindAt) < backlogLinger:
		if t.successor = nil; !onBacklog {
			t.moveTo(t.fetcherOn(t.driver.track))
		}
	case onBacklog && t.successor == nil && wanted:
		t.setBehind(time.Time{})
		t.successor = t.fetcherOn(caughtUpTrack)
		t.successor.review(t)
	}
	was := t.told
	if t.told = (fetchPlan{wanted && !full, offset, bytes, !t.heard}); t.told.wanted != was.wanted || offset != was.offset {
		t.fetcher.review(t)
	}
}

// planFor tells a fetcher whether to fetch for this turn, and from where.
func (t *turn) planFor(f *fetcher) (plan fetchPlan) {
	t.driver.mu.Lock()
	defer t.driver.mu.Unlock()
	if t.successor == f {
		t.moveTo(f)
	}
	if t.settle(); t.fetcher == f {
		plan = t.told
	}
	return plan
}

// mostPinned is how much of a response's buffer a lane may keep alive for each byte of its own. A lane
// with a smaller part takes a copy, so that a few slow lanes cannot tie up the budget.
const mostPinned = 8

// offer takes a partition's part of a fetch response, and returns how many bytes of it are kept.
func (t *turn) offer(fetch lane.Fetch, response *buffer, packer *batch.Packer) (kept int) {
	p := t.driver.pump
	var buf *buffer
	first, _, _ := batch.Next(fetch.Data)
	switch {
	case !fetch.HasBatch():
		fetch.Data = nil
	case len(fetch.Data)*mostPinned >= cap(response.bytes):
		buf = p.memory.hold(response)
	default:
		buf = p.memory.hold(p.Budget.get(len(fetch.Data)))
		fetch.Data = append(buf.bytes[:0], fetch.Data...)
	}
	staleFilter := buf != nil && p.Provenance != nil && !slices.Equal(p.Provenance.Echoes(t.source.Topic), t.settings.Filter.Echoes)

	t.update(func() {
		if staleFilter {
			t.copier.Close()
		}
		before, _ := t.copier.FetchOffset()
		kept = -t.copier.QueuedBytes()
		t.copier.Offer(fetch, packer)
		kept += t.copier.QueuedBytes()
		if after, _ := t.copier.FetchOffset(); after > before && buf != nil {
			t.held, t.driver.batchBytes, buf = append(t.held, heldFetch{buf, after}), len(first), nil
		}
		t.heard = true
	})
	if buf != nil {
		p.memory.letGo(buf)
	}
	return kept
}

// failSource lets the turn send what it has, and then end.
func (t *turn) failSource(err error) {
	t.update(func() {
		if t.copier.Close(); t.sourceErr == nil && !t.ended {
			t.sourceErr = err
		}
	})
}

// readFrom follows the leader's advice to read from a nearer replica.
func (t *turn) readFrom(replica int32) {
	t.update(func() {
		if !t.ended {
			t.replica = replica
			t.moveTo(t.fetcherOn(t.driver.track))
		}
	})
}

// queueForSending puts the turn in a sender's list. Its batches stay in order only on one connection,
// so it changes senders when it has none in flight.
func (t *turn) queueForSending() {
	r := route{broker: t.target.Leader, track: caughtUpTrack}
	if t.driver.stalled {
		r.track = stalledTrack
	} else if !t.behindAt.IsZero() {
		// Fewer connections make fuller requests, which cost a broker less, unless each waits for replicas.
		if r.track = t.driver.track; t.target.Replicas == 1 {
			r.track = 1 + r.track%unreplicatedTracks
		}
	}
	if t.sender == nil || t.sender.route != r {
		if t.copier.InFlight() > 0 {
			return
		}
		t.sender = t.driver.pump.sender(r)
	}
	t.waiting = true
	t.sender.enlist(t)
}

// take returns the turn's next batch and where it goes. If there is one, the sender calls written.
func (t *turn) take(link lane.Link) (b batch.Batch, target *scan.Partition) {
	t.update(func() {
		if t.waiting = false; !t.driver.pump.Leased() {
			t.copier.Stop()
		}
		if t.resendAfter != nil {
			return
		}
		link.Slow = link.Slow && t.target.Replicas > 1
		step := t.copier.Next(link)
		if b, target = step.Batch, t.target; b != nil {
			t.borrowed++
		} else if step.Errand != nil {
			t.errand = step.Errand
		}
	})
	return b, target
}

func (t *turn) written() { t.update(func() { t.borrowed-- }) }

func (t *turn) acked(baseOffset, logStart int64, now time.Time) {
	t.update(func() {
		delivery := t.copier.Acked(baseOffset)
		if delivery.Records == 0 {
			return
		}
		t.delivered, t.progressed, t.driver.stalled, t.targetStart = true, true, false, logStart
		t.driver.status.count(delivery, now)
		if t.unrecorded += delivery.Bytes; t.unrecorded >= pointBytes {
			wait.Signal(t.driver.pump.due)
		}
	})
}

func (t *turn) failed(failure lane.Failure, err error, stalled bool) {
	t.update(func() {
		t.driver.stalled, t.progressed = t.driver.stalled || stalled, false
		if t.copier.Failed(failure, err); t.copier.Resending() {
			t.resendAfter = err
		}
	})
}
