package pump

// route names a connection to a broker.
type route struct {
	broker int32
	track  int
	racked bool // fetches say which rack they come from
}

// The tracks to a broker.
const (
	caughtUpTrack      = 0
	backlogTracks      = 4                 // numbered from 1
	unreplicatedTracks = 2                 // of those, for writes to partitions with one replica
	stalledTrack       = backlogTracks + 1 // for lanes whose last write waited for replicas in vain
)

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
