package status

import (
	"cmp"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/topicid"
)

const (
	// patience is how long a lane may start, or trail the source, before the source is asked about it.
	patience = 3 * time.Second
	// gainWindow is about how far back the pace of catching up is averaged.
	gainWindow = 5 * time.Second

	unknown = -1
)

// laneMeter follows one lane from one second to the next. Its times are Unix milliseconds.
type laneMeter struct {
	// As last observed.
	observed    int64
	state       State
	since       int64
	problem     *problem.Problem
	topicID     topicid.ID
	offset, end int64 // offset may be unknown
	watermark   int64 // the source's, as last heard; beyond end while a transaction is open
	timestamp   int64 // of the oldest batch that is not acknowledged, or else of the last that is
	atLeastOnce *problem.Problem
	padding     pump.PaddingProgress
	assigned    int64 // the counters start from then
	counters    Totals
	rates       struct{ records, bytes float64 }

	// A record's timestamp is its producer's word. These two bound its true wait: every record that
	// is not copied came after caughtUp, and those before mark.end were there at mark.at.
	caughtUp int64
	mark     struct{ end, at int64 }

	hold     stableOffsetStall
	troubled int64          // since when it has not been keeping up; 0 while it is
	sighting *sourceReading // the source's latest answer, while it is troubled
	reported int64
	report   laneReport
}

// observe takes a lane's status, and returns what it has copied in the seconds since the last one. While
// its fetches are throttled they come back empty, so it cannot tell that it is caught up.
func (m *laneMeter) observe(now int64, seconds float64, lane *pump.LaneStatus, throttled bool) (copied Totals) {
	counters := Totals{int64(lane.Records), int64(lane.Bytes), int64(lane.Latency.Count), lane.Latency.Sum.Seconds() * 1000}
	copied = counters
	if lane.Assigned.UnixMilli() == m.assigned {
		copied = counters.plus(Totals{-m.counters.Records, -m.counters.Bytes, -m.counters.Batches, -m.counters.LatencyMillis})
	}
	m.observed, m.assigned, m.counters = now, lane.Assigned.UnixMilli(), counters
	m.rates.records, m.rates.bytes = float64(copied.Records)/seconds, float64(copied.Bytes)/seconds

	m.state, m.since, m.problem, m.atLeastOnce = State(lane.State), lane.Since.UnixMilli(), lane.Problem, lane.AtLeastOnce
	if m.topicID != lane.Lane.TopicID && m.topicID != (topicid.ID{}) {
		m.caughtUp, m.mark.at, m.sighting, m.hold = 0, 0, nil, stableOffsetStall{}
	}
	m.topicID, m.offset, m.end = lane.Lane.TopicID, lane.Point.Source, lane.Point.SourceEnd
	m.watermark, m.padding = lane.Point.SourceEnd+lane.Point.Held, lane.Padding
	m.timestamp = cmp.Or(lane.Waiting, lane.Point.Timestamp)
	if !m.flows() && lane.Point == (journal.Point{}) {
		m.offset = unknown
	}

	keepsUp := m.state == Idle || m.state == Copying && m.offset >= m.end
	if keepsUp && !throttled && !m.hold.isLong(now) {
		m.troubled, m.sighting = 0, nil
	} else if m.troubled == 0 {
		m.troubled = now
	}
	return copied
}

// flows reports whether the lane's own fetches tell it where the source ends.
func (m *laneMeter) flows() bool { return m.state == Copying || m.state == Idle }

// needsSighting reports whether the source has to be asked how far behind the lane is.
func (m *laneMeter) needsSighting(now int64) bool {
	return m.state.standsStill() || m.hold.isLong(now) || m.troubled > 0 && now-m.troubled >= patience.Milliseconds()
}

// backlog is what waits in front of a lane.
type backlog struct {
	offset, end int64
	records     int64 // with those that are held
	held        int64 // records from end on, which wait for a transaction
	heldOffsets int64
	timestamp   int64 // of its first record, as far as that is known
	asOf        int64 // when end was learned; 0 if the source has not answered
	overtaken   bool  // the source has deleted its first records
}

func (m *laneMeter) backlog(now int64) backlog {
	b := m.readable(now)
	if b.offset == unknown {
		return b
	}
	watermark, from := m.watermark, max(b.end, b.offset)
	known := heldRecords{logHead: logHead{counted: from}}
	if s := m.sighting; s != nil && s.watermark > 0 {
		watermark, from = s.watermark, max(from, s.start)
		if m.flows() {
			watermark = max(watermark, m.watermark)
		}
		if s.held.from == from {
			known = s.held
		}
	}
	if watermark <= from {
		return b
	}
	b.heldOffsets, b.held = watermark-from, known.records+max(watermark-max(known.counted, from), 0)
	if b.records == 0 {
		b.timestamp = known.timestamp
	}
	b.records += b.held
	return b
}

// readable is the part of the backlog that can be copied now.
func (m *laneMeter) readable(now int64) backlog {
	b := backlog{offset: m.offset, end: m.end, timestamp: m.timestamp}
	if m.flows() {
		b.asOf = now
	}
	s := m.sighting
	if s == nil {
		if b.offset != unknown && m.state != Idle {
			b.records = max(b.end-b.offset, 0)
		}
		return b
	}
	if s.err == nil {
		b.asOf = max(b.asOf, s.at)
	}
	counted := b.offset
	if s.asked == m.offset {
		b.offset, b.end, b.records, counted = s.from, s.end, s.records, s.counted
		b.timestamp = cmp.Or(s.timestamp, b.timestamp)
	}
	if m.flows() || s.asked != m.offset {
		b.end = max(m.end, s.end)
	}
	if b.offset != unknown {
		b.records += max(b.end-max(counted, s.start), 0)
		b.overtaken = b.offset < s.start
	}
	return b
}

// waited returns for how many seconds the backlog's first record has waited. It never stands still
// while the lane does, whatever the timestamps say.
func (m *laneMeter) waited(now int64, b backlog) float64 {
	switch {
	case b.asOf > 0 && b.records == 0:
		m.caughtUp, m.mark.end, m.mark.at = b.asOf, 0, b.asOf
		return 0
	case b.asOf > 0 && (m.mark.at == 0 || b.offset >= m.mark.end):
		m.caughtUp, m.mark.end, m.mark.at = m.mark.at, b.end+b.heldOffsets, b.asOf
	case b.records == 0 && m.state == Starting:
		return 0
	case b.records == 0:
		// Nobody can tell what the source has taken since the lane last heard from it.
		var written int64
		if m.sighting != nil {
			written = m.sighting.written
		}
		return secondsBetween(cmp.Or(m.caughtUp, written, m.troubled, now), now)
	}
	arrived := cmp.Or(m.mark.at, m.troubled, now)
	if b.timestamp > 0 {
		arrived = max(min(arrived, b.timestamp), m.caughtUp)
	}
	return secondsBetween(arrived, now)
}

// measure brings the lane's report up to date, but for its partition, problem and warning.
func (m *laneMeter) measure(now int64) laneReport {
	b := m.backlog(now)
	m.hold = m.hold.after(now, b)
	report := laneReport{
		Offset: b.offset, Lag: b.records, Held: b.held, Waited: m.waited(now, b), Unsure: b.asOf == 0,
		RecordRate: rounded(m.rates.records), ByteRate: rounded(m.rates.bytes),
	}
	if opened := m.opened(); opened > 0 && b.held > 0 {
		report.Waited = max(report.Waited, secondsBetween(opened, now))
	}
	if m.state != Idle {
		report.State = m.state
	} else if b.records > 0 {
		report.State = Copying
	}
	if m.state == Blocked || m.state == Paused {
		report.Since = max(m.since, 0)
	}
	if b.offset != unknown {
		report.Behind = max(b.end-b.offset, 0)
	}
	if before, seconds := m.report, secondsBetween(m.reported, now); m.state == Copying && before.State == Copying && b.records > 0 && before.Lag > 0 && seconds > 0 {
		gain := float64(before.Lag-b.records) / seconds
		if before.Gain != 0 {
			gain = before.Gain + (gain-before.Gain)*min(seconds/gainWindow.Seconds(), 1)
		}
		report.Gain = rounded(gain)
	}
	if m.sighting != nil && b.records > 0 {
		report.Deadline = m.sighting.retention.deadline(now, b, report.Waited, m.recordBytes())
	}
	m.reported = now
	return report
}

func (m *laneMeter) recordBytes() float64 {
	switch s := m.sighting; {
	case s.records > 0:
		return float64(s.bytes) / float64(s.records)
	case s.held.records > 0:
		return float64(s.held.bytes) / float64(s.held.records)
	case m.counters.Records > 0:
		return float64(m.counters.Bytes) / float64(m.counters.Records)
	}
	return 0
}

// retention is when a source topic deletes records. Zero is never.
type retention struct{ millis, bytes int64 }

// deadline returns when the source may delete the backlog's first record if the lane gets no further,
// or 0 for never. By size that is a guess: it takes the backlog to go on growing as it has.
func (r retention) deadline(now int64, b backlog, waited, recordBytes float64) int64 {
	if b.overtaken {
		return now
	}
	const farOff = 100 * 365 * 24 * 60 * 60 * 1000.0
	left := farOff
	if r.millis > 0 && b.timestamp > 0 {
		left = min(left, float64(r.millis)-float64(now-b.timestamp))
	}
	if size := float64(b.records) * recordBytes; r.bytes > 0 && size > 0 && waited > 0 {
		left = min(left, (float64(r.bytes)-size)/size*waited*1000)
	}
	if left >= farOff {
		return 0
	}
	return now + int64(max(left, 0))
}
