package lane

import (
	"math"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// Link is what Next needs to know of the way to the target.
type Link struct {
	Now    time.Time
	Packer *batch.Packer
	Buffer []byte // a batch may be built here
	Slow   bool   // each request takes long, as when it waits for replicas
	Late   bool   // a lone request is answered late
	Large  bool   // there is memory for opening a large batch

	// Keep copies a private chain's batch to memory that lasts until FirstKept has passed the offset.
	Keep func(b batch.Batch, offset int64) batch.Batch

	AheadBytes int // how much a private chain may build before it is sent
	TrainBytes int // how long a train may be; 0 if there can be none
}

// Step is what to do next: send Batch, or run Task, or nothing for now.
type Step struct {
	Batch  batch.Batch // valid until the next call of Next
	Silent bool        // the batch goes with acks=0, and its outcome is Passed or Failed
	Task   *Task
}

// Ready reports whether Next may have something to do.
func (c *Copier) Ready(now time.Time) bool {
	c.passDropped()
	switch {
	case c.ended:
		return false
	case len(c.unaccounted) > 0 || c.owesDrift:
		return len(c.flights) == 0 && !c.taskRunning
	case c.maySendBuilt(now), c.mayPack(now):
		return true
	case c.taskRunning:
		return false
	case c.PaddingLeft() > 0:
		return true
	case len(c.built) > 0:
		return len(c.built) > c.announced
	}
	return len(c.flights) == 0 && (c.head < len(c.queue) || c.corruption != nil || c.train.isOpen())
}

// mostBuilt bounds the batches that wait to be sent, where holes make them tiny.
const mostBuilt = 256

func (c *Copier) maySendBuilt(now time.Time) bool {
	return c.announced > 0 && c.maySend(now) && c.landsInPlace(c.built[0].first)
}

// mayPack reports whether the chain's next batch can be made now.
func (c *Copier) mayPack(now time.Time) bool {
	if c.head == len(c.queue) || c.stuck || c.taskRunning && !c.announcing || !c.fits(c.queue[c.head]) || c.skips(c.queue[c.head].From) {
		return false
	}
	if c.chain.Private {
		return len(c.built) == 0 || c.keptBytes < c.aheadBytes && len(c.built) < mostBuilt
	}
	return c.maySend(now) && c.landsInPlace(c.queue[c.head].From)
}

// NeedsRoom reports whether the next batch can be made only with Link.Large.
func (c *Copier) NeedsRoom() bool {
	return c.head < len(c.queue) && c.queue[c.head].From < c.largeUntil
}

// Next returns the next step. The caller must hold the lease.
func (c *Copier) Next(link Link) Step {
	c.aheadBytes = link.AheadBytes
	switch {
	case !c.Ready(link.Now):
		return Step{}
	case len(c.unaccounted) > 0:
		return c.searchTarget()
	case c.owesDrift:
		return c.recordDrift()
	case c.train.rights == unasked && !c.taskRunning && c.IsInHistory(link.Now) && c.runsTrains(link, c.acked.Source):
		return c.askRights()
	case c.maySendBuilt(link.Now):
		f := c.built[0]
		c.built, c.announced, c.keptBytes = slices.Delete(c.built, 0, 1), c.announced-1, c.keptBytes-cap(f.batch)
		return c.send(link, f)
	case c.mayPack(link.Now):
		return c.packNext(link)
	case c.PaddingLeft() > 0:
		return c.pad()
	case len(c.built) > 0:
		return c.announce()
	case c.train.isOpen():
		c.giveUpTrains(c.train.source+1, errTrainCut)
		return Step{}
	case c.head == len(c.queue):
		return c.meetCorruption(*c.corruption)
	}

	switch head := c.queue[c.head]; {
	case head.Keep && c.skips(head.From):
		return c.skip(head.From, head.From+1)
	case !c.fits(head):
		return c.changeChain(head)
	}
	c.stuck = false
	return c.packNext(link)
}

func (c *Copier) packNext(link Link) Step {
	sequence, from := c.frontier()
	f, err := c.pack(link, sequence)
	if err != nil {
		return c.meetUnpackable(err)
	}
	c.consume(f.source)
	switch {
	case f.batch == nil:
		return c.Next(link) // what was left of a thinned batch had no record
	case c.chain.Private:
		f.pending = journal.Pending{Chain: c.chain.ChainID, Sequence: sequence, Records: int64(f.records), From: from, To: f.source}
		c.built, c.keptBytes = append(c.built, f), c.keptBytes+cap(f.batch)
		return Step{}
	}
	return c.send(link, f)
}

func (c *Copier) send(link Link, f flight) Step {
	step := Step{Batch: f.batch, Silent: c.goesSilently(link, f)}
	before := c.acked.Timestamp
	if n := len(c.flights); n > 0 {
		before = c.flights[n-1].timestamp
	}
	f.batch, f.silent, f.exposed = nil, step.Silent, !c.proven || c.train.isOpen() || isOld(before, link.Now)
	c.flights = append(c.flights, f)
	c.passDropped()
	if c.train.sentBytes += f.bytes; !f.silent {
		c.train.sentBytes = 0
	}
	if c.stopping {
		c.Stop()
	}
	return step
}

// fits reports whether a span may be part of the current chain, by rules A and F.
func (c *Copier) fits(span queuedSpan) bool {
	return !c.finishing && span.Epoch == c.chain.SourceEpoch && span.private == c.chain.Private && c.chain.Filter.Equal(c.settings.Filter)
}

func (c *Copier) skips(offset int64) bool { return c.nextSkip(offset) == offset }

// nextSkip returns the first offset to skip from the given one on.
func (c *Copier) nextSkip(from int64) int64 {
	next := int64(math.MaxInt64)
	if at, _ := slices.BinarySearch(c.settings.Skips, from); at < len(c.settings.Skips) {
		next = c.settings.Skips[at]
	}
	if refused := c.lesson.skip; refused != nil && *refused >= from {
		next = min(next, *refused)
	}
	return next
}

// latest returns the newest batch that has left the queue and is not acknowledged, or nil.
func (c *Copier) latest() *flight {
	if len(c.built) > 0 {
		return &c.built[len(c.built)-1]
	}
	return c.lastSent()
}

// lastSent is latest among those that have been sent.
func (c *Copier) lastSent() *flight {
	switch {
	case len(c.flights) > 0:
		return &c.flights[len(c.flights)-1]
	case c.train.isOpen():
		return &c.train.flight
	}
	return nil
}

// frontier returns the sequence and source offset after all that has left the queue.
func (c *Copier) frontier() (sequence, source int64) {
	if f := c.latest(); f != nil {
		return f.sequence, f.source
	}
	return c.acked.Sequence, c.acked.Source
}

// passDropped moves the frontier over spans that have nothing to send.
func (c *Copier) passDropped() {
	for (!c.taskRunning || c.announcing) && c.head < len(c.queue) && !c.queue[c.head].Keep && c.fits(c.queue[c.head]) {
		c.pass(c.queue[c.head].To)
	}
}

func (c *Copier) pass(offset int64) {
	c.consume(offset)
	if f := c.latest(); f != nil {
		f.source = offset
	} else {
		c.acked.Source = offset
	}
}

// consume takes everything before a source offset off the queue.
func (c *Copier) consume(offset int64) {
	for ; c.head < len(c.queue) && c.queue[c.head].To <= offset; c.head++ {
		c.queuedBytes -= len(c.queue[c.head].Batch)
		c.queue[c.head] = queuedSpan{}
	}
	if c.head < len(c.queue) {
		c.queue[c.head].From = max(c.queue[c.head].From, offset)
	}
}
