// Package batch reads and rewrites Kafka record batches as bytes. Most batches cross unopened, with
// Restamp. The rest go through a Packer, which rebuilds, merges and splits them without decoding keys,
// values or headers.
//
// Nothing here gives a corrupt batch a valid checksum: Restamp adjusts the checksum that it finds
// instead of computing a new one, and a Packer checks every batch that it opens,
// unless its caller has.
package batch

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
)

// Where the header's fields begin. The old formats have the offset, length and magic in the same places.
const (
	baseOffsetAt    = 0
	lengthAt        = 8
	leaderEpochAt   = 12
	magicAt         = 16
	checksumAt      = 17
	attributesAt    = 21 // the checksum covers everything from here on
	lastDeltaAt     = 23
	baseTimestampAt = 27
	maxTimestampAt  = 35
	producerAt      = 43
	producerEpochAt = 51
	sequenceAt      = 53
	countAt         = 57

	// HeaderBytes is the size of a batch without its records.
	HeaderBytes = 61

	frameBytes   = 12 // the offset and the length, which the length does not count
	currentMagic = 2
)

// The bits of the attributes field.
const (
	codecBits        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
	deleteHorizonBit = 0x40
)

// NoTimestamp is the timestamp of a record that has none.
const NoTimestamp = -1

// Batch is one record batch as it is on the wire. Where Magic is below 2 it is an entry of an old
// message set, to which only Magic, BaseOffset and Packer.Upgrade apply.
type Batch []byte

// Next cuts the first batch from a partition's fetched bytes, without copying. A broker may end them
// in the middle of a batch: then b is nil and rest is data.
func Next(data []byte) (b Batch, rest []byte, err error) {
	if len(data) <= magicAt {
		return nil, data, nil
	}
	b = data
	size := int64(b.int32(lengthAt)) + frameBytes
	var least int64
	switch b.Magic() {
	case currentMagic:
		least = HeaderBytes
	case 0, 1:
		least = leastOldEntryBytes
	default:
		return nil, data, b.corrupt("its format version is %d, and only 0 to 2 exist", b.Magic())
	}
	if size < least {
		return nil, data, b.corrupt("its length is %d, less than a header", size-frameBytes)
	}
	if size > int64(len(data)) {
		return nil, data, nil
	}
	return data[:size:size], data[size:], nil
}

// Verify checks the checksum, and that the header is possible. An error is a *CorruptError.
func (b Batch) Verify() error {
	if len(b) < HeaderBytes || b.Magic() != currentMagic || int(b.int32(lengthAt)) != len(b)-frameBytes {
		return b.corrupt("it is not a whole batch of format version 2")
	}
	if stored, actual := uint32(b.int32(checksumAt)), b.checksum(); stored != actual {
		return b.corrupt("its checksum is %08x, but its bytes give %08x", stored, actual)
	}
	span := int64(b.int32(lastDeltaAt)) + 1
	switch {
	case span < 1 || b.BaseOffset() < 0 || b.BaseOffset() > math.MaxInt64-span:
		return b.corrupt("its offsets are impossible: the last is %d after the first", span-1)
	case b.Count() < 0 || int64(b.Count()) > span:
		return b.corrupt("it claims %d records in %d offsets", b.Count(), span)
	case b.Codec() > Zstd:
		return b.corrupt("it is compressed with unknown %s", b.Codec())
	}
	return nil
}

// Magic is the format version.
func (b Batch) Magic() int8 { return int8(b[magicAt]) }

// BaseOffset is the first offset that the batch spans, whose record compaction may have removed. A
// compressed entry of an old format has its last offset here instead.
func (b Batch) BaseOffset() int64 { return b.int64(baseOffsetAt) }

// LastOffset is the last offset that the batch spans, whose record compaction may have removed.
func (b Batch) LastOffset() int64 { return b.BaseOffset() + int64(b.int32(lastDeltaAt)) }

// Count is the number of records.
func (b Batch) Count() int { return int(b.int32(countAt)) }

// LeaderEpoch is the epoch of the partition's leader that appended the batch, or -1.
func (b Batch) LeaderEpoch() int32 { return b.int32(leaderEpochAt) }

// ProducerID is the id of the idempotent producer that wrote the batch, or NoProducer.
func (b Batch) ProducerID() int64 { return b.int64(producerAt) }

// ProducerEpoch is that producer's epoch.
func (b Batch) ProducerEpoch() int16 { return int16(binary.BigEndian.Uint16(b[producerEpochAt:])) }

// BaseSequence is that producer's sequence number for the base offset.
func (b Batch) BaseSequence() int32 { return b.int32(sequenceAt) }

// MaxTimestamp is the latest timestamp of any record, in milliseconds, or NoTimestamp.
func (b Batch) MaxTimestamp() int64 { return b.int64(maxTimestampAt) }

// Codec is how the records are compressed.
func (b Batch) Codec() Codec { return Codec(b.flags() & codecBits) }

// Control reports whether the batch holds a marker of the broker's instead of a producer's records.
func (b Batch) Control() bool { return b.flags()&controlBit != 0 }

// Transactional reports whether the batch is part of a transaction.
func (b Batch) Transactional() bool { return b.flags()&transactionalBit != 0 }

// LogAppendTime reports whether consumers see MaxTimestamp in place of each record's own.
func (b Batch) LogAppendTime() bool { return b.flags()&logAppendTimeBit != 0 }

// Aborts reports whether the batch is the marker that ends a transaction by aborting it.
func (b Batch) Aborts() bool {
	if !b.Control() {
		return false
	}
	aborts := false
	err := new(Packer).Records(b, func(marker Record) bool {
		aborts = len(marker.Key) >= 4 && binary.BigEndian.Uint16(marker.Key[2:]) == 0 // a version, and then 0 for an abort
		return false
	})
	return err == nil && aborts
}

// SameRecords reports whether the bytes alone show that two batches hold the same records at the same
// distances from their base offsets. Where it is false, only opening them can tell.
func (b Batch) SameRecords(other Batch) bool {
	return b.Codec() == other.Codec() && !b.LogAppendTime() && !other.LogAppendTime() &&
		bytes.Equal(b[lastDeltaAt:maxTimestampAt], other[lastDeltaAt:maxTimestampAt]) && bytes.Equal(b[countAt:], other[countAt:])
}

// flags is the low byte of the attributes. Kafka does not use the high one.
func (b Batch) flags() byte { return b[attributesAt+1] }

func (b Batch) int32(at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }

func (b Batch) int64(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }

func (b Batch) putInt32(at int, v int32) { binary.BigEndian.PutUint32(b[at:], uint32(v)) }

func (b Batch) putInt64(at int, v int64) { binary.BigEndian.PutUint64(b[at:], uint64(v)) }

func (b Batch) checksum() uint32 { return crc32.Checksum(b[attributesAt:], castagnoli) }

// header is all that seal needs to know.
type header struct {
	baseOffset                  int64
	leaderEpoch                 int32
	flags, highFlags            byte
	lastDelta, count            int32
	baseTimestamp, maxTimestamp int64
	stamp                       Stamp
}

// seal fills in the header of a batch whose records are in place.
func (b Batch) seal(h header) Batch {
	b.putInt64(baseOffsetAt, h.baseOffset)
	b.putInt32(lengthAt, int32(len(b)-frameBytes))
	b.putInt32(leaderEpochAt, h.leaderEpoch)
	b[magicAt] = currentMagic
	b[attributesAt], b[attributesAt+1] = h.highFlags, h.flags
	b.putInt32(lastDeltaAt, h.lastDelta)
	b.putInt64(baseTimestampAt, h.baseTimestamp)
	b.putInt64(maxTimestampAt, h.maxTimestamp)
	b.putStamp(h.stamp)
	b.putInt32(countAt, h.count)
	b.putInt32(checksumAt, int32(b.checksum()))
	return b
}

// assemble makes a batch of a header and compressed records, in dst if that has room.
func assemble(dst []byte, h header, payload []byte) Batch {
	size := HeaderBytes + len(payload)
	if cap(dst) < size {
		dst = make([]byte, size)
	}
	copy(dst[HeaderBytes:size], payload)
	return Batch(dst[:size]).seal(h)
}

// EndOffset is the offset after a batch, or after an entry of an older format. It reads only the header.
func (b Batch) EndOffset() int64 {
	if b.Magic() < currentMagic {
		return b.BaseOffset() + 1
	}
	return b.LastOffset() + 1
}
