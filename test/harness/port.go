package harness

import (
	"math/rand/v2"
	"net"
	"strconv"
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
	probe, err := net.Listen("tcp", Addr(port))
	return err == nil && probe.Close() == nil
}
