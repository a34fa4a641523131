package pump

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/lane"
)

var (
	errNoResult  = errors.New("the broker's answer has no result for the partition")
	errOvertaken = errors.New("the connection was given up, since another partition on it waits for replicas")
)

// receive brings back the outcome of every request, in order, until inFlight is closed.
func (s *sender) receive(conn *kafka.Conn, inFlight <-chan sent, answered chan<- struct{}, broken func()) {
	var failure error
	results := map[wireName]*kmsg.ProduceResponseTopicPartition{}
	for r := range inFlight {
		if failure == nil {
			failure = r.err
		}
		var resp kmsg.Response
		if failure == nil {
			from := max(time.Now().UnixNano(), s.throttledUntil.Load())
			resp, failure = conn.Receive(r.call, time.Unix(0, from).Add(replicaTimeout+answerTimeout))
		}
		if failure != nil {
			broken()
			s.fail(r.request, failure)
		} else if s.deliver(r.request, resp, results) {
			// Each of the stalled lane's requests behind this one would wait as long again.
			failure = errOvertaken
			broken()
		}
		answered <- struct{}{}
	}
}

// deliver takes a response, and returns whether any batch timed out waiting for replicas.
func (s *sender) deliver(r request, resp kmsg.Response, results map[wireName]*kmsg.ProduceResponseTopicPartition) (stalled bool) {
	for _, t := range r.passed {
		t.passed()
	}
	if len(r.parts) == 0 {
		return false
	}
	now := time.Now()
	s.pipeline.measure(r.sentAt, now)
	if s.route.priority && now.Sub(r.sentAt) > time.Duration(s.pipeline.quickest.Load())+congestion {
		s.pump.precedence.claim(now)
	}
	return s.report(r.parts, resp.(*kmsg.ProduceResponse), results, now)
}

// report tells each lane of its batch, and returns whether any timed out waiting for replicas.
func (s *sender) report(parts []*turn, resp *kmsg.ProduceResponse, results map[wireName]*kmsg.ProduceResponseTopicPartition, now time.Time) (stalled bool) {
	if resp.ThrottleMillis > 0 {
		s.throttledUntil.Store(now.Add(time.Duration(resp.ThrottleMillis) * time.Millisecond).UnixNano())
	}
	defer clear(results)
	for _, topic := range resp.Topics {
		for i, result := range topic.Partitions {
			results[wireName{topic.Topic, topic.TopicID, result.Partition}] = &topic.Partitions[i]
		}
	}
	for _, t := range parts {
		result := results[wireName{id: t.target.TopicID, partition: t.target.Index}]
		if result == nil {
			result = results[wireName{t.target.Topic, topicid.ID{}, t.target.Index}]
		}
		switch {
		case result == nil:
			t.failed(lane.Unknown, s.explain(errNoResult, t), false)
		case result.ErrorCode == 0:
			t.acked(result.BaseOffset, result.LogStartOffset, now)
		default:
			message := result.ErrorMessage
			if len(result.ErrorRecords) > 0 && result.ErrorRecords[0].ErrorMessage != nil {
				message = result.ErrorRecords[0].ErrorMessage
			}
			timedOut := result.ErrorCode == kerr.RequestTimedOut.Code
			stalled = stalled || timedOut
			failure, err := failureOf(result.ErrorCode), kafka.BrokerError(result.ErrorCode, message)
			if failure == lane.Unknown {
				err = s.explain(err, t)
			}
			t.failed(failure, err, timedOut)
		}
	}
	return stalled
}

func (s *sender) fail(r request, err error) {
	for _, t := range slices.Concat(r.passed, r.parts) {
		t.failed(lane.Unknown, s.explain(err, t), false)
	}
}

func (s *sender) explain(err error, t *turn) error {
	return s.pump.Flow.To.Logs.Client.Explain(err, kafka.OnTopic("Write", t.target.Topic))
}

func failureOf(code int16) lane.Failure {
	switch kerr.TypedErrorForCode(code) {
	case kerr.OutOfOrderSequenceNumber, kerr.DuplicateSequenceNumber, kerr.InvalidProducerEpoch, kerr.ProducerFenced, kerr.UnknownProducerID:
		return lane.OutOfSequence
	case kerr.MessageTooLarge, kerr.RecordListTooLarge:
		return lane.TooLarge
	case kerr.InvalidRecord, kerr.InvalidTimestamp:
		return lane.Invalid
	default:
		return lane.Unknown
	}
}
