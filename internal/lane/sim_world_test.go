package lane_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// brokenRule makes the world behave as if kferry did not follow one of its rules.
type brokenRule string

const (
	ruleA   brokenRule = "A"
	ruleB   brokenRule = "B"
	ruleE   brokenRule = "E"
	ruleF   brokenRule = "F"
	ruleG   brokenRule = "G"
	ruleH   brokenRule = "H"
	acksOne brokenRule = "acks=all"
)

// world is one lane with its two partitions, its journal and three workers.
type world struct {
	rand    *rand.Rand
	step    int
	now     time.Time
	source  *modelSource
	target  *modelTarget
	log     *modelJournal
	workers []*worker
	owner   *worker

	connections  []*connection
	heldUp       []*connection
	markerWrites []*markerWrite
	claims       []claimBy
	looks        []int // the steps at which a resume noted the target's end
	issued       int64 // producer ids
	targetReads  int

	broken                 brokenRule
	splitBrain             bool // every worker believes that it holds the lease
	brainWasSplit          bool
	fixedFetchSize         int
	aheadBytes, trainBytes int
	history                bool // records are written with old timestamps
	writeOnly              bool
	identical              bool // offsets are to be
	undisturbed            bool // by other writers and filters
	heldMarkers            []*markerWrite
	drewTheSame            bool // two turns did, for their first markers
	filtersDiffered        bool // so one worker may have padded what another copied
	sourceLacksID          bool
	targetLacksID          bool
	inherited              *int64
	logChanged             bool // by retention, compaction or truncation on either side, or by several owners at once
}

type claimBy struct {
	journal.Chain
	turn *turn
}

func newWorld(seed uint64) *world {
	w := &world{
		rand: rand.New(rand.NewPCG(seed, 0)), now: time.UnixMilli(1_800_000_000_000),
		source: newModelSource(), target: &modelTarget{}, log: &modelJournal{state: journal.NewState()},
	}
	for range 3 {
		w.workers = append(w.workers, &worker{world: w})
	}
	w.owner = w.workers[0]
	return w
}

func (w *world) fetchSize() int { return cmp.Or(w.fixedFetchSize, 1+w.rand.IntN(6)) }

func (w *world) write(producer int64, count int) {
	at := w.now
	if w.history {
		at = at.Add(-30 * 24 * time.Hour)
	}
	w.source.write(producer, count, at.UnixMilli())
}

// deliver lets the brokers finish all that has been sent to them.
func (w *world) deliver() {
	for len(w.log.writes) > 0 {
		w.log.land(w.log.writes[0])
	}
	for w.markerWrites, w.heldMarkers = append(w.markerWrites, w.heldMarkers...), nil; len(w.markerWrites) > 0; {
		w.serveMarker(w.markerWrites[0])
		w.target.watermark = w.target.end
	}
	for _, c := range w.connections {
		w.serveAll(c)
	}
	w.connections = slices.DeleteFunc(w.connections, func(c *connection) bool {
		return !slices.ContainsFunc(w.workers, func(k *worker) bool { return k.turn != nil && k.turn.conn == c })
	})
}

func (w *world) serveAll(c *connection) {
	for c.busy() {
		w.step++
		c.serve(w.target, w.step, w.broken != acksOne)
		w.target.watermark = w.target.end
	}
}

// holdUp takes a worker's requests off the network, and lets it time out.
func (w *world) holdUp(k *worker) {
	if k.turn == nil || k.turn.conn == nil || len(k.turn.conn.requests) == 0 {
		return
	}
	w.heldUp = append(w.heldUp, &connection{leader: k.turn.conn.leader, requests: k.turn.conn.requests})
	k.turn.conn.requests = nil
	k.timeOut()
}

// releaseExpected delivers held requests that carry the sequence after that of the target's last batch.
// Mostly it waits until that batch is a later chain's.
func (w *world) releaseExpected() {
	if len(w.target.batches) == 0 {
		return
	}
	last := w.target.batches[len(w.target.batches)-1]
	for _, c := range w.heldUp {
		if c.busy() && c.requests[0].sequence == last.lastSequence()+1 && (c.requests[0].chain < last.chain || w.chance(8)) {
			w.serveAll(c)
		}
	}
}

// round gives a worker one go at everything, and delivers nothing.
func (w *world) round(k *worker) {
	w.step++
	k.advance()
	k.fetch()
	k.send()
	k.receive()
}

var errStuck = errors.New("no progress")

// drain runs one worker, free of faults, until it has copied all there is.
func (w *world) drain(k *worker) error {
	w.owner, w.splitBrain, k.frozen = k, false, false
	for range 50000 {
		w.deliver()
		w.target.watermark = w.target.end
		w.round(k)
		if c := k.copier(); c != nil && !k.turn.view.fenced() && k.turn.next == nil && c.InFlight() == 0 && !c.Ready(w.now) && c.Progress().Source == w.source.end {
			return nil
		}
	}
	return fmt.Errorf("%w: the last turn ended with %w", errStuck, k.lastErr)
}

func (w *world) close() {
	for _, k := range w.workers {
		k.crash()
	}
}

var (
	errLoss      = errors.New("loss")
	errDuplicate = errors.New("duplicate")
)

// checkComplete holds the target against the source's committed records. A gap excuses a record only
// if it is on record and had a cause.
func (w *world) checkComplete() error {
	copied := w.target.copied()
	for _, id := range copied {
		if !w.source.all[id].committed {
			return fmt.Errorf("record %d was copied and never committed", id)
		}
	}
	losses := w.log.state.Losses()
	for _, r := range w.source.all {
		if !r.committed || r.excused || r.echo || r.marked || slices.Contains(copied, r.id) {
			continue
		}
		if r.offset < w.source.start && w.source.stale != nil {
			continue // retention took the leader epochs too, so nothing can show that its offset was used twice
		}
		if !slices.ContainsFunc(losses, func(l journal.Loss) bool {
			caused := l.Reason == journal.Deleted && r.offset < w.source.start || l.Reason == journal.Skipped ||
				l.Reason == journal.Refused && w.target.poison(r.id)
			return caused && l.Lane.TopicID.Matches(r.topicID) && l.First <= r.offset && r.offset <= l.Last
		}) {
			return fmt.Errorf("%w of record %d at source offset %d", errLoss, r.id, r.offset)
		}
	}
	return nil
}

func (w *world) checkOnce() error {
	copied := w.target.copied()
	for i := 1; i < len(copied); i++ {
		if copied[i] <= copied[i-1] {
			return fmt.Errorf("%w or disorder: record %d follows %d", errDuplicate, copied[i], copied[i-1])
		}
	}
	return nil
}

// checkDuplicatesOnRecord requires an event for one of the two places of each record that the target holds
// twice. Nothing is promised where the lane cannot see, or does not look: see the manual.
func (w *world) checkDuplicatesOnRecord() error {
	if w.brainWasSplit || slices.ContainsFunc(w.target.batches, func(b *targetBatch) bool { return b.producer == batch.NoProducer || b.removed }) {
		return nil
	}
	onRecord := w.duplicatesOnRecord()
	unrecorded := map[int]int64{}
	for _, b := range w.target.batches {
		for i, id := range b.ids {
			offset := b.base + int64(i)
			if b.sender == nil || onRecord(offset) || w.source.all[id].excused {
				continue
			}
			if first, twice := unrecorded[id]; twice {
				return fmt.Errorf("%w: record %d is at target offsets %d and %d, and neither is on record", errDuplicate, id, first, offset)
			}
			unrecorded[id] = offset
		}
	}
	return nil
}

// duplicatesOnRecord returns whether the journal has a target offset as a duplicate's.
func (w *world) duplicatesOnRecord() func(offset int64) bool {
	losses := w.log.state.Losses()
	return func(offset int64) bool {
		return slices.ContainsFunc(losses, func(l journal.Loss) bool {
			return (l.Reason == journal.Duplicated || l.Reason == journal.PossiblyDuplicated) && l.First <= offset && offset <= l.Last
		})
	}
}

func (w *world) checkNoDuplicateOnRecord() error {
	for _, loss := range w.log.state.Losses() {
		if loss.Reason == journal.Duplicated || loss.Reason == journal.PossiblyDuplicated {
			return fmt.Errorf("%s is on record for target offsets %d to %d, and nothing was copied twice", loss.Reason, loss.First, loss.Last)
		}
	}
	return nil
}

// isLate reports whether a batch landed after a later chain had been placed without it.
func (w *world) isLate(b *targetBatch) bool {
	return b.sender != nil && slices.ContainsFunc(w.claims, func(c claimBy) bool {
		return c.Number > b.chain && c.turn != b.sender && c.turn.scanned < b.appended &&
			slices.ContainsFunc(w.target.batches, func(later *targetBatch) bool { return later.sender != nil && later.chain >= c.Number })
	})
}

// mayDuplicate reports whether one of the three cases that the manual names has come about.
func (w *world) mayDuplicate() bool {
	lateWrite := slices.ContainsFunc(w.target.batches, w.isLate)
	overtaken := slices.ContainsFunc(w.target.batches, func(b *targetBatch) bool {
		return b.sender != nil && slices.ContainsFunc(w.looks, func(look int) bool { return b.sent < look && look < b.appended })
	})
	return lateWrite || overtaken && w.target.metForget || w.target.metGap || w.logChanged
}

// numberOf returns the number of the chain that a batch belongs to.
func (w *world) numberOf(b *targetBatch) int64 {
	at := slices.IndexFunc(w.claims, func(c claimBy) bool { return c.Producer == b.producer && c.Epoch == b.epoch })
	if at < 0 {
		return int64(b.epoch) // a script wrote the claim
	}
	return w.claims[at].Number
}
