package kafka

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAScatteredRequestIsTheOneThatTheLibraryEncodes(t *testing.T) {
	partitions := func(sizes ...int) (all []kmsg.ProduceRequestTopicPartition) {
		for i, size := range sizes {
			all = append(all, kmsg.ProduceRequestTopicPartition{Partition: int32(i), Records: bytes.Repeat([]byte{byte(size)}, size)})
		}
		return all
	}
	req := &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 3000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "orders", TopicID: [16]byte{1}, Partitions: partitions(70, 20_001, 126, 127)},
		{Topic: "payments", TopicID: [16]byte{2}, Partitions: partitions(300_003)},
	}}
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID("kferry"))
	for req.Version = 3; req.Version <= req.MaxVersion(); req.Version++ {
		s := &scattered{ProduceRequest: req, least: leastScattered}
		pieces := s.pieces(formatter.AppendRequest(nil, s, 7))
		if len(pieces) != 5 || !bytes.Equal(bytes.Join(pieces, nil), formatter.AppendRequest(nil, req, 7)) {
			t.Errorf("version %d differs, in %d pieces", req.Version, len(pieces))
		}
	}
}
