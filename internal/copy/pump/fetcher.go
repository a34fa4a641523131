package pump

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/record/batch"
)

const (
	longPoll       = 500 * time.Millisecond
	shortPoll      = 20 * time.Millisecond // a lane that has room again waits no longer than this
	caughtUpBytes  = 1 << 20
	mostFetchBytes = 2 * backlogBytes
	// answerTimeout is how long a broker may take beyond what the request allows it.
	answerTimeout = 10 * time.Second
	// idleTimeout closes a connection that is not in use, before the broker or a firewall does.
	idleTimeout = 30 * time.Second
)

// fetcher reads for some lanes from one source broker, one request at a time.
type fetcher struct {
	pump      *Pump
	route     route
	isolation batch.Isolation
	wake      chan struct{}
	far       atomic.Bool  // even its quickest answer was slow
	pollLanes atomic.Int32 // lanes that come here when they are caught up

	mu      sync.Mutex
	reviews []*turn // whose plans may have changed

	conn       *kafka.Conn
	unhook     func() bool
	session    session
	spare      []*turn
	throttle   time.Duration
	quickest   time.Duration
	reviewedAt time.Time

	foundNothing bool // the last request counted on a backlog, and brought no batch
}

func newFetcher(p *Pump, r route) *fetcher {
	return &fetcher{
		pump: p, route: r, isolation: batch.Filter{Committed: p.Flow.ReadCommitted}.Isolation(),
		wake: make(chan struct{}, 1), quickest: answerTimeout, session: session{members: map[wireName]*member{}},
	}
}

func (f *fetcher) review(t *turn) {
	f.mu.Lock()
	if n := len(f.reviews); n == 0 || f.reviews[n-1] != t {
		f.reviews = append(f.reviews, t)
	}
	f.mu.Unlock()
	wait.Signal(f.wake)
}

func (f *fetcher) run() {
	ctx := f.pump.ctx
	defer f.disconnect()
	for failures := 0; ctx.Err() == nil; {
		f.followPlans()
		if len(f.session.members) == 0 {
			f.idle(ctx)
			continue
		}
		err := f.fetch(ctx)
		if err == nil {
			failures = 0
			continue
		}
		// A connection can break for no lasting reason, and fetching again is harmless.
		f.disconnect()
		if found, ok := errors.AsType[*kafka.OversizedFetch](err); ok {
			if m := f.session.memberOf(found.FetchPart); m != nil {
				m.turn.meetOversized(m.offset, found.Next, found.HighWatermark, found.Bytes)
				continue
			}
		}
		if failures++; failures > 1 || isTimeout(err) {
			for _, m := range f.session.members {
				m.turn.failSource(f.pump.explainFetch(err, m.turn))
			}
		}
	}
}

func (f *fetcher) followPlans() {
	f.mu.Lock()
	reviews := f.reviews
	f.reviews = f.spare[:0]
	f.mu.Unlock()
	for _, t := range reviews {
		f.session.follow(t, t.planFor(f))
	}
	clear(reviews)
	f.spare = reviews
}

func (f *fetcher) idle(ctx context.Context) {
	since := time.Now()
	wait.ForSignal(ctx, idleTimeout, f.wake)
	if time.Since(since) >= idleTimeout {
		f.disconnect()
	}
}

func (f *fetcher) connect(ctx context.Context) (err error) {
	if f.conn != nil && !f.conn.Expiring() {
		return nil
	}
	f.disconnect()
	if f.conn, err = f.pump.Flow.From.Logs.Client.Dial(ctx, f.pump.Flow.From.Logs.Address(f.route.broker)); err != nil {
		return err
	}
	f.unhook = context.AfterFunc(ctx, f.conn.Close)
	if f.route.byName {
		f.conn.FetchByName()
	}
	if byID := f.conn.Version(kmsg.Fetch.Int16()) > kafka.LastVersionByName; byID != f.session.byID {
		members := f.session.members
		f.session = session{members: map[wireName]*member{}, byID: byID}
		for _, m := range members {
			f.session.follow(m.turn, fetchPlan{wanted: true, offset: m.offset, bytes: m.bytes, backlog: m.backlog})
		}
	}
	return nil
}

func (f *fetcher) disconnect() {
	if f.conn != nil {
		f.unhook()
		f.conn.Close()
		f.conn = nil
		f.session.restart()
	}
}

// awaitTurn waits until the next fetch may go. It returns how much that may ask for, and how much of the budget it holds.
func (f *fetcher) awaitTurn(ctx context.Context) (most, reserved int64, err error) {
	p, backlog, pacer := f.pump, f.route.track != caughtUpTrack, &f.pump.pacer
	most = caughtUpBytes
	if backlog {
		most = f.session.wantedBytes(mostFetchBytes)
	}
	if f.throttle > 0 {
		wait.For(ctx, f.throttle)
	}
	if f.route.priority {
		pacer = &p.priorityPacer
	} else if f.route.yields() && f.session.hasBacklog() {
		p.precedence.yield(ctx)
	}
	if most, err = pacer.wait(ctx, most); err != nil {
		return 0, 0, err
	}
	if most, err = p.memory.admit(ctx, most, backlog); err == nil && backlog {
		reserved = most
	}
	return most, reserved, err
}

// fetch makes one request, and hands out what it brings.
func (f *fetcher) fetch(ctx context.Context) error {
	p := f.pump
	most, reserved, err := f.awaitTurn(ctx)
	if err != nil {
		return err
	}
	arrival := arrival{fetcher: f, most: most, reserved: reserved}
	defer arrival.end()
	if err := f.connect(ctx); err != nil {
		return err
	}
	f.followPlans()
	if len(f.session.members) == 0 {
		return nil
	}

	req := kmsg.NewPtrFetchRequest()
	req.MaxBytes, req.IsolationLevel = int32(most), int8(f.isolation)
	poll := f.setWait(req)
	if f.route.racked {
		req.Rack = p.Flow.Consumer.Rack
	}
	f.session.fill(req)
	sentAt := time.Now()
	deadline := sentAt.Add(poll + answerTimeout)
	call, err := f.conn.Send(req, deadline)
	if err != nil {
		return err
	}
	resp, err := arrival.receive(ctx, call, sentAt, deadline)
	if err != nil {
		return err
	}
	f.throttle = time.Duration(resp.ThrottleMillis) * time.Millisecond
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		if f.session.epoch == 0 {
			return err
		}
		f.session.restart() // the broker has evicted the session, or lost step with it
		return nil
	}
	f.session.advance(resp.SessionID)
	if f.route.track != caughtUpTrack {
		f.reviewQuiet()
	}
	return nil
}

// reviewQuiet lets the lanes that have caught up move on, although no response names them any more.
func (f *fetcher) reviewQuiet() {
	if now := time.Now(); now.Sub(f.reviewedAt) > backlogLinger/2 {
		f.reviewedAt = now
		for _, m := range f.session.members {
			f.review(m.turn)
		}
	}
}

func (p *Pump) explainFetch(err error, t *turn) error {
	return p.Flow.From.Logs.Client.Explain(err, kafka.OnTopic("Read", t.source.Topic))
}
