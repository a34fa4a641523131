//go:build !linux

package kafka

import (
	"net"
	"syscall"
)

// direct is a plain socket. Only Linux lets a program call its kernel directly.
type direct struct {
	net.Conn
	socket syscall.RawConn
}

func (d direct) writeAll(pieces net.Buffers) (int, error) {
	n, err := pieces.WriteTo(d.Conn)
	return int(n), err
}

func setLowWater(fd uintptr, bytes int32) {
	_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, int(bytes))
}
