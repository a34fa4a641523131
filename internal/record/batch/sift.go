package batch

import (
	"cmp"
	"slices"
)

// Filter says which records a reader leaves out, and how it changes the rest.
type Filter struct {
	Committed bool    `json:"committed"`        // aborted records
	Echoes    []int64 `json:"echoes,omitempty"` // batches of these producer ids, in ascending order
	Edits     Edits   `json:"edits,omitempty"`
}

// Equal reports whether both filters give the same records.
func (f Filter) Equal(other Filter) bool {
	return f.Committed == other.Committed && slices.Equal(f.Echoes, other.Echoes) && f.Edits.Equal(other.Edits)
}

// Isolation returns the level at which the filter has to be read.
func (f Filter) Isolation() Isolation {
	if f.Committed {
		return Committed
	}
	return Uncommitted
}

// Span is a stretch of offsets: what a fetch has of one batch, or the gap before a batch.
type Span struct {
	Batch    Batch // nil for a gap
	From, To int64 // To is the offset after it
	Epoch    int32 // of the leader that wrote it
	Keep     bool  // its records pass the filter
	Hole     bool  // it has offsets with no record, or its transaction ends in a later epoch
}

// Sift appends the spans of a fetch, which follow each other from the fetch's offset. If the filter
// leaves out aborted records, the fetch must be read_committed. The spans end before a batch that is
// corrupt, and the error then says why.
func Sift(spans []Span, fetch Fetch, filter Filter, packer *Packer) ([]Span, *Corruption) {
	return SiftFusing(spans, fetch, filter, packer, func(data []byte) (Batch, []byte) { return nil, data })
}

// SiftFusing is Sift, and lets fuse cut a verified batch from the data, wherever it can.
func SiftFusing(spans []Span, fetch Fetch, filter Filter, packer *Packer, fuse func([]byte) (Batch, []byte)) ([]Span, *Corruption) {
	fetch = packer.Edit(fetch, filter, Room{})
	aborts := newAborts(fetch.Aborted)
	for data, next := fetch.Data, fetch.Offset; ; {
		var b Batch
		if b, data = fuse(data); b == nil {
			var err error
			if b, data, err = cut(data, packer); err != nil {
				return spans, &Corruption{From: next, To: next + 1, Err: err}
			} else if b == nil {
				return spans, fetch.Unreadable
			}
			if err := b.Verify(); err != nil {
				// The last offset is under the checksum, so it is only believed as far as the log reaches.
				return spans, &Corruption{From: next, To: max(min(b.LastOffset()+1, fetch.End), next+1), Err: err}
			}
		}
		if b.LastOffset() < next {
			continue
		}
		span := SpanOf(b, next, filter)
		if filter.Committed && b.Transactional() && aborts.covers(b) {
			span.Keep = false
		}
		if span.From > next {
			spans = append(spans, Span{From: next, To: span.From, Epoch: span.Epoch, Hole: true})
		}
		spans, next = append(spans, span), span.To
	}
}

// SpanOf judges a batch by its header, as if its transaction were committed.
func SpanOf(b Batch, from int64, filter Filter) Span {
	span := Span{Batch: b, From: max(from, b.BaseOffset()), To: b.LastOffset() + 1, Epoch: b.LeaderEpoch()}
	if !b.Control() && b.ProducerID() != FillerProducer && !slices.Contains(filter.Echoes, b.ProducerID()) {
		span.Keep = b.Count() > 0
		span.Hole = int64(b.Count()) != span.To-b.BaseOffset()
	}
	return span
}

// Corruption is a stretch of a log that cannot be read.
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
func (a *aborts) covers(b Batch) bool {
	for len(a.upcoming) > 0 && a.upcoming[0].FirstOffset <= b.LastOffset() {
		a.inside[a.upcoming[0].Producer] = true
		a.upcoming = a.upcoming[1:]
	}
	if b.Control() && b.Aborts() {
		delete(a.inside, b.ProducerID())
	}
	return a.inside[b.ProducerID()]
}

// InTransaction reports whether the span's fate is decided by a marker.
func (s Span) InTransaction(filter Filter) bool {
	return filter.Committed && s.Batch != nil && s.Batch.Transactional() && !s.Batch.Control() &&
		!slices.Contains(filter.Echoes, s.Batch.ProducerID())
}
