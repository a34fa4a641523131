package lane

import (
	"cmp"
	"slices"

	"github.com/kferry/kferry/internal/batch"
	"github.com/kferry/kferry/internal/journal"
)

// Span is a stretch of source offsets: what a fetch has of one batch, or the gap before a batch.
type Span struct {
	Batch    batch.Batch // nil for a gap
	From, To int64       // To is the offset after it
	Epoch    int32       // the source leader's that wrote it
	Keep     bool        // its records pass the filter
	Hole     bool        // it has offsets with no record, or its transaction ends in a later epoch

	private bool // it belongs in a private chain
}

// Sift appends the spans of a fetch, which follow each other from the fetch's offset. If the filter
// leaves out aborted records, the fetch must be read_committed. The spans end before a batch that is
// corrupt, and the error then says why.
func Sift(spans []Span, fetch Fetch, filter journal.Filter, packer *batch.Packer) ([]Span, *Corruption) {
	return sift(spans, fetch, filter, packer, func(data []byte) (batch.Batch, []byte) { return nil, data })
}

// sift lets fuse cut a verified batch from the data, wherever it can.
func sift(spans []Span, fetch Fetch, filter journal.Filter, packer *batch.Packer, fuse func([]byte) (batch.Batch, []byte)) ([]Span, *Corruption) {
	aborts := newAborts(fetch.Aborted)
	for data, next := fetch.Data, fetch.Offset; ; {
		var b batch.Batch
		if b, data = fuse(data); b == nil {
			var err error
			if b, data, err = cut(data, packer); err != nil {
				return spans, &Corruption{From: next, To: next + 1, Err: err}
			} else if b == nil {
				return spans, nil
			}
			if err := b.Verify(); err != nil {
				// The last offset is under the checksum, so it is only believed as far as the log reaches.
				return spans, &Corruption{From: next, To: max(min(b.LastOffset()+1, fetch.End), next+1), Err: err}
			}
		}
		if b.LastOffset() < next {
			continue
		}
		span := spanOf(b, next, filter)
		if filter.Committed && b.Transactional() && aborts.covers(b) {
			span.Keep = false
		}
		if span.From > next {
			spans = append(spans, Span{From: next, To: span.From, Epoch: span.Epoch, Hole: true})
		}
		spans, next = append(spans, span), span.To
	}
}

// spanOf judges a batch by its header, as if its transaction were committed.
func spanOf(b batch.Batch, from int64, filter journal.Filter) Span {
	span := Span{Batch: b, From: max(from, b.BaseOffset()), To: b.LastOffset() + 1, Epoch: b.LeaderEpoch()}
	if !b.Control() && !slices.Contains(filter.Echoes, b.ProducerID()) {
		span.Keep = b.Count() > 0
		span.Hole = int64(b.Count()) != span.To-b.BaseOffset()
	}
	return span
}

// Corruption is a stretch of the source that cannot be read.
type Corruption struct {
	From, To int64
	Err      error
}

// aborts follows which producers are inside an aborted transaction.
type aborts struct {
	upcoming []Aborted
	inside   map[int64]bool
}

func newAborts(list []Aborted) aborts {
	if len(list) == 0 {
		return aborts{}
	}
	byOffset := func(a, b Aborted) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) }
	return aborts{upcoming: slices.SortedFunc(slices.Values(list), byOffset), inside: map[int64]bool{}}
}

// covers must see every transactional batch of the fetch, in order.
func (a *aborts) covers(b batch.Batch) bool {
	for len(a.upcoming) > 0 && a.upcoming[0].FirstOffset <= b.LastOffset() {
		a.inside[a.upcoming[0].Producer] = true
		a.upcoming = a.upcoming[1:]
	}
	if b.Control() && b.Aborts() {
		delete(a.inside, b.ProducerID())
	}
	return a.inside[b.ProducerID()]
}

// inTransaction reports whether the span's fate is decided by a marker.
func (s Span) inTransaction(filter journal.Filter) bool {
	return filter.Committed && s.Batch != nil && s.Batch.Transactional() && !s.Batch.Control() &&
		!slices.Contains(filter.Echoes, s.Batch.ProducerID())
}

// markOpenEnded makes holes of the transactions from earlier leader epochs that are not seen to end in
// their own epoch: an unclean election can take such a marker away and put the opposite one in its
// place. It returns the first span whose marker may yet follow in a later fetch, or len(spans).
func markOpenEnded(spans []Span, filter journal.Filter, leaderEpoch int32) int {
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
		if span.Epoch >= leaderEpoch || !span.inTransaction(filter) {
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
