package harness

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	relayChunk = 256 << 10
	// relayWindow is how many chunks may be under way in one direction. It is far above what a
	// client has in flight, so that a delay limits no bandwidth.
	relayWindow = 1024
)

// Relay forwards TCP connections to one address, and can play a distant or broken network.
type Relay struct {
	listener net.Listener
	target   string
	chunks   sync.Pool
	running  sync.WaitGroup

	delay              atomic.Int64 // one way
	dropRequests       atomic.Bool
	dropReplies        atomic.Bool
	requested, replied atomic.Int64

	mu  sync.Mutex
	era context.Context // ends with the next Cut
	cut context.CancelFunc
}

// NewRelay starts a relay to target.
func NewRelay(t T, target string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", Addr(0))
	Check(t, err)
	r := &Relay{listener: listener, target: target}
	r.chunks.New = func() any { return new(chunk) }
	r.era, r.cut = context.WithCancel(context.Background())
	accepting := make(chan struct{})
	go func() {
		defer close(accepting)
		r.accept()
	}()
	t.Cleanup(func() {
		_ = listener.Close()
		<-accepting
		r.Cut()
		r.running.Wait()
	})
	return r
}

// Addr returns the address that clients dial.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// Delay sets the round-trip time that the relay adds.
func (r *Relay) Delay(roundTrip time.Duration) { r.delay.Store(int64(roundTrip / 2)) }

// Replied counts the bytes that have been passed back to clients.
func (r *Relay) Replied() int64 { return r.replied.Load() }

// Cut closes every connection. New ones are served.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
	r.era, r.cut = context.WithCancel(context.Background())
}

// BlackHole swallows all traffic and closes nothing, until Heal.
func (r *Relay) BlackHole() {
	r.dropRequests.Store(true)
	r.dropReplies.Store(true)
}

// DropReplies lets requests through and swallows their answers, until Heal.
func (r *Relay) DropReplies() { r.dropReplies.Store(true) }

// Heal lets traffic pass again. A connection that has lost bytes stays silent: Cut ends those.
func (r *Relay) Heal() {
	r.dropRequests.Store(false)
	r.dropReplies.Store(false)
}

func (r *Relay) accept() {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.mu.Lock()
		era := r.era
		r.mu.Unlock()
		r.running.Go(func() { r.serve(era, client) })
	}
}

func (r *Relay) serve(era context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(era, "tcp", r.target)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, end := context.WithCancel(era)
	defer end()
	r.pipe(client, server, &r.dropRequests, &r.requested, end)
	r.pipe(server, client, &r.dropReplies, &r.replied, end)
	<-ctx.Done()
}

// chunk is what one read returned.
type chunk struct {
	due  time.Time
	size int
	data [relayChunk]byte
}

// pipe forwards one direction of a connection, and calls end after its last byte.
func (r *Relay) pipe(from, to net.Conn, drop *atomic.Bool, passed *atomic.Int64, end func()) {
	queue := make(chan *chunk, relayWindow)
	r.running.Go(func() {
		defer close(queue)
		for broken := false; ; {
			c := r.chunks.Get().(*chunk)
			size, err := from.Read(c.data[:])
			if err != nil {
				return
			}
			if broken = broken || drop.Load(); !broken {
				c.size, c.due = size, time.Now().Add(time.Duration(r.delay.Load()))
				queue <- c
			}
		}
	})
	r.running.Go(func() {
		defer end()
		for c := range queue {
			time.Sleep(time.Until(c.due))
			passed.Add(int64(c.size))
			if _, err := to.Write(c.data[:c.size]); err != nil {
				end()
			}
			r.chunks.Put(c)
		}
	})
}
