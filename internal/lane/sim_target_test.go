package lane_test

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/test/batches"
)

type targetBatch struct {
	base     int64
	producer int64
	epoch    int16
	sequence int32
	fence    int32 // of a marker
	ids      []int
	// stateEpoch is the producer's epoch on the broker once the batch was appended.
	stateEpoch int16
	timestamps []int64

	silent    bool  // sent with acks=0
	old       bool  // by its timestamps, when it was sent
	sender    *turn // nil for another writer's
	chain     int64
	sent      int  // the simulation's step
	appended  int  // likewise
	removed   bool // by retention or compaction
	forgotten bool // it is no longer part of the producer state
}

func (b *targetBatch) end() int64 { return b.base + int64(len(b.ids)) }
func (b *targetBatch) lastSequence() int32 {
	return (b.sequence + int32(len(b.ids)) - 1) & math.MaxInt32
}

func (b *targetBatch) records() (records []batch.Record) {
	for i, id := range b.ids {
		records = append(records, batch.Record{Offset: b.base + int64(i), Timestamp: b.timestamps[i], Value: binary.AppendUvarint(nil, uint64(id))})
	}
	return records
}

func (b *targetBatch) bytes() batch.Batch {
	if batch.IsPadding(b.producer) {
		return batches.Marker(b.base, 0, b.producer, true)
	}
	return batches.Build(batches.Spec{BaseOffset: b.base, Stamp: batch.Stamp{Producer: b.producer, Epoch: b.epoch, Sequence: int64(b.sequence)}}, b.records())
}

func (b *targetBatch) follows(old *targetBatch) bool {
	return old.producer == b.producer && old.epoch == b.epoch && old.lastSequence()+1 == b.sequence
}

// epochRule is how a broker treats the epochs of one producer id.
type epochRule int

const (
	// fencing is Apache Kafka's: a batch of an older epoch is refused.
	fencing epochRule = iota
	// sharedSequences is Redpanda's: a newer epoch resets the sequences, and an older one is judged by them.
	sharedSequences
	// separateSequences is that of Redpanda's earlier releases: each epoch is a producer of its own.
	separateSequences
)

// modelTarget is a target partition with idempotent producers.
type modelTarget struct {
	batches        []*targetBatch
	start, end     int64
	watermark      int64
	leader         int
	maxRecords     int // stands in for a size limit that kferry cannot see coming; 0 for none
	poison         func(id int) bool
	epochs         epochRule
	refuses        bool // the next batch, as when it has too few replicas for a moment
	metForget      bool // a write met a broker that had forgotten the producer
	forgetsMarkers bool
	forgotMarkers  bool
	metGap         bool // and was taken although the batch before it had not been, where a real broker would have remembered
}

// remembered returns the last five batches that the broker judges a producer's next one by, newest first.
func (t *modelTarget) remembered(producer int64, epoch int16) (recent []*targetBatch) {
	for _, b := range slices.Backward(t.batches) {
		if b.producer != producer || b.forgotten || t.epochs == separateSequences && b.epoch != epoch {
			continue
		}
		if len(recent) == 5 || len(recent) > 0 && b.stateEpoch != recent[0].stateEpoch {
			break
		}
		recent = append(recent, b)
	}
	return recent
}

var errRefused = errors.New("refused")

// produce returns the batch that an acknowledgement has to wait for, or why there is none.
func (t *modelTarget) produce(b *targetBatch) (*targetBatch, lane.Failure) {
	if t.maxRecords > 0 && len(b.ids) > t.maxRecords {
		return nil, lane.TooLarge
	}
	if t.poison != nil && slices.ContainsFunc(b.ids, t.poison) {
		return nil, lane.Invalid
	}
	recent := t.remembered(b.producer, b.epoch)
	b.stateEpoch = b.epoch
	if t.epochs == sharedSequences && len(recent) > 0 {
		b.stateEpoch = max(b.epoch, recent[0].stateEpoch)
	}
	for _, old := range recent {
		if old.stateEpoch == b.stateEpoch && old.sequence == b.sequence && len(old.ids) == len(b.ids) {
			return old, 0 // the content is not compared
		}
	}
	switch {
	case b.producer < 0:
	case len(recent) == 0:
		t.metForget = t.metForget || slices.ContainsFunc(t.batches, func(old *targetBatch) bool { return old.producer == b.producer })
		t.metGap = t.metGap || b.sequence > 0 && !slices.ContainsFunc(t.batches, b.follows) && !t.endsOld(b.producer)
	case b.stateEpoch < recent[0].stateEpoch, b.stateEpoch > recent[0].stateEpoch && b.sequence != 0,
		b.stateEpoch == recent[0].stateEpoch && b.sequence != (recent[0].lastSequence()+1)&math.MaxInt32:
		return nil, lane.OutOfSequence
	}
	b.base = t.end
	t.batches, t.end = append(t.batches, b), b.end()
	return b, 0
}

func (t *modelTarget) endsOld(producer int64) bool {
	for _, b := range slices.Backward(t.batches) {
		if b.producer == producer {
			return b.old
		}
	}
	return false
}

func (t *modelTarget) writeForeign(count int) {
	t.produce(&targetBatch{producer: batch.NoProducer, ids: slices.Repeat([]int{-1}, count), timestamps: make([]int64, count)})
}

// elect makes a leader that has the batches before an offset. A clean election keeps the watermark's.
func (t *modelTarget) elect(keepBefore int64) {
	t.leader++
	for n := len(t.batches) - 1; n >= 0 && t.batches[n].base >= keepBefore; n-- {
		t.batches, t.end = t.batches[:n], t.batches[n].base
	}
	t.watermark = min(t.watermark, t.end)
}

func (t *modelTarget) forget() {
	for _, b := range t.batches {
		// A marker is dated by the broker, so it is remembered for a day however old the records are.
		if !batch.IsPadding(b.producer) || t.forgetsMarkers {
			b.forgotten, t.forgotMarkers = true, t.forgotMarkers || batch.IsPadding(b.producer)
		}
	}
}

func (t *modelTarget) deleteBefore(offset int64) {
	for _, b := range t.batches {
		if b.end() <= min(offset, t.watermark) {
			b.removed, t.start = true, max(t.start, b.end())
		}
	}
}

// copied returns the ids of the records that were ever committed on the target, in order.
func (t *modelTarget) copied() (ids []int) {
	for _, b := range t.batches {
		if b.sender != nil {
			ids = append(ids, b.ids...)
		}
	}
	return ids
}

func decodeBatch(b batch.Batch) *targetBatch {
	decoded := &targetBatch{producer: b.ProducerID(), epoch: b.ProducerEpoch(), sequence: b.BaseSequence()}
	var packer batch.Packer
	err := packer.Records(b, func(r batch.Record) bool {
		if r.Offset != int64(len(decoded.ids)) {
			panic("a batch was sent with holes or a base offset")
		}
		id, _ := binary.Uvarint(r.Value)
		decoded.ids, decoded.timestamps = append(decoded.ids, int(id)), append(decoded.timestamps, r.Timestamp)
		return true
	})
	if err != nil || b.Transactional() || b.Control() {
		panic("a batch was sent that a broker would refuse")
	}
	return decoded
}

// targetView is the target as one turn sees it.
type targetView struct {
	*turn
	leader int
}

func (v targetView) call() error {
	if err := v.pause(); err != nil {
		return err
	}
	if v.target.leader != v.leader {
		return errFenced
	}
	return nil
}

func (v targetView) Settle(context.Context) (batch.Bounds, error) {
	err := v.call()
	end := v.target.end
	v.scanned, v.looks = v.step, append(v.looks, v.step)
	for err == nil && v.target.watermark < end {
		err = v.call()
	}
	return batch.Bounds{Start: v.target.start, End: end}, err
}

func (v targetView) Producers(context.Context) (states []batch.ProducerState, err error) {
	if err = v.readable(); err != nil {
		return nil, err
	}
	for _, b := range v.target.batches {
		if b.sender == nil || b.forgotten {
			continue
		}
		states = slices.DeleteFunc(states, func(p batch.ProducerState) bool {
			return p.ID == b.producer && (v.target.epochs != separateSequences || p.Epoch == b.epoch)
		})
		states = append(states, batch.ProducerState{ID: b.producer, Epoch: b.stateEpoch, LastSequence: b.lastSequence()})
	}
	return states, nil
}

func (v targetView) readable() error {
	if v.writeOnly {
		return batch.ErrUnreadable
	}
	return v.call()
}

func (v targetView) Read(_ context.Context, offset int64) (batch.Fetch, error) {
	if err := v.readable(); err != nil {
		return batch.Fetch{}, err
	}
	if offset < v.target.start {
		return batch.Fetch{}, errOutOfRange
	}
	v.targetReads++
	fetch, left := batch.Fetch{Offset: offset, End: v.target.watermark}, v.fetchSize()
	for _, b := range v.target.batches {
		if b.end() > offset && b.end() <= fetch.End && !b.removed && left > 0 {
			fetch.Data = append(fetch.Data, b.bytes()...)
			left--
		}
	}
	return fetch, nil
}

// connection carries one turn's batches to one leader, which serves them one by one. What is on it
// may still arrive after the sender has given up or died.
type connection struct {
	leader    int
	requests  []*targetBatch
	waiting   *targetBatch // for replicas
	replies   []reply
	closed    bool // by the broker, after it refused a silent batch
	staysOpen bool // the broker does not do that
}

type reply struct {
	offset  int64
	silent  bool
	failed  bool
	failure lane.Failure
}

// serve lets the broker take one step on the connection.
func (c *connection) serve(t *modelTarget, step int, acksAll bool) {
	switch {
	case c.waiting != nil && c.leader != t.leader:
		c.waiting, c.replies = nil, append(c.replies, reply{failed: true})
	case c.waiting != nil:
		if t.watermark >= c.waiting.end() || !acksAll {
			c.waiting, c.replies = nil, append(c.replies, reply{offset: c.waiting.base})
		}
	case len(c.requests) > 0:
		b, failure := c.requests[0], lane.Unknown
		c.requests, b.appended = c.requests[1:], step
		if c.leader == t.leader && !c.closed && !t.refuses {
			c.waiting, failure = t.produce(b)
		}
		t.refuses = false
		switch {
		case b.silent && (c.waiting != nil || c.staysOpen):
			c.waiting, c.replies = nil, append(c.replies, reply{silent: true})
		case b.silent:
			c.closed, c.replies = true, append(c.replies, reply{failed: true})
		case c.waiting == nil:
			c.replies = append(c.replies, reply{failed: true, failure: failure})
		}
	}
}

func (c *connection) busy() bool { return c.waiting != nil || len(c.requests) > 0 }

// lane names the lane by the ids that the brokers give at present.
func (w *world) lane() journal.Lane {
	id := journal.Lane{Topic: "t", TopicID: w.source.topicID, Target: "A.t", TargetID: topicid.ID{0xff}}
	if w.sourceLacksID {
		id.TopicID = topicid.ID{}
	}
	if w.targetLacksID {
		id.TargetID = topicid.ID{}
	}
	return id
}
