package batch

import "errors"

// Padding uses up offsets. It has producer ids of its own, the same on every cluster and far above any that a
// broker hands out, so that whoever reads it knows it for what it is.
const (
	// FillerProducer writes batches of empty records. Its leading bytes spell "kferry".
	FillerProducer int64 = 0x6b6665727279 << 16
	// FirstMarkerProducer and the ids after it write transaction markers.
	FirstMarkerProducer = FillerProducer + 1

	// MarkerBytes is the size of a marker in a log.
	MarkerBytes = 78
	// FenceStep is the distance between the fences of two markers that follow each other.
	FenceStep = 256
)

// ErrUndeletable says that a log's cleanup policy allows no deletion by offset.
var ErrUndeletable = errors.New("the topic only compacts")

// IsPadding reports whether a producer id is one of padding's.
func IsPadding(producer int64) bool { return producer>>16 == FillerProducer>>16 }

// Markers are transaction markers that end no transaction. Each takes one offset, and no consumer sees it.
// A broker refuses one whose epoch or fence is lower than that of its producer's last.
type Markers struct {
	Producer int64
	Epoch    int16
	Fence    int32 // of the first. Kafka calls it the coordinator epoch
	Count    int
}

// Filler returns a batch of empty records, to be stamped. They have a key, since a topic that compacts needs one.
func Filler(records int, timestamp int64) Batch {
	var p Packer
	content := (&Record{Key: []byte{}}).appendContent(nil)
	for delta := range int64(records) {
		p.raw = appendRecord(p.raw, 0, delta, content)
	}
	return assemble(nil, header{
		leaderEpoch: -1, flags: byte(Zstd), lastDelta: int32(records - 1), count: int32(records),
		baseTimestamp: timestamp, maxTimestamp: timestamp, stamp: Stamp{Producer: FillerProducer},
	}, p.compress(Zstd, p.raw))
}
