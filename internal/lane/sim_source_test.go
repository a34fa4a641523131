package lane_test

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/test/batches"
)

const (
	plainProducer = 1
	echoProducer  = 2 // some workers drop its batches
	txnProducerA  = 3
	txnProducerB  = 4

	markHeader = "m"
)

// record is a source record and its fate. Its id is its value, and ids rise in the order written.
type record struct {
	id      int
	offset  int64
	topicID topicid.ID
	echo    bool
	marked  bool // it has the header for which a transform drops it

	committed bool // at some time
	excused   bool // it need not be copied: it was aborted at some time, truncated or compacted away
}

type sourceBatch struct {
	base, last int64
	epoch      int32
	producer   int64
	records    []*record
	timestamp  int64
	marker     bool
	commits    bool
}

func (b sourceBatch) transactional() bool { return b.producer >= txnProducerA }

func (b sourceBatch) bytes() batch.Batch {
	if b.marker {
		return batches.Marker(b.base, b.epoch, b.producer, b.commits)
	}
	var records []batch.Record
	for _, r := range b.records {
		record := batch.Record{Offset: r.offset, Timestamp: b.timestamp, Value: binary.AppendUvarint(nil, uint64(r.id))}
		if r.marked {
			record.Headers = []batch.Header{{Key: markHeader}}
		}
		records = append(records, record)
	}
	return batches.Build(batches.Spec{
		BaseOffset: b.base, LastOffset: b.last, LeaderEpoch: b.epoch, MaxTimestamp: b.timestamp,
		Stamp: batch.Stamp{Producer: b.producer}, Transactional: b.transactional(),
	}, records)
}

type epochStart struct {
	epoch  int32
	offset int64
}

// replica is what one source broker has on disk.
type replica struct {
	batches []sourceBatch
	epochs  []epochStart
	end     int64
}

// modelSource is a source partition as Kafka keeps it.
type modelSource struct {
	replica
	stale   *replica // an out-of-sync replica, which an unclean election can bring back
	topicID topicid.ID
	epoch   int32
	start   int64
	all     []*record
	marks   bool // some records
}

func newModelSource() *modelSource {
	s := &modelSource{}
	s.recreate()
	return s
}

func (s *modelSource) recreate() {
	for _, r := range s.all {
		r.excused = true
	}
	*s = modelSource{topicID: topicid.ID{s.topicID[0] + 1}, all: s.all, marks: s.marks, replica: replica{epochs: []epochStart{{}}}}
}

func (s *modelSource) write(producer int64, count int, timestamp int64) {
	b := sourceBatch{base: s.end, last: s.end + int64(count) - 1, epoch: s.epoch, producer: producer, timestamp: timestamp}
	for ; s.end <= b.last; s.end++ {
		r := &record{id: len(s.all), offset: s.end, topicID: s.topicID, echo: producer == echoProducer, committed: !b.transactional()}
		r.marked = s.marks && (r.id%7 < 2 || r.id%5 == 0)
		s.all, b.records = append(s.all, r), append(b.records, r)
	}
	s.batches = append(s.batches, b)
}

// finish ends a producer's transaction, if it has one open.
func (s *modelSource) finish(producer int64, commits bool) {
	_, open := s.transactions()
	first, ok := open[producer]
	if !ok {
		return
	}
	for _, b := range s.batches {
		for _, r := range b.records {
			if b.producer == producer && b.base >= first {
				r.committed, r.excused = r.committed || commits, r.excused || !commits
			}
		}
	}
	s.batches = append(s.batches, sourceBatch{base: s.end, last: s.end, epoch: s.epoch, producer: producer, marker: true, commits: commits})
	s.end++
}

type abortedRange struct {
	batch.Aborted
	marker int64
}

func (s *modelSource) transactions() (aborted []abortedRange, open map[int64]int64) {
	open = map[int64]int64{}
	for _, b := range s.batches {
		first, inside := open[b.producer]
		switch {
		case b.marker && inside && !b.commits:
			aborted = append(aborted, abortedRange{batch.Aborted{Producer: b.producer, FirstOffset: first}, b.base})
			fallthrough
		case b.marker:
			delete(open, b.producer)
		case b.transactional() && !inside:
			open[b.producer] = b.base
		}
	}
	return aborted, open
}

func (s *modelSource) stableEnd() int64 {
	end := s.end
	_, open := s.transactions()
	for _, first := range open {
		end = min(end, first)
	}
	return max(end, s.start)
}

func (s *modelSource) elect() {
	s.epoch++
	s.epochs = slices.DeleteFunc(slices.Clone(s.epochs), func(e epochStart) bool { return e.offset >= s.end })
	s.epochs = append(s.epochs, epochStart{s.epoch, s.end})
}

// truncate elects a leader that lacks the batches from an offset on. The old one keeps them.
func (s *modelSource) truncate(offset int64) {
	next := replica{epochs: s.epochs, end: s.end}
	for _, b := range s.batches {
		if b.base < max(offset, s.start) {
			next.batches = append(next.batches, b)
		} else {
			next.end = min(next.end, b.base)
		}
	}
	s.electUnclean(next)
}

func (s *modelSource) electUnclean(next replica) {
	if next.end < s.start {
		return
	}
	for _, b := range s.batches {
		for _, r := range b.records {
			r.excused = r.excused || !slices.ContainsFunc(next.batches, func(kept sourceBatch) bool { return slices.Contains(kept.records, r) })
		}
	}
	old := s.replica
	s.replica, s.stale = next, &old
	s.elect()
}

func (s *modelSource) deleteBefore(offset int64) { s.start = max(s.start, min(offset, s.stableEnd())) }

// compact removes aborted records and those that drop picks, then empty batches and spent markers.
func (s *modelSource) compact(drop func(*record) bool) {
	aborted, _ := s.transactions()
	stable, hasData := s.stableEnd(), map[int64]bool{}
	var kept []sourceBatch
	for i, b := range s.batches {
		keep := b.last >= stable || i == len(s.batches)-1
		if b.marker {
			keep, hasData[b.producer] = keep || hasData[b.producer], false
		} else {
			wasAborted := slices.ContainsFunc(aborted, func(a abortedRange) bool {
				return a.Producer == b.producer && a.FirstOffset <= b.base && b.base < a.marker
			})
			b.records = slices.DeleteFunc(slices.Clone(b.records), func(r *record) bool {
				gone := b.last < stable && (wasAborted || drop(r))
				r.excused = r.excused || gone
				return gone
			})
			keep = keep || len(b.records) > 0
			hasData[b.producer] = hasData[b.producer] || keep
		}
		if keep {
			kept = append(kept, b)
		}
	}
	s.batches = kept
}

// compactLast thins the batch that has just been written, which nobody can have read.
func (s *modelSource) compactLast(drop func(*record) bool) {
	last := &s.batches[len(s.batches)-1]
	last.records = slices.DeleteFunc(last.records, func(r *record) bool {
		r.excused = drop(r)
		return r.excused
	})
}

var (
	errFenced     = errors.New("the leader has changed")
	errOutOfRange = errors.New("offset out of range")
)

func (s *modelSource) fetch(offset int64, committed bool, maxBatches int, encode func(from int64, b sourceBatch) []byte) (batch.Fetch, error) {
	if offset < s.start || offset > s.end {
		return batch.Fetch{}, errOutOfRange
	}
	fetch := batch.Fetch{Offset: offset, End: s.end}
	if committed {
		fetch.End = s.stableEnd()
		aborted, _ := s.transactions()
		for _, a := range aborted {
			if a.marker >= offset {
				fetch.Aborted = append(fetch.Aborted, a.Aborted)
			}
		}
	}
	for _, b := range s.batches {
		if b.last >= offset && b.last < fetch.End && maxBatches > 0 {
			fetch.Data, offset = append(fetch.Data, encode(offset, b)...), b.last+1
			maxBatches--
		}
	}
	return fetch, nil
}

func (s *modelSource) epochEnd(epoch int32) (int32, int64) {
	known := epoch // as Kafka answers for one older than all it knows
	for _, e := range s.epochs {
		if e.epoch > epoch {
			if e.offset <= s.start {
				return epoch, s.start // retention has trimmed the epoch cache
			}
			return known, e.offset
		}
		known = e.epoch
	}
	return known, s.end
}

// sourceView is the source as one turn sees it.
type sourceView struct {
	*turn
	topicID topicid.ID
	epoch   int32
}

func (v sourceView) fenced() bool {
	return v.source.topicID != v.topicID || v.source.epoch != v.epoch && v.broken != ruleA
}

func (v sourceView) call() error {
	if err := v.pause(); err != nil {
		return err
	}
	if v.fenced() {
		return errFenced
	}
	return nil
}

func (v sourceView) LeaderEpoch() int32 {
	if v.broken == ruleA {
		return 0
	}
	return v.epoch
}

func (v sourceView) Bounds(context.Context) (batch.Bounds, error) {
	err := v.call()
	return batch.Bounds{Start: v.source.start, End: v.source.end}, err
}

func (v sourceView) EpochEnd(_ context.Context, epoch int32) (int32, int64, error) {
	err := v.call()
	known, end := v.source.epochEnd(epoch)
	return known, end, err
}

func (v sourceView) Read(_ context.Context, offset int64) (batch.Fetch, error) {
	if err := v.call(); err != nil {
		return batch.Fetch{}, err
	}
	return v.source.fetch(offset, false, v.fetchSize(), v.encode)
}

func (v sourceView) fetchCommitted(_ context.Context, offset int64) (batch.Fetch, error) {
	if err := v.call(); err != nil {
		return batch.Fetch{}, err
	}
	return v.source.fetch(offset, true, v.fetchSize(), v.encode)
}

// encode also breaks rules, by hiding from the lane what it would need to follow them.
func (v sourceView) encode(from int64, b sourceBatch) []byte {
	if v.broken == ruleA {
		b.epoch = 0
	}
	if v.broken != ruleF || b.marker {
		return b.bytes()
	}
	// Each hole becomes a stray marker, which nobody counts.
	var data []byte
	for offset := from; offset <= b.last; offset++ {
		one := sourceBatch{base: offset, last: offset, epoch: b.epoch, producer: 99, marker: true, commits: true}
		if at := slices.IndexFunc(b.records, func(r *record) bool { return r.offset == offset }); at >= 0 {
			one = sourceBatch{base: offset, last: offset, epoch: b.epoch, producer: b.producer, records: b.records[at : at+1], timestamp: b.timestamp}
		}
		data = append(data, one.bytes()...)
	}
	return data
}
