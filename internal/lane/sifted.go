package lane

import (
	"slices"

	"github.com/kferry/kferry/internal/batch"
	"github.com/kferry/kferry/internal/journal"
)

// Sifted is a fetch that has been taken apart for a Copier. That is most of the work on a fetch, and needs
// no Copier, so it can be done outside whatever guards one. The zero value is ready, and can be reused.
type Sifted struct {
	// Producers are those of the fetch that may be flows: no flow writes in a transaction.
	Producers []int64

	offset, end int64
	spans       []Span
	corruption  *Corruption

	parts []batch.Part // scratch
	fused []byte
}

// Take replaces the content with a fetch, whose data it may change. The filter has to be the Copier's.
func (s *Sifted) Take(fetch Fetch, filter journal.Filter, packer *batch.Packer) {
	s.offset, s.end, s.Producers = fetch.Offset, fetch.End, s.Producers[:0]
	s.spans, s.corruption = Sift(s.spans[:0], fetch, filter, packer)
	for i := range s.spans {
		if span := &s.spans[i]; span.Batch != nil && span.producer != batch.NoProducer && !slices.Contains(s.Producers, span.producer) {
			s.Producers = append(s.Producers, span.producer)
		}
	}
	s.fuse(fetch.Data, packer)
}

// Release lets go of the fetch's data.
func (s *Sifted) Release() {
	clear(s.spans)
	s.spans = s.spans[:0]
}

// leastFused is the shortest run of batches that is worth fusing.
const leastFused = 16

// fuse merges long runs of small uncompressed batches where they lie, while the checksums have left them
// close to the processor. Next would merge them too, but at twice the cost.
func (s *Sifted) fuse(data []byte, packer *batch.Packer) {
	kept := s.spans[:0]
	for rest := s.spans; len(rest) > 0; {
		span, count, size := rest[0], 1, len(rest[0].Batch)
		if run, runSize := s.fusible(rest); run > 0 {
			count, size = run, runSize
		}
		// A batch of an old format has been upgraded, and lies elsewhere.
		inPlace := size > 0 && size <= len(data) && &data[0] == &span.Batch[0]
		if fused := s.pack(count, size, inPlace, packer); fused != nil {
			span.Batch, span.To = data[:copy(data, fused)], rest[count-1].To
			span.Batch.Place(span.From)
			kept = append(kept, span)
		} else {
			kept = append(kept, rest[:count]...)
		}
		clear(s.parts)
		if rest = rest[count:]; inPlace {
			data = data[size:]
		}
	}
	clear(s.spans[len(kept):])
	s.spans = kept
}

// fusible collects the leading spans that can become one batch with no change to what a lane decides.
func (s *Sifted) fusible(spans []Span) (count, size int) {
	s.parts = s.parts[:0]
	for i := range spans {
		span, b := &spans[i], spans[i].Batch
		if !span.Keep || span.Hole || !span.plain || span.Epoch != spans[0].Epoch || len(b) >= smallUncompressed || size+len(b) > mergedBytes {
			break
		}
		s.parts, size = append(s.parts, batch.Part{Batch: b, From: span.From, To: span.To, Verified: true}), size+len(b)
	}
	return len(s.parts), size
}

// pack returns the collected parts as one batch of at most size bytes, or nil.
func (s *Sifted) pack(count, size int, inPlace bool, packer *batch.Packer) batch.Batch {
	if count < leastFused || !inPlace {
		return nil
	}
	s.fused = slices.Grow(s.fused[:0], size)
	packed, err := packer.Pack(s.fused, s.parts, batch.Limits{Bytes: size, Codec: batch.None}, batch.Stamp{Producer: batch.NoProducer})
	if err != nil || packed.Parts < count || int64(packed.Records) != s.parts[count-1].To-s.parts[0].From {
		return nil // Next meets whatever is wrong, and says so
	}
	return packed.Batch
}
