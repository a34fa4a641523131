package pump

// route names a connection to a broker.
type route struct {
	broker   int32
	track    int
	racked   bool // fetches say which rack they come from
	byName   bool // fetches are for topics that have no ids
	priority bool // for the topics that go first
	trains   bool // for old records, whose refusal closes the connection
	padded   bool // for lanes that keep stopping to write markers
	number   int  // tells apart the fetchers that would else have the same route
}

// The tracks to a broker.
const (
	caughtUpTrack      = 0
	backlogTracks      = 4                 // numbered from 1
	unreplicatedTracks = 2                 // of those, for writes to partitions with one replica
	stalledTrack       = backlogTracks + 1 // for lanes that have waited in vain: a write for replicas, or a fetch for tiered storage
	largeTrack         = stalledTrack + 1  // for lanes whose next batch takes much memory to make
)

// farFetchers is how many share a backlog track to a distant source. A lane that has no room just as its
// fetcher asks again loses a whole round trip, so few lanes should depend on one.
const farFetchers = 4

// yields reports whether the route gives way to the topics that go first.
func (r route) yields() bool { return !r.priority && r.track != caughtUpTrack }

// queuesAtBroker reports whether requests are sent before the broker needs them. Lanes that pad become ready one by
// one, so theirs would have a single batch each.
func (r route) queuesAtBroker() bool { return r.track != caughtUpTrack && !r.padded }

// lanesPerPoll is how many lanes share a long poll. For every fetch a broker goes through the whole
// session, so one busy partition in a huge session would cost it dearly.
const lanesPerPoll = 2000

// joinPoll returns the first long poll to a broker that has room for another lane.
func (p *Pump) joinPoll(r route) *fetcher {
	for ; ; r.number++ {
		f := p.fetcher(r)
		if f.pollLanes.Add(1) <= lanesPerPoll {
			return f
		}
		f.pollLanes.Add(-1)
	}
}

func (p *Pump) fetcher(r route) *fetcher {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fetchers[r] == nil {
		p.fetchers[r] = newFetcher(p, r)
		p.loops.Go(p.fetchers[r].run)
	}
	return p.fetchers[r]
}

func (p *Pump) sender(r route) *sender {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.senders[r] == nil {
		p.senders[r] = newSender(p, r)
		p.loops.Go(p.senders[r].run)
	}
	return p.senders[r]
}
