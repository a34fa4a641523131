package kafka

import (
	"bufio"
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/record/batch"
)

func sampleFetch(version int16) *kmsg.FetchResponse {
	partition := func(index int32, records []byte) kmsg.FetchResponseTopicPartition {
		p := kmsg.NewFetchResponseTopicPartition()
		p.Partition, p.HighWatermark, p.LastStableOffset, p.LogStartOffset, p.RecordBatches = index, 1<<40, 900, 7, records
		return p
	}
	refused, moved, aborted := partition(0, nil), partition(1, []byte{}), partition(2, noise(9000))
	refused.ErrorCode, refused.CurrentLeader.LeaderID, moved.PreferredReadReplica = 6, 3, 2
	aborted.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{{ProducerID: 4, FirstOffset: 8}, {ProducerID: 5, FirstOffset: 9}}
	aborted.AbortedTransactions[0].UnknownTags.Set(40, noise(5000))
	first := batch.Build(batch.Spec{}, []batch.Record{{Value: noise(20_000)}, {Offset: 1}})
	return &kmsg.FetchResponse{Version: version, ThrottleMillis: 30, SessionID: 77, Topics: []kmsg.FetchResponseTopic{
		{Topic: "orders", TopicID: [16]byte{1}, Partitions: []kmsg.FetchResponseTopicPartition{refused, moved, aborted}},
		{Topic: "payments", TopicID: [16]byte{2}, Partitions: []kmsg.FetchResponseTopicPartition{partition(300, first), partition(4, noise(1))}},
	}}
}

func bodyOf(resp *kmsg.FetchResponse) []byte {
	if resp.IsFlexible() {
		return resp.AppendTo([]byte{0})
	}
	return resp.AppendTo(nil)
}

func readParts(version int16, body []byte, mostBytes int) (resp *kmsg.FetchResponse, parts []FetchPart, err error) {
	resp = &kmsg.FetchResponse{Version: version}
	in := &fieldReader{from: bufio.NewReader(bytes.NewReader(body)), left: len(body), flexible: resp.IsFlexible()}
	err = readFetch(in, resp, FetchSink{
		MostBytes: mostBytes,
		Buffer:    func(size int) ([]byte, error) { return make([]byte, size), nil },
		Take:      func(part FetchPart) { parts = append(parts, part) },
	})
	return resp, parts, err
}

func eachFetchVersion(test func(version int16, body []byte)) {
	for version := int16(4); version <= new(kmsg.FetchRequest).MaxVersion(); version++ {
		test(version, bodyOf(sampleFetch(version)))
	}
}

func TestAFetchReadInPartsIsTheOneThatTheLibraryDecodes(t *testing.T) {
	eachFetchVersion(func(version int16, body []byte) {
		whole := &kmsg.FetchResponse{Version: version}
		check(t, decode(whole, body))
		var want []FetchPart
		for _, topic := range whole.Topics {
			for _, p := range topic.Partitions {
				p.CurrentLeader = kmsg.NewFetchResponseTopicPartitionCurrentLeader()
				for i := range p.AbortedTransactions {
					p.AbortedTransactions[i].UnknownTags = kmsg.Tags{}
				}
				if len(p.RecordBatches) == 0 {
					p.RecordBatches = nil
				}
				want = append(want, FetchPart{topic.Topic, topic.TopicID, p})
			}
		}
		resp, parts, err := readParts(version, body, len(body))
		if err != nil || len(parts) != 5 || !reflect.DeepEqual(parts, want) || resp.ThrottleMillis != 30 || resp.SessionID != whole.SessionID || len(resp.Topics) != 2 {
			t.Errorf("version %d differs, in %d parts: %v", version, len(parts), err)
		}
	})
}

func TestAnOversizedPartIsNamedAndNotRead(t *testing.T) {
	eachFetchVersion(func(version int16, body []byte) {
		_, parts, err := readParts(version, body, 10_000)
		found, ok := errors.AsType[*OversizedFetch](err)
		if !ok || len(parts) != 3 || found.Partition != 300 || found.Next != 2 || found.HighWatermark != 1<<40 || found.Bytes < 20_000 {
			t.Errorf("version %d: %v, after %d parts", version, err, len(parts))
		}
	})
}

func TestAFetchThatIsCutOffGivesOnlyWholeParts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	eachFetchVersion(func(version int16, body []byte) {
		_, all, _ := readParts(version, body, len(body))
		for size := 0; size < len(body); size += 1 + random.IntN(size/20+1) {
			_, parts, err := readParts(version, body[:size], len(body))
			if !errors.Is(err, errNotKafka) || len(parts) > 0 && !reflect.DeepEqual(parts, all[:len(parts)]) {
				t.Fatalf("version %d, cut at %d: %d parts, %v", version, size, len(parts), err)
			}
		}
	})
}
