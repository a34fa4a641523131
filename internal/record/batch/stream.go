package batch

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A few kilobytes can expand to hundreds of megabytes. So a batch that expands past wholeBytes is read as a stream,
// and only one of its records is in memory at a time.

const (
	wholeBytes = 4 << 20
	// MaxRawBytes is the most that a batch may expand to. Each piece of a split costs a pass over all before it.
	MaxRawBytes = 256 << 20

	mostLeadBytes = 26 // a record's length, attributes and two deltas
)

// stream is the records of a batch, decompressed as they are read.
type stream struct {
	*bufio.Reader
	read   int64 // bytes, up to the end of the present record
	unread int   // of that record's content
}

// newStream needs about as much memory as most, at worst.
func newStream(codec Codec, payload []byte, most int) (_ *stream, err error) {
	var records io.Reader
	switch source := bytes.NewReader(payload); codec {
	case Gzip:
		records, err = gzip.NewReader(source)
	case Snappy:
		records = &snappyReader{rest: payload, most: most}
	case LZ4:
		records = lz4.NewReader(source)
	default:
		// With a concurrency of one it starts no goroutine, and so need not be closed.
		records, err = zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(uint64(most)))
	}
	return &stream{Reader: bufio.NewReaderSize(records, 64<<10)}, err
}

// nextStreamed is next for a stream. It leaves the record's content unread.
func (c *cursor) nextStreamed() bool {
	s := c.stream
	_, err := s.Discard(s.unread)
	var lead []byte
	if err == nil {
		if lead, err = s.Peek(mostLeadBytes); errors.Is(err, io.EOF) {
			err = nil
		}
	}
	if err != nil {
		return c.failStream(err)
	}
	if c.left == 0 {
		if len(lead) > 0 {
			c.err = c.batch.corrupt("bytes follow the last of its %d records", c.batch.Count())
		}
		return false
	}
	at, end, ok := c.takeLead(lead, 1<<31)
	if !ok {
		return false
	}
	_, _ = s.Discard(at) // they have been peeked at
	s.read, s.unread, c.size = s.read+int64(end), end-at, end-at
	if s.read > MaxRawBytes {
		c.err = &OversizedError{Offset: c.offset, What: Expansion, Limit: MaxRawBytes}
	}
	return c.err == nil
}

func (c *cursor) failStream(err error) bool {
	if errors.Is(err, errOverLimit) || errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		c.err = &OversizedError{Offset: c.offset + 1, What: Block, Limit: c.most}
	} else {
		c.err = c.batch.undecodable(c.batch.Codec(), err)
	}
	return false
}

// appendContent appends the key, value and headers of the present record.
func (c *cursor) appendContent(dst []byte) []byte {
	if c.stream == nil {
		return append(dst, c.content...)
	}
	dst = grow(dst, c.size)[:len(dst)+c.size]
	if _, err := io.ReadFull(c.stream, dst[len(dst)-c.size:]); err != nil {
		c.failStream(err)
	}
	c.stream.unread = 0
	return dst
}
