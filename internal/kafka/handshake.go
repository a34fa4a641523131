package kafka

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// greetingVersion is the first version of ApiVersions that names the client. Nothing later is sent, since
// a broker's refusal of a version cannot tell of the throttle that comes with it.
const greetingVersion = 3

// Dial opens a raw connection to the broker at addr, and logs in. The context covers only that.
func (c *Client) Dial(ctx context.Context, addr string) (*Conn, error) {
	return c.DialAs(ctx, addr, "")
}

// DialAs is Dial for a connection whose requests carry the client id with a suffix.
func (c *Client) DialAs(ctx context.Context, addr, suffix string) (*Conn, error) {
	return c.dial(ctx, addr, suffix, nil)
}

// dial asks the broker for its versions unless they are given.
func (c *Client) dial(ctx context.Context, addr, suffix string, versions map[int16]versionRange) (*Conn, error) {
	socket, err := c.dialer.dial(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	conn := &Conn{
		client: c, addr: addr, socket: socket, versions: versions,
		formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID(c.id + suffix)),
		inflow:    newInflow(socket), stage: greeting,
	}
	conn.reader = bufio.NewReader(conn.inflow)
	stop := context.AfterFunc(ctx, conn.Close)
	if versions == nil {
		err = conn.learnVersions()
	}
	if err == nil {
		conn.stage = firstRequest
		err = conn.logIn(ctx)
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// retimeFor is how long Retime goes on asking. A distant broker is asked once.
const retimeFor = 25 * time.Millisecond

// Retime measures RoundTrip again unless it is short enough, since on a busy machine one answer can take ten times
// as long as the next. No call may be out.
func (c *Conn) Retime(ctx context.Context, enough time.Duration) (err error) {
	defer context.AfterFunc(ctx, c.Close)()
	for began := time.Now(); err == nil && c.RoundTrip > enough && c.mutedFor() == 0 && time.Since(began) < retimeFor; {
		err = c.learnVersions()
	}
	return err
}

func (c *Conn) learnVersions() error {
	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = softwareName, softwareVersion
	for _, req.Version = range []int16{greetingVersion, 0} { // every broker knows version 0
		began := time.Now()
		deadline := began.Add(answerTimeout)
		call, err := c.write(req, deadline)
		if err != nil {
			return err
		}
		answer, err := c.Receive(call, deadline)
		if err != nil {
			return err
		}
		resp := answer.(*kmsg.ApiVersionsResponse)
		if resp.ErrorCode != kerr.UnsupportedVersion.Code {
			took := time.Since(began)
			c.versions, c.RoundTrip = commonVersions(resp.ApiKeys), min(took, cmp.Or(c.RoundTrip, took))
			return kerr.ErrorForCode(resp.ErrorCode)
		}
	}
	return fmt.Errorf("ApiVersions request: %w", kerr.UnsupportedVersion)
}

func commonVersions(offers []kmsg.ApiVersionsResponseApiKey) map[int16]versionRange {
	common := make(map[int16]versionRange, len(offers))
	for _, offer := range offers {
		if ours := kmsg.RequestForKey(offer.ApiKey); ours != nil && ours.MaxVersion() >= offer.MinVersion {
			common[offer.ApiKey] = versionRange{offer.MinVersion, min(offer.MaxVersion, ours.MaxVersion())}
		}
	}
	return common
}

func (c *Conn) logIn(ctx context.Context) error {
	mechanism := c.client.mechanism
	if mechanism == nil {
		return nil
	}
	offer, err := exchange[*kmsg.SASLHandshakeResponse](c, &kmsg.SASLHandshakeRequest{Mechanism: mechanism.Name()})
	if err != nil {
		return err
	}
	if offer.ErrorCode != 0 {
		return BrokerError(offer.ErrorCode, new("the listener offers ["+strings.Join(offer.SupportedMechanisms, ", ")+"]"))
	}
	session, message, err := mechanism.Authenticate(ctx, c.addr)
	for done := false; err == nil && (!done || len(message) > 0); {
		var challenge []byte
		challenge, err = c.authenticate(message)
		message = nil
		if err == nil && !done {
			done, message, err = session.Challenge(challenge)
		}
	}
	return err
}

// authenticate is one step of a SASL exchange.
func (c *Conn) authenticate(message []byte) (challenge []byte, err error) {
	sent := time.Now()
	resp, err := exchange[*kmsg.SASLAuthenticateResponse](c, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: message})
	if err != nil {
		return nil, err
	}
	if resp.SessionLifetimeMillis > 0 {
		const year = 365 * 24 * time.Hour // also keeps the product below from overflowing
		lifetime := time.Duration(min(resp.SessionLifetimeMillis, year.Milliseconds())) * time.Millisecond
		c.renewAt = sent.Add(lifetime / 4 * 3)
	}
	return resp.SASLAuthBytes, BrokerError(resp.ErrorCode, resp.ErrorMessage)
}

func exchange[Response kmsg.Response](c *Conn, req kmsg.Request) (none Response, err error) {
	deadline := time.Now().Add(answerTimeout)
	if waits, ok := req.(kmsg.TimeoutRequest); ok {
		deadline = deadline.Add(time.Duration(waits.Timeout()) * time.Millisecond)
	}
	call, err := c.Send(req, deadline)
	if err != nil {
		return none, err
	}
	resp, err := c.Receive(call, deadline)
	if err != nil {
		return none, err
	}
	return resp.(Response), nil
}
