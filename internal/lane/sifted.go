package lane

import (
	"slices"

	"github.com/kferry/kferry/internal/record/batch"
)

// Sifted is a fetch that has been taken apart for a Copier. That is most of the work on a fetch, and needs
// no Copier, so it can be done outside whatever guards one. The zero value is ready, and can be reused.
type Sifted struct {
	// Producers are those of the fetch that may be flows: no flow writes in a transaction. Some may repeat.
	Producers []int64
	Epochs    []int16 // of each of those

	offset, end int64
	held        int64
	spans       []batch.Span
	corruption  *batch.Corruption
	noted       [64]int // by a producer's low bits: how many Producers there were once it was noted
}

// Take replaces the content with a fetch, whose data it may change. The filter has to be the Copier's.
func (s *Sifted) Take(fetch batch.Fetch, filter batch.Filter, packer *batch.Packer) {
	s.offset, s.end, s.held, s.Producers, s.Epochs = fetch.Offset, fetch.End, fetch.Held, s.Producers[:0], s.Epochs[:0]
	clear(s.noted[:])
	admit := func(b batch.Batch) bool {
		s.note(b)
		return !slices.Contains(filter.Echoes, b.ProducerID())
	}
	// Next would merge these batches too, but at twice the cost.
	fuse := func(data []byte) (batch.Batch, []byte) { return batch.Fuse(data, mergedBytes, admit) }
	s.spans, s.corruption = batch.SiftFusing(s.spans[:0], fetch, filter, packer, fuse)
	for _, span := range s.spans {
		if span.Batch != nil && !span.Batch.Transactional() {
			s.note(span.Batch)
		}
	}
}

// note does not search, since it may run for each record, and there may be as many producers as batches.
func (s *Sifted) note(b batch.Batch) {
	producer := b.ProducerID()
	noted := &s.noted[uint64(producer)%uint64(len(s.noted))]
	if producer != batch.NoProducer && (*noted == 0 || s.Producers[*noted-1] != producer) {
		s.Producers, s.Epochs = append(s.Producers, producer), append(s.Epochs, b.ProducerEpoch())
		*noted = len(s.Producers)
	}
}

// TakeUnread replaces the content with the news that the batch at an offset was too large to fetch.
func (s *Sifted) TakeUnread(offset, next, end int64, why *batch.OversizedError) {
	*s = Sifted{offset: offset, end: end, corruption: &batch.Corruption{From: offset, To: next, Err: why}}
}

// Release lets go of the fetch's data.
func (s *Sifted) Release() {
	clear(s.spans)
	s.spans = s.spans[:0]
}

// markOpenEnded makes holes of the transactions from earlier leader epochs that are not seen to end in
// their own epoch: an unclean election can take such a marker away and put the opposite one in its
// place. It returns the first span whose marker may yet follow in a later fetch, or len(spans).
func markOpenEnded(spans []queuedSpan, filter batch.Filter, leaderEpoch int32) int {
	undecided := len(spans)
	if len(spans) == 0 || spans[0].Epoch >= leaderEpoch {
		return undecided
	}
	lastEpoch := spans[len(spans)-1].Epoch
	markerEpochs := map[int64]int32{}
	for i, span := range slices.Backward(spans) {
		if span.Batch != nil && span.Batch.Control() {
			markerEpochs[span.Batch.ProducerID()] = span.Epoch
		}
		if span.Epoch >= leaderEpoch || !span.InTransaction(filter) {
			continue
		}
		epoch, ended := markerEpochs[span.Batch.ProducerID()]
		if !ended || epoch != span.Epoch {
			spans[i].Hole = true
		}
		if !ended && span.Epoch == lastEpoch {
			undecided = i
		}
	}
	return undecided
}
