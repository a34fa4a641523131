// Package pump moves a flow's batches: it drives package lane against real brokers.
//
// Each lane has a driver, whose goroutine does what is slow and rare: resuming, claiming, backing off.
// Batches never pass through it. Fetchers, a few per source broker, offer what they read to the lanes;
// senders, a few per target broker, take what is ready and bring back the acknowledgements.
//
// A broker serves a connection's requests one by one, so lanes are kept apart by their pace. Those that
// are caught up share a long poll and a produce connection per broker, which costs least and adds
// no delay. Those with a backlog are spread over further connections, where they cannot starve the rest.
//
// A driver's lock guards its turn. It is taken before the lock of a fetcher, a sender or the pump.
package pump

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

// Settings are what a pump works with.
type Settings struct {
	Flow     *flow.Flow
	Journal  Journal
	Budget   *Budget
	Leased   func() bool
	Problems *problem.Log

	// MayWrite, if set, is asked at every resume whether the target topic is safe from readers that the
	// source denies. An error blocks the lane.
	MayWrite func(context.Context, journal.Lane) error
	// Admit, if set, is asked at every resume whether the target topic would keep the lane's records. An error
	// blocks the lane. A lane that stands by sends nothing: it asks again, with hasRecord, once it has something to send.
	Admit func(ctx context.Context, lane journal.Lane, hasRecord bool, last error) (standsBy bool, err error)
	// Inherited, if set, returns MirrorMaker 2's next offset for a lane, unless kferry wrote it. It is
	// asked at every resume. An error blocks the lane.
	Inherited func(context.Context, journal.Lane) (*int64, error)
	// Missing, if set, may know why the copy of a source topic, or some of its partitions, does not exist.
	Missing    func(topic string) *problem.Problem
	Provenance Provenance // optional
	Schemas    Schemas    // optional
	// Stranded, if set, is asked at every resume what a failover has left for the lane. met says that the last turn
	// was watched, and ended at a record. An error blocks the lane.
	Stranded func(ctx context.Context, source, target *logs.Partition, met bool) (Stranding, error)
}

// Journal is the flow's journal.
type Journal interface {
	lane.Journal
	View(func(*journal.State))
}

// Provenance tells which source batches other flows wrote, and must not be copied on.
type Provenance interface {
	// Admit is asked at every resume. An error blocks the lane.
	Admit(ctx context.Context, topic string, atLeastOnce func(context.Context) (bool, error)) error
	// HasScreened reports whether Screen can be left out, and Knows whether Learn needs to ask no broker.
	HasScreened(source, target *logs.Partition, data []byte) bool
	Knows(topic string, producers []int64, epochs []int16) bool
	// Screen looks in fetched data for the copies of flows that ACLs hide. An error blocks the lane.
	Screen(ctx context.Context, source, target *logs.Partition, data []byte) error
	// Learn judges the producer ids in what has been fetched of a topic. An error blocks the lane.
	Learn(ctx context.Context, topic string, producers []int64) error
	// Echoes returns the ids whose batches a source topic leaves out, in ascending order.
	Echoes(topic string) []int64
	// IsEcho is Learn and Echoes for one batch.
	IsEcho(ctx context.Context, topic string, producer int64) (bool, error)
	// Start returns the offset after the records that MirrorMaker 2 copied from a new lane's target, or 0.
	Start(ctx context.Context, lane journal.Lane, targetUsed bool) (int64, error)
	// Padded returns the end of the padding that other flows have put on a lane's source from an offset on.
	Padded(ctx context.Context, lane journal.Lane, from int64) (int64, error)
}

// Name is a lane by its names, whatever ids its topics have.
type Name struct {
	Topic, Target string
	Partition     int32
}

// Pump copies the lanes that it is assigned. It decides nothing about records: each lane's Copier does, and the
// Pump gathers their fetches and batches into shared requests. A lane that fails backs off alone, and nothing is
// sent or claimed without the lease.
type Pump struct {
	Settings

	ctx            context.Context // of the fetchers and senders
	cancel         context.CancelFunc
	loops          sync.WaitGroup
	scope          *coalesce.Scope
	limits         *coalesce.Queue[string, topicLimits]
	memory         *account
	pacer          pacer // of all fetches
	priorityPacer  pacer // of those that go first, which do not wait for the other
	precedence     precedence
	scratches      sync.Pool
	packers        sync.Pool
	blocks         blockLog
	searches       copySearches
	controls       atomic.Pointer[journal.Controls]
	behind         atomic.Int64 // lanes with a backlog
	priorityBehind atomic.Int64 // those of them that go first
	resuming       chan struct{}
	due            chan struct{} // some lane wants a point before the next tick
	claims         chan struct{} // some lane may have claimed a chain

	mu       sync.Mutex
	drivers  map[Name]*driver
	holds    map[Name]*hold // that wait for their lanes' next turns
	started  int            // drivers, ever: spreads them over connections
	fetchers map[route]*fetcher
	senders  map[route]*sender
}

// New returns a pump with no lanes. It must be closed.
func New(settings Settings) *Pump {
	p := &Pump{
		Settings: settings, scope: coalesce.NewScope(), memory: settings.Budget.open(), due: make(chan struct{}, 1), resuming: make(chan struct{}, resumePlaces),
		drivers: map[Name]*driver{}, fetchers: map[route]*fetcher{}, senders: map[route]*sender{},
		holds: map[Name]*hold{}, claims: make(chan struct{}, 1),
		searches: copySearches{places: make(chan struct{}, searchesAtOnce), findings: map[journal.Lane]searchResult{}},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.limits = coalesce.NewQueue(p.scope, p.describeLimits)
	p.packers.New = func() any { return new(batch.Packer) }
	p.scratches.New = func() any { return new(fetchScratch) }
	p.blocks.log = settings.Flow.Log
	p.controls.Store(&journal.Controls{})
	p.loops.Go(p.keepRecords)
	return p
}

// Assign makes these the pump's lanes. It returns once the lanes that it drops have had their last
// batches acknowledged and their positions journalled, or have run out of time for that. Calls must not
// overlap.
func (p *Pump) Assign(names []Name) {
	wanted := make(map[Name]bool, len(names))
	var dropped []*driver
	p.mu.Lock()
	for _, name := range names {
		wanted[name] = true
		if p.drivers[name] == nil {
			p.drivers[name] = startDriver(p, name, p.started)
			p.started++
		}
	}
	for name, d := range p.drivers {
		if !wanted[name] {
			d.cancel()
			dropped = append(dropped, d)
		}
	}
	p.mu.Unlock()
	wait.Signal(p.claims) // by the lanes' last owners

	for _, d := range dropped {
		<-d.done
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.drivers, func(name Name, _ *driver) bool { return !wanted[name] })
}

// Close drops all lanes, as Assign does, and closes the connections.
func (p *Pump) Close() {
	p.Assign(nil)
	p.cancel()
	p.scope.Close()
	p.loops.Wait()
}

// Obey applies an operator's pauses and skips.
func (p *Pump) Obey(controls journal.Controls) {
	p.controls.Store(&controls)
	for _, d := range p.allDrivers() {
		wait.Signal(d.wake)
	}
}

// Interrupt makes every lane finish what it has sent and resume afresh.
func (p *Pump) Interrupt() {
	for _, d := range p.allDrivers() {
		d.mu.Lock()
		if t := d.turn; t != nil {
			t.copier.StopSoon()
			t.settle()
		}
		d.mu.Unlock()
	}
}

// Limit caps this pump's bytes per second: in all, and of the topics that go first. Zero lifts a cap.
func (p *Pump) Limit(all, priority int64) {
	p.pacer.set(all)
	p.priorityPacer.set(priority)
}

// Behind reports whether any lane has a backlog, among those that go first or among the others.
func (p *Pump) Behind(priority bool) bool {
	if priority {
		return p.priorityBehind.Load() > 0
	}
	return p.behind.Load() > p.priorityBehind.Load()
}

func (p *Pump) allDrivers() []*driver {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.drivers))
}
