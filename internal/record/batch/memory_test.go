//go:build !race

// The race detector would make gigabytes of these tests' memory, and has nothing to find in them.

package batch_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/test/batches"
)

func TestADecompressionBombIsRefused(t *testing.T) {
	const piece = 4 << 20
	records := slices.Repeat([]batch.Record{{Value: make([]byte, piece)}}, batch.MaxRawBytes/piece+1)
	for _, codec := range []batch.Codec{batch.Gzip, batch.Snappy, batch.LZ4, batch.Zstd} {
		err := new(batch.Packer).Records(batch.Build(batch.Spec{Codec: codec}, records), func(batch.Record) bool { return true })
		if oversized, ok := errors.AsType[*batch.OversizedError](err); !ok || oversized.Offset != 63 || !strings.Contains(err.Error(), "256 MiB") {
			t.Errorf("%s: got %v", codec, err)
		}
		runtime.GC()
	}
}

func TestABatchThatExpandsGreatlyIsSplitInLittleMemory(t *testing.T) {
	var records []batch.Record
	for i := range 48 {
		records = append(records, batch.Record{Offset: int64(2 * i), Timestamp: int64(i), Value: bytes.Repeat([]byte{byte(i)}, 1<<20)})
	}
	for _, codec := range []batch.Codec{batch.Gzip, batch.Snappy, batch.LZ4, batch.Zstd} {
		parts, limits := whole(batch.Build(batch.Spec{Codec: codec}, records)), batch.Limits{Bytes: 8 << 20, Codec: codec, Small: true, RecordBytes: 16 << 20}
		var p batch.Packer
		if _, err := p.Pack(nil, parts, limits, ourStamp); !errors.Is(err, batch.ErrLarge) {
			t.Errorf("%s: where only small ones may be opened, got %v", codec, err)
		}
		limits.Small = false
		var got []batch.Record
		for parts[0].From < parts[0].To {
			packed, err := p.Pack(nil, parts, limits, ourStamp)
			if err != nil || packed.Records > 8 {
				t.Fatalf("%s: a piece has %d records (%v)", codec, packed.Records, err)
			}
			piece, err := read(&p, packed.Batch)
			if err != nil {
				t.Fatal(err)
			}
			got, parts[0].From = append(got, piece...), packed.Next
		}
		if !slices.EqualFunc(got, records, func(a, b batch.Record) bool { return a.Timestamp == b.Timestamp && bytes.Equal(a.Value, b.Value) }) {
			t.Errorf("%s: the pieces have %d records, which are not the batch's", codec, len(got))
		}
	}
}

func TestARecordOverTheMemoryLimitIsNamedAndCanBePassed(t *testing.T) {
	records := []batch.Record{{Value: []byte("before")}, {Value: make([]byte, 20<<20)}, {Value: []byte("after")}}
	for _, codec := range allCodecs {
		parts, limits := whole(batch.Build(batch.Spec{Codec: codec}, records)), batch.Limits{Bytes: 32 << 20, Codec: codec, RecordBytes: 16 << 20}
		var p batch.Packer
		if packed, err := p.Pack(nil, parts, limits, ourStamp); err != nil || packed.Records != 1 || packed.Next != 1 {
			t.Errorf("%s: before it, %d records were packed (%v)", codec, packed.Records, err)
		}
		parts[0].From = 1
		_, err := p.Pack(nil, parts, limits, ourStamp)
		if oversized, ok := errors.AsType[*batch.OversizedError](err); !ok || oversized.Offset != 1 || oversized.Size < 20<<20 {
			t.Errorf("%s: got %v", codec, err)
		}
		parts[0].From = 2
		if packed, err := p.Pack(nil, parts, limits, ourStamp); err != nil || packed.Records != 1 || packed.Parts != 1 {
			t.Errorf("%s: after it, %d records were packed (%v)", codec, packed.Records, err)
		}
	}
}

func TestABareSnappyBlockOverTheMemoryLimitIsRefused(t *testing.T) {
	parts := whole(batches.Build(batches.Spec{Codec: batch.Snappy}, slices.Repeat([]batch.Record{{Value: make([]byte, 1<<20)}}, 17)))
	_, err := new(batch.Packer).Pack(nil, parts, batch.Limits{Bytes: 8 << 20, Codec: batch.Snappy, RecordBytes: 16 << 20}, ourStamp)
	if oversized, ok := errors.AsType[*batch.OversizedError](err); !ok || oversized.What != batch.Block {
		t.Errorf("got %v", err)
	}
}

func TestAHugeRecordIsRecompressedInTwiceItsSize(t *testing.T) {
	noise := make([]byte, 20<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	parts := whole(batch.Build(batch.Spec{}, []batch.Record{{Value: noise}}))
	for _, codec := range allCodecs {
		var p batch.Packer
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		packed, err := p.Pack(nil, parts, batch.Limits{Bytes: 32 << 20, Codec: codec}, ourStamp)
		runtime.ReadMemStats(&after)
		if took := after.TotalAlloc - before.TotalAlloc; err != nil || took > uint64(len(noise))*9/4 {
			t.Fatalf("%s: it took %d MiB (%v)", codec, took>>20, err)
		}
		if _, err := p.Pack(nil, whole(batch.Build(batch.Spec{}, []batch.Record{{}})), batch.Limits{Bytes: 1 << 20, Codec: codec}, ourStamp); err != nil {
			t.Fatal(err)
		}
		if got, err := read(&p, packed.Batch); err != nil || len(got) != 1 || !bytes.Equal(got[0].Value, noise) {
			t.Errorf("%s: after the next batch was made, the record is another (%v)", codec, err)
		}
	}
}

func TestAPackerLetsGoOfAHugeBatch(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, codec := range allCodecs {
		parts := whole(batches.Build(batches.Spec{Codec: codec}, []batch.Record{{Value: make([]byte, 16<<20)}}))
		p := new(batch.Packer)
		before := heap()
		if _, err := p.Pack(nil, parts, batch.Limits{Bytes: 32 << 20, Codec: codec}, ourStamp); err != nil {
			t.Fatal(err)
		}
		if kept := heap() - before; kept > 2<<20 {
			t.Errorf("%s: %d bytes are kept", codec, kept)
		}
		runtime.KeepAlive(p)
		runtime.KeepAlive(parts)
	}
}
