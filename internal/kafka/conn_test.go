package kafka

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"golang.org/x/sync/errgroup"

	"github.com/kferry/kferry/internal/base/problem"
)

func dialFirst(t *testing.T, client *Client) *Conn {
	t.Helper()
	conn, err := client.Dial(t.Context(), client.settings.Bootstrap[0])
	check(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func connOver(socket net.Conn) *Conn {
	in := newInflow(socket)
	return &Conn{socket: socket, inflow: in, reader: bufio.NewReader(in)}
}

func TestPipelinedRequestsKeepTheirOrder(t *testing.T) {
	client := mustOpen(t, startFake(t, kfake.SeedTopics(1, "orders"), kfake.MaxVersions(kversion.V2_4_0())))
	check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte("first")}).FirstErr())
	conn := dialFirst(t, client)
	if got := conn.Version(kmsg.Fetch.Int16()); got != 11 {
		t.Fatalf("Fetch version %d, want the broker's 11", got)
	}

	fetch, partition := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = 1 << 20
	fetch.Topics = []kmsg.FetchRequestTopic{{Topic: "orders", Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	call, err := conn.Send(fetch, inAMinute())
	check(t, err)
	resp, err := conn.Receive(call, inAMinute())
	check(t, err)
	var batch kmsg.RecordBatch
	check(t, batch.ReadFrom(resp.(*kmsg.FetchResponse).Topics[0].Partitions[0].RecordBatches))

	batch.PartitionLeaderEpoch, batch.ProducerID, batch.ProducerEpoch, batch.FirstSequence = -1, -1, -1, -1
	records := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(records[17:], crc32.Checksum(records[21:], crc32.MakeTable(crc32.Castagnoli)))
	produce := &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 1000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: records}}},
	}}
	const count = 200
	calls := make(chan Call, 5)
	var sender errgroup.Group
	sender.Go(func() error {
		defer close(calls)
		for range count {
			call, err := conn.Send(produce, inAMinute())
			if err != nil {
				return err
			}
			calls <- call
		}
		return nil
	})
	want := int64(1)
	for call := range calls {
		resp, err := conn.Receive(call, inAMinute())
		check(t, err)
		if got := resp.(*kmsg.ProduceResponse).Topics[0].Partitions[0]; got.ErrorCode != 0 || got.BaseOffset != want {
			t.Fatalf("got %+v, want offset %d", got, want)
		}
		want++
	}
	check(t, sender.Wait())
}

func TestOneSlowGreetingIsNotTakenForTheRoundTrip(t *testing.T) {
	conn := dialFirst(t, mustOpen(t, startFake(t)))
	conn.RoundTrip = time.Hour
	check(t, conn.Retime(t.Context(), time.Minute))
	if conn.RoundTrip > time.Minute {
		t.Errorf("the round trip is still %s", conn.RoundTrip)
	}
	conn.RoundTrip = time.Nanosecond
	check(t, conn.Retime(t.Context(), 0))
	if conn.RoundTrip != time.Nanosecond {
		t.Errorf("a slower answer has made it %s", conn.RoundTrip)
	}
}

func TestBadResponsesCloseTheConnection(t *testing.T) {
	resize := func(size uint32) func([]byte) []byte {
		return func(frame []byte) []byte {
			binary.BigEndian.PutUint32(frame, size)
			return frame
		}
	}
	for name, tamper := range map[string]func([]byte) []byte{
		"negative size": resize(1 << 31),
		"huge size":     resize(maxResponseBytes + 5),
		"no header":     resize(3),
		"cut short":     resize(7),
		"another call":  func(frame []byte) []byte { frame[7]++; return frame },
	} {
		t.Run(name, func(t *testing.T) {
			client := mustOpen(t, scriptedBroker{tamper: tamper}.start(t))
			conn := dialFirst(t, client)
			_, err := exchange[kmsg.Response](conn, kmsg.NewPtrMetadataRequest())
			wantProblem(t, client.Explain(err, Need{}), problem.Unreachable, "Kafka's protocol")
			if _, err := conn.Send(kmsg.NewPtrMetadataRequest(), inAMinute()); !errors.Is(err, net.ErrClosed) {
				t.Errorf("the next Send gives %v", err)
			}
		})
	}
}

func TestSilentBrokerEndsByDeadlineOrClose(t *testing.T) {
	client := mustOpen(t, scriptedBroker{tamper: func([]byte) []byte { return nil }}.start(t))
	for want, wait := range map[string]time.Duration{"did not answer in time": 10 * time.Millisecond, "closed": time.Hour} {
		conn := dialFirst(t, client)
		call, err := conn.Send(kmsg.NewPtrMetadataRequest(), inAMinute())
		check(t, err)
		if wait == time.Hour {
			time.AfterFunc(10*time.Millisecond, conn.Close)
		}
		_, err = conn.Receive(call, time.Now().Add(wait))
		wantProblem(t, client.Explain(err, Need{}), problem.Unreachable, want)
	}
}

func TestDialEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	addr := serve(t, func(conn net.Conn) {
		readRequest(conn)
		cancel()
		_, _ = io.Copy(io.Discard, conn)
	})
	if _, err := mustOpen(t, addr).Dial(ctx, addr); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOldBrokersVersionsAreLearnt(t *testing.T) {
	conn := dialFirst(t, mustOpen(t, scriptedBroker{versionOne: true}.start(t)))
	if metadata, fetch := conn.Version(kmsg.Metadata.Int16()), conn.Version(kmsg.Fetch.Int16()); metadata != 9 || fetch != -1 {
		t.Errorf("versions %d and %d, want 9 and -1", metadata, fetch)
	}
	if _, err := conn.Send(kmsg.NewPtrFetchRequest(), inAMinute()); !errors.Is(err, kerr.UnsupportedVersion) {
		t.Errorf("a request that the broker lacks gives %v", err)
	}
}

func TestConnExpiresBeforeItsSession(t *testing.T) {
	for lifetime, want := range map[time.Duration]bool{0: false, time.Hour: true, 2 * time.Hour: false} {
		addr := scriptedBroker{lifetime: lifetime, login: func([]byte) []byte { return nil }}.start(t)
		conn := dialFirst(t, mustOpen(t, addr, passwordLogin("PLAIN", "secret")...))
		if got := conn.expiringAt(time.Now().Add(50 * time.Minute)); got != want || conn.Expiring() {
			t.Errorf("a session of %v: expiring %v now, %v in 50 minutes", lifetime, conn.Expiring(), got)
		}
	}
}

func TestAResponseThatKeepsComingOutlivesItsDeadline(t *testing.T) {
	for name, stalls := range map[string]bool{"thin link": false, "silence": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ours, theirs := net.Pipe()
				conn := connOver(ours)
				call := Call{response: kmsg.NewPtrFetchResponse()}
				body := (&kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{Topic: strings.Repeat("t", 100)}}}).AppendTo(nil)
				var broker sync.WaitGroup
				defer broker.Wait()
				defer conn.Close()
				broker.Go(func() {
					_, err := theirs.Write(binary.BigEndian.AppendUint64(nil, uint64(len(body)+4)<<32))
					for i := 0; err == nil && i < len(body) && (!stalls || i < 50); i++ {
						time.Sleep(time.Second)
						_, err = theirs.Write(body[i : i+1])
					}
				})
				if _, err := conn.Receive(call, time.Now().Add(answerTimeout)); isTimeout(err) != stalls || err != nil && !stalls {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}
