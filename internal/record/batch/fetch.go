package batch

import "errors"

// Isolation is a consumer's isolation level, by its number on the wire.
type Isolation int8

// The isolation levels.
const (
	Uncommitted Isolation = iota
	Committed
)

// Bounds are a log's first offset and the offset after its last.
type Bounds struct{ Start, End int64 }

// ErrUnreadable says that a log may be written and not read.
var ErrUnreadable = errors.New("the target topic may not be read")

// ProducerState is a producer's last batch on a partition.
type ProducerState struct {
	ID           int64
	Epoch        int16
	LastSequence int32
	Fence        int32 // of its last marker
}

// Fetch is a broker's answer for one partition.
type Fetch struct {
	Offset  int64  // that was asked for
	Data    []byte // batches, of which the last may be cut off
	Aborted []Aborted
	End     int64 // of what can be read: the high watermark, or the last stable offset
	Held    int64 // offsets from End to the high watermark

	Unreadable *Corruption // what follows Data, in a fetch that has been edited
	edited     bool
}

// Aborted is a transaction that a read_committed fetch says was aborted.
type Aborted struct{ Producer, FirstOffset int64 }

// Each calls visit for every whole batch until it returns false. Old formats are upgraded first.
// It does not verify checksums, and the first batches may end before the offset that was asked for.
func (f Fetch) Each(packer *Packer, visit func(Batch) bool) error {
	for data := f.Data; ; {
		b, rest, err := cut(data, packer)
		if b == nil || !visit(b) {
			return err
		}
		data = rest
	}
}

// cut takes the first whole batch off data, in the current format. It is nil if there is none, or an error.
func cut(data []byte, packer *Packer) (b Batch, rest []byte, err error) {
	if b, rest, err = Next(data); b != nil && b.Magic() < 2 {
		b, err = packer.Upgrade(b)
	}
	return b, rest, err
}

// HasBatch reports whether the data holds more than the start of a batch that was cut off.
func (f Fetch) HasBatch() bool {
	b, _, err := Next(f.Data)
	return b != nil || err != nil
}

// HasBatchBefore reports whether the data has a whole batch that begins before an offset.
func (f Fetch) HasBatchBefore(offset int64) bool {
	b, _, _ := Next(f.Data)
	return b != nil && b.BaseOffset() < offset
}

// Reaches reports whether the data has a whole batch with an offset from the given one on.
func (f Fetch) Reaches(offset int64) bool {
	for b, rest, _ := Next(f.Data); b != nil; b, rest, _ = Next(rest) {
		if b.EndOffset() > offset {
			return true
		}
	}
	return false
}
