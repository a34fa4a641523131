package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

// socketPair returns both ends of a connection, ours as the dialer makes it.
func socketPair(t *testing.T) (ours *brokerSocket, theirs *net.TCPConn) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	accepted, err := listener.Accept()
	check(t, err)
	t.Cleanup(func() { _, _ = dialled.Close(), accepted.Close() })
	check(t, errors.Join(dialled.SetDeadline(inAMinute()), accepted.SetDeadline(inAMinute())))
	return &brokerSocket{Conn: directly(dialled), raw: dialled, greeted: true}, accepted.(*net.TCPConn)
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func framed(body []byte) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(len(body)+4)<<32), body...)
}

func TestAReaderIsWokenForTheLastByteOfEveryResponse(t *testing.T) {
	ours, theirs := socketPair(t)
	conn := connOver(ours)
	for _, size := range []int{3, 5000, 1, mostAwaited + 1, 2, 3 << 20, 70_000, 1} {
		sent, got, deadline := noise(size), make([]byte, size), inAMinute()
		var broker sync.WaitGroup
		broker.Go(func() {
			for rest := framed(sent); len(rest) > 0; rest = rest[(len(rest)+1)/2:] {
				_, _ = theirs.Write(rest[:(len(rest)+1)/2])
			}
		})
		_, err := conn.readHeader(Call{}, deadline, size)
		check(t, err)
		_, err = io.ReadFull(conn.reader, got)
		if err != nil || !bytes.Equal(got, sent) || time.Now().After(deadline) || conn.inflow.due != 0 || conn.inflow.options == nil {
			t.Fatalf("a response of %d bytes: %v, with %d still due", size, err, conn.inflow.due)
		}
		broker.Wait()
	}
}

func TestPiecesArriveWholeThroughAFullSocket(t *testing.T) {
	ours, theirs := socketPair(t)
	pieces := net.Buffers{noise(9 << 20), nil}
	for size := range 3000 {
		pieces = append(pieces, noise(size))
	}
	pieces = append(pieces, nil)
	want := slices.Concat(pieces...)
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		plain, _ := plainSocket(ours)
		n, err := plain.writeAll(pieces)
		if err = errors.Join(err, ours.Close()); err != nil || n != len(want) {
			t.Errorf("wrote %d bytes of %d: %v", n, len(want), err)
		}
	})
	if got, err := io.ReadAll(theirs); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes of %d: %v", len(got), len(want), err)
	}
}

func TestAPlainSocketFailsAsAnyOtherDoes(t *testing.T) {
	for name, c := range map[string]struct {
		fault func(ours net.Conn, theirs *net.TCPConn) error
		want  func(error) bool
	}{
		"hang-up":  {func(_ net.Conn, theirs *net.TCPConn) error { return theirs.Close() }, func(err error) bool { return errors.Is(err, io.EOF) }},
		"deadline": {func(ours net.Conn, _ *net.TCPConn) error { return ours.SetDeadline(time.Now()) }, isTimeout},
		"closed":   {func(ours net.Conn, _ *net.TCPConn) error { return ours.Close() }, func(err error) bool { return errors.Is(err, net.ErrClosed) }},
		"reset": {
			func(_ net.Conn, theirs *net.TCPConn) error { return errors.Join(theirs.SetLinger(0), theirs.Close()) },
			func(err error) bool { return errors.Is(err, syscall.ECONNRESET) },
		},
	} {
		ours, theirs := socketPair(t)
		check(t, c.fault(ours, theirs))
		if n, err := ours.Read(make([]byte, 1)); n != 0 || !c.want(err) {
			t.Errorf("%s: a read gives %d, %v", name, n, err)
		}
		if n, err := ours.Write(noise(16 << 20)); n == 16<<20 || !c.want(err) && !isHangUp(err) {
			t.Errorf("%s: a write gives %d, %v", name, n, err)
		}
	}
}
