package pump

import (
	"cmp"
	"sync/atomic"
	"time"
)

const (
	// A connection has between so many requests in flight. They hold no memory here: a batch that fails
	// is fetched again.
	leastWindow, mostWindow = 2, 128
	// backlogQueueing is how much work a backlog keeps waiting at the broker, so that it never idles.
	backlogQueueing = 30 * time.Millisecond
	// mostSlowdown is how far past twice the mean one response counts.
	mostSlowdown = 10 * time.Millisecond

	slowRequest = 2 * time.Millisecond
	farTrip     = 5 * time.Millisecond
)

// pipeline is what a produce connection's responses tell of the way to its broker. One goroutine
// measures, and any may ask.
type pipeline struct {
	service   atomic.Int64 // the mean time from one response to the next, while requests were waiting
	roundTrip atomic.Int64 // the mean time for a request with none before it
	quickest  atomic.Int64 // the least time for any; zero before the first
	network   atomic.Int64 // the time for a request that waits for no replica; zero if it is not known
	previous  time.Time    // of the last response
}

// restart is for a new connection, which may take another way.
func (p *pipeline) restart(network time.Duration) {
	p.quickest.Store(0)
	p.network.Store(int64(network))
}

func (p *pipeline) measure(sentAt, now time.Time) {
	average := func(mean *atomic.Int64, sample time.Duration) {
		mean.Add((int64(sample) - mean.Load()) / 8)
	}
	took := now.Sub(sentAt)
	if p.previous.After(sentAt) {
		// Responses from afar come in bursts, and the pause between two is not the broker's doing.
		average(&p.service, min(now.Sub(p.previous), 2*time.Duration(p.service.Load())+mostSlowdown))
	} else {
		average(&p.roundTrip, took)
		if p.waitsForReplicas() { // so no request is behind another to tell when that ends
			average(&p.service, took-time.Duration(p.network.Load()))
		}
	}
	if least := p.quickest.Load(); least == 0 || int64(took) < least {
		p.quickest.Store(int64(took))
	}
	p.previous = now
}

// window returns how many requests keep the broker busy. It serves them one by one, so any more would
// only wait there, whereas batches that wait here are merged. While the window itself spaces the
// responses, the answer is larger than the last.
func (p *pipeline) window(backlog bool) int {
	if !backlog && p.waitsForReplicas() {
		return 1
	}
	trip := p.quickest.Load()
	covered := trip * 3 / 2 // with room for an uneven pace
	if backlog {
		covered = 2*trip + int64(backlogQueueing) // the longer the way, the larger the bursts
	}
	return int(min(covered/max(p.service.Load(), 1)+leastWindow, mostWindow))
}

// waitsForReplicas reports whether the way takes little of a request's time. One that was sent early would then
// wait behind another, and the records that came meanwhile behind both.
func (p *pipeline) waitsForReplicas() bool {
	network := p.network.Load()
	return network > 0 && p.isSlow() && p.service.Load() > 2*network
}

func (p *pipeline) isSlow() bool { return time.Duration(p.service.Load()) > slowRequest }

// answersLate reports whether a lone request takes long, be that the network's doing or the broker's.
func (p *pipeline) answersLate() bool { return time.Duration(p.roundTrip.Load()) > farTrip }

// isFar reports whether the network alone takes long.
func (p *pipeline) isFar() bool {
	quickest := p.quickest.Load()
	return time.Duration(min(quickest, cmp.Or(p.network.Load(), quickest))) > farTrip
}

// company remembers how many lanes have lately shared a request.
type company struct {
	lanes int
	at    time.Time
}

// isComplete reports whether a request for some lanes would be as full as any of the last second. Requests cost
// both sides more than batches do, so one that is not had better wait here than at the broker.
func (c *company) isComplete(lanes int, now time.Time) bool {
	return lanes >= c.lanes || now.Sub(c.at) > backlogLinger
}

func (c *company) note(lanes int, now time.Time) {
	if c.isComplete(lanes, now) {
		c.lanes, c.at = lanes, now
	}
}
