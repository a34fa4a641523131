package kafka

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/record/batch"
)

// oversizedHead is how much of such a response is read. Only partitions with no records come before the batch.
const oversizedHead = 1 << 20

// OversizedFetch is a response that was left unread. A broker exceeds a fetch's limit only for the first batch.
type OversizedFetch struct {
	Topic     string
	TopicID   [16]byte
	Partition int32
	End       int64 // the partition's high watermark
	Next      int64 // the offset after the batch
	Bytes     int
}

func (e *OversizedFetch) Error() string {
	return fmt.Sprintf("a fetch brought a batch of %d bytes", e.Bytes)
}

// readOversized finds the first partition with records, since kmsg cannot decode the start of a response.
func (c *Conn) readOversized(resp *kmsg.FetchResponse) error {
	head := make([]byte, oversizedHead)
	if err := c.readWhileFlowing(head); err != nil {
		return err
	}
	in := &kbin.Reader{Src: head}
	length, name, skipTags := in.Int32, in.String, func() {}
	if resp.IsFlexible() {
		length, name, skipTags = func() int32 { return int32(in.Uvarint()) - 1 }, in.CompactString, func() { kmsg.SkipTags(in) }
	}
	skipTags()
	in.Span(4 + 2 + 4) // throttle, error and session
	for topics := length(); topics > 0 && in.Ok(); topics-- {
		var found OversizedFetch
		if resp.Version > LastVersionByName {
			found.TopicID = in.Uuid()
		} else {
			found.Topic = name()
		}
		for partitions := length(); partitions > 0 && in.Ok(); partitions-- {
			found.Partition, _, found.End = in.Int32(), in.Int16(), in.Int64()
			in.Span(8 + 8) // the last stable offset and the log's start
			for aborted := length(); aborted > 0 && in.Ok(); aborted-- {
				in.Span(8 + 8)
				skipTags()
			}
			in.Int32() // the preferred replica
			if found.Bytes = int(length()); found.Bytes > 0 && len(in.Src) >= batch.HeaderBytes {
				found.Next = batch.Batch(in.Src).EndOffset()
				return &found
			}
			skipTags()
		}
		skipTags()
	}
	return fmt.Errorf("%w: a response has an impossible size", errNotKafka)
}
