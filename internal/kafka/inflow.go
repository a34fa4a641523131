package kafka

import (
	"net"
	"syscall"
	"time"
)

const (
	// mostAwaited is the most that a reader lets gather before it is woken.
	mostAwaited = 256 << 10
	// flowTimeout is how long a response that is past its deadline may bring nothing.
	flowTimeout = 5 * time.Second
)

// inflow reads a socket, and knows how much of a response is still to come.
//
// It has the kernel wake the reader only once enough of that has arrived: a broker writes a fetch response in
// two pieces a partition, and waking for each is most of the cost of a copy that is caught up. And it goes on past
// the deadline for as long as bytes keep coming, or a large response on a thin link would be asked for again for ever.
type inflow struct {
	socket   net.Conn
	options  syscall.RawConn // nil under TLS, which hides how much is still to come over the wire
	due      int
	lowWater int // 0 for the default, which is any
}

func newInflow(socket net.Conn) *inflow {
	plain, _ := plainSocket(socket)
	return &inflow{socket: socket, options: plain.socket}
}

func (in *inflow) Read(p []byte) (n int, err error) {
	in.await(min(in.due, mostAwaited))
	n, err = in.socket.Read(p)
	if in.due > 0 && isTimeout(err) {
		in.await(0)
		if err = in.socket.SetReadDeadline(time.Now().Add(flowTimeout)); err == nil {
			n, err = in.socket.Read(p)
		}
	}
	in.due = max(in.due-n, 0)
	return n, err
}

// await ignores a failure: a socket that refuses the option only wakes its reader more often.
func (in *inflow) await(bytes int) {
	if in.options != nil && bytes != in.lowWater {
		in.lowWater = bytes
		_ = in.options.Control(func(fd uintptr) { setLowWater(fd, int32(max(bytes, 1))) })
	}
}
