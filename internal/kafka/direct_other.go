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

func (d direct) writeAll(pieces net.Buffers) error {
	_, err := pieces.WriteTo(d.Conn)
	return err
}
