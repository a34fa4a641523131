package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"
)

var (
	errSpeaksTLS  = errors.New("the port speaks TLS")
	errSpeaksHTTP = errors.New("the port speaks HTTP")
	errNotKafka   = errors.New("the answer is not Kafka's protocol")
)

// stage is how far a connection had come. The same error means different things at each.
type stage int

const (
	connecting stage = iota
	shakingHands
	greeting     // waiting for the answer to ApiVersions
	firstRequest // a listener that wants SASL and got none hangs up here
	established
)

// connError is a failure of the connection to one broker.
type connError struct {
	addr  string
	stage stage
	err   error
}

func (e *connError) Error() string { return fmt.Sprintf("broker %s: %v", e.addr, e.err) }

func (e *connError) Unwrap() error { return e.err }

// dialer opens the sockets of both the franz-go client and the raw connections.
type dialer struct {
	connect  func(ctx context.Context, network, addr string) (net.Conn, error)
	keys     *tlsKeys // nil without TLS
	silences *silences
}

func (d *dialer) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	socket, err := d.connect(ctx, network, addr)
	if err != nil {
		return nil, d.silences.noteFailure(&connError{addr, connecting, err}, began)
	}
	if d.keys == nil {
		return &brokerSocket{Conn: directly(socket), raw: socket, addr: addr, silences: d.silences}, nil
	}
	host, _, _ := net.SplitHostPort(addr) // it has just been dialled
	secured := tls.Client(socket, d.keys.config(host))
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, d.silences.noteFailure(&connError{addr, shakingHands, err}, began)
	}
	return &brokerSocket{Conn: secured, raw: socket, addr: addr, silences: d.silences}, nil
}

// directly leaves any socket but one of TCP as it is.
func directly(socket net.Conn) net.Conn {
	if tcp, ok := socket.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			return direct{tcp, raw}
		}
	}
	return socket
}

// plainSocket reports false under TLS.
func plainSocket(conn net.Conn) (plain direct, ok bool) {
	if s, isBroker := conn.(*brokerSocket); isBroker {
		plain, ok = s.Conn.(direct)
	}
	return plain, ok
}

// brokerSocket recognises a port that is not Kafka's by the first byte that it sends.
type brokerSocket struct {
	net.Conn
	raw      net.Conn // beneath TLS
	addr     string
	silences *silences
	greeted  bool
}

func (s *brokerSocket) Read(p []byte) (int, error) {
	if s.greeted {
		return s.Conn.Read(p)
	}
	began := time.Now()
	_ = s.SetReadDeadline(began.Add(connectTimeout)) // if this fails, so does the read
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.greeted = true
		s.silences.note(s.addr, nil)
		err = checkFirstByte(p[0])
	}
	if err != nil {
		return 0, s.silences.noteFailure(&connError{s.addr, greeting, err}, began)
	}
	return n, nil
}

// Write looks for the reason if the first one fails: in TLS 1.3, a broker refuses the client's
// certificate after the handshake, with an alert that only a read finds.
func (s *brokerSocket) Write(p []byte) (int, error) {
	n, err := s.Conn.Write(p)
	if err != nil && !s.greeted {
		_, reason := s.Read(make([]byte, 1))
		err = cmp.Or(reason, err)
	}
	return n, err
}

// Close skips TLS's farewell, which can block for seconds on a stalled peer. Kafka's frames carry
// their own length, so nothing depends on it.
func (s *brokerSocket) Close() error { return s.raw.Close() }

// checkFirstByte relies on Kafka's first answer being small, so that its size begins with zero.
func checkFirstByte(first byte) error {
	const tlsAlert, tlsHandshake = 21, 22
	switch first {
	case 0:
		return nil
	case tlsAlert, tlsHandshake:
		return errSpeaksTLS
	case 'H':
		return errSpeaksHTTP
	default:
		return errNotKafka
	}
}
