package lane_test

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/kferry/kferry/internal/batch"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
)

type targetBatch struct {
	base     int64
	producer int64
	epoch    int16
	sequence int32
	ids      []int
	stamped  int64 // its highest timestamp

	sender    *turn // nil for another writer's
	chain     int64
	appended  int  // the simulation's step
	removed   bool // by retention or compaction
	forgotten bool // it is no longer part of the producer state
}

func (b *targetBatch) end() int64 { return b.base + int64(len(b.ids)) }
func (b *targetBatch) lastSequence() int32 {
	return (b.sequence + int32(len(b.ids)) - 1) & math.MaxInt32
}

// modelTarget is a target partition that treats idempotent producers as Apache Kafka does.
type modelTarget struct {
	batches    []*targetBatch
	start, end int64
	watermark  int64
	leader     int
	maxRecords int // stands in for a size limit that kferry cannot see coming; 0 for none
	poison     func(id int) bool
	metForget  bool // a write met a broker that had forgotten the producer
}

// remembered returns a producer's last five batches of its last epoch, newest first.
func (t *modelTarget) remembered(producer int64) (recent []*targetBatch) {
	for _, b := range slices.Backward(t.batches) {
		if b.producer != producer || b.forgotten {
			continue
		}
		if len(recent) == 5 || len(recent) > 0 && b.epoch != recent[0].epoch {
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
	recent := t.remembered(b.producer)
	for _, old := range recent {
		if old.epoch == b.epoch && old.sequence == b.sequence && len(old.ids) == len(b.ids) {
			return old, 0 // the content is not compared
		}
	}
	switch {
	case b.producer < 0:
	case len(recent) == 0:
		t.metForget = t.metForget || slices.ContainsFunc(t.batches, func(old *targetBatch) bool { return old.producer == b.producer })
	case b.epoch < recent[0].epoch, b.epoch > recent[0].epoch && b.sequence != 0,
		b.epoch == recent[0].epoch && b.sequence != (recent[0].lastSequence()+1)&math.MaxInt32:
		return nil, lane.OutOfSequence
	}
	b.base = t.end
	t.batches, t.end = append(t.batches, b), b.end()
	return b, 0
}

func (t *modelTarget) writeForeign(count int) {
	t.produce(&targetBatch{producer: batch.NoProducer, ids: slices.Repeat([]int{-1}, count)})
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
		b.forgotten = true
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
	decoded := &targetBatch{producer: b.ProducerID(), epoch: b.ProducerEpoch(), sequence: b.BaseSequence(), stamped: b.MaxTimestamp()}
	var packer batch.Packer
	err := packer.Records(b, func(r batch.Record) bool {
		if r.Offset != int64(len(decoded.ids)) {
			panic("a batch was sent with holes or a base offset")
		}
		id, _ := binary.Uvarint(r.Value)
		decoded.ids = append(decoded.ids, int(id))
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

func (v targetView) Settle(context.Context) (lane.Bounds, error) {
	err := v.call()
	end := v.target.end
	v.scanned = v.step
	for err == nil && v.target.watermark < end {
		err = v.call()
	}
	return lane.Bounds{Start: v.target.start, End: end}, err
}

func (v targetView) Producers(context.Context) (states []lane.ProducerState, err error) {
	if err = v.readable(); err != nil {
		return nil, err
	}
	for _, p := range v.log.state.Producers() {
		if recent := v.target.remembered(p.ID); len(recent) > 0 {
			states = append(states, lane.ProducerState{ID: p.ID, Epoch: recent[0].epoch, LastSequence: recent[0].lastSequence()})
		}
	}
	return states, nil
}

func (v targetView) readable() error {
	if v.writeOnly {
		return lane.ErrUnreadable
	}
	return v.call()
}

func (v targetView) Read(_ context.Context, offset int64) (lane.Fetch, error) {
	if err := v.readable(); err != nil {
		return lane.Fetch{}, err
	}
	if offset < v.target.start {
		return lane.Fetch{}, errOutOfRange
	}
	v.targetReads++
	fetch, left := lane.Fetch{Offset: offset, End: v.target.watermark}, v.fetchSize()
	for _, b := range v.target.batches {
		if b.end() > offset && b.end() <= fetch.End && !b.removed && left > 0 {
			spec := batch.Spec{BaseOffset: b.base, Stamp: batch.Stamp{Producer: b.producer, Epoch: b.epoch, Sequence: int64(b.sequence)}}
			fetch.Data = append(fetch.Data, batch.Build(spec, slices.Repeat([]batch.Record{{Timestamp: b.stamped}}, len(b.ids)))...)
			left--
		}
	}
	return fetch, nil
}

// connection carries one turn's batches to one leader, which serves them one by one. What is on it
// may still arrive after the sender has given up or died.
type connection struct {
	leader   int
	requests []*targetBatch
	waiting  *targetBatch // for replicas
	replies  []reply
}

type reply struct {
	offset  int64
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
		if c.requests, b.appended = c.requests[1:], step; c.leader == t.leader {
			c.waiting, failure = t.produce(b)
		}
		if c.waiting == nil {
			c.replies = append(c.replies, reply{failed: true, failure: failure})
		}
	}
}

func (c *connection) busy() bool { return c.waiting != nil || len(c.requests) > 0 }

func laneOf(source *modelSource) journal.Lane {
	return journal.Lane{Topic: "t", TopicID: source.topicID, Target: "A.t", TargetID: journal.TopicID{0xff}}
}
