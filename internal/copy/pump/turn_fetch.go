package pump

import (
	"time"

	"github.com/kferry/kferry/internal/kafka/topicid"
)

// This file is a turn's side towards the source: which fetcher serves it, and with how much.

type fetchPlan struct {
	wanted  bool
	offset  int64
	bytes   int
	unheard bool // the turn needs an answer, even if there is nothing to read
	backlog bool // the source is known to have more
}

// backlogLinger keeps a lane that is about as fast as its source from changing connections all the time.
const backlogLinger = time.Second

func (t *turn) moveToBacklog() {
	d := t.driver
	r := t.fetchRoute(d.backlogTrack())
	if d.starved {
		r.track = stalledTrack
	} else if t.far {
		r.number = d.serial / backlogTracks % farFetchers
	}
	t.moveTo(d.pump.fetcher(r))
}

func (t *turn) fetchRoute(track int) route {
	return route{broker: t.replica, track: track, racked: t.racked, priority: t.driver.priority, byName: t.source.TopicID == topicid.ID{}}
}

func (t *turn) leavePoll() {
	if t.poll != nil {
		t.poll.pollLanes.Add(-1)
		t.poll = nil
	}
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
	var change int64
	switch was, is := !t.behindAt.IsZero(), !at.IsZero(); {
	case is && !was:
		change = 1
	case was && !is:
		change = -1
	}
	t.behindAt = at
	p := t.driver.pump
	p.behind.Add(change)
	if t.driver.priority {
		p.priorityBehind.Add(change)
	}
}

// leastTrialBytes is the smallest fetch with which a blocked lane tries again.
const leastTrialBytes = 16 << 10

func (t *turn) laneBytes() int {
	most := nearbyBytes
	needsTrain := t.sender != nil && t.sender.route.trains && !t.copier.IsPrivate() && t.sender.pipeline.answersLate()
	if needsTrain || t.fetcher != nil && t.fetcher.far.Load() {
		most = backlogBytes
	}
	return t.driver.pump.laneBytes(t.driver.batchBytes, most)
}

// appetite returns how much to fetch at a time, and whether the queue has enough for now. A blocked lane
// will most likely drop what it fetches, try after try, so it takes little until a batch has crossed.
func (t *turn) appetite() (bytes int, full bool) {
	d := t.driver
	bytes = t.laneBytes()
	if t.aside != nil {
		return bytes, true
	}
	full = t.copier.QueuedBytes() >= bytes
	if len(t.settings.Filter.Edits) > 0 {
		bytes = max(bytes/expansion, min(bytes, 4*d.batchBytes))
	}
	if d.status.State != Blocked || d.batchBytes == 0 {
		return bytes, full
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
		if t.driver.priority && t.delivered {
			t.driver.pump.precedence.claim(now)
		}
	}
	switch onBacklog := t.fetcher.route.track != caughtUpTrack; {
	case !t.behindAt.IsZero() && now.Sub(t.behindAt) < backlogLinger:
		t.successor = nil
		if !onBacklog {
			t.moveToBacklog()
		} else if !t.far && t.fetcher.far.Load() && t.copier.Progress().SourceEnd > offset {
			t.far = true
			t.moveToBacklog()
		}
	case onBacklog && t.successor == nil && wanted:
		t.setBehind(time.Time{})
		if t.poll == nil {
			t.poll = t.driver.pump.joinPoll(t.fetchRoute(caughtUpTrack))
		}
		t.successor = t.poll
		t.successor.review(t)
	}
	was := t.told
	t.told = fetchPlan{wanted: wanted && !full, offset: offset, bytes: bytes, unheard: !t.heard, backlog: offset < t.copier.Progress().SourceEnd}
	if t.told.wanted != was.wanted || offset != was.offset || t.told.backlog != was.backlog {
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
	t.settle()
	if t.fetcher == f {
		plan = t.told
	}
	return plan
}

// failSource lets the turn send what it has, and then end.
func (t *turn) failSource(err error) {
	t.update(func() {
		t.copier.Close()
		if t.sourceErr == nil && !t.ended {
			t.sourceErr = err
		}
	})
}

// readFrom follows the leader's advice to read from a nearer replica.
func (t *turn) readFrom(replica int32) {
	t.update(func() {
		if !t.ended {
			t.replica, t.far = replica, false
			t.leavePoll()
			t.moveToBacklog()
		}
	})
}
