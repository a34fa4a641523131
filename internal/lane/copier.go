package lane

import (
	"math"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// Copier is one turn of a lane: fetches go in by Offer, batches come out of Next, and their outcomes come back, in
// order, by Acked and Failed. It is not safe for concurrent use.
//
// A sequence has only one meaning in a chain, so whatever would give it another ends the chain. A Copier never
// sends a batch again: after a failure its turn is over, and Resume finds out from the target what has landed.
type Copier struct {
	settings    Settings
	lesson      Lesson
	leaderEpoch int32

	chain     journal.Chain
	acked     journal.Point
	recorded  journal.Point // the last point handed out for the journal
	onRecord  bool          // the chain has such a point
	proven    bool          // the target's leader has acknowledged a batch of the chain in this turn
	finishing bool          // the chain is an earlier turn's private one, and takes only the batches that it announced

	producers   []int64       // of the lane's chains
	unaccounted []unaccounted // target offsets that are to be read before the next batch or point
	othersWrite bool          // to the target partition
	delivered   bool          // a batch of any chain has been acknowledged in this turn

	queue       []queuedSpan // fetched and unsent from head on
	head        int
	queuedBytes int
	fetchOffset int64
	private     bool              // the last span fetched was
	wasWhole    bool              // the last fetch had no hole
	corruption  *batch.Corruption // what follows the queue

	built      []flight // a private chain's batches that wait to be sent, oldest first
	announced  int      // how many of those the journal has
	announcing bool     // the task that is running is an announcement
	keptBytes  int      // the memory that built takes
	aheadBytes int      // as of the last Link

	flights []flight // sent and unanswered, oldest first
	train   train

	padding   padding
	owesDrift bool // a drift has begun, and is not on record

	parts       []batch.Part // scratch
	taskRunning bool
	stuck       bool  // the head of the queue cannot be packed, which is dealt with once all before it has landed
	largeUntil  int64 // the batch that ends at this source offset needs Link.Large
	closed      bool  // no more is fetched; the turn ends with the queue
	stopping    bool  // the turn ends with its train
	ended       bool  // no more is sent
	err         error // why, if something went wrong
}

// queuedSpan is a span that waits to be sent.
type queuedSpan struct {
	batch.Span
	private bool // it belongs in a private chain
}

// flight is a batch on its way.
type flight struct {
	first     int64 // source offset
	end       int64 // the source offset after its last record, if the chain keeps offsets identical
	records   int
	bytes     int
	sequence  int64 // after it
	source    int64 // after it
	timestamp int64
	exposed   bool // the broker may have forgotten the batch before it
	silent    bool // it was sent with acks=0

	// In a private chain only, until it is sent:
	batch   batch.Batch
	pending journal.Pending
}

func newCopier(settings Settings, lesson Lesson, leaderEpoch int32) *Copier {
	return &Copier{settings: settings, lesson: lesson.carriedTo(settings.Lane, leaderEpoch), leaderEpoch: leaderEpoch}
}

// adopt moves on to a chain at a point. Nothing is in flight.
func (c *Copier) adopt(chain journal.Chain, at journal.Point, recorded []journal.Point) {
	at.SourceEnd, at.Held = c.acked.SourceEnd, c.acked.Held
	c.chain, c.acked, c.proven, c.finishing, c.stuck = chain, at, false, false, false
	c.noteProducer(chain)
	c.fetchOffset = max(c.fetchOffset, at.Source)
	if c.onRecord = len(recorded) > 0; c.onRecord {
		c.recorded = recorded[len(recorded)-1]
	}
	c.padding.end = max(c.padding.end, at.Target, at.Scanned)
	c.owesDrift = at.Drift.IsOpen() && !journal.Claim{Chain: chain, Points: recorded}.Furthest().Drift.IsOpen()
}

// adoptClaimed moves on to the beginning of a chain that this worker has just claimed.
func (c *Copier) adoptClaimed(chain journal.Chain, lastTimestamp int64) {
	beginning := chain.Beginning()
	beginning.Timestamp = lastTimestamp
	c.adopt(chain, beginning, nil)
	c.lesson.claimed, c.lesson.unanswered = chain.ChainID, false
}

func (c *Copier) noteProducer(chain journal.Chain) {
	if chain.Producer != batch.NoProducer && !slices.Contains(c.producers, chain.Producer) {
		c.producers = append(c.producers, chain.Producer)
	}
}

// hasWritten reports whether the lane is known to have copied anything, in any turn.
func (c *Copier) hasWritten() bool { return c.acked.Sequence > 0 || c.acked.Timestamp != 0 }

// FetchOffset returns the next source offset to fetch, and whether the turn wants any.
func (c *Copier) FetchOffset() (int64, bool) {
	return c.fetchOffset, !c.closed && !c.ended && c.corruption == nil
}

// Offer queues what a fetch brought. The Copier keeps the fetch's data, and changes it, until Unsent has
// reached the new FetchOffset. A fetch for another offset than FetchOffset is ignored.
func (c *Copier) Offer(fetch *Sifted) {
	if offset, wanted := c.FetchOffset(); !wanted || fetch.offset != offset {
		return
	}
	c.acked.SourceEnd, c.acked.Held = fetch.end, fetch.held
	if c.head > len(c.queue)/2 {
		c.queue, c.head = slices.Delete(c.queue, 0, c.head), 0
	}
	known := len(c.queue)
	for _, span := range fetch.spans {
		c.queue = append(c.queue, queuedSpan{Span: span})
	}
	c.corruption = fetch.corruption
	fresh := c.queue[known:]

	// Fetching the tail again is cheaper than a private chain for want of its markers.
	if undecided := markOpenEnded(fresh, c.settings.Filter, c.leaderEpoch); undecided < len(fresh) && undecided > len(fresh)/2 {
		clear(fresh[undecided:])
		c.queue, fresh, c.corruption = c.queue[:known+undecided], fresh[:undecided], nil
	}
	if len(fresh) == 0 {
		return
	}
	// A change of chains stalls a lane that is busy, and the short fetch at a segment's end often has no hole by chance.
	whole := !slices.ContainsFunc(fresh, func(s queuedSpan) bool { return s.Hole })
	if idle := c.head == known && c.latest() == nil; whole && (idle || c.wasWhole) {
		c.private = false
	}
	c.wasWhole = whole
	for i := range fresh {
		c.private = c.private || fresh[i].Hole
		fresh[i].private = c.private
		c.queuedBytes += len(fresh[i].Batch)
	}
	c.fetchOffset = fresh[len(fresh)-1].To
}

// QueuedBytes is the size of the batches that wait to be sent.
func (c *Copier) QueuedBytes() int { return c.queuedBytes }

// Unsent returns the first source offset that the queue still needs, or math.MaxInt64 if it needs none.
func (c *Copier) Unsent() int64 {
	if c.head < len(c.queue) {
		return c.queue[c.head].From
	}
	return math.MaxInt64
}

// KeptBytes is the memory in which a private chain's batches wait to be sent.
func (c *Copier) KeptBytes() int { return c.keptBytes }

// FirstKept returns the source offset of the oldest of those batches, or math.MaxInt64 if there is none.
func (c *Copier) FirstKept() int64 {
	if len(c.built) > 0 {
		return c.built[0].first
	}
	return math.MaxInt64
}

// Idempotent reports whether the batches carry a producer id and sequences.
func (c *Copier) Idempotent() bool { return c.chain.Producer != batch.NoProducer }

// InFlight counts the batches whose outcome has not come back.
func (c *Copier) InFlight() int { return len(c.flights) }

// Delivery is a batch that the target has acknowledged.
type Delivery struct {
	Records, Bytes int
	Timestamp      int64 // the batch's highest
}

// Acked takes the acknowledgement of the oldest batch in flight, and so of any train that it ends.
func (c *Copier) Acked(baseOffset int64) Delivery {
	if c.err == nil && baseOffset < c.acked.Target {
		c.Failed(Unknown, errTargetRewound)
		return Delivery{}
	}
	f := c.popFlight()
	if c.err == nil && c.train.isOpen() && baseOffset != max(c.acked.Target, c.acked.Scanned)+int64(c.train.records) {
		c.giveUpTrains(f.source+sharedStretch, errTrainMoved)
	}
	if c.err != nil {
		return Delivery{} // an earlier batch failed, so this one proves nothing
	}
	c.passTarget(baseOffset-int64(c.train.records), !c.delivered)
	c.acked.Position = journal.Position{Sequence: f.sequence, Source: f.source, Target: baseOffset + int64(f.records)}
	c.acked.Timestamp, c.proven, c.delivered = f.timestamp, true, true
	c.noteLanding(f, baseOffset)
	delivery := Delivery{c.train.records + f.records, c.train.bytes + f.bytes, f.timestamp}
	c.train.flight = flight{}
	c.passDropped()
	return delivery
}

func (c *Copier) popFlight() flight {
	f := c.flights[0]
	c.flights = slices.Delete(c.flights, 0, 1)
	return f
}

// Close says that the source has nothing more for this turn. What is queued is still sent: if the
// source is gone for good, those records are saved.
func (c *Copier) Close() { c.closed = true }

// Stop ends the turn. Batches in flight still count when they are acknowledged.
func (c *Copier) Stop() {
	c.ended = true
	c.queue, c.head, c.queuedBytes, c.corruption = nil, 0, 0, nil
	c.built, c.announced, c.keptBytes = nil, 0, 0
}

// StopSoon is Stop, once a train that is under way has had its last batch.
func (c *Copier) StopSoon() {
	if c.stopping = true; !c.IsInTrain() {
		c.Stop()
	}
}

// abort ends the turn with a reason. The first reason stands.
func (c *Copier) abort(err error) {
	if c.err == nil {
		c.err = err
	}
	c.Stop()
}

// Over reports whether the turn has ended and nothing is outstanding, and what went wrong, if anything.
func (c *Copier) Over() (bool, error) {
	drained := c.closed && c.head == len(c.queue) && c.corruption == nil && len(c.built) == 0 && len(c.unaccounted) == 0 && c.PaddingLeft() == 0
	return (c.ended || drained) && len(c.flights) == 0 && !c.taskRunning, c.err
}

// Lesson returns what the next turn should know.
func (c *Copier) Lesson() Lesson {
	lesson := c.lesson
	lesson.unanswered = lesson.unanswered || len(c.flights) > 0
	return lesson
}

// Progress returns the point that the target has acknowledged.
func (c *Copier) Progress() journal.Point { return c.acked }

// Waiting returns the highest timestamp in the oldest batch that is fetched and not acknowledged.
func (c *Copier) Waiting() (timestamp int64, ok bool) {
	switch {
	case c.train.isOpen():
		return c.train.timestamp, true
	case len(c.flights) > 0:
		return c.flights[0].timestamp, true
	case len(c.built) > 0:
		return c.built[0].timestamp, true
	}
	for _, span := range c.queue[c.head:] {
		if span.Keep {
			return span.Batch.MaxTimestamp(), true
		}
	}
	return 0, false
}

// CaughtUp reports whether all that the source had at the last fetch has been acknowledged.
func (c *Copier) CaughtUp() bool {
	return c.acked.Source >= c.acked.SourceEnd && c.acked.Source == c.fetchOffset && c.PaddingLeft() == 0
}

// SawTargetEnd spares the next resume a scan of what other writers have put before end. The caller
// read end, and then heard from the source again: if the lane is caught up even so, nobody can have
// sent more of it by then.
func (c *Copier) SawTargetEnd(end int64) {
	if !c.CaughtUp() || c.err != nil || c.taskRunning {
		return
	}
	if c.hasWritten() {
		c.passTarget(end, false)
	}
	c.acked.Scanned, c.padding.end = max(c.acked.Scanned, end), max(c.padding.end, end)
}

// PointToRecord returns the record of the lane's progress, if there is any since the last call.
func (c *Copier) PointToRecord(now time.Time, leased bool) (journal.PointRecord, bool) {
	point := c.acked
	if point.Scanned <= point.Target {
		point.Scanned = 0
	}
	sourceMoved := point.SourceEnd != c.recorded.SourceEnd || point.Held != c.recorded.Held
	moved := !c.onRecord || point.Position != c.recorded.Position || point.Scanned > c.recorded.Scanned || point.Drift != c.recorded.Drift || sourceMoved
	// A chain's first point makes resume prefer it to older ones. Without the lease or a batch, the
	// lane's owner may have gone on with one of those.
	if !moved || len(c.unaccounted) > 0 || !c.onRecord && point.Sequence == 0 && !leased {
		return journal.PointRecord{}, false
	}
	point.Written = now.UnixMilli()
	c.recorded, c.onRecord = point, true
	return journal.PointRecord{Chain: c.chain.ChainID, Point: point}, true
}

// Unrecorded says that the last PointToRecord may not have reached the journal.
func (c *Copier) Unrecorded() { c.recorded = journal.Point{SourceEnd: -1} }

// HasRecord reports whether a record waits to be sent. Ready is true without one too, when the next
// step is a new chain.
func (c *Copier) HasRecord() bool {
	return slices.ContainsFunc(c.queue[c.head:], func(s queuedSpan) bool { return s.Keep })
}

// IsPrivate reports whether the lane is crossing holes, so that its batches are announced.
func (c *Copier) IsPrivate() bool { return c.chain.Private }
