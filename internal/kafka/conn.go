package kafka

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Responses that claim to be larger are refused before any memory is set aside for them.
const (
	maxFetchResponseBytes = 1 << 30
	maxResponseBytes      = 100 << 20
)

// flowTimeout is how long a response that is past its deadline may bring nothing.
const flowTimeout = 5 * time.Second

// mutedWriteTimeout is how long a write that is stuck behind a throttle may go on after it.
const mutedWriteTimeout = time.Minute

// Conn is a raw connection to one broker. Requests are pipelined, and answered in the order sent.
// One goroutine may Send while another Receives; the other methods are safe from any goroutine.
// A failure on the wire closes the connection, since its stream cannot be trusted any more.
// Deadlines move back by the time for which the broker has said that it will not read.
type Conn struct {
	// RoundTrip is how long the broker took to tell its versions, for which it waits for nothing.
	RoundTrip time.Duration
	// MostFetchBytes, if set, is the largest response to a fetch. Receive gives an *OversizedFetch for any other.
	MostFetchBytes int

	client   *Client
	addr     string
	socket   net.Conn
	versions map[int16]versionRange
	renewAt  time.Time // zero if the login does not expire

	mutedUntil atomic.Pointer[time.Time] // nil before the first throttle
	fetchLimit fetchLimit

	formatter *kmsg.RequestFormatter // these belong to Send
	nextID    int32

	reader   *bufio.Reader // these belong to Receive
	lowWater lowWater
	header   [8]byte
	stage    stage
	answered time.Time // when the last response came
}

type versionRange struct{ min, max int16 }

// Call is a request that has been sent. It holds no reference to the request or its records.
type Call struct {
	id       int32
	response kmsg.Response
}

// Version returns the version that Send gives to requests with this key, or -1 if the broker and
// kferry have none in common.
func (c *Conn) Version(key int16) int16 {
	if known, ok := c.versions[key]; ok {
		return known.max
	}
	return -1
}

// Send sets req's version and writes it. The request may be changed or reused once Send returns.
// A fetch asks for less after others have been throttled.
func (c *Conn) Send(req kmsg.Request, deadline time.Time) (Call, error) {
	if err := c.setVersion(req); err != nil {
		return Call{}, err
	}
	c.fetchLimit.apply(req)
	return c.write(req, deadline)
}

func (c *Conn) setVersion(req kmsg.Request) error {
	known, ok := c.versions[req.Key()]
	version := min(known.max, req.MaxVersion())
	if !ok || version < known.min {
		return fmt.Errorf("%s request: %w", kmsg.NameForKey(req.Key()), kerr.UnsupportedVersion)
	}
	req.SetVersion(version)
	return nil
}

// Ping sends a request that a broker answers at once, when it has got past all before it.
func (c *Conn) Ping(deadline time.Time) (Call, error) {
	return c.write(kmsg.NewPtrApiVersionsRequest(), deadline)
}

func (c *Conn) write(req kmsg.Request, deadline time.Time) (Call, error) {
	return c.writeWith(req, deadline, func(encoded []byte) error {
		_, err := c.socket.Write(encoded)
		return err
	})
}

func (c *Conn) writeWith(req kmsg.Request, deadline time.Time, write func(encoded []byte) error) (Call, error) {
	buffer := c.client.buffers.Get().(*[]byte)
	defer c.client.buffers.Put(buffer)
	call := Call{id: c.nextID, response: req.ResponseKind()}
	encoded := c.formatter.AppendRequest((*buffer)[:0], req, call.id)
	if encoded == nil {
		return Call{}, fmt.Errorf("a field of a %s request is too long to encode", kmsg.NameForKey(req.Key()))
	}
	*buffer = encoded
	c.nextID = max(c.nextID+1, 0)

	err := c.socket.SetWriteDeadline(deadline.Add(c.mutedFor()))
	if err == nil {
		err = write(encoded)
	}
	if err != nil {
		return Call{}, c.fail(established, err)
	}
	return call, nil
}

// Receive reads the response to the oldest unanswered call. Once the response's size is known, it asks
// buffer for a slice with at least that capacity, which the response then aliases. A nil buffer allocates.
func (c *Conn) Receive(call Call, deadline time.Time, buffer func(size int) []byte) (kmsg.Response, error) {
	body, err := c.readBody(call, deadline, buffer)
	if err == nil {
		err = decode(call.response, body)
	}
	if err != nil {
		return nil, c.fail(c.stage, err)
	}
	c.stage, c.answered = established, time.Now()
	if c.fetchLimit.learn(call.response) {
		c.client.noteStarved(throttleOf(call.response))
	}
	if throttle := throttleOf(call.response); throttle > 0 {
		c.mute(throttle)
		c.client.noteThrottle(quotaOf(call.response.Key()), throttle)
	}
	return call.response, nil
}

func (c *Conn) mute(throttle time.Duration) {
	until := time.Now().Add(throttle)
	c.mutedUntil.Store(&until)
	_ = c.socket.SetWriteDeadline(until.Add(mutedWriteTimeout)) // if this fails, so does the write
}

func (c *Conn) mutedFor() time.Duration {
	until := c.mutedUntil.Load()
	if until == nil {
		return 0
	}
	return max(time.Until(*until), 0)
}

func (c *Conn) readBody(call Call, deadline time.Time, buffer func(size int) []byte) ([]byte, error) {
	if err := c.socket.SetReadDeadline(deadline.Add(c.mutedFor())); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(c.reader, c.header[:]); err != nil {
		return nil, err
	}
	size := int(int32(binary.BigEndian.Uint32(c.header[:]))) - 4
	limit := maxResponseBytes
	if call.response.Key() == kmsg.Fetch.Int16() {
		limit = maxFetchResponseBytes
	}
	if size < 0 || size > limit {
		return nil, fmt.Errorf("%w: a response has an impossible size", errNotKafka)
	}
	if int32(binary.BigEndian.Uint32(c.header[4:])) != call.id {
		return nil, fmt.Errorf("%w: a response belongs to another request", errNotKafka)
	}
	if fetch, ok := call.response.(*kmsg.FetchResponse); ok && c.MostFetchBytes > 0 && size > c.MostFetchBytes {
		return nil, c.readOversized(fetch)
	}
	var body []byte
	if buffer == nil {
		body = make([]byte, size)
	} else if body = buffer(size); cap(body) < size {
		return nil, errors.New("there is no buffer for a response")
	}
	return body[:size], c.readWhileFlowing(body[:size])
}

// readWhileFlowing goes on past the deadline for as long as bytes keep coming. On a thin link a large
// response would otherwise time out, and be asked for again, for ever.
func (c *Conn) readWhileFlowing(body []byte) error {
	n, err := c.lowWater.readFull(c.reader, body)
	for isTimeout(err) {
		body = body[n:]
		if err := c.socket.SetReadDeadline(time.Now().Add(flowTimeout)); err != nil {
			return err
		}
		if n, err = io.ReadFull(c.reader, body); n == 0 {
			break
		}
	}
	return err
}

func decode(response kmsg.Response, body []byte) error {
	reader := kbin.Reader{Src: body}
	if response.Key() == kmsg.ApiVersions.Int16() {
		// Its header never has tags, and a broker refuses a version of it in the format of version 0.
		if len(body) >= 2 && int16(binary.BigEndian.Uint16(body)) == kerr.UnsupportedVersion.Code {
			response.SetVersion(0)
		}
	} else if response.IsFlexible() {
		kmsg.SkipTags(&reader)
	}
	if !reader.Ok() || response.ReadFrom(reader.Src) != nil {
		return fmt.Errorf("%w: a %s response cannot be decoded", errNotKafka, kmsg.NameForKey(response.Key()))
	}
	return nil
}

func (c *Conn) fail(at stage, err error) error {
	c.Close()
	if _, ok := errors.AsType[*connError](err); ok {
		return err
	}
	return &connError{c.addr, at, err}
}

// Expiring reports whether the SASL session ends soon. The owner should let its calls finish, close
// the connection and dial again: the broker hangs up on a request that comes after the end.
func (c *Conn) Expiring() bool { return c.expiringAt(time.Now()) }

func (c *Conn) expiringAt(now time.Time) bool { return !c.renewAt.IsZero() && now.After(c.renewAt) }

// Close closes the connection and unblocks Send and Receive. It may be called more than once.
func (c *Conn) Close() { _ = c.socket.Close() }
