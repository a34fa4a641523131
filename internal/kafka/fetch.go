package kafka

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/record/batch"
)

// The versions of Fetch that added fields to its response. Those before 4 are of brokers that kferry cannot copy from.
const (
	fetchWithLogStart = 5
	fetchWithSessions = 7
	fetchWithReplicas = 11
)

// FetchPart is one partition's part of a fetch response. It has none of the tagged fields.
type FetchPart struct {
	Topic   string
	TopicID [16]byte
	kmsg.FetchResponseTopicPartition
}

// FetchSink takes a response to a fetch as it arrives.
type FetchSink struct {
	// MostBytes is the most that a part's records may take. ReceiveFetch gives an *OversizedFetch for any more.
	MostBytes int
	Begin     func()                         // the broker has begun to answer
	Buffer    func(size int) ([]byte, error) // gives memory of that size for the records of the next part
	Take      func(FetchPart)
}

// OversizedFetch is a response that was left unread. A broker exceeds a fetch's limit only for the first batch.
type OversizedFetch struct {
	FetchPart
	Next  int64 // the offset after the batch
	Bytes int
}

func (e *OversizedFetch) Error() string {
	return fmt.Sprintf("a fetch brought a batch of %d bytes", e.Bytes)
}

// ReceiveFetch is Receive for a fetch, and returns the response without its partitions. Each of those gets memory of its
// own, so that a slow one ties up no other's, and is handed over at once, while the processor still has it in its cache.
// The parts that came before an error are sound.
func (c *Conn) ReceiveFetch(call Call, deadline time.Time, sink FetchSink) (*kmsg.FetchResponse, error) {
	resp := call.response.(*kmsg.FetchResponse)
	size, err := c.readHeader(call, deadline, maxFetchResponseBytes)
	if err == nil {
		sink.Begin()
		err = readFetch(&fieldReader{from: c.reader, left: size, flexible: resp.IsFlexible()}, resp, sink)
	}
	return resp, c.received(resp, err)
}

func readFetch(in *fieldReader, resp *kmsg.FetchResponse, sink FetchSink) error {
	in.skipTags()
	resp.ThrottleMillis = in.int32()
	if resp.Version >= fetchWithSessions {
		resp.ErrorCode, resp.SessionID = in.int16(), in.int32()
	}
	for topics := in.length(); topics > 0 && in.err == nil; topics-- {
		var topic kmsg.FetchResponseTopic
		if resp.Version > LastVersionByName {
			topic.TopicID = [16]byte(in.next(len(topic.TopicID)))
		} else {
			topic.Topic = in.name()
		}
		resp.Topics = append(resp.Topics, topic)
		for partitions := in.length(); partitions > 0 && in.err == nil; partitions-- {
			part := FetchPart{topic.Topic, topic.TopicID, readPartitionState(in, resp.Version)}
			readRecords(in, &part, sink)
			if in.skipTags(); in.err == nil {
				sink.Take(part)
			}
		}
		in.skipTags()
	}
	in.skipTags()
	in.skip(in.left)
	return in.err
}

func readPartitionState(in *fieldReader, version int16) kmsg.FetchResponseTopicPartition {
	p := kmsg.NewFetchResponseTopicPartition()
	p.Partition, p.ErrorCode, p.HighWatermark, p.LastStableOffset = in.int32(), in.int16(), in.int64(), in.int64()
	if version >= fetchWithLogStart {
		p.LogStartOffset = in.int64()
	}
	for aborted := in.length(); aborted > 0 && in.err == nil; aborted-- {
		p.AbortedTransactions = append(p.AbortedTransactions, kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: in.int64(), FirstOffset: in.int64()})
		in.skipTags()
	}
	if version >= fetchWithReplicas {
		p.PreferredReadReplica = in.int32()
	}
	return p
}

func readRecords(in *fieldReader, part *FetchPart, sink FetchSink) {
	switch size := in.length(); {
	case size == 0:
	case size > sink.MostBytes:
		if first := batch.Batch(in.next(batch.HeaderBytes)); in.err == nil {
			in.err = &OversizedFetch{FetchPart: *part, Next: first.EndOffset(), Bytes: size}
		}
	default:
		part.RecordBatches, in.err = sink.Buffer(size)
		in.fill(part.RecordBatches)
	}
}
