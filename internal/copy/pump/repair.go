package pump

import (
	"context"
	"errors"
	"time"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
)

// Held is a lane that sends nothing for now, and a chain that has been claimed for whoever holds it.
type Held struct {
	Chain    journal.Chain
	Target   *logs.Partition
	MaxBytes int // of a batch, or 0 if that is not known
}

// hold is work that takes the place of a lane's next turn.
type hold struct {
	ctx  context.Context
	work func(context.Context, Held) error
	done chan error
}

const (
	// holdPatience is how long a lane may take to come to its next turn.
	holdPatience = time.Minute
	holdPoll     = 100 * time.Millisecond
)

var errNotHeld = errors.New("its lane is not being copied")

// Hold lets a lane send what it has fetched, does some work, and lets the lane go on. The work's context
// also ends when the lane is dropped. Calls for one lane must not overlap.
func (p *Pump) Hold(ctx context.Context, name Name, work func(context.Context, Held) error) error {
	h := &hold{ctx: ctx, work: work, done: make(chan error, 1)}
	p.mu.Lock()
	p.holds[name] = h
	p.mu.Unlock()
	for deadline := time.Now().Add(holdPatience); p.closeTurnForHold(name); {
		if wait.For(ctx, holdPoll) && time.Now().Before(deadline) {
			continue
		}
		if p.takeHold(name) != nil {
			return errNotHeld
		}
	}
	return <-h.done
}

// closeTurnForHold reports whether a lane's hold still waits. It closes the turn and does not stop it,
// which could leave a batch in doubt.
func (p *Pump) closeTurnForHold(name Name) bool {
	p.mu.Lock()
	d, waits := p.drivers[name], p.holds[name] != nil
	p.mu.Unlock()
	if d == nil || !waits {
		return waits
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if t := d.turn; t != nil {
		t.copier.Close()
		t.settle()
	}
	return true
}

func (p *Pump) takeHold(name Name) *hold {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.holds[name]
	delete(p.holds, name)
	return h
}

// Claims gets a signal whenever a lane may have claimed a chain. It is for one receiver.
func (p *Pump) Claims() <-chan struct{} { return p.claims }

// MemoryShare is the flow's even share of the worker's memory budget, in bytes.
func (p *Pump) MemoryShare() int { return int(2 * p.Budget.share.Load()) }

// lend gives a turn that has not begun to the hold that waits for it, and reports whether one did.
func (d *driver) lend(ctx context.Context, t *turn) bool {
	wait.Signal(d.pump.claims) // the resume may have made one
	if t.copier.OwesBatch() {
		return false
	}
	h := d.pump.takeHold(d.name)
	if h == nil {
		return false
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.ctx, cancel)()
	held, err := t.claimForRepair(ctx)
	if err == nil {
		err = h.work(ctx, held)
	}
	h.done <- err
	return true
}

func (t *turn) claimForRepair(ctx context.Context) (Held, error) {
	chain, err := t.copier.ClaimForRepair(ctx, t.env)
	return Held{Chain: chain, Target: t.target, MaxBytes: t.settings.MaxBytes}, err
}
