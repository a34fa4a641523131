package lane_test

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/test/batches"
)

// bench is a Copier on an empty lane, fed by hand.
type bench struct {
	*lane.Copier
	t      *testing.T
	w      *world
	link   lane.Link
	source int64 // the next offset to write
	target int64
}

func newBench(t *testing.T, change func(*lane.Settings)) *bench {
	w := newWorld(1)
	t.Cleanup(w.close)
	w.owner.adjust = change
	if err := w.drain(w.owner); err != nil {
		t.Fatal(err)
	}
	return &bench{Copier: w.owner.copier(), t: t, w: w, link: lane.Link{Now: w.now, Packer: &batch.Packer{}, Keep: keepCopy}}
}

// batchOf returns the source's next batch, with records that do not compress.
func (b *bench) batchOf(codec batch.Codec, records, size int, age time.Duration) batch.Batch {
	var list []batch.Record
	for range records {
		value := make([]byte, size)
		for i := range value {
			value[i] = byte(b.w.rand.Uint32())
		}
		list = append(list, batch.Record{Timestamp: b.w.now.Add(-age).UnixMilli(), Value: value})
	}
	built := batches.Build(batches.Spec{BaseOffset: b.source, Codec: codec, Stamp: batch.Stamp{Producer: batch.NoProducer}}, list)
	b.source += int64(records)
	return built
}

func (b *bench) offer(batches ...batch.Batch) {
	offset, _ := b.FetchOffset()
	var sifted lane.Sifted
	sifted.Take(batch.Fetch{Offset: offset, Data: slices.Concat(batches...), End: b.source}, b.w.owner.turn.filter, b.link.Packer)
	b.Offer(&sifted)
}

// burst returns the batches that may be in flight together, and acknowledges them.
func (b *bench) burst() (sent []batch.Batch) {
	for step := b.Next(b.link); step.Batch != nil; step = b.Next(b.link) {
		sent = append(sent, slices.Clone(step.Batch))
	}
	for _, one := range sent {
		b.Acked(b.target)
		b.target += int64(one.Count())
	}
	return sent
}

func (b *bench) wantBursts(want ...[]int) {
	b.t.Helper()
	var got [][]int
	for sent := b.burst(); len(sent) > 0; sent = b.burst() {
		var counts []int
		for _, one := range sent {
			counts = append(counts, one.Count())
		}
		got = append(got, counts)
	}
	if !slices.EqualFunc(got, want, slices.Equal) {
		b.t.Errorf("records by batch and burst: %v, want %v", got, want)
	}
}

func (b *bench) wantBlocked(kind problem.Kind, words ...string) {
	b.t.Helper()
	over, err := b.Over()
	if p, ok := errors.AsType[*problem.Problem](err); !over || !ok || p.Kind != kind {
		b.t.Fatalf("over is %v with %v, want %s", over, err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			b.t.Errorf("%q is missing from: %v", word, err)
		}
	}
}

func TestAWholeBatchCrossesUnopened(t *testing.T) {
	b := newBench(t, nil)
	original := b.batchOf(batch.Zstd, 20, 500, 0)
	b.offer(original, b.batchOf(batch.Zstd, 20, 500, 0))
	if sent := b.burst()[0]; !bytes.Equal(sent[batch.HeaderBytes:], original[batch.HeaderBytes:]) || sent.Verify() != nil {
		t.Error("the batch's body changed, or its checksum is wrong")
	}
}

func TestOnlyTheFirstBatchAndThoseAfterAnOldOneTravelAlone(t *testing.T) {
	b := newBench(t, nil)
	var batches []batch.Batch
	for i, age := range []time.Duration{0, 0, 0, 30 * time.Hour, 0, 0, 0} {
		batches = append(batches, b.batchOf(batch.LZ4, 10+i, 500, age))
	}
	b.offer(batches...)
	b.wantBursts([]int{10}, []int{11, 12, 13}, []int{14}, []int{15, 16})
}

func TestSmallBatchesMergeWithWhatIsWaitingInTheirCodec(t *testing.T) {
	b := newBench(t, nil)
	small := func(codec batch.Codec) batch.Batch { return b.batchOf(codec, 2, 50, 0) }
	b.offer(small(batch.LZ4))
	b.wantBursts([]int{2})
	b.offer(small(batch.LZ4), small(batch.LZ4), small(batch.Gzip), small(batch.Gzip), small(batch.Gzip), b.batchOf(batch.Gzip, 20, 500, 0))
	b.wantBursts([]int{4, 6, 20})
}

func TestLargerBatchesMergeWhenEachRequestIsSlow(t *testing.T) {
	b := newBench(t, nil)
	b.link.Slow = true
	b.offer(b.batchOf(batch.LZ4, 20, 500, 0), b.batchOf(batch.LZ4, 20, 500, 0))
	b.wantBursts([]int{40})
}

func TestABatchOverTheLimitIsSplitUntilOneRecordIsOver(t *testing.T) {
	b := newBench(t, func(s *lane.Settings) { s.MaxBytes = 2200 })
	b.offer(b.batchOf(batch.None, 10, 500, 0), b.batchOf(batch.None, 1, 3000, 0), b.batchOf(batch.None, 1, 10, 0))
	b.wantBursts([]int{4}, []int{4, 2})
	b.wantBlocked(problem.RecordTooLarge, "offset 10", "3070 bytes", "2200 bytes", "or skip offset 10")
}

func TestACorruptBatchBlocksTheLaneAfterWhatPrecedesIt(t *testing.T) {
	// The last offset's delta and a record's value, among others.
	for _, at := range []int{21, 23, 26, 43, 57, 100} {
		b := newBench(t, nil)
		sound, corrupt := b.batchOf(batch.None, 3, 50, 0), b.batchOf(batch.None, 3, 50, 0)
		corrupt[at] ^= 0x80
		b.offer(sound, corrupt, b.batchOf(batch.None, 3, 50, 0))
		b.wantBursts([]int{3})
		b.wantBlocked(problem.CorruptBatch, "offsets 3 to")
	}
}

func TestSkippingACorruptBatchPutsAllOfItOnRecord(t *testing.T) {
	b := newBench(t, func(s *lane.Settings) { s.Skips = []int64{0} })
	corrupt := b.batchOf(batch.None, 3, 50, 0)
	corrupt[100] ^= 1
	b.offer(corrupt)
	task, turn := b.Next(b.link).Task, b.w.owner.turn
	turn.spawn(func() { b.Finish(task, task.Run(context.Background(), turn.env)) })
	for turn.next != nil {
		b.w.owner.advance()
		b.w.deliver()
	}
	losses := b.w.log.state.Losses()
	if len(losses) != 1 || losses[0].Reason != journal.Skipped || losses[0].Last != 2 || b.Progress().Source != 3 {
		t.Errorf("the lane is at %d, and on record is %+v", b.Progress().Source, losses)
	}
}

func TestTheUsersCodecIsApplied(t *testing.T) {
	b := newBench(t, func(s *lane.Settings) { s.Codec = new(batch.Zstd) })
	b.offer(b.batchOf(batch.Gzip, 20, 500, 0))
	if sent := b.burst()[0]; sent.Codec() != batch.Zstd || sent.Count() != 20 {
		t.Errorf("sent %d records as %s", sent.Count(), sent.Codec())
	}
}

func TestARefusedRecordIsFoundAndNamed(t *testing.T) {
	s := newScript(t)
	s.target.poison = func(id int) bool { return id == 77 }
	s.write(plainProducer, 100)
	var refusal *problem.Problem
	s.runUntil(s.a, func() bool { return errors.As(s.a.lastErr, &refusal) })
	if refusal.Kind != problem.RecordRefused || !strings.Contains(refusal.Cause, "offset 77") || len(s.target.copied()) != 77 {
		t.Errorf("%d records crossed, and then: %v", len(s.target.copied()), refusal)
	}
	s.target.poison = nil
	s.copyAll(s.a)
	s.finishOnce()
}

func TestTransactionsOfAnEarlierLeaderStayInSharedChains(t *testing.T) {
	s := newScript(t)
	s.write(txnProducerA, 2)
	s.source.finish(txnProducerA, true)
	s.source.elect()
	s.fixedFetchSize = 10
	s.finishOnce()
	if slices.ContainsFunc(s.claims, func(c claimBy) bool { return c.Private }) {
		t.Errorf("claims: %+v", s.claims)
	}
}

func TestOneFetchWithoutAHoleEndsAPrivateChainOnlyIfTheLaneIsIdle(t *testing.T) {
	// Each letter is a fetch, thinned or whole. At a space the lane catches up.
	for fetches, want := range map[string][]bool{
		"twt":  {true},
		"tw":   {true},
		"twwt": {true, false, true},
		"t w":  {true, false},
		"tw w": {true, false},
	} {
		t.Run(fetches, func(t *testing.T) {
			s := newScript(t)
			s.fixedFetchSize = 1
			s.copyAll(s.a)
			for _, fetch := range fetches {
				switch fetch {
				case 't':
					s.writeThinned(4)
				case 'w':
					s.write(plainProducer, 4)
				default:
					s.copyAll(s.a)
				}
				s.a.fetch()
			}
			s.copyAll(s.a)
			var private []bool
			for _, claim := range s.claims[1:] {
				private = append(private, claim.Private)
			}
			if !slices.Equal(private, want) {
				t.Errorf("the chains after the first are private: %v, want %v", private, want)
			}
			s.record(s.a)
			s.finishOnce()
		})
	}
}

// Runs of small batches are fused as they are fetched, whatever else lies between them.
func TestLongFetchesOfSmallBatchesAreCopiedExactly(t *testing.T) {
	for seed := range uint64(60) {
		w := newWorld(seed)
		w.fixedFetchSize, w.target.maxRecords = 150, []int{0, 7}[seed%2]
		w.owner.dropsEchoes, w.owner.skips = true, []int64{100}
		for range 400 {
			switch w.rand.IntN(150) {
			case 0:
				w.write(echoProducer, 2)
			case 1:
				w.write(txnProducerA, 2)
				w.source.finish(txnProducerA, w.chance(2))
			case 2:
				w.source.elect()
			default:
				w.write(plainProducer, 1+w.rand.IntN(2))
			}
		}
		w.source.deleteBefore(1)
		w.source.compact(func(*record) bool { return w.chance(200) })
		w.source.all[0].excused = true
		err := errors.Join(w.drain(w.owner), w.checkComplete(), w.checkOnce())
		w.close()
		for _, id := range w.target.copied() {
			if r := w.source.all[id]; r.echo || r.offset == 100 {
				err = errors.Join(err, errors.New("a record was copied that should have been left out"))
			}
		}
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestFusedBatchesKeepTheirRecords(t *testing.T) {
	b := newBench(t, nil)
	var batches []batch.Batch
	for i := range 40 {
		batches = append(batches, b.batchOf(batch.None, 1+i%2, 30, time.Duration(i%7)*time.Minute))
	}
	read := func(batches []batch.Batch) (records []batch.Record) {
		for _, one := range batches {
			if err := b.link.Packer.Records(one, func(r batch.Record) bool { records = append(records, r); return true }); err != nil {
				t.Fatal(err)
			}
		}
		return records
	}
	b.offer(batches...)
	if queued, fetched := b.QueuedBytes(), len(slices.Concat(batches...)); queued > fetched-35*batch.HeaderBytes {
		t.Errorf("%d bytes of %d are queued, so they were not fused", queued, fetched)
	}
	if got, want := read(b.burst()), read(batches); !reflect.DeepEqual(got, want) {
		t.Errorf("sent %v, want %v", got, want)
	}
}

func TestAnOrderToSkipOneRecordDoesNotPassOverABatchThatOnlyLacksMemory(t *testing.T) {
	b := newBench(t, func(s *lane.Settings) { s.Skips = []int64{0} })
	var sifted lane.Sifted
	sifted.TakeUnread(0, 3, 3, &batch.OversizedError{What: batch.WholeBatch, Size: 70 << 20, Limit: 64 << 20})
	b.Offer(&sifted)
	b.burst()
	b.wantBlocked(problem.RecordTooLarge, "73400320 bytes, over the limit of 64 MiB", "raise kferry.memory.bytes")
}

func TestOldBatchesGoUnopenedInTrainsThatEndWithAnAcknowledgement(t *testing.T) {
	b := newBench(t, nil)
	b.link.Late, b.link.TrainBytes = true, 35_000
	var batches []batch.Batch
	for range 8 {
		batches = append(batches, b.batchOf(batch.LZ4, 20, 500, 30*time.Hour))
	}
	b.offer(batches...)
	b.Next(b.link)
	b.Acked(0)
	b.Finish(b.Next(b.link).Task, nil) // the target may be read
	for _, want := range [][]bool{{true, true, true, false}, {true, true, false}} {
		var silent []bool
		for step := b.Next(b.link); step.Batch != nil; step = b.Next(b.link) {
			silent = append(silent, step.Silent)
		}
		if !slices.Equal(silent, want) {
			t.Fatalf("sent with acks=0: %v, want %v", silent, want)
		}
		before := b.Progress()
		for range len(want) - 1 {
			b.Passed()
		}
		if b.Progress() != before {
			t.Error("a batch counts before it is acknowledged")
		}
		if delivery := b.Acked(before.Target + 20*int64(len(want)-1)); delivery.Records != 20*len(want) {
			t.Errorf("the train delivered %d records", delivery.Records)
		}
	}
}

func TestALoneBatchIsFilledAfterCompression(t *testing.T) {
	b := newBench(t, func(s *lane.Settings) { s.MaxBytes = 1 << 20 })
	b.link.Late = true
	var all []batch.Batch
	for range 31 {
		records := slices.Repeat([]batch.Record{{Timestamp: b.w.now.Add(-30 * time.Hour).UnixMilli(), Value: make([]byte, 1000)}}, 100)
		all = append(all, batches.Build(batches.Spec{BaseOffset: b.source, Codec: batch.LZ4, Stamp: batch.Stamp{Producer: batch.NoProducer}}, records))
		b.source += 100
	}
	b.offer(all[0])
	b.wantBursts([]int{100})
	b.offer(all[1:]...)
	b.wantBursts([]int{3000})
}
