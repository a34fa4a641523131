package kafka

import (
	"bufio"
	"net"
	"syscall"
)

// mostAwaited is the most that a reader lets gather before it is woken.
const mostAwaited = 256 << 10

// lowWater has the kernel wake a reader only once enough has arrived. A broker writes a fetch response in
// two pieces a partition, and waking for each is most of the cost of a copy that is caught up.
// The zero value does nothing.
type lowWater struct {
	socket syscall.RawConn
	bytes  int // 0 for the default, which is any
}

// lowWaterOf does nothing for TLS, which hides how much is still to come over the wire.
func lowWaterOf(conn net.Conn) (mark lowWater) {
	if plain := plainSocket(conn); plain != nil {
		mark.socket, _ = plain.SyscallConn()
	}
	return mark
}

// plainSocket is nil under TLS.
func plainSocket(conn net.Conn) (plain *net.TCPConn) {
	if s, ok := conn.(*brokerSocket); ok {
		plain, _ = s.Conn.(*net.TCPConn)
	}
	return plain
}

// readFull is io.ReadFull. When it fails, bytes may have arrived that it has not been told of.
func (w *lowWater) readFull(from *bufio.Reader, body []byte) (n int, err error) {
	defer w.set(0)
	for n < len(body) && err == nil {
		if from.Buffered() == 0 {
			w.set(min(len(body)-n, mostAwaited))
		}
		var more int
		more, err = from.Read(body[n:])
		n += more
	}
	return n, err
}

// set ignores a failure: a socket that refuses the option only wakes its reader more often.
func (w *lowWater) set(bytes int) {
	if w.socket != nil && bytes != w.bytes {
		w.bytes = bytes
		_ = w.socket.Control(func(fd uintptr) {
			_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, max(bytes, 1))
		})
	}
}
