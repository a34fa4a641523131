package logs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/record/batch"
)

// broker has a queue for each kind of request. What a request states once for all its partitions,
// such as the isolation level, makes a kind of its own.
type broker struct {
	*kafka.Broker
	offsets   [offsetKinds]*coalesce.Queue[question, int64]
	reads     [2]*coalesce.Queue[question, batch.Fetch] // by isolation level
	epochEnds *coalesce.Queue[question, epochEnd]
	producers *coalesce.Queue[question, activeProducers]
	markers   [1 + longRunQueues]*coalesce.Queue[question, struct{}] // see markerQueue
}

func (c *Cluster) broker(id int32) *broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b := c.brokers[id]; b != nil {
		return b
	}
	to := c.Client.NewBroker(id, func() string { return c.Address(id) })
	b := &broker{Broker: to, epochEnds: newQueue(c, to, askEpochEnds), producers: newQueue(c, to, askProducers)}
	for i := range b.markers {
		b.markers[i] = newQueue(c, to, writeMarkers)
	}
	for kind := range b.offsets {
		b.offsets[kind] = newQueue(c, to, offsetKind(kind).ask)
	}
	for level := range b.reads {
		b.reads[level] = newQueue(c, to, readKind(level).ask)
	}
	c.brokers[id] = b
	return b
}

// question is one partition's part of a request.
type question struct {
	*Partition
	about    int64 // an offset, a timestamp or a leader epoch
	markers  batch.Markers
	deferred int // how many rounds have passed it over
}

type partitionName struct {
	topic string
	index int32
}

type answers[Out any] map[partitionName]coalesce.Result[Out]

func (a answers[Out]) set(topic string, index int32, value Out, code int16) {
	a[partitionName{topic, index}] = coalesce.Result[Out]{Value: value, Err: kerr.ErrorForCode(code)}
}

// asker sends one request. Its questions are grouped by topic, and no partition is in them twice.
type asker[Out any] func(ctx context.Context, to kmsg.Requestor, topics [][]question) (answers[Out], error)

var (
	errDeferred   = errors.New("left for the next round")
	errUnanswered = errors.New("the broker left the partition out of its answer")
)

func newQueue[Out any](c *Cluster, to kmsg.Requestor, ask asker[Out]) *coalesce.Queue[question, Out] {
	return coalesce.NewQueue(c.scope, func(ctx context.Context, questions []question) ([]coalesce.Result[Out], error) {
		topics, asked := groupByTopic(questions)
		answered, err := ask(ctx, to, topics)
		if err != nil {
			return nil, err
		}
		results := make([]coalesce.Result[Out], len(questions))
		for i, q := range questions {
			name := partitionName{q.Topic, q.Index}
			var ok bool
			results[i], ok = answered[name]
			if asked[name] != q {
				results[i].Err = errDeferred
			} else if !ok {
				results[i].Err = errUnanswered
			}
		}
		return results, nil
	})
}

// groupByTopic picks one question a partition, and puts those first that have waited longest.
func groupByTopic(questions []question) (topics [][]question, asked map[partitionName]question) {
	asked = make(map[partitionName]question, len(questions))
	places := map[string]int{}
	for _, q := range slices.SortedStableFunc(slices.Values(questions), func(a, b question) int { return cmp.Compare(b.deferred, a.deferred) }) {
		name := partitionName{q.Topic, q.Index}
		place, known := places[q.Topic]
		if _, taken := asked[name]; taken || known && topics[place][0].TopicID != q.TopicID {
			continue
		}
		if !known {
			place, places[q.Topic], topics = len(topics), len(topics), append(topics, nil)
		}
		asked[name], topics[place] = q, append(topics[place], q)
	}
	return topics, asked
}

// ask puts a question to a partition's leader, on the queue that pick chooses.
func ask[Out any](ctx context.Context, p *Partition, operation string, about int64, pick func(*broker) *coalesce.Queue[question, Out]) (answer Out, err error) {
	if p.Leader < 0 {
		return answer, p.cluster.explain(kerr.LeaderNotAvailable, operation, p.Topic)
	}
	answer, err = await(ctx, pick(p.cluster.broker(p.Leader)), question{Partition: p, about: about})
	return answer, p.cluster.explain(err, operation, p.Topic)
}

// await puts a question again until a round has room for it.
func await[Out any](ctx context.Context, queue *coalesce.Queue[question, Out], q question) (Out, error) {
	for ; ; q.deferred++ {
		if answer, err := queue.Do(ctx, q); !errors.Is(err, errDeferred) {
			return answer, err
		}
	}
}
