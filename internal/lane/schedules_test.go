package lane_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/kferry/kferry/internal/journal"
)

// script plays one schedule by hand. Each schedule here breaks a simpler design.
type script struct {
	*world
	t    *testing.T
	a, b *worker
}

func newScript(t *testing.T) script {
	t.Parallel()
	w := newWorld(1)
	t.Cleanup(w.close)
	return script{w, t, w.workers[0], w.workers[1]}
}

// copyAll has a worker copy what there is, without a point.
func (s script) copyAll(k *worker) {
	s.t.Helper()
	if err := s.drain(k); err != nil {
		s.t.Fatal(err)
	}
}

func (s script) record(k *worker) {
	k.checkpoint()
	s.deliver()
}

// runUntil runs a worker until something holds, and stops before its messages are delivered.
func (s script) runUntil(k *worker, holds func() bool) {
	s.t.Helper()
	s.owner = k
	for range 1000 {
		s.round(k)
		if holds() {
			return
		}
		s.deliver()
	}
	s.t.Fatal("the schedule never got there")
}

// holdBatch runs a worker until it sends a batch, and takes that off the network.
func (s script) holdBatch(k *worker) *connection {
	s.t.Helper()
	s.runUntil(k, func() bool { return k.turn != nil && k.turn.conn != nil && len(k.turn.conn.requests) > 0 })
	held := &connection{leader: k.turn.conn.leader, requests: k.turn.conn.requests}
	k.turn.conn.requests = nil
	return held
}

// holdWrite runs a worker until it sends a journal record of some kind, and takes that off the network.
func holdWrite[R journal.Record](s script, k *worker) *journalWrite {
	s.t.Helper()
	s.runUntil(k, func() bool {
		return len(s.log.writes) > 0 && slices.ContainsFunc(s.log.writes[0].records, func(r journal.Record) bool { _, is := r.(R); return is })
	})
	held := s.log.writes[0]
	s.log.writes = nil
	return held
}

// finish has a fresh worker copy one more record, and checks that nothing is lost.
func (s script) finish() {
	s.t.Helper()
	s.close()
	s.write(plainProducer, 1)
	s.copyAll(s.workers[2])
	if err := s.checkComplete(); err != nil {
		s.t.Fatal(err)
	}
}

func (s script) finishOnce() {
	s.t.Helper()
	s.finish()
	if err := s.checkOnce(); err != nil {
		s.t.Fatal(err)
	}
}

func (s script) wantLosses(want ...journal.Loss) {
	s.t.Helper()
	if got := s.log.state.Losses(); !slices.EqualFunc(got, want, func(a, b journal.Loss) bool {
		return a.Reason == b.Reason && a.First == b.First && a.Last == b.Last
	}) {
		s.t.Errorf("on record: %+v, want %+v", got, want)
	}
}

func TestARecreatedSourceTopicDoesNotReuseAnEpoch(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 3)
	s.copyAll(s.a)
	s.source.recreate()
	s.write(plainProducer, 3)
	s.copyAll(s.a)
	s.finishOnce()
	s.wantLosses(journal.Loss{Reason: journal.SourceRecreated, Last: -1})
}

func TestAWalkUsesTheFilterOfTheChainAndNotItsOwn(t *testing.T) {
	s := newScript(t)
	s.write(echoProducer, 3)
	s.copyAll(s.a)
	s.write(plainProducer, 3)
	s.workers[2].dropsEchoes = true
	s.finishOnce()
}

func TestACommitThatBecomesAnAbortStillCounts(t *testing.T) {
	s := newScript(t)
	s.write(txnProducerA, 3)
	s.source.finish(txnProducerA, true)
	s.copyAll(s.a)
	s.a.crash()
	s.source.truncate(3)
	s.source.finish(txnProducerA, false)
	s.write(plainProducer, 3)
	s.finishOnce()
}

func TestAClaimIsNeverSentAgain(t *testing.T) {
	for name, resend := range map[string]bool{"kept": false, "broken": true} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.write(echoProducer, 3)
			s.b.dropsEchoes = true
			first := holdWrite[journal.Chain](s, s.a)
			rival := holdWrite[journal.Chain](s, s.b)
			s.log.land(first)
			s.log.land(rival)
			s.copyAll(s.a)
			if resend {
				s.log.land(&journalWrite{records: first.records})
			}
			s.close()
			s.log.compact()
			s.write(plainProducer, 5)
			s.copyAll(s.workers[2])
			if err := s.checkComplete(); errors.Is(err, errLoss) != resend {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAClaimWithAnUnknownOutcomeIsNotRepeated(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 2)
	holdWrite[journal.Chain](s, s.a)
	s.a.timeOut()
	s.copyAll(s.a)
	if len(s.claims) != 2 || s.claims[0].Nonce == s.claims[1].Nonce {
		t.Errorf("claims: %+v", s.claims)
	}
}

func TestALateFirstBatchAfterTheBrokerForgotDoesNotBlockTheLane(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 1)
	late := s.holdBatch(s.a)
	s.a.crash()
	s.copyAll(s.b)
	s.write(plainProducer, 1)
	s.copyAll(s.b)
	s.target.forget()
	s.serveAll(late)
	s.finish()
	if got, want := s.target.copied(), []int{0, 1, 0, 2}; !slices.Equal(got, want) {
		t.Errorf("copied %v, want %v", got, want)
	}
	s.wantLosses(journal.Loss{Reason: journal.Duplicated, First: 2, Last: 2})
}

func TestResumeWaitsForABatchAboveTheHighWatermark(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 4)
	s.source.compact(func(r *record) bool { return r.id == 1 }) // so that resume has to claim
	s.holdBatch(s.a).serve(s.target, s.step, true)
	s.a.crash()
	s.owner = s.b
	for range 50 {
		s.round(s.b)
	}
	if len(s.log.writes) > 0 {
		t.Fatal("it claimed before the batch was replicated")
	}
	s.copyAll(s.b)
	s.finishOnce()
}

func TestRetentionOfTheBatchAtTheNewestPointCopiesNothingAgain(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 3)
	s.copyAll(s.a)
	s.record(s.a)
	s.target.writeForeign(2)
	s.target.watermark = s.target.end
	s.target.deleteBefore(3)
	s.finishOnce()
}

func TestAStaleClaimDoesNotRewindTheOwner(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 2)
	s.copyAll(s.a)
	s.a.crash()
	s.write(plainProducer, 2)
	s.a.dropsEchoes = true
	stale := holdWrite[journal.Chain](s, s.a)
	s.copyAll(s.b)
	s.log.land(stale)
	s.write(plainProducer, 2)
	s.copyAll(s.b)
	s.finishOnce()
}

func TestALatePendingDoesNotHideANewerOne(t *testing.T) {
	s := newScript(t)
	s.target.maxRecords = 1
	s.write(plainProducer, 8)
	s.source.compact(func(r *record) bool { return r.id%2 == 1 })
	s.runUntil(s.a, func() bool { return len(s.target.batches) == 1 })
	early := holdWrite[journal.Pending](s, s.a)
	s.log.land(early)
	s.copyAll(s.a)
	s.log.land(&journalWrite{records: early.records})
	s.finishOnce()
}

func TestAPrivateBatchIsSentAgainAfterATimeout(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 4)
	s.source.compact(func(r *record) bool { return r.id == 1 })
	late := s.holdBatch(s.a)
	s.a.timeOut()
	s.holdBatch(s.a)
	s.serveAll(late)
	s.a.timeOut()
	s.copyAll(s.a)
	s.finishOnce()
}

func TestRetentionAheadOfTheLaneGoesOnRecord(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 3)
	s.copyAll(s.a)
	s.record(s.a)
	s.write(plainProducer, 5)
	s.source.deleteBefore(6)
	s.finishOnce()
	s.wantLosses(journal.Loss{Reason: journal.Deleted, First: 3, Last: 5})
}

func TestATruncatedSourceIsReportedAndItsNewRecordsAreCopied(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 2)
	s.write(plainProducer, 3)
	s.copyAll(s.a)
	s.source.truncate(2)
	s.write(plainProducer, 6)
	s.copyAll(s.a)
	s.finishOnce()
	s.wantLosses(journal.Loss{Reason: journal.SourceTruncated, First: 2, Last: 4})
}

func TestATruncatedTargetIsFilledFromWhereItEnds(t *testing.T) {
	for name, foreign := range map[string]int{"left short": 0, "grown again by another writer": 9} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			for range 4 {
				s.write(plainProducer, 2)
				s.copyAll(s.a)
				s.record(s.a)
			}
			s.target.elect(4)
			if foreign > 0 {
				s.target.writeForeign(foreign)
			}
			s.finishOnce()
			s.wantLosses(journal.Loss{Reason: journal.TargetTruncated, First: 4, Last: 7})
		})
	}
}

func TestSequencesWrap(t *testing.T) {
	s := newScript(t)
	s.copyAll(s.a)
	s.a.crash()
	chain := s.claims[0].Chain
	s.log.land(s.log.send(journal.PointRecord{Chain: chain.ChainID, Point: journal.Point{Position: journal.Position{Sequence: math.MaxInt32 - 2}}}))
	for range 3 {
		s.write(plainProducer, 2)
		s.copyAll(s.a)
	}
	s.finishOnce()
	if last := s.target.batches[len(s.target.batches)-1]; len(s.claims) != 1 || last.sequence != 3 {
		t.Errorf("%d claims, and the last batch has sequence %d", len(s.claims), last.sequence)
	}
}

func TestTheLastEpochIsFollowedByANewProducerID(t *testing.T) {
	s := newScript(t)
	s.copyAll(s.a)
	s.a.crash()
	last := s.claims[0].Chain
	last.Number, last.Epoch = math.MaxInt16, math.MaxInt16
	s.log.land(s.log.send(last))
	s.write(plainProducer, 2)
	s.copyAll(s.a)
	s.source.elect()
	s.write(plainProducer, 2)
	s.copyAll(s.a)
	s.finishOnce()
	if before, after := s.target.batches[0], s.target.batches[1]; before.epoch != math.MaxInt16 || after.epoch != 1 || after.producer == before.producer {
		t.Errorf("producer %d epoch %d is followed by producer %d epoch %d", before.producer, before.epoch, after.producer, after.epoch)
	}
}

func TestResumeDoesNotScanOtherWritersRecords(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 2)
	s.copyAll(s.a)
	for range 200 {
		s.target.writeForeign(1)
	}
	s.finishOnce()
	s.record(s.workers[2])
	s.target.forget()
	for range 200 {
		s.target.writeForeign(1)
	}
	s.copyAll(s.workers[2])
	s.record(s.workers[2])
	s.finishOnce()
	if s.targetReads > 4 {
		t.Errorf("two resumes read the target %d times", s.targetReads)
	}
}

func TestATargetThatDeniesReadsIsCopiedAtLeastOnce(t *testing.T) {
	s := newScript(t)
	s.writeOnly = true
	s.write(plainProducer, 2)
	s.copyAll(s.a)
	s.record(s.a)
	s.write(plainProducer, 2)
	s.copyAll(s.a)
	s.finish()
	if got, want := s.target.copied(), []int{0, 1, 2, 3, 2, 3, 4}; !slices.Equal(got, want) {
		t.Errorf("copied %v, want %v", got, want)
	}
}

func TestMirrorMakersOffsetIsTakenOnlyWhenItIsAhead(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 4)
	s.inherited = new(int64(2))
	s.copyAll(s.a)
	s.a.crash()
	s.write(plainProducer, 1)
	s.copyAll(s.a)
	s.a.crash()
	s.write(plainProducer, 3)
	s.inherited = new(int64(7))
	s.copyAll(s.a)
	if got, want := s.target.copied(), []int{2, 3, 4, 7}; !slices.Equal(got, want) {
		t.Errorf("copied %v, want %v", got, want)
	}
}

func TestASkippedRecordIsOnRecord(t *testing.T) {
	s := newScript(t)
	s.workers[2].skips = []int64{2}
	s.write(plainProducer, 5)
	s.finishOnce()
	s.wantLosses(journal.Loss{Reason: journal.Skipped, First: 2, Last: 2})
	if got, want := s.target.copied(), []int{0, 1, 3, 4, 5}; !slices.Equal(got, want) {
		t.Errorf("copied %v, want %v", got, want)
	}
}

func TestARestartSetsOlderChainsAsideAndIsObeyedOnce(t *testing.T) {
	s := newScript(t)
	s.write(plainProducer, 3)
	s.copyAll(s.a)
	s.record(s.a)
	s.a.crash()
	s.write(plainProducer, 4)
	id := s.lane()
	s.log.send(journal.Loss{Lane: id, Reason: journal.Skipped, First: 3, Last: 4}, journal.Restart{Lane: id, Offset: 5, After: s.log.state.History(id).Highest})
	s.deliver()
	s.copyAll(s.b) // and crashes before it has a point
	s.finishOnce()
	if copied := len(s.target.copied()); copied != 6 {
		t.Errorf("%d records were copied, want all 8 but 2", copied)
	}
}
