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

// mutedWriteTimeout is how long a write that is stuck behind a throttle may go on after it.
const mutedWriteTimeout = time.Minute

// Conn is a raw connection to one broker. Requests are pipelined, and answered in the order sent.
// One goroutine may Send while another Receives; the other methods are safe from any goroutine.
// A failure on the wire closes the connection, since its stream cannot be trusted any more.
// Deadlines move back by the time for which the broker has said that it will not read.
type Conn struct {
	// RoundTrip is the least time that the broker took to tell its versions, for which it waits for nothing.
	RoundTrip time.Duration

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
	inflow   *inflow       // beneath reader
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

// Receive reads the response to the oldest unanswered call.
func (c *Conn) Receive(call Call, deadline time.Time) (kmsg.Response, error) {
	size, err := c.readHeader(call, deadline, maxResponseBytes)
	body := make([]byte, size)
	if err == nil {
		_, err = io.ReadFull(c.reader, body)
	}
	if err == nil {
		err = decode(call.response, body)
	}
	if err = c.received(call.response, err); err != nil {
		return nil, err
	}
	return call.response, nil
}

// received takes note of a response, or of the failure to read it.
func (c *Conn) received(resp kmsg.Response, err error) error {
	if err != nil {
		return c.fail(c.stage, err)
	}
	c.stage, c.answered = established, time.Now()
	if c.fetchLimit.learn(resp) {
		c.client.noteStarved(throttleOf(resp))
	}
	if throttle := throttleOf(resp); throttle > 0 {
		c.mute(throttle)
		c.client.noteThrottle(quotaOf(resp.Key()), throttle)
	}
	return nil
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

// readHeader waits for a response to begin, and returns the size of the rest.
func (c *Conn) readHeader(call Call, deadline time.Time, most int) (size int, err error) {
	if err := c.socket.SetReadDeadline(deadline.Add(c.mutedFor())); err != nil {
		return 0, err
	}
	if _, err := io.ReadFull(c.reader, c.header[:]); err != nil {
		return 0, err
	}
	if size = int(int32(binary.BigEndian.Uint32(c.header[:]))) - 4; size < 0 || size > most {
		return 0, fmt.Errorf("%w: a response has an impossible size", errNotKafka)
	}
	if int32(binary.BigEndian.Uint32(c.header[4:])) != call.id {
		return 0, fmt.Errorf("%w: a response belongs to another request", errNotKafka)
	}
	c.inflow.due = max(size-c.reader.Buffered(), 0)
	return size, nil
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
