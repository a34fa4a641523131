package pump

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

const mebibyte = 1 << 20

func admitted(a *account, backlog bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, err := a.admit(ctx, mebibyte, backlog)
	return err == nil
}

func TestAFlowThatHoardsLeavesRoomForOthersAndForItsQuietLanes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(32*mebibyte, 2)
		hoarder, other := budget.open(), budget.open()
		for admitted(hoarder, true) {
		}
		if hoarder.used < 16*mebibyte || hoarder.used > 24*mebibyte {
			t.Errorf("it holds %d bytes, want most of its share and the common half", hoarder.used)
		}
		if !admitted(hoarder, false) || !admitted(other, true) {
			t.Error("others are kept waiting")
		}
		time.AfterFunc(time.Millisecond, func() { hoarder.add(-8 * mebibyte) })
		if !admitted(hoarder, true) {
			t.Error("letting go woke nobody")
		}
	})
}

func TestABufferCountsUntilItIsLetGo(t *testing.T) {
	a := NewBudget(32*mebibyte, 1).open()
	buf := a.hold(700_000)
	if a.used != 768<<10 {
		t.Errorf("%d bytes are counted, want the buffer's capacity", a.used)
	}
	a.letGo(buf)
	if a.used != 0 {
		t.Errorf("%d bytes are still counted", a.used)
	}
}

func TestABufferIsTheSmallestThatHoldsItsContent(t *testing.T) {
	var pools buffers
	for size, want := range map[int]int{0: 512, 512: 512, 513: 768, 768: 768, 769: 1024, 1025: 1536, 3 << 20: 3 << 20, 8 << 20: 8 << 20, 8<<20 + 1: 8<<20 + 1} {
		for range 2 {
			buf := pools.get(size)
			if len(buf.bytes) != size || cap(buf.bytes) != want || size > 512 && fillsBuffer(size) > size {
				t.Errorf("%d bytes get a buffer of %d, want %d", size, cap(buf.bytes), want)
			}
			pools.put(buf)
		}
	}
}

func TestThePacerHoldsItsRateAndCanBeLifted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pacer
		p.set(1000)
		began := time.Now()
		for range 11 {
			_, _ = p.wait(t.Context(), mebibyte)
			p.spend(3000) // one batch may be worth seconds
		}
		if took := time.Since(began); took != 30*time.Second-pacerCredit {
			t.Errorf("30,000 bytes took %s", took)
		}
		p.set(0)
		began = time.Now()
		if most, _ := p.wait(t.Context(), mebibyte); most != mebibyte || time.Since(began) > 0 {
			t.Error("the limit outlasted its end")
		}
	})
}

func TestOnlyOneResponseAtATimeOverdrawsTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(8*mebibyte, 2)
		one, other := budget.open(), budget.open()
		overdraws := func(a *account) bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return a.admitOversized(ctx, 12*mebibyte) == nil
		}
		if !overdraws(one) || overdraws(one) || overdraws(other) {
			t.Error("want the first alone to be let in")
		}
		if !admitted(other, true) {
			t.Error("another flow's own share is taken")
		}
		one.add(-12 * mebibyte)
		if !overdraws(one) {
			t.Error("the next is not let in")
		}
	})
}
