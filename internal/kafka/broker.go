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

	producing, marking writeConn
}

// writeConn is a connection for writes that wait for replicas, and must never be repeated.
type writeConn struct {
	turn chan struct{}

	mu     sync.Mutex
	idle   *Conn
	closed bool
}

// NewBroker returns the broker with an id. The function says where that broker is now. It ends with the client.
func (c *Client) NewBroker(id int32, address func() string) *Broker {
	b := &Broker{client: c, broker: c.Broker(int(id)), address: address, fetching: make(chan struct{}, 1)}
	for _, w := range []*writeConn{&b.producing, &b.marking} {
		w.turn = make(chan struct{}, 1)
		context.AfterFunc(c.Context(), w.close)
	}
	return b
}

// Request implements kmsg.Requestor. A Fetch that a quota refuses is repeated until it is served. A
// Produce or a WriteTxnMarkers is urgent, and is never repeated.
func (b *Broker) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	var w *writeConn
	turn := b.fetching
	switch kmsg.Key(req.Key()) {
	case kmsg.Fetch:
	case kmsg.Produce:
		w, turn = &b.producing, b.producing.turn
	case kmsg.WriteTxnMarkers:
		w, turn = &b.marking, b.marking.turn
	default:
		return b.broker.Request(ctx, req)
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case turn <- struct{}{}:
	}
	defer func() { <-turn }()
	if w != nil {
		return b.write(ctx, w, req)
	}
	return b.fetch(ctx, req)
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

func (b *Broker) write(ctx context.Context, w *writeConn, req kmsg.Request) (kmsg.Response, error) {
	conn, err := b.client.Reconnect(ctx, w.swapIdle(nil), b.address(), "")
	if err != nil {
		return nil, err
	}
	resp, err := conn.request(ctx, ByNameIfNoID(req))
	if err != nil || ctx.Err() != nil {
		conn.Close()
	} else {
		w.swapIdle(conn)
	}
	return resp, err
}

func (w *writeConn) swapIdle(conn *Conn) (was *Conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed && conn != nil {
		conn.Close()
	}
	was, w.idle = w.idle, conn
	return was
}

func (w *writeConn) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	if w.idle != nil {
		w.idle.Close()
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
