package pump

import (
	"testing"
	"time"
)

// flood has a sender that always has more to send use a broker that serves one request at a time. Of
// the later requests, it returns how long the last took and how many were answered in a second.
func flood(trip, service time.Duration, backlog bool) (took time.Duration, perSecond float64) {
	const requests, counted = 2000, 1000
	type request struct{ sentAt, answeredAt time.Time }
	var p pipeline
	var inFlight []request
	var now, free, since time.Time
	for i := range requests {
		for len(inFlight) < p.window(backlog) {
			if arrival := now.Add(trip / 2); arrival.After(free) {
				free = arrival
			}
			free = free.Add(service)
			inFlight = append(inFlight, request{now, free.Add(trip / 2)})
		}
		now, took = inFlight[0].answeredAt, inFlight[0].answeredAt.Sub(inFlight[0].sentAt)
		p.measure(inFlight[0].sentAt, now)
		inFlight = inFlight[1:]
		if i == requests-counted-1 {
			since = now
		}
	}
	return took, counted / now.Sub(since).Seconds()
}

func TestTheWindowKeepsABrokerBusyAndItsQueueShort(t *testing.T) {
	const ms = time.Millisecond
	for _, trip := range []time.Duration{ms / 10, 2 * ms, 50 * ms, 200 * ms} {
		for _, service := range []time.Duration{ms / 10, ms, 5 * ms, 30 * ms, 500 * ms} {
			for backlog, queueing := range map[bool]time.Duration{false: 0, true: backlogQueueing} {
				took, perSecond := flood(trip, service, backlog)
				if possible := min(1/service.Seconds(), mostWindow/(trip+service).Seconds()); perSecond < 0.95*possible {
					t.Errorf("%s away at %s each: %.0f requests a second, where %.0f are possible", trip, service, perSecond, possible)
				}
				if longest := 2*trip + queueing + 4*service; took > longest {
					t.Errorf("%s away at %s each: a request takes %s, over %s", trip, service, took, longest)
				}
			}
		}
	}
}

func TestABusyBrokerNearbyIsNotFar(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		network, request time.Duration
		far              bool
	}{{ms, 20 * ms, false}, {20 * ms, ms, false}, {50 * ms, 55 * ms, true}, {0, 55 * ms, true}, {0, ms, false}} {
		var p pipeline
		p.restart(c.network)
		p.measure(time.Time{}, time.Time{}.Add(c.request))
		if p.isFar() != c.far {
			t.Errorf("%+v is judged otherwise", c)
		}
	}
}

func TestARequestIsCompleteWithAsManyLanesAsTheFullestOfTheLastSecond(t *testing.T) {
	var usual company
	now := time.Now()
	if !usual.isComplete(1, now) {
		t.Error("the first lane waits for others")
	}
	usual.note(6, now)
	usual.note(2, now.Add(backlogLinger/2))
	if soon := now.Add(backlogLinger); usual.isComplete(5, soon) || !usual.isComplete(6, soon) {
		t.Error("a small request has lowered the bar")
	}
	later := now.Add(backlogLinger + time.Millisecond)
	usual.note(2, later)
	if usual.isComplete(1, later) || !usual.isComplete(2, later) {
		t.Error("lanes that have finished still count")
	}
}
