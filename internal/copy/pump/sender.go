package pump

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

const (
	usualParts = 8       // room for so many batches spares most requests the growing of their lists
	arenaBytes = 2 << 20 // for the batches of one request that are built anew

	// replicaTimeout is short because a request that waits for replicas holds up its connection.
	replicaTimeout = 3 * time.Second
	writeTimeout   = time.Minute
	quotaMemory    = 10 * time.Minute
)

// sender writes for some lanes to one target broker. One goroutine sends and another receives.
type sender struct {
	pump  *Pump
	route route
	wake  chan struct{}

	mu    sync.Mutex
	ready []*turn

	pipeline       pipeline
	throttledUntil atomic.Int64 // the end of a quota's pause, in Unix nanoseconds
}

// request is a produce request that waits for its response.
type request struct {
	call   kafka.Call
	sentAt time.Time
	passed []*turn // whose batches went before it with acks=0
	parts  []*turn
}

// wire is the way to the broker.
type wire interface {
	Produce(*kmsg.ProduceRequest, time.Time) (kafka.Call, error)
}

// noWire fails every request.
type noWire struct{ err error }

func (w noWire) Produce(*kmsg.ProduceRequest, time.Time) (kafka.Call, error) {
	return kafka.Call{}, w.err
}

func newSender(p *Pump, r route) *sender {
	return &sender{pump: p, route: r, wake: make(chan struct{}, 1)}
}

func (s *sender) enlist(t *turn) {
	s.mu.Lock()
	s.ready = append(s.ready, t)
	s.mu.Unlock()
	wait.Signal(s.wake)
}

func (s *sender) readyLanes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.ready)
}

func (s *sender) hasReady() bool { return s.readyLanes() > 0 }

// await reports whether a lane is ready within the idle timeout.
func (s *sender) await(ctx context.Context, idle *time.Timer) bool {
	for armed := false; ; armed = true {
		if s.hasReady() {
			return true
		}
		if !armed {
			idle.Reset(idleTimeout)
		}
		select {
		case <-ctx.Done():
			return false
		case <-idle.C:
			return false
		case <-s.wake:
		}
	}
}

func (s *sender) run() {
	ctx := s.pump.ctx
	idle := time.NewTimer(idleTimeout)
	defer idle.Stop()
	for ctx.Err() == nil {
		if !s.await(ctx, idle) {
			continue
		}
		conn, err := s.dial(ctx)
		if err == nil {
			s.serve(ctx, conn, idle)
			continue
		}
		for s.hasReady() && ctx.Err() == nil {
			r, _ := s.send(ctx, noWire{err})
			s.fail(r, err)
		}
	}
}

func (s *sender) dial(ctx context.Context) (*kafka.Conn, error) {
	target := s.pump.Flow.To.Logs
	conn, err := target.Client.Dial(ctx, target.Address(s.route.broker))
	if err != nil || s.route.track != caughtUpTrack {
		return conn, err
	}
	// Their window depends on the network's share of a slow request.
	if err := conn.Retime(ctx, slowRequest/2); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// serve uses a connection until it breaks, idles or needs a new login, and returns once all that was
// sent on it has an outcome.
func (s *sender) serve(parent context.Context, conn *kafka.Conn, idle *time.Timer) {
	defer conn.Close()
	_ = conn.DiscardOnClose() // if this fails, so does the first write
	ctx, broken := context.WithCancel(parent)
	defer broken()
	defer context.AfterFunc(ctx, conn.Close)()

	s.pipeline.restart(conn.RoundTrip)
	inFlight, answered := make(chan sent, mostWindow+1), make(chan struct{}, mostWindow+1)
	var receiver sync.WaitGroup
	receiver.Go(func() { s.receive(conn, inFlight, answered, broken) })
	defer receiver.Wait()
	defer close(inFlight)

	// Batches with acks=0 get their outcome with the next response. Mostly that is to the last of their train.
	var silent []*turn
	var usual company
	out := 0
	askAfterSilent := func() {
		if len(silent) > 0 {
			call, err := conn.Ping(time.Now().Add(writeTimeout))
			inFlight <- sent{request{call: call, passed: silent}, err}
			silent, out = nil, out+1
		}
	}
	defer askAfterSilent()
	for s.await(ctx, idle) && !conn.Expiring() {
		// Room comes first: the longer the wait for it, the more there is to merge.
		for ; out >= s.pipeline.window(s.route.queuesAtBroker() && usual.isComplete(s.readyLanes(), time.Now())); out-- {
			<-answered
		}
		if pause := time.Until(time.Unix(0, s.throttledUntil.Load())); pause > 0 {
			wait.For(ctx, pause)
		}
		if s.route.yields() && len(silent) == 0 {
			s.pump.precedence.yield(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		r, err := s.send(ctx, conn)
		usual.note(len(r.parts), r.sentAt)
		silent = append(silent, r.passed...)
		if len(r.parts) > 0 || err != nil {
			r.passed, silent, out = silent, nil, out+1
			inFlight <- sent{r, err}
		} else if !s.hasReady() {
			askAfterSilent()
		}
		if err != nil {
			return
		}
	}
}

// sent is a request and whether it could be written. A failure goes to the receiver too, since a
// lane's outcomes have to come back in order.
type sent struct {
	request
	err error
}

// send takes one batch of each lane that is ready, and writes them: those with acks=0 in one request, and the
// others in a second.
func (s *sender) send(ctx context.Context, to wire) (r request, err error) {
	large := s.route.track == largeTrack
	if large {
		if err := s.pump.Budget.opener.Acquire(ctx, 1); err != nil {
			return r, err
		}
		defer s.pump.Budget.opener.Release(1)
		collectFor(s.pump.Budget.largestRecord())
	}
	packer, arena := s.pump.packers.Get().(*batch.Packer), s.pump.Budget.get(arenaBytes)
	defer s.pump.packers.Put(packer)
	defer s.pump.Budget.put(arena)
	link := lane.Link{Now: time.Now(), Packer: packer, Buffer: arena.bytes[:0], Slow: s.pipeline.isSlow(), Late: s.pipeline.answersLate(), Large: large}
	// A broker cannot tell a train of its quota, and would only fall silent.
	trains := s.route.trains && link.Late && link.Now.Sub(time.Unix(0, s.throttledUntil.Load())) > quotaMemory
	silent, acked := &kmsg.ProduceRequest{}, &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: int32(replicaTimeout.Milliseconds())}

	// A lane that has more enlists again behind these, and so is not in a request twice.
	s.mu.Lock()
	turns := s.ready[:len(s.ready):len(s.ready)]
	s.mu.Unlock()
	taken := 0
	r.parts = make([]*turn, 0, min(len(turns), usualParts))
	for size := (requestSize{}); taken < len(turns) && size.hasRoom(); taken++ {
		t := turns[taken]
		step := t.take(link, trains)
		b := step.Batch
		switch {
		case b == nil:
			continue
		case step.Silent:
			addBatch(silent, t.target, b)
			r.passed = append(r.passed, t)
		default:
			addBatch(acked, t.target, b)
			r.parts = append(r.parts, t)
		}
		if cap(link.Buffer) > 0 && &b[0] == &link.Buffer[:1][0] {
			link.Buffer = link.Buffer[len(b):len(b)]
		}
		size.add(len(b), t.target.Replicas)
	}
	s.mu.Lock()
	s.ready = slices.Delete(s.ready, 0, taken)
	s.mu.Unlock()

	if len(r.passed) > 0 {
		_, err = to.Produce(silent, time.Now().Add(writeTimeout))
	}
	if len(r.parts) > 0 && err == nil {
		r.sentAt = time.Now()
		r.call, err = to.Produce(acked, r.sentAt.Add(writeTimeout))
	}
	for _, t := range slices.Concat(r.passed, r.parts) {
		t.written()
	}
	return r, err
}

func addBatch(req *kmsg.ProduceRequest, target *logs.Partition, b batch.Batch) {
	at := len(req.Topics) - 1
	for at >= 0 && (req.Topics[at].Topic != target.Topic || req.Topics[at].TopicID != target.TopicID) {
		at--
	}
	if at < 0 {
		at, req.Topics = len(req.Topics), append(req.Topics, kmsg.ProduceRequestTopic{Topic: target.Topic, TopicID: target.TopicID})
		req.Topics[at].Partitions = make([]kmsg.ProduceRequestTopicPartition, 0, usualParts)
	}
	req.Topics[at].Partitions = append(req.Topics[at].Partitions, kmsg.ProduceRequestTopicPartition{Partition: target.Index, Records: b})
}
