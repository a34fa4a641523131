package harness

import (
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

// Ports below the ephemeral range cannot be taken by an outgoing connection while a broker starts.
const firstPort, lastPort = 10000, 30000

// FreePort returns a loopback port that stays free for the test until it ends.
func FreePort(t T) int {
	t.Helper()
	return freePorts(t, 1)
}

// Addr returns the loopback address with a port.
func Addr(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// freePorts returns the first of count ports in a row.
func freePorts(t T, count int) int {
	t.Helper()
	for range 1000 {
		first, got := firstPort+rand.IntN(lastPort-firstPort), 0
		for got < count && reserve(t, first+got) {
			got++
		}
		if got == count {
			return first
		}
	}
	t.Fatalf("no free port from %d to %d", firstPort, lastPort)
	return 0
}

// reserve holds the UDP port with the same number, which tells other test processes to keep off.
func reserve(t T, port int) bool {
	claim, err := net.ListenPacket("udp", Addr(port))
	if err != nil {
		return false
	}
	t.Cleanup(func() { _ = claim.Close() })
	return bindable(port)
}

// bindable tries a port without listening on it. A child that another test forks just then holds the
// probe until it has started, and a listening probe would keep the port from its real user.
func bindable(port int) bool {
	probe, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(probe)
	syscall.CloseOnExec(probe)
	return syscall.SetsockoptInt(probe, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) == nil &&
		syscall.Bind(probe, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}
