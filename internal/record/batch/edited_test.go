package batch_test

import (
	"slices"
	"testing"

	"github.com/kferry/kferry/internal/record/batch"
)

// kept reads a log through a filter, in fetches that end where the room does. It also returns the offsets that are holes.
func kept(t *testing.T, log []byte, end int64, filter batch.Filter, room batch.Room) (records []batch.Record, holes []int64) {
	var packer batch.Packer
	for offset := int64(0); offset < end; {
		spans, corruption := batch.Sift(nil, packer.Edit(batch.Fetch{Offset: offset, Data: log, End: end}, filter, room), filter, &packer)
		if corruption != nil || len(spans) == 0 || spans[0].From != offset {
			t.Fatalf("at offset %d: %v, %v", offset, spans, corruption)
		}
		for _, span := range spans {
			var found []batch.Record
			if span.Keep {
				found = slices.DeleteFunc(consume(t, span.Batch), func(r batch.Record) bool { return r.Offset < span.From })
			}
			for at := span.From; span.Hole && at < span.To; at++ {
				if !slices.ContainsFunc(found, func(r batch.Record) bool { return r.Offset == at }) {
					holes = append(holes, at)
				}
			}
			records, offset = append(records, found...), span.To
		}
	}
	return records, holes
}

func TestAnEditedFetchHasTheEditedRecordsAndTheSameHoles(t *testing.T) {
	edits := batch.Edits{
		{If: batch.Condition{Tombstone: true}, Drop: true},
		{If: batch.Condition{HasHeader: "trace", Negate: true}, InsertHeader: &batch.Literal{Key: "untraced"}},
		{DropHeaders: []string{"trace"}},
	}
	for seed := range 100 {
		random := seeded(seed)
		var log []byte
		var end int64
		for range 1 + random.IntN(5) {
			b := randomBatch(random, end+random.Int64N(2))
			log, end = append(log, b...), b.LastOffset()+1
		}
		all, wantHoles := kept(t, log, end, batch.Filter{}, batch.Room{})
		var want []batch.Record
		for _, r := range all {
			headers := len(r.Headers)
			if r.Headers = slices.DeleteFunc(r.Headers, func(h batch.Header) bool { return h.Key == "trace" }); len(r.Headers) == headers {
				r.Headers = append(r.Headers, batch.Header{Key: "untraced", Value: []byte{}})
			} else if len(r.Headers) == 0 {
				r.Headers = nil
			}
			if r.Value != nil {
				want = append(want, r)
			}
		}
		got, holes := kept(t, log, end, batch.Filter{Edits: edits}, batch.Room{Bytes: random.IntN(2000)})
		wantRecords(t, got, want)
		if !slices.Equal(holes, wantHoles) {
			t.Fatalf("seed %d: the holes are %v, want %v", seed, holes, wantHoles)
		}
	}
}

func TestAHugeBatchIsEditedInPiecesUpToARecordThatIsTooLarge(t *testing.T) {
	records := slices.Repeat([]batch.Record{{Value: make([]byte, 1<<20)}}, 10)
	records[9].Value = make([]byte, 3<<20)
	fetch := batch.Fetch{Data: batch.Build(batch.Spec{Codec: batch.Zstd}, records), End: 10}
	filter := batch.Filter{Edits: batch.Edits{{DropHeaders: []string{"h"}}}}
	var packer batch.Packer
	for _, end := range []int64{4, 8, 9} {
		spans, corruption := batch.Sift(nil, packer.Edit(fetch, filter, batch.Room{RecordBytes: 2 << 20}), filter, &packer)
		if len(spans) != 1 || spans[0].To != end || spans[0].Batch.WantedCodec() != batch.Zstd || (corruption != nil) != (end == 9) {
			t.Fatalf("from offset %d there are %d spans, and then %v", fetch.Offset, len(spans), corruption)
		}
		if fetch.Offset = end; corruption != nil && (corruption.From != 9 || corruption.To != 10) {
			t.Errorf("%+v cannot be read, want only the last record", corruption)
		}
	}
}
