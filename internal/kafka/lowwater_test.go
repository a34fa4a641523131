package kafka

import (
	"bufio"
	"bytes"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"
)

func TestAReaderIsWokenForTheLastByteOfEveryResponse(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ours, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer ours.Close()
	theirs, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	_ = ours.SetReadDeadline(time.Now().Add(time.Minute))

	mark, reader, random := lowWaterOf(&brokerSocket{Conn: ours}), bufio.NewReader(ours), rand.NewChaCha8([32]byte{})
	for _, size := range []int{3, 5000, 1, mostAwaited + 1, 2, 3 << 20, 70_000, 1} {
		sent, got := make([]byte, size), make([]byte, size)
		_, _ = random.Read(sent)
		var broker sync.WaitGroup
		broker.Go(func() {
			for rest := sent; len(rest) > 0; rest = rest[(len(rest)+1)/2:] {
				_, _ = theirs.Write(rest[:(len(rest)+1)/2])
			}
		})
		if _, err := mark.readFull(reader, got); err != nil || !bytes.Equal(got, sent) || mark.bytes != 0 || mark.socket == nil {
			t.Fatalf("a response of %d bytes: %v, with the mark left at %d", size, err, mark.bytes)
		}
		broker.Wait()
	}
}
