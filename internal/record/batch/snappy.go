package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Java writes snappy in the framing of the xerial library: a header, then blocks with a length before
// each. Most other clients write one bare block. Every reader takes both.
const (
	xerialMagic      = "\x82SNAPPY\x00"
	xerialHeader     = xerialMagic + "\x00\x00\x00\x01" + "\x00\x00\x00\x01" // its version, and the oldest that can read it
	xerialBlockBytes = 32 << 10

	snappyBestRatio = 22 // three bytes can stand for 64 at most
)

func readSnappy(dst, src []byte, most int) (_ []byte, err error) {
	for blocks := (snappyReader{rest: src, most: most}); err == nil && len(blocks.rest) > 0; {
		dst, err = blocks.appendNext(dst)
	}
	return dst, err
}

// snappyReader reads block by block.
type snappyReader struct {
	rest   []byte
	most   int // bytes that may be decompressed at a time
	framed bool

	block, unread []byte
}

func (r *snappyReader) Read(p []byte) (n int, err error) {
	for len(r.unread) == 0 {
		if len(r.rest) == 0 {
			return 0, io.EOF
		}
		if r.block, err = r.appendNext(r.block[:0]); err != nil {
			return 0, err
		}
		r.unread = r.block
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// appendNext decompresses a block, or passes over a header: streams may follow each other.
func (r *snappyReader) appendNext(dst []byte) ([]byte, error) {
	in := reader{data: r.rest}
	var block []byte
	isHeader := bytes.HasPrefix(in.data, []byte(xerialMagic))
	switch {
	case isHeader:
		in.take(len(xerialHeader))
	case r.framed:
		block = in.take(int(in.int32()))
	default:
		block = in.take(len(in.data))
	}
	r.rest, r.framed = in.data, r.framed || isHeader
	if in.failed {
		return dst, errCutOff
	} else if isHeader {
		return dst, nil
	}
	return readSnappyBlock(dst, block, r.most)
}

func readSnappyBlock(dst, block []byte, most int) ([]byte, error) {
	n, err := s2.DecodedLen(block)
	switch {
	case err == nil && n > most-len(dst):
		return dst, errOverLimit
	case err == nil && n/snappyBestRatio <= len(block):
		dst = grow(dst, n)
		if _, err = s2.Decode(dst[len(dst):len(dst)+n], block); err == nil {
			return dst[:len(dst)+n], nil
		}
	}
	return dst, errors.New("a block is malformed")
}

func writeSnappy(dst, src []byte) []byte {
	dst = append(dst, xerialHeader...)
	for block := range slices.Chunk(src, xerialBlockBytes) {
		dst = grow(dst, 4+s2.MaxEncodedLen(len(block)))
		n := len(s2.EncodeSnappy(dst[len(dst)+4:cap(dst)], block))
		dst = binary.BigEndian.AppendUint32(dst, uint32(n))
		dst = dst[:len(dst)+n]
	}
	return dst
}

// writeSnappyHard writes one bare block, which saves the framing and finds matches further apart.
func writeSnappyHard(src []byte) []byte { return s2.EncodeSnappyBest(nil, src) }
