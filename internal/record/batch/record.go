package batch

import (
	"encoding/binary"
	"math/bits"
)

// Record is a record as a consumer sees it. A nil key or value is null, which is not the same as empty.
type Record struct {
	Offset     int64
	Timestamp  int64 // in milliseconds, or NoTimestamp
	Key, Value []byte
	Headers    []Header
}

// Header is one of a record's headers. Keys may repeat.
type Header struct {
	Key   string
	Value []byte
}

// Records calls yield with each record of b, until it returns false. Keys and values point into b or
// into the Packer, so they last only until its next call. An error is a *CorruptError or an *OversizedError.
func (p *Packer) Records(b Batch, yield func(Record) bool) error {
	defer p.shrink()
	records := cursor{most: MaxRawBytes}
	if err := p.open(b, false, &records); err != nil {
		return err
	}
	for records.next() {
		record := Record{Offset: records.offset, Timestamp: records.timestamp}
		if records.stream != nil {
			if records.content = records.appendContent(nil); records.err != nil {
				break
			}
		}
		if !record.readContent(records.content) {
			return b.corrupt("the fields of the record at offset %d do not add up to its length", record.Offset)
		}
		if !yield(record) {
			return nil
		}
	}
	return records.err
}

func (r *Record) readContent(content []byte) bool {
	in := reader{data: content}
	r.Key = in.nullable(in.varint())
	r.Value = in.nullable(in.varint())
	headers := in.varint()
	for ; headers > 0 && !in.failed; headers-- {
		key := in.nullable(in.varint())
		if key == nil {
			return false
		}
		r.Headers = append(r.Headers, Header{Key: string(key), Value: in.nullable(in.varint())})
	}
	return headers == 0 && !in.failed && len(in.data) == 0
}

func (r *Record) appendContent(dst []byte) []byte {
	dst = appendNullable(appendNullable(dst, r.Key), r.Value)
	dst = binary.AppendVarint(dst, int64(len(r.Headers)))
	for _, h := range r.Headers {
		dst = append(binary.AppendVarint(dst, int64(len(h.Key))), h.Key...)
		dst = appendNullable(dst, h.Value)
	}
	return dst
}

func appendNullable(dst, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(field))), field...)
}

// cursor steps through a batch's records. It reads only what leads each: length, attributes, timestamp
// delta and offset delta.
type cursor struct {
	batch Batch
	raw   []byte // the records still to come, decompressed
	left  int    // how many the header says that they are
	err   error

	offset, timestamp int64
	timestampDelta    int64
	content           []byte // key, value and headers; nil in a stream
	size              int    // of those

	stream *stream // takes the place of raw, if set
	most   int     // bytes that one record may take
}

func (c *cursor) next() bool {
	if c.stream != nil {
		return c.err == nil && c.nextStreamed()
	}
	if c.left == 0 {
		if len(c.raw) > 0 {
			c.err = c.batch.corrupt("%d bytes follow the last of its %d records", len(c.raw), c.batch.Count())
		}
		return false
	}
	at, end, ok := c.takeLead(c.raw, int64(len(c.raw)))
	if ok {
		c.raw, c.content, c.size = c.raw[end:], c.raw[at:end], end-at
	}
	return ok
}

// takeLead moves on to the record that data begins with, and that may reach up to limit. It returns where the
// record's content begins and ends.
func (c *cursor) takeLead(data []byte, limit int64) (at, end int, ok bool) {
	const leastContent = 3 // the lengths of key and value, and the number of headers
	b := c.batch
	length, start := varintAt(data, 0)
	timestampDelta, at := varintAt(data, start+1) // past the attributes, of which none is defined
	offsetDelta, at := varintAt(data, at)
	if length > limit-int64(start) || length < int64(at-start+leastContent) || at > len(data) {
		c.err = b.corrupt("record %d of its %d is cut off", b.Count()-c.left+1, b.Count())
		return 0, 0, false
	}
	if offsetDelta <= c.offset-b.BaseOffset() || offsetDelta > int64(b.int32(lastDeltaAt)) {
		c.err = b.corrupt("the offset of record %d of its %d is out of order", b.Count()-c.left+1, b.Count())
		return 0, 0, false
	}
	c.left--
	c.offset = b.BaseOffset() + offsetDelta
	// A delete horizon takes the place of the base timestamp, and the deltas count from it all the same.
	c.timestamp, c.timestampDelta = b.int64(baseTimestampAt)+timestampDelta, timestampDelta
	if b.LogAppendTime() {
		c.timestamp = b.MaxTimestamp()
	}
	return at, start + int(length), true
}

// varintBytes branches on the usual sizes. Counting bits is as short, but makes each record wait for it.
func varintBytes(v int64) int {
	zigzag := uint64(v<<1 ^ v>>63)
	if zigzag < 1<<7 {
		return 1
	}
	if zigzag < 1<<14 {
		return 2
	}
	return (bits.Len64(zigzag) + 6) / 7
}

// appendLead appends what leads a record whose content has some size, and makes room for that.
func appendLead(dst []byte, timestampDelta, offsetDelta int64, size int) []byte {
	length := recordLength(timestampDelta, offsetDelta, size)
	dst = binary.AppendVarint(grow(dst, varintBytes(length)+int(length)), length)
	dst = binary.AppendVarint(append(dst, 0), timestampDelta)
	return binary.AppendVarint(dst, offsetDelta)
}

// recordLength is the value of a record's length field.
func recordLength(timestampDelta, offsetDelta int64, size int) int64 {
	return int64(1 + varintBytes(timestampDelta) + varintBytes(offsetDelta) + size)
}

func appendRecord(dst []byte, timestampDelta, offsetDelta int64, content []byte) []byte {
	return append(appendLead(dst, timestampDelta, offsetDelta, len(content)), content...)
}
