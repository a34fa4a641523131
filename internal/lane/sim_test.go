package lane_test

import (
	"errors"
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

var (
	schedules = flag.Uint64("schedules", 1000, "how many random schedules the simulator runs")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first schedule")
)

// twoRecords is a size limit that lets a batch have two of the simulator's records.
const twoRecords = batch.HeaderBytes + 23

type action struct {
	weight int
	do     func()
}

func (w *world) anyWorker(do func(*worker)) func() {
	return func() {
		k := w.owner
		if w.splitBrain || w.rand.IntN(4) == 0 {
			k = w.workers[w.rand.IntN(len(w.workers))]
		}
		if !k.frozen {
			do(k)
		}
	}
}

func (w *world) sourceOffset() int64 { return max(w.source.end-w.rand.Int64N(12), 0) }

func (w *world) chance(oneIn int) bool { return w.rand.IntN(oneIn) == 0 }

// routine is what happens in every schedule.
func (w *world) routine() []action {
	return []action{
		{12, func() { w.write(plainProducer, 1+w.rand.IntN(4)) }},
		{120, w.anyWorker((*worker).advance)},
		{30, w.anyWorker((*worker).fetch)},
		{50, w.anyWorker((*worker).send)},
		{40, w.anyWorker((*worker).receive)},
		{4, w.anyWorker((*worker).checkpoint)},
		{1 + w.rand.IntN(40), func() { w.target.watermark = w.target.end }},
		{70, func() {
			// Newer messages tend to arrive first, so that some arrive very late.
			if n := len(w.connections); n > 0 {
				w.connections[n-1-w.delay(n)].serve(w.target, w.step, w.broken != acksOne)
			}
		}},
		{40, func() {
			if n := len(w.log.writes); n > 0 && (n > 1 || w.chance(2)) {
				w.log.land(w.log.writes[n-1-w.delay(n)])
			}
		}},
	}
}

func (w *world) delay(choices int) int {
	if w.chance(6) {
		return w.rand.IntN(choices)
	}
	return 0
}

// faults are what a schedule picks some of.
func (w *world) faults() []action {
	txnProducer := func() int64 { return txnProducerA + w.rand.Int64N(2) }
	return []action{
		{20, func() {
			if w.chance(2) {
				w.write(txnProducer(), 1+w.rand.IntN(3))
			} else {
				w.source.finish(txnProducer(), w.chance(2))
			}
		}},
		{6, func() {
			if w.write(echoProducer, 1+w.rand.IntN(3)); !w.undisturbed {
				w.workers[w.rand.IntN(3)].dropsEchoes = w.chance(2)
				w.filtersDiffered = true
			}
		}},
		{3, func() {
			if !w.undisturbed {
				w.target.writeForeign(1 + w.rand.IntN(3))
			}
		}},
		{3, w.anyWorker((*worker).crash)},
		{4, w.anyWorker((*worker).timeOut)},
		{2, func() { // the owner freezes or lets go, and another takes over
			old := w.owner
			w.owner = w.workers[w.rand.IntN(3)]
			old.frozen = w.chance(2)
			w.owner.frozen = false
			if c := w.owner.copier(); c != nil {
				c.Stop() // its lease had lapsed
			} else {
				w.owner.crash()
			}
		}},
		{1, func() { // a write is lost on its way
			if n := len(w.connections); n > 0 && !slices.ContainsFunc(w.workers, func(k *worker) bool { return k.turn != nil && k.turn.conn == w.connections[0] }) {
				w.connections = w.connections[1:]
			}
		}},
		{30, func() { // a write is held up until the broker expects its very sequence
			if w.chance(6) {
				w.holdUp(w.owner)
			}
			w.releaseExpected()
		}},
		{2, w.source.elect},
		{2, func() { w.target.elect(w.target.watermark + w.rand.Int64N(4)) }},
		{2, w.log.compact},
		{1, func() { w.sourceLacksID = false }},
		{1, func() { w.targetLacksID = false }},
		{2, func() { // the leader restarts cleanly, while old records are copied
			w.target.watermark = w.target.end
			w.target.elect(w.target.end)
			w.target.forget()
		}},
		{2, func() { // the cleaner runs where nothing has been copied yet
			w.write(plainProducer, 4)
			w.source.compactLast(func(*record) bool { return w.chance(2) })
		}},
		{1, func() { w.target.maxRecords = w.rand.IntN(4) }},
		{1, func() { w.now = w.now.Add(25 * time.Hour) }},
	}
}

// faultsOfTrains are for lanes that send far ahead.
func (w *world) faultsOfTrains() []action {
	return []action{
		{30, func() { w.write(plainProducer, 1+w.rand.IntN(4)) }},
		{3, func() { w.history = !w.history }},
		{3, func() {
			w.target.forget()
			w.target.refuses = w.chance(2)
		}},
		{2, w.anyWorker(func(k *worker) {
			if c := k.copier(); c != nil {
				c.StopSoon()
			}
		})},
	}
}

// harshFaults may cause duplicates, but never a loss.
func (w *world) harshFaults() []action {
	changeLog := func(change func()) func() { return func() { w.logChanged = true; change() } }
	return []action{
		{1, w.target.forget},
		{1, changeLog(func() { w.splitBrain, w.brainWasSplit = !w.splitBrain, true })},
		{1, changeLog(func() { w.source.deleteBefore(w.sourceOffset()) })},
		{2, changeLog(func() { w.source.compact(func(*record) bool { return w.chance(3) }) })},
		{1, changeLog(func() { w.source.truncate(w.sourceOffset()) })},
		{1, changeLog(func() {
			if w.source.stale != nil {
				w.source.electUnclean(*w.source.stale)
			}
		})},
		{1, func() {
			if w.chance(3) {
				changeLog(w.source.recreate)()
			}
		}},
		{1, changeLog(func() { w.target.deleteBefore(w.target.end - w.rand.Int64N(12)) })},
		{1, changeLog(func() {
			for _, b := range w.target.batches {
				b.removed = b.removed || b.end() < w.target.watermark && w.chance(3)
			}
		})},
	}
}

// situation is the kind of lane that a schedule has.
type situation string

const (
	nearby         situation = "nearby"
	farAway        situation = "far away"
	keepingOffsets situation = "keeping offsets identical"
	transforming   situation = "transforming"
)

// simulate runs one schedule, ends its faults, and checks the copy. It reports whether the schedule
// allowed no duplicate.
func simulate(seed uint64, broken brokenRule, kind situation) (strict bool, err error) {
	w := newWorld(seed)
	defer w.close()
	w.broken, w.identical = broken, kind == keepingOffsets
	w.source.marks = kind == transforming
	far := kind == farAway || (w.identical || w.source.marks) && w.chance(2)
	if far {
		w.aheadBytes, w.trainBytes, w.history = w.rand.IntN(6)*twoRecords, w.rand.IntN(9)*twoRecords, !w.chance(3)
	}
	if !w.identical && w.chance(3) || broken == ruleG {
		w.target.epochs = sharedSequences + epochRule(w.rand.IntN(2))
	}
	if w.chance(3) { // batches of one size can be mistaken for each other
		for _, k := range w.workers {
			k.adjust = func(s *lane.Settings) { s.MaxBytes = twoRecords }
		}
	}
	if w.chance(5) {
		w.target.poison = func(id int) bool { return id >= 0 && id%17 == 5 }
		for _, k := range w.workers {
			k.skipRefused = true
		}
	}
	w.undisturbed = w.identical && w.chance(2)
	w.target.forgetsMarkers = !w.undisturbed
	harsh := w.chance(2) && !w.undisturbed
	// Without an id a re-created source cannot always be told, so it has one where that may happen.
	w.sourceLacksID, w.targetLacksID = !harsh && w.chance(3), w.chance(4)
	// The first claim decides where the copy starts: what retention took before it is no loss.
	if err := w.drain(w.owner); err != nil {
		return false, err
	}

	actions, faults := w.routine(), w.faults()
	if w.identical {
		actions = append(actions, w.paddingActions()...)
	}
	if far {
		faults = append(faults, w.faultsOfTrains()...)
	}
	if harsh {
		faults = append(faults, w.harshFaults()...)
	}
	for _, fault := range faults {
		if w.chance(2) {
			actions = append(actions, fault)
		}
	}
	var draws []func()
	for _, a := range actions {
		draws = append(draws, slices.Repeat([]func(){a.do}, a.weight)...)
	}
	for range 1500 {
		w.step++
		draws[w.rand.IntN(len(draws))]()
	}

	w.source.finish(txnProducerA, true)
	w.source.finish(txnProducerB, false)
	w.write(plainProducer, 1)
	if err := w.drain(w.owner); err != nil {
		return false, err
	}
	if err := w.checkComplete(); err != nil {
		return false, err
	}
	if strict = true; w.identical {
		if strict, err = w.checkOffsets(); err != nil {
			return false, err
		}
	}
	if w.mayDuplicate() {
		return false, w.checkDuplicatesOnRecord()
	}
	return strict, errors.Join(w.checkOnce(), w.checkNoDuplicateOnRecord())
}

func TestRandomSchedulesLoseNothingAndRarelyDuplicate(t *testing.T) {
	t.Parallel()
	for _, kind := range []situation{nearby, farAway, keepingOffsets, transforming} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			var strictOnes uint64
			for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
				strict, err := simulate(seed, "", kind)
				if err != nil {
					t.Fatalf("%v; repeat with -seed %d -schedules 1", err, seed)
				}
				if strict {
					strictOnes++
				}
			}
			t.Logf("%d of %d schedules allowed no duplicate", strictOnes, *schedules)
			if *schedules >= 100 && strictOnes < *schedules/5 {
				t.Errorf("only %d of %d schedules were checked for duplicates", strictOnes, *schedules)
			}
		})
	}
}

// requireHarm requires a schedule that does some harm when a rule is broken, and none when it is kept.
func requireHarm(t *testing.T, rule brokenRule, kind situation, harm error) {
	t.Helper()
	for seed := range uint64(20_000) {
		if _, err := simulate(seed, rule, kind); errors.Is(err, harm) {
			t.Logf("seed %d: %v", seed, err)
			if _, err := simulate(seed, "", kind); err != nil {
				t.Errorf("the schedule also fails with the rule kept: %v", err)
			}
			return
		}
	}
	t.Errorf("no schedule gave the error %q", harm)
}

func TestTheSimulatorReportsDisorderWhenARefusalLeavesATrainsConnectionOpen(t *testing.T) {
	t.Parallel()
	requireHarm(t, ruleE, farAway, errDuplicate)
}

// These come about once in ten thousand schedules, or less.
func TestRareSchedules(t *testing.T) {
	for name, seed := range map[string]uint64{
		"a claim without a topic id lands after one with it":       10344,
		"a stale point passes the start of a later chain":          10629,
		"a late batch is of a chain that has been thinned away":    11271,
		"a late batch has a producer id that no later chain has":   50375,
		"a lane's first batch lands after the next chain's resume": 26278,
	} {
		if _, err := simulate(seed, "", nearby); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheSimulatorReportsALossWhenARuleIsBroken(t *testing.T) {
	for _, rule := range []brokenRule{ruleA, ruleB, ruleF, ruleG, acksOne} {
		t.Run(string(rule), func(t *testing.T) {
			t.Parallel()
			requireHarm(t, rule, nearby, errLoss)
		})
	}
}
