package batch

import "math"

// A record that moves to another batch gets other deltas, which can make it this much longer: 9 bytes for the
// timestamp, 2 for the offset and 1 for the length. The header that is dropped pays for mostFusedRecords of them.
const (
	mostRecordGrowth = 12
	mostFusedRecords = HeaderBytes / mostRecordGrowth

	// mostFusedBytes keeps offset deltas to three bytes.
	mostFusedBytes = 1 << 20
)

// Fuse merges the tiny uncompressed batches that lead a fetch into one, where they lie. It does in one pass what
// Verify and Pack do in three, which counts when each record has a batch to itself.
//
// The batches are intact, of one leader epoch, outside transactions, with no offset missing, wanted by admit, and
// together at most maxBytes. The result has their offsets, and the first one's producer. Unless two qualify, it
// is nil and data is as it was.
func Fuse(data []byte, maxBytes int, admit func(Batch) bool) (fused Batch, rest []byte) {
	f := fusion{data: data[:min(len(data), maxBytes, mostFusedBytes)], maxTimestamp: math.MinInt64}
	batches := 0
	for {
		b, _, _ := Next(f.data[f.read:])
		if b == nil || !f.takes(b) || !admit(b) {
			break
		}
		f.add(b)
		batches++
	}
	if batches < 2 {
		return nil, data
	}
	fused = data[:f.written:f.written]
	fused.putInt32(lengthAt, int32(len(fused)-frameBytes))
	fused.putInt32(lastDeltaAt, int32(f.count-1))
	fused.putInt64(maxTimestampAt, f.maxTimestamp)
	fused.putInt32(countAt, int32(f.count))
	fused.putInt32(checksumAt, int32(fused.checksum()))
	return fused, data[f.read:]
}

// fusion is a batch that grows at the start of data, under its first part's header.
type fusion struct {
	data          Batch
	written, read int
	count         int64
	maxTimestamp  int64

	// The records of the batch that takes has accepted. Moving the first overwrites its header.
	records [mostFusedRecords]struct {
		timestamp int64
		content   []byte
	}
}

func (f *fusion) takes(b Batch) bool {
	if b.Magic() != currentMagic || b.flags() != 0 || b.ProducerID() == FillerProducer || b.Count() > mostFusedRecords || b.Count() != int(b.int32(lastDeltaAt))+1 ||
		b.LeaderEpoch() != f.data.LeaderEpoch() || b.BaseOffset() != f.data.BaseOffset()+f.count || b.Verify() != nil {
		return false
	}
	in := cursor{batch: b, raw: b[HeaderBytes:], left: b.Count(), offset: b.BaseOffset() - 1}
	for i := 0; in.next(); i++ {
		f.records[i].timestamp, f.records[i].content = in.timestamp, in.content
	}
	return in.err == nil
}

func (f *fusion) add(b Batch) {
	first, baseTimestamp := f.read == 0, f.data.int64(baseTimestampAt)
	for i := range b.Count() {
		record := &f.records[i]
		if !first {
			f.written = len(appendRecord(f.data[:f.written], record.timestamp-baseTimestamp, f.count, record.content))
		}
		f.count, f.maxTimestamp = f.count+1, max(f.maxTimestamp, record.timestamp)
	}
	f.read += len(b)
	if first {
		f.written = f.read
	}
}
