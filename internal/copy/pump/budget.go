package pump

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Budget bounds the fetched bytes that all of a process's flows hold. Half of it is split evenly between
// the flows, so that one whose target is frozen cannot stop the others. The rest goes to whoever asks.
type Budget struct {
	buffers
	total, share atomic.Int64
	opener       *semaphore.Weighted // held by the one sender that may open a large batch
	mu           sync.Mutex
	free         int64         // of the common half
	freed        chan struct{} // closed when there may be room again; nil if nobody waits
}

// NewBudget returns a budget for some flows.
func NewBudget(bytes int64, flows int) *Budget {
	b := &Budget{opener: semaphore.NewWeighted(1)}
	b.Resize(bytes, flows)
	return b
}

// Resize takes effect as flows let go of what they hold.
func (b *Budget) Resize(bytes int64, flows int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free += bytes/2 - b.total.Swap(bytes)/2
	b.share.Store(bytes / 2 / int64(max(flows, 1)))
	b.wakeLocked()
}

// Bytes is the whole budget.
func (b *Budget) Bytes() int64 { return b.total.Load() }

// leastLargest is the largest batch and record under the smallest budgets.
const leastLargest = 16 << 20

// largestBatch is the most that may be fetched at once, beyond the budget if need be.
func (b *Budget) largestBatch() int {
	return int(min(max(b.Bytes(), leastLargest), 1<<30-2*backlogBytes))
}

// largestRecord is for records whose batches have to be opened, which holds them twice over.
func (b *Budget) largestRecord() int { return max(b.largestBatch()/2, leastLargest) }

// account is one flow's use of the budget.
type account struct {
	*Budget
	used      int64
	overdraft int64 // of that, from the common half
	waiting   int   // responses that are larger than was asked for
}

func (b *Budget) open() *account { return &account{Budget: b} }

// hold returns a buffer that counts against the budget.
func (a *account) hold(size int) *buffer {
	buf := a.get(size)
	a.add(int64(cap(buf.bytes)))
	return buf
}

// letGo ends a hold. It takes nil too.
func (a *account) letGo(buf *buffer) {
	if buf != nil {
		a.add(-int64(cap(buf.bytes)))
		a.put(buf)
	}
}

// add counts bytes as held, or as let go if negative. It never waits: what was read has to be kept.
func (a *account) add(bytes int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.addLocked(bytes)
}

func (a *account) addLocked(bytes int64) {
	a.used += bytes
	overdraft := max(a.used-a.share.Load(), 0)
	a.free, a.overdraft = a.free+a.overdraft-overdraft, overdraft
	if bytes < 0 {
		a.wakeLocked()
	}
}

func (b *Budget) wakeLocked() {
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

// admit waits until there is room for a fetch, and returns how many bytes it may ask for. A fetch for
// backlogs takes that room at once, and leaves some for the lanes that are caught up. Their long polls
// mostly come back empty, so they take none.
func (a *account) admit(ctx context.Context, most int64, backlog bool) (room int64, err error) {
	err = a.await(ctx, func() bool {
		room = a.room()
		if backlog {
			room = (room - a.share.Load()/4) / 2 // a buffer may be larger than its content, and other fetches want some
		}
		if room < min(most, a.share.Load()/8, 256<<10) || backlog && a.waiting > 0 {
			return false
		}
		if room = min(room, most); backlog {
			a.addLocked(room)
		}
		return true
	})
	return room, err
}

// admitOversized takes the room for a response with a batch that is larger than was asked for. Where that cannot
// fit, it overdraws the budget, as only one response at a time may.
func (a *account) admitOversized(ctx context.Context, size int64) error {
	a.mu.Lock()
	a.waiting++
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.waiting--
		a.wakeLocked()
	}()
	return a.await(ctx, func() bool {
		fits := a.room()-a.share.Load()/4 >= size || a.free >= 0 && a.used <= a.share.Load()/2
		if fits {
			a.addLocked(size)
		}
		return fits
	})
}

func (a *account) room() int64 { return max(a.share.Load()-a.used, 0) + max(a.free, 0) }

// await calls take, under the lock, whenever there may be room, until it has taken some.
func (a *account) await(ctx context.Context, take func() bool) error {
	for {
		a.mu.Lock()
		if take() {
			a.mu.Unlock()
			return nil
		}
		if a.freed == nil {
			a.freed = make(chan struct{})
		}
		freed := a.freed
		a.mu.Unlock()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-freed:
		}
	}
}
