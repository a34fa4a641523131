package verify

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/test/batches"
)

const (
	ourProducer  = 7
	echoProducer = 8
	userProducer = 9
)

// modelLog is a partition whose records can be removed one by one.
type modelLog struct {
	batches    []*modelBatch
	aborted    []batch.Aborted
	start, end int64
}

type modelBatch struct {
	spec    batches.Spec
	records []batch.Record
	marker  batch.Batch
}

func (l *modelLog) append(spec batches.Spec, records []batch.Record) *modelBatch {
	spec.BaseOffset, spec.LastOffset = l.end, l.end+int64(len(records))-1
	b := &modelBatch{spec: spec, records: slices.Clone(records)}
	for i := range b.records {
		b.records[i].Offset = l.end + int64(i)
	}
	l.batches, l.end = append(l.batches, b), spec.LastOffset+1
	return b
}

func (l *modelLog) compact(random *rand.Rand) {
	share := random.Float64()
	for _, b := range l.batches {
		b.records = slices.DeleteFunc(b.records, func(batch.Record) bool { return random.Float64() < share })
	}
}

func (l *modelLog) record(offset int64) *batch.Record {
	for _, b := range l.batches {
		if at := slices.IndexFunc(b.records, func(r batch.Record) bool { return r.Offset == offset }); at >= 0 && offset >= l.start {
			return &b.records[at]
		}
	}
	return nil
}

// log gives three batches a fetch.
func (l *modelLog) log() log {
	return log{Bounds: batch.Bounds{Start: l.start, End: l.end}, fetch: func(_ context.Context, offset int64, committed bool) (batch.Fetch, error) {
		fetch, fetched := batch.Fetch{Offset: offset, End: l.end}, 0
		if offset < l.start || offset > l.end {
			return fetch, fmt.Errorf("offset %d is out of range", offset)
		}
		for _, b := range l.batches {
			switch {
			case b.spec.LastOffset < offset || fetched == 3:
				continue
			case b.marker != nil:
				fetch.Data = append(fetch.Data, b.marker...)
			case len(b.records) > 0:
				fetch.Data = append(fetch.Data, batches.Build(b.spec, b.records)...)
			default:
				continue
			}
			fetched++
		}
		if committed {
			fetch.Aborted = l.aborted // each transaction has a producer of its own
		}
		return fetch, nil
	}}
}

// weather is what happens to a copy, besides being made.
type weather struct {
	compactedBefore, otherWriters, repeats bool
	sourceRemovals, targetRemovals         bool
}

type pair struct{ source, target int64 }

// world is a source, a copy that is made record by record, and the journal of it.
type world struct {
	random         *rand.Rand
	source, target modelLog
	history        journal.History
	gaps           []journal.Loss
	pairs          []pair
}

// A fault changes the records of one batch on their way. It returns nil to wait for a later batch.
type fault func(records []batch.Record, targetOffset int64) []batch.Record

func newWorld(seed uint64, w weather, spoil fault) *world {
	m := &world{random: rand.New(rand.NewPCG(seed, 1))}
	due := m.produce(w)
	if w.compactedBefore {
		m.source.compact(m.random)
	}
	m.copy(due, w, spoil)
	for _, side := range []struct {
		log     *modelLog
		removes bool
	}{{&m.source, w.sourceRemovals}, {&m.target, w.targetRemovals}} {
		if side.removes && m.random.IntN(3) > 0 {
			side.log.compact(m.random)
		}
		if side.removes && m.random.IntN(2) > 0 {
			side.log.start = m.random.Int64N(side.log.end/2 + 1)
		}
	}
	return m
}

// produce fills the source, and returns the batches that are to be copied.
func (m *world) produce(w weather) (due []*modelBatch) {
	plain := m.random.IntN(3) == 0
	for n := range int64(30) {
		records := make([]batch.Record, 1+m.random.IntN(6))
		for i := range records {
			id := m.source.end + int64(i)
			if w.repeats {
				id = m.random.Int64N(3)
			}
			records[i] = batch.Record{Timestamp: 1000 + id, Key: fmt.Append(nil, id), Value: fmt.Append(nil, "v", id), Headers: []batch.Header{{Key: "h", Value: []byte{}}}}
		}
		spec := batches.Spec{Stamp: batch.Stamp{Producer: userProducer}, Codec: []batch.Codec{batch.None, batch.Snappy}[m.random.IntN(2)]}
		switch kind := m.random.IntN(6); {
		case plain || kind > 2:
			due = append(due, m.source.append(spec, records))
		case kind == 0:
			spec.Stamp.Producer = echoProducer
			m.source.append(spec, records)
		default:
			spec.Stamp.Producer, spec.Transactional = 100+n, true
			b := m.source.append(spec, records)
			if kind == 1 {
				due = append(due, b)
			} else {
				m.source.aborted = append(m.source.aborted, batch.Aborted{Producer: 100 + n, FirstOffset: b.spec.BaseOffset})
			}
			marker := m.source.append(spec, make([]batch.Record, 1))
			marker.records, marker.marker = nil, batches.Marker(marker.spec.BaseOffset, 0, 100+n, kind == 1)
		}
	}
	return due
}

func (m *world) copy(due []*modelBatch, w weather, spoil fault) {
	var at journal.Position
	var claim *journal.Claim
	point := func() {
		if n := len(claim.Points); n > 0 && claim.Points[n-1].Sequence == at.Sequence {
			claim.Points = claim.Points[:n-1]
		}
		claim.Points = append(claim.Points, journal.Point{Position: at})
	}
	begin := func(origin journal.Origin) {
		number := len(m.history.Chains) + 1
		at.Sequence, at.Target = 0, m.target.end
		m.history.Chains = append(m.history.Chains, journal.Claim{Chain: journal.Chain{
			ChainID: journal.ChainID{Number: int64(number)}, Producer: ourProducer, Epoch: int16(number), Start: at.Source, Target: at.Target,
			Filter: batch.Filter{Committed: true, Echoes: []int64{echoProducer}}, Origin: origin,
		}})
		claim = &m.history.Chains[number-1]
	}
	begin(journal.OriginStart)
	for _, b := range due {
		for left := b.records; len(left) > 0; {
			switch m.random.IntN(30) {
			case 0:
				point()
				begin("")
			case 1: // a crash, after which the resume was not sure enough to record a closing point
				begin("")
			case 2:
				at.Source = left[0].Offset
				point()
				m.gaps = append(m.gaps, journal.Loss{Reason: journal.Skipped, First: at.Source, Last: at.Source})
				at.Source, left = at.Source+1, left[1:]
				begin(journal.OriginLoss)
				point()
				continue
			case 3, 4, 5:
				point()
			}
			if w.otherWriters && m.random.IntN(3) == 0 {
				m.target.append(batches.Spec{Stamp: batch.Stamp{Producer: userProducer}}, left[:1])
			}
			sent := left
			if m.random.IntN(3) == 0 {
				sent = left[:1+m.random.IntN(len(left))]
			}
			for i, r := range sent {
				m.pairs = append(m.pairs, pair{r.Offset, m.target.end + int64(i)})
			}
			at.Source, left = sent[len(sent)-1].Offset+1, left[len(sent):]
			if spoil != nil && m.random.IntN(8) == 0 {
				if spoilt := spoil(slices.Clone(sent), m.target.end); spoilt != nil {
					sent, spoil = spoilt, nil
				}
			}
			m.target.append(batches.Spec{Stamp: batch.Stamp{Producer: ourProducer, Epoch: claim.Epoch, Sequence: at.Sequence}, Codec: b.spec.Codec}, sent)
			at.Sequence, at.Target = at.Sequence+int64(len(sent)), m.target.end
		}
	}
	at.Source = m.source.end
	point()
}

func (m *world) verify() (Lane, error) {
	c, err := m.compare()
	return *c.result, err
}

func (m *world) compare() (*comparison, error) {
	c := &comparison{result: &Lane{}, producers: []int64{ourProducer}, gaps: m.gaps, tipKnown: true, progress: func(int64) {}}
	c.source.log, c.target.log = m.source.log(), m.target.log()
	return c, c.lane(context.Background(), m.history, m.target.end)
}
