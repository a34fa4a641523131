package kafka

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// direct reads and writes a plain socket without telling Go's scheduler. No call on it blocks, but one that copies
// a batch takes long enough for the scheduler to hand the processor to another thread, which costs a tenth of a copy.
// Even a short one wakes the runtime's monitor thread, which then polls for a millisecond.
type direct struct {
	net.Conn
	socket syscall.RawConn
}

// mostPieces is Linux's limit for one writev.
const mostPieces = 1024

func (d direct) Read(p []byte) (n int, err error) {
	var errno syscall.Errno
	err = d.socket.Read(func(fd uintptr) (done bool) {
		n, errno = call(syscall.SYS_READ, fd, unsafe.Pointer(unsafe.SliceData(p)), len(p))
		return errno != syscall.EAGAIN
	})
	if err = d.failure("read", err, errno); err == nil && n == 0 && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (d direct) Write(p []byte) (int, error) { return d.writeAll(net.Buffers{p}) }

func (d direct) writeAll(pieces net.Buffers) (written int, err error) {
	var errno syscall.Errno
	vectors := make([]syscall.Iovec, min(len(pieces), mostPieces))
	err = d.socket.Write(func(fd uintptr) (done bool) {
		for errno = 0; len(pieces) > 0 && errno == 0; {
			count := min(len(pieces), mostPieces)
			for i, piece := range pieces[:count] {
				vectors[i].Base = unsafe.SliceData(piece)
				vectors[i].SetLen(len(piece))
			}
			var n int
			n, errno = call(syscall.SYS_WRITEV, fd, unsafe.Pointer(&vectors[0]), count)
			for written += n; len(pieces) > 0 && n >= len(pieces[0]); pieces = pieces[1:] {
				n -= len(pieces[0])
			}
			if n > 0 {
				pieces[0] = pieces[0][n:]
			}
		}
		return errno != syscall.EAGAIN
	})
	return written, d.failure("writev", err, errno)
}

func setLowWater(fd uintptr, bytes int32) {
	_, _, _ = unix.RawSyscall6(unix.SYS_SETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, uintptr(unsafe.Pointer(&bytes)), unsafe.Sizeof(bytes), 0)
}

// call returns 0 bytes with an error.
func call(number, fd uintptr, data unsafe.Pointer, count int) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall(number, fd, uintptr(data), uintptr(count))
		if errno == 0 {
			return int(n), 0
		} else if errno != syscall.EINTR {
			return 0, errno
		}
	}
}

// failure is in the form that package net gives.
func (d direct) failure(operation string, waiting error, errno syscall.Errno) error {
	if waiting != nil || errno == 0 {
		return waiting
	}
	return &net.OpError{Op: operation, Net: "tcp", Source: d.LocalAddr(), Addr: d.RemoteAddr(), Err: os.NewSyscallError(operation, errno)}
}
