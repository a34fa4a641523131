package kafka

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
)

var errUndecodable = fmt.Errorf("%w: a response cannot be decoded", errNotKafka)

// fieldReader takes a response's fields from the wire, where kmsg needs it whole. After an error all are zero.
type fieldReader struct {
	from     *bufio.Reader
	left     int // bytes of the response
	flexible bool
	err      error
	field    [64]byte
}

func (r *fieldReader) claim(size int) bool {
	if r.err == nil && (size < 0 || size > r.left) {
		r.err = errUndecodable
	}
	r.left -= size
	return r.err == nil
}

func (r *fieldReader) fill(field []byte) {
	if r.claim(len(field)) {
		_, r.err = io.ReadFull(r.from, field)
	}
	if r.err != nil {
		clear(field)
	}
}

func (r *fieldReader) skip(size int) {
	if r.claim(size) {
		_, r.err = r.from.Discard(size)
	}
}

// next returns a small field, which lasts until the next call.
func (r *fieldReader) next(size int) []byte {
	r.fill(r.field[:size])
	return r.field[:size]
}

func (r *fieldReader) int16() int16 { return int16(binary.BigEndian.Uint16(r.next(2))) }

func (r *fieldReader) int32() int32 { return int32(binary.BigEndian.Uint32(r.next(4))) }

func (r *fieldReader) int64() int64 { return int64(binary.BigEndian.Uint64(r.next(8))) }

// ReadByte implements io.ByteReader.
func (r *fieldReader) ReadByte() (byte, error) { return r.next(1)[0], r.err }

func (r *fieldReader) uvarint() int {
	value, err := binary.ReadUvarint(r)
	if r.err == nil && (err != nil || value > maxFetchResponseBytes) {
		r.err = errUndecodable
	}
	return int(value)
}

// length reads that of an array or of some bytes. A null has none.
func (r *fieldReader) length() int {
	if r.flexible {
		return r.possible(r.uvarint() - 1)
	}
	return r.possible(int(r.int32()))
}

func (r *fieldReader) possible(length int) int {
	if r.err == nil && length > r.left {
		r.err = errUndecodable
	}
	if r.err != nil {
		return 0
	}
	return max(length, 0)
}

func (r *fieldReader) name() string {
	var size int
	if r.flexible {
		size = r.length()
	} else {
		size = r.possible(int(r.int16()))
	}
	name := make([]byte, size)
	r.fill(name)
	return string(name)
}

func (r *fieldReader) skipTags() {
	if !r.flexible {
		return
	}
	for tags := r.uvarint(); tags > 0 && r.err == nil; tags-- {
		r.uvarint()
		r.skip(r.uvarint())
	}
}
