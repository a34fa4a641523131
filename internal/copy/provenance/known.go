package provenance

import (
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

// HasScreened reports whether Screen would find nothing new in fetched data.
func (t *Tracker) HasScreened(source, target *logs.Partition, data []byte) bool {
	return t.Flow.IsPrefixed(source.Topic, target.Topic) || !slices.ContainsFunc(lastBatchesLikeAFlows(data), func(b batch.Batch) bool {
		return !t.screened.Load().all(source.Topic, []int64{b.ProducerID()})
	})
}

// Knows reports whether Learn needs no survey for some producers, given with their epochs. One in epoch 0 is no flow,
// so a client that takes a new id for each batch costs none.
func (t *Tracker) Knows(topic string, producers []int64, epochs []int16) bool {
	s := t.latest.Load()
	if s == nil || s.verdicts[topic].err != nil {
		return false
	}
	for i, id := range producers {
		switch {
		case t.judged.all(topic, producers[i:i+1]):
		case epochs[i] == 0 && s.isStranger(id) && !slices.ContainsFunc(s.upstream, (*neighbour).mayUseEpochZero):
			t.judged.add(anyTopic, id)
		default:
			return false
		}
	}
	return true
}

// epochsLeft is far more than a lane uses between two surveys.
const epochsLeft = 4096

// mayUseEpochZero is for workers of earlier releases, which begin with that epoch when a lane has used up a producer id.
func (n *neighbour) mayUseEpochZero() bool {
	return n.highestEpoch >= journal.EpochsPerProducer-epochsLeft
}
