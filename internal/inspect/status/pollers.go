package status

import (
	"context"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
)

const (
	// silence is how long a worker may publish nothing before it counts as gone.
	silence = 6 * time.Second

	// probeWait lets a source that answers at once be heard in the same second.
	probeWait = 300 * time.Millisecond
	// probePause, for each lane asked about, keeps thousands of stalled lanes from costing much.
	probePause = 3 * time.Millisecond

	farewellTimeout = 2 * time.Second
	summariesJob    = "worker summaries"
	peersJob        = "other workers' summaries"
)

// pollers are all that a Monitor asks of the clusters. Each has a goroutine, so that a dead source
// cannot silence a worker, nor a dead target its own API, nor a quota on reads its writes.
type pollers struct {
	*Monitor
	running sync.WaitGroup
	ctx     context.Context

	probes, publishes, peerReads, replicaChecks chan struct{}
	probed                                      chan struct{}
	spares                                      chan bool // whether the flow runs

	// Each belongs to one poller.
	prober          prober
	writer, reader  *workersTopic
	spareFlow       *flow.Flow
	published       *detail
	detailPublished time.Time
	writesFail      bool
	replicasChecked time.Time
}

func startPollers(ctx context.Context, m *Monitor) *pollers {
	f := m.settings.Flow
	e := &pollers{Monitor: m, ctx: ctx, prober: prober{flow: f}, writer: newWorkersTopic(f), reader: newWorkersTopic(f), spareFlow: f.Fork()}
	e.probed = make(chan struct{}, 1)
	e.probes = startPoller(e, func(struct{}) { e.askSource() })
	e.publishes = startPoller(e, func(struct{}) { e.report(summariesJob, e.publish()) })
	e.peerReads = startPoller(e, func(struct{}) { e.report(peersJob, e.readPeers()) })
	e.replicaChecks = startPoller(e, func(struct{}) { e.checkReplicas() })
	e.spares = startPoller(e, e.keepSpare)
	return e
}

// startPoller runs a poller for each order. One order may wait while it is at work.
func startPoller[Order any](e *pollers, run func(Order)) chan Order {
	orders := make(chan Order, 1)
	e.running.Go(func() {
		for {
			select {
			case <-e.ctx.Done():
				return
			case order := <-orders:
				run(order)
			}
		}
	})
	return orders
}

func offer[Order any](orders chan Order, order Order) bool {
	select {
	case orders <- order:
		return true
	default:
		return false
	}
}

func (e *pollers) kick(running bool) {
	wait.Signal(e.publishes)
	wait.Signal(e.peerReads)
	wait.Signal(e.replicaChecks)
	offer(e.spares, running)
}

func (e *pollers) finish() {
	e.running.Wait()
	e.spareFlow.Close()
	if e.published != nil && !e.writesFail {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(e.ctx), farewellTimeout)
		defer cancel()
		_ = e.writer.leave(ctx, e.settings.Worker.ID) // silence says the same, only later
	}
}

func (e *pollers) probe() {
	select {
	case <-e.probed: // of a round that came too late
	default:
	}
	if offer(e.probes, struct{}{}) {
		wait.ForSignal(e.ctx, probeWait, e.probed)
	}
}

func (e *pollers) askSource() {
	now := time.Now()
	e.mu.Lock()
	questions, known := e.own.questions(now), e.journal
	own := len(questions)
	questions = append(questions, e.orphans.questions(now)...)
	e.mu.Unlock()

	sightings := e.prober.ask(e.ctx, known, questions)
	e.mu.Lock()
	e.own.learn(questions[:own], sightings[:own])
	e.orphans.learn(questions[own:], sightings[own:])
	e.mu.Unlock()

	wait.Signal(e.probed)
	putBy(e.ctx, known, questions, sightings)
	wait.For(e.ctx, time.Duration(len(questions))*probePause)
}

func (e *pollers) publish() error {
	e.mu.Lock()
	self := e.self
	e.mu.Unlock()

	now, current := time.Now(), self.Detail
	if current == e.published && now.Sub(e.detailPublished) < detailRepeat {
		self.Detail = nil
	}
	err := e.writer.publish(e.ctx, self)
	if e.ctx.Err() == nil {
		e.writesFail = err != nil
	}
	if err == nil && self.Detail != nil {
		e.published, e.detailPublished = current, now
	}
	return err
}

// report passes on a failure that lasts. A leader that moves fails a request or two, which is not worth
// a line in the log.
func (e *pollers) report(job string, err error) {
	if e.ctx.Err() == nil {
		e.settings.Problems.ReportAfter(silence, job, err)
	}
}

func (e *pollers) readPeers() error {
	e.mu.Lock()
	alone := e.alone
	e.mu.Unlock()
	if alone {
		e.reader.forget()
	} else if err := e.reader.catchUp(e.ctx, e.settings.Worker.ID); err != nil {
		return err
	}
	peers, err := e.reader.live(e.reader.asOf.Add(-silence))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.peers, e.peersRead = peers, time.Now()
	return err
}

func (e *pollers) checkReplicas() {
	e.mu.Lock()
	topics, period := e.own.replicaQuestions()
	e.mu.Unlock()
	if len(topics) == 0 || time.Since(e.replicasChecked) < period {
		return
	}
	found := checkReplicas(e.ctx, e.settings.Flow.To.Admin, topics)
	e.replicasChecked = time.Now()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.own.replicas = found
}

// keepSpare reads the journal while the flow cannot start, as when its source is down, so that its
// topics and gaps still show.
func (e *pollers) keepSpare(running bool) {
	var spare knownJournal
	var topics []flow.Mirror
	if running || len(e.settings.Problems.Current()) == 0 {
		e.spareFlow.Close()
		e.spareFlow = e.settings.Flow.Fork()
	} else {
		err := e.spareFlow.ReadJournal(e.ctx) // the flow says why it cannot
		spare = knownJournal{e.spareFlow.Journal, e.spareFlow.Journal != nil || err == nil}
	}
	if spare.Store != nil {
		topics, _ = e.spareFlow.Route(e.spareFlow.KnownTopics())
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.spare, e.spareTopics = spare, topics
}
