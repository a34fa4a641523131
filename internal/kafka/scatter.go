package kafka

import (
	"encoding/binary"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Batches of these sizes go to the socket from where they lie. Under TLS each piece costs a write of its own.
const (
	leastScattered    = 8 << 10
	leastScatteredTLS = 1 << 20
)

// scattered encodes a Produce request without its larger batches, where kmsg would copy them all.
type scattered struct {
	*kmsg.ProduceRequest
	least int
	cuts  []cut
}

// cut is a batch that belongs at some place in the encoded request.
type cut struct {
	at    int
	batch []byte
}

// AppendTo writes version 3 and later, without a transactional id.
func (s *scattered) AppendTo(dst []byte) []byte {
	appendLength, appendString, tags := kbin.AppendArrayLen, kbin.AppendString, []byte(nil)
	if s.IsFlexible() {
		appendLength, appendString, tags = kbin.AppendCompactArrayLen, kbin.AppendCompactString, []byte{0}
		dst = kbin.AppendCompactNullableString(dst, nil)
	} else {
		dst = kbin.AppendNullableString(dst, nil)
	}
	dst = appendLength(kbin.AppendInt32(kbin.AppendInt16(dst, s.Acks), s.TimeoutMillis), len(s.Topics))
	for _, topic := range s.Topics {
		if s.Version > LastVersionByName {
			dst = kbin.AppendUuid(dst, topic.TopicID)
		} else {
			dst = appendString(dst, topic.Topic)
		}
		dst, s.cuts = appendLength(dst, len(topic.Partitions)), slices.Grow(s.cuts, len(topic.Partitions))
		for _, p := range topic.Partitions {
			dst = appendLength(kbin.AppendInt32(dst, p.Partition), len(p.Records))
			if len(p.Records) < s.least {
				dst = append(dst, p.Records...)
			} else {
				s.cuts = append(s.cuts, cut{len(dst), p.Records})
			}
			dst = append(dst, tags...)
		}
		dst = append(dst, tags...)
	}
	return append(dst, tags...)
}

// pieces returns the whole request, given what the formatter has made of it.
func (s *scattered) pieces(encoded []byte) net.Buffers {
	pieces := make(net.Buffers, 0, 2*len(s.cuts)+1)
	size, from := len(encoded)-4, 0
	for _, c := range s.cuts {
		pieces, size, from = append(pieces, encoded[from:c.at], c.batch), size+len(c.batch), c.at
	}
	binary.BigEndian.PutUint32(encoded, uint32(size))
	return append(pieces, encoded[from:])
}

// Produce is Send for a Produce request, which goes by name if one of its topics has no id. With acks=0 there is no
// response to receive.
func (c *Conn) Produce(req *kmsg.ProduceRequest, deadline time.Time) (Call, error) {
	if err := c.setVersion(ByNameIfNoID(req)); err != nil {
		return Call{}, err
	}
	s := &scattered{ProduceRequest: req, least: leastScatteredTLS}
	plain, isPlain := plainSocket(c.socket)
	if isPlain {
		s.least = leastScattered
	}
	return c.writeWith(s, deadline, func(encoded []byte) error {
		pieces := s.pieces(encoded)
		if isPlain {
			_, err := plain.writeAll(pieces)
			return err
		}
		_, err := pieces.WriteTo(c.socket)
		return err
	})
}
