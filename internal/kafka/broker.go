package kafka

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/wait"
)

// Broker sends requests to one broker, and keeps a throttle from holding up those that it does not concern.
// The franz-go client sits one out at the head of the single queue that it has for a broker. So it is given
// no Fetch while their connection is muted, and no Produce at all.
type Broker struct {
	client  *Client
	broker  *kgo.Broker
	address func() string

	fetching   chan struct{} // one at a time, since only an answer tells whether the next may follow
	fetchLimit fetchLimit

	writing chan struct{} // a place for each write that is out
	idle    idleConns
}

// mostWrites keeps the journal, which lanes wait for, from waiting behind heartbeats, checkpoints or filler.
const mostWrites = 4

// NewBroker returns the broker with an id. The function says where that broker is now. It ends with the client.
func (c *Client) NewBroker(id int32, address func() string) *Broker {
	b := &Broker{client: c, broker: c.Broker(int(id)), address: address, fetching: make(chan struct{}, 1), writing: make(chan struct{}, mostWrites)}
	context.AfterFunc(c.Context(), b.idle.close)
	return b
}

// Request implements kmsg.Requestor. A Fetch that a quota refuses is repeated until it is served. A
// Produce or a WriteTxnMarkers is urgent, has a connection to itself while it waits for replicas, and is never repeated.
func (b *Broker) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	turn, send := b.fetching, b.fetch
	switch kmsg.Key(req.Key()) {
	case kmsg.Fetch:
	case kmsg.Produce, kmsg.WriteTxnMarkers:
		turn, send = b.writing, b.write
	default:
		return b.broker.Request(ctx, req)
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case turn <- struct{}{}:
	}
	defer func() { <-turn }()
	return send(ctx, req)
}

func (b *Broker) fetch(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	for {
		if !b.client.awaitUnmuted(ctx, func(conn mutedConn) bool { return conn == mutedConn{b.address(), fetchQuota} }) {
			return nil, ctx.Err()
		}
		b.fetchLimit.apply(req)
		resp, err := b.broker.Request(ctx, ByNameIfNoID(req))
		if err != nil {
			return nil, err
		}
		if b.fetchLimit.learn(resp) {
			b.client.noteStarved(throttleOf(resp))
		}
		if !isRefusedByQuota(resp) {
			return resp, nil
		}
	}
}

func (b *Broker) write(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	conn, err := b.client.Reconnect(ctx, b.idle.take(), b.address(), "")
	if err != nil {
		return nil, err
	}
	resp, err := conn.request(ctx, ByNameIfNoID(req))
	if err != nil || ctx.Err() != nil {
		conn.Close()
	} else {
		b.idle.put(conn)
	}
	return resp, err
}

// idleConns are connections between two writes.
type idleConns struct {
	mu     sync.Mutex
	conns  []*Conn
	closed bool
}

// take returns the one that was used last, or nil.
func (i *idleConns) take() (conn *Conn) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if last := len(i.conns) - 1; last >= 0 {
		conn, i.conns = i.conns[last], i.conns[:last]
	}
	return conn
}

func (i *idleConns) put(conn *Conn) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.conns = append(i.conns, conn); i.closed {
		conn.Close()
	}
}

func (i *idleConns) close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.closed = true
	for _, conn := range i.conns {
		conn.Close()
	}
}

// Mutations returns the requestor for CreateTopics and CreatePartitions. It sits out the throttle of an
// earlier one without holding up the client's other requests.
func (c *Client) Mutations() kmsg.Requestor {
	return requestor(func(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
		if !c.awaitUnmuted(ctx, func(conn mutedConn) bool { return conn.quota == mutationQuota }) {
			return nil, ctx.Err()
		}
		return c.Request(ctx, req)
	})
}

// awaitUnmuted returns false if ctx ends first.
func (c *Client) awaitUnmuted(ctx context.Context, match func(mutedConn) bool) bool {
	_, left := c.throttles.longestMute(match)
	return left == 0 || wait.For(ctx, left)
}
