package lane_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// markerWrite is a WriteTxnMarkers on its way. A broker appends its markers one by one, and other writes can come between.
type markerWrite struct {
	batch.Markers
	leader  int
	served  int
	refused bool  // its last marker was, which is all that the answer tells
	end     int64 // of the log after that one
}

func (t *modelTarget) markerState(producer int64) (batch.ProducerState, bool) {
	for _, b := range slices.Backward(t.batches) {
		if b.producer == producer && !b.forgotten {
			return batch.ProducerState{ID: producer, Epoch: b.epoch, Fence: b.fence}, true
		}
	}
	return batch.ProducerState{}, false
}

// serveMarker lets the broker deal with a write's next marker.
func (w *world) serveMarker(m *markerWrite) {
	t, fence := w.target, m.Fence+int32(m.served)*batch.FenceStep
	last, _ := t.markerState(m.Producer)
	m.refused = m.leader != t.leader || t.refuses || w.broken != ruleH && (m.Epoch < last.Epoch || fence < last.Fence)
	if m.served++; !m.refused {
		w.drewTheSame = w.drewTheSame || w.broken != ruleH && last.Epoch == m.Epoch && last.Fence == fence
		marker := &targetBatch{base: t.end, producer: m.Producer, epoch: m.Epoch, fence: fence, ids: []int{-1}}
		t.batches, t.end = append(t.batches, marker), marker.end()
	}
	if m.end, t.refuses = t.end, false; m.served == m.Count {
		w.markerWrites = slices.DeleteFunc(w.markerWrites, func(other *markerWrite) bool { return other == m })
	}
}

func (v targetView) LogEnd(context.Context) (int64, error) {
	err := v.call()
	return v.target.end, err
}

func (v targetView) Padders(context.Context) (states []batch.ProducerState, err error) {
	err = v.call()
	for _, b := range v.target.batches {
		if state, known := v.target.markerState(b.producer); known && batch.IsPadding(b.producer) && !slices.Contains(states, state) {
			states = append(states, state)
		}
	}
	return states, err
}

func (v targetView) Mark(_ context.Context, markers batch.Markers) error {
	write := &markerWrite{Markers: markers, leader: v.leader}
	v.markerWrites = append(v.markerWrites, write)
	for write.served < write.Count || !write.refused && v.target.watermark < write.end {
		if err := v.call(); err != nil {
			return err
		}
	}
	if write.refused {
		return errRefused
	}
	return v.call()
}

var errNoFiller = errors.New("the simulator's gaps are too small for filler")

func (targetView) Fill(context.Context, batch.Batch) (int64, error) { return 0, errNoFiller }
func (targetView) DeleteBefore(context.Context, int64) error        { return errNoFiller }

// paddingActions serve markers, some of them long after their writers have given up.
func (w *world) paddingActions() []action {
	return []action{{60, func() {
		if n := len(w.markerWrites); n > 0 && (n > 1 || w.chance(2)) {
			w.serveMarker(w.markerWrites[n-1-w.delay(n)])
		}
	}}, {15, func() { // markers are held up until another turn's are on their way
		switch {
		case len(w.markerWrites) == 0:
		case len(w.heldMarkers) > 0 && w.chance(2):
			w.markerWrites, w.heldMarkers = append(w.markerWrites, w.heldMarkers...), nil
		case w.chance(2):
			w.markerWrites, w.heldMarkers = nil, append(w.heldMarkers, w.markerWrites...)
			w.owner.timeOut()
		}
	}}, {10, func() {
		w.write(txnProducerA, 1+w.rand.IntN(3))
		w.source.finish(txnProducerA, w.chance(2))
	}}}
}

var (
	errDrift       = errors.New("drift")
	errSilentDrift = errors.New("silent drift")
)

// checkOffsets requires that each copy has its original's offset, or that the journal says that it may not. Unless
// something has happened that the manual names, each has to. It reports whether it could be that strict.
func (w *world) checkOffsets() (strict bool, err error) {
	w.owner.checkpoint()
	w.deliver()
	history := w.log.state.History(w.lane())
	drift := history.Chains[history.Current()].Furthest().Drift
	isDuplicate := w.duplicatesOnRecord()
	strict = !w.mayDuplicate() && !w.drewTheSame && !w.filtersDiffered && !w.target.forgotMarkers &&
		!slices.ContainsFunc(w.target.batches, func(b *targetBatch) bool { return b.producer == batch.NoProducer })
	for _, b := range w.target.batches {
		for i, id := range b.ids {
			if b.sender == nil || b.removed {
				continue
			}
			switch r, at := w.source.all[id], b.base+int64(i); {
			case r.offset == at || r.topicID != w.source.topicID:
			case strict:
				return strict, fmt.Errorf("%w: the record at source offset %d is at target offset %d", errDrift, r.offset, at)
			case w.offsetOfCopy(id) == r.offset || w.isLate(b) || isDuplicate(at): // it has shifted no copy
				if isDuplicate(at) && !drift.Covers(at) {
					return strict, fmt.Errorf("%w: a duplicate is at target offset %d, and %+v is on record", errSilentDrift, at, drift)
				}
			case !drift.Covers(r.offset):
				return strict, fmt.Errorf("%w: the record at source offset %d is at target offset %d, and %+v is on record", errSilentDrift, r.offset, at, drift)
			}
		}
	}
	last := w.source.all[len(w.source.all)-1]
	switch {
	case strict && (drift != journal.Drift{} || w.target.end != w.source.end):
		return strict, fmt.Errorf("%w: %+v is on record, and the logs end at %d and %d", errDrift, drift, w.source.end, w.target.end)
	case w.offsetOfCopy(last.id) > last.offset && w.offsetOfCopy(last.id) >= w.target.start && !drift.IsOpen():
		return strict, fmt.Errorf("%w: the last record is misplaced, and %+v is on record", errSilentDrift, drift)
	}
	return strict, nil
}

func (w *world) offsetOfCopy(id int) int64 {
	for _, b := range w.target.batches {
		if i := slices.Index(b.ids, id); i >= 0 {
			return b.base + int64(i)
		}
	}
	return -1
}

func TestTheSimulatorReportsADriftWhenMarkersAreNotFenced(t *testing.T) {
	t.Parallel()
	requireHarm(t, ruleH, keepingOffsets, errDrift)
}

func newIdenticalScript(t *testing.T) script {
	s := newScript(t)
	s.identical = true
	return s
}

func (s script) commit(records int) {
	s.write(txnProducerA, records)
	s.source.finish(txnProducerA, true)
}

// holdMarker runs a worker until it writes a marker, and takes that off the network.
func (s script) holdMarker(k *worker) *markerWrite {
	s.t.Helper()
	s.runUntil(k, func() bool { return len(s.markerWrites) > 0 })
	held := s.markerWrites[0]
	s.markerWrites = nil
	return held
}

func (s script) wantDrift(want journal.Drift) {
	s.t.Helper()
	s.finishOnce()
	if _, err := s.checkOffsets(); err != nil {
		s.t.Error(err)
	}
	if got := s.owner.copier().Progress().Drift; got != want {
		s.t.Errorf("the drift is %+v, want %+v", got, want)
	}
}

func TestOfALateMarkerAndItsReplacementOnlyOneLands(t *testing.T) {
	for name, lateFirst := range map[string]bool{"the late one comes first": true, "it comes second": false} {
		t.Run(name, func(t *testing.T) {
			s := newIdenticalScript(t)
			s.commit(2)
			s.copyAll(s.a)
			s.commit(2)
			first := s.holdMarker(s.a)
			s.a.crash()
			second := s.holdMarker(s.b)
			if !lateFirst {
				first, second = second, first
			}
			s.serveMarker(first)
			s.serveMarker(second)
			if first.refused || !second.refused {
				t.Errorf("refused: the first %v, the second %v", first.refused, second.refused)
			}
			s.wantDrift(journal.Drift{})
		})
	}
}

func TestAnotherWritersRecordShiftsTheCopyUntilTheNextHole(t *testing.T) {
	for name, crashes := range map[string]bool{"acknowledged": false, "found by a resume": true} {
		t.Run(name, func(t *testing.T) {
			s := newIdenticalScript(t)
			s.write(plainProducer, 3)
			s.copyAll(s.a)
			s.target.writeForeign(1)
			s.write(plainProducer, 2)
			if crashes {
				s.serveAll(s.holdBatch(s.a))
				s.a.crash()
			}
			s.copyAll(s.a)
			if drifts := s.log.state.Drifts(); len(drifts) != 1 || drifts[0].Drift != (journal.Drift{From: 3, To: -1}) {
				t.Errorf("on record: %+v", drifts)
			}
			s.commit(1) // offsets 5 and 6
			s.wantDrift(journal.Drift{From: 3, To: 7})
		})
	}
}

func TestACopyThatWasMadeWithoutPaddingIsJudgedByItsLastRecord(t *testing.T) {
	for name, want := range map[string]journal.Drift{"plain": {}, "in transactions": {From: 0, To: 4}} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			for range 2 {
				if name == "plain" {
					s.write(plainProducer, 1)
				} else {
					s.commit(1)
				}
			}
			s.copyAll(s.a)
			s.identical = true
			s.finishOnce()
			if got := s.owner.copier().Progress().Drift; got != want {
				t.Errorf("the drift is %+v, want %+v", got, want)
			}
		})
	}
}

func TestMarkersGoOnUnderANewProducerOnceEpochsRunOut(t *testing.T) {
	s := newIdenticalScript(t)
	for range 300 {
		s.commit(1)
		s.copyAll(s.a)
		s.record(s.a)
		s.a.crash()
	}
	s.wantDrift(journal.Drift{})
	if _, used := s.target.markerState(batch.FirstMarkerProducer + 1); !used {
		t.Error("one producer id has lasted")
	}
}

func TestAHoleOverTheLimitIsRefusedBeforeAnyMarker(t *testing.T) {
	s := newIdenticalScript(t)
	s.write(txnProducerA, simulatedMaxHole)
	s.source.finish(txnProducerA, false)
	s.fixedFetchSize = 2
	s.runUntil(s.a, func() bool { return s.a.lastErr != nil })
	if want := "offsets 0 to 1000"; !strings.Contains(s.a.lastErr.Error(), want) || s.target.end > 0 {
		t.Errorf("the target ends at %d, and the error is %v", s.target.end, s.a.lastErr)
	}
}
