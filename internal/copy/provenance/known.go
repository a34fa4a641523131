package provenance

import (
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

// Knows reports whether Screen and Learn need no survey for fetched data. A producer in epoch 0 is no flow, so one
// that takes a new id for each batch costs none.
func (t *Tracker) Knows(source, target *logs.Partition, data []byte) bool {
	s := t.latest.Load()
	if s == nil || s.verdicts[source.Topic].err != nil {
		return false
	}
	screens, last := !t.Flow.IsPrefixed(source.Topic, target.Topic), int64(batch.NoProducer)
	for {
		b, rest, _ := batch.Next(data) // the lane reports what is corrupt
		if b == nil {
			return true
		}
		data = rest
		if b.Magic() < 2 || b.Transactional() || b.ProducerID() == last {
			continue
		}
		last = b.ProducerID()
		producers := []int64{last}
		switch {
		case screens && logs.LooksChained(b) && b.Count() > 0 && !t.screened.Load().all(source.Topic, producers):
			return false
		case t.judged.all(source.Topic, producers):
		case b.ProducerEpoch() == 0 && s.isStranger(last) && !slices.ContainsFunc(s.upstream, (*neighbour).mayUseEpochZero):
			t.judged.add(anyTopic, last)
		default:
			return false
		}
	}
}

// epochsLeft is far more than a lane uses between two surveys.
const epochsLeft = 4096

// mayUseEpochZero is for workers of earlier releases, which begin with that epoch when a lane has used up a producer id.
func (n *neighbour) mayUseEpochZero() bool {
	return n.highestEpoch >= journal.EpochsPerProducer-epochsLeft
}
