package pump

// The bounds on what one lane fetches at a time, and builds ahead.
const (
	leastLaneBytes = 128 << 10
	nearbyBytes    = 512 << 10
	backlogBytes   = 4 << 20
	mostAhead      = 16 << 20
)

// laneBytes is how much to fetch for a lane at a time. A lane queues at most twice that, so with few
// backlogs each can fill a long link, and with many they all still get a turn. From a source nearby,
// larger fetches gain nothing and no longer fit the processor's cache. But a broker cuts off the last
// batch, which is then fetched again, so there has to be room for several.
func (p *Pump) laneBytes(batchBytes, most int) int {
	return max(fillsBuffer(min(p.shareOf(p.Budget.Bytes()/3), most)), min(4*batchBytes, backlogBytes))
}

// aheadBytes is how much a lane may build while it waits for the journal.
func (p *Pump) aheadBytes(far bool) int {
	most := nearbyBytes
	if far {
		most = mostAhead
	}
	return min(p.shareOf(p.Budget.Bytes()/3), most)
}

// shareOf divides some of the budget among the lanes with a backlog.
func (p *Pump) shareOf(bytes int64) int {
	return int(max(bytes/max(p.behind.Load(), 1), leastLaneBytes))
}
