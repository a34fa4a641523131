package batch

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/pierrec/lz4/v4"
)

// The LZ4 frame format is handled here, around the library's block functions, because its stream
// types copy every byte through buffers of their own and refuse the frames of Kafka's oldest format.

const (
	lz4Magic = "\x04\x22\x4d\x18"

	// The bits of a frame's flags.
	lz4Version         = 0xc0
	lz4Version1        = 0x40
	lz4Independent     = 0x20
	lz4BlockChecksums  = 0x10
	lz4ContentSize     = 0x08
	lz4ContentChecksum = 0x04
	lz4Dictionary      = 0x01

	lz4Stored = 1 << 31 // in a block's size: it is not compressed
)

// lz4Descriptor is a frame's flags, its largest block, and the checksum of those two.
type lz4Descriptor [3]byte

// Kafka reads only independent blocks. Its readers allocate the largest block that a frame allows.
var (
	lz4SmallBlocks = lz4Descriptor{lz4Version1 | lz4Independent, 0x40, 0x82} // 64 KiB
	lz4LargeBlocks = lz4Descriptor{lz4Version1 | lz4Independent, 0x70, 0x73} // 4 MiB
)

func (d lz4Descriptor) blockBytes() int { return 1 << (8 + 2*(d[1]>>4&7)) }

var errCutOff = errors.New("they are cut off")

// readLZ4 skips the frame's checksums. The batch's own covers the same bytes, and format 0 computes
// the one in the frame's header wrongly.
func readLZ4(dst, src []byte, most int) ([]byte, error) {
	for len(src) > 0 {
		frame, ok := bytes.CutPrefix(src, []byte(lz4Magic))
		if !ok || len(frame) < len(lz4Descriptor{}) || frame[0]&(lz4Version|lz4Dictionary) != lz4Version1 {
			return dst, errors.New("they do not begin with a frame header")
		}
		var err error
		if dst, src, err = readLZ4Frame(dst, frame, most); err != nil {
			return dst, err
		}
	}
	return dst, nil
}

func readLZ4Frame(dst, frame []byte, most int) (out, rest []byte, err error) {
	descriptor := lz4Descriptor(frame)
	optional := func(flag byte, size int) int {
		if descriptor[0]&flag == 0 {
			return 0
		}
		return size
	}
	start := len(dst)
	in := reader{data: frame}
	in.take(len(descriptor) + optional(lz4ContentSize, 8))
	for {
		word := in.take(4)
		if in.failed {
			return dst, nil, errCutOff
		}
		size := binary.LittleEndian.Uint32(word)
		if size == 0 {
			break
		}
		block := in.take(int(size &^ lz4Stored))
		in.take(optional(lz4BlockChecksums, 4))
		switch {
		case size&lz4Stored != 0:
			dst = append(grow(dst, len(block)), block...)
		case descriptor[0]&lz4Independent != 0:
			dst, err = readLZ4Block(dst, block, nil, descriptor.blockBytes())
		default:
			dst, err = readLZ4Block(dst, block, dst[start:], descriptor.blockBytes())
		}
		if err != nil {
			return dst, nil, err
		}
		if len(dst) > most {
			return dst, nil, errOverLimit
		}
	}
	in.take(optional(lz4ContentChecksum, 4))
	if in.failed {
		return dst, nil, errCutOff
	}
	return dst, in.data, nil
}

// readLZ4Block finds by trial how much room a block needs. A block does not say, and some producers
// allow 4 MiB however little they write.
func readLZ4Block(dst, block, history []byte, most int) ([]byte, error) {
	for room := min(4*len(block), most); ; room = min(4*room, most) {
		dst = grow(dst, room)
		free := dst[len(dst):min(cap(dst), len(dst)+most)]
		n, err := lz4.UncompressBlockWithDict(block, free, history)
		if err == nil {
			return dst[:len(dst)+n], nil
		}
		if room = len(free); room == most {
			return dst, errors.New("a block is malformed")
		}
	}
}

type lz4Compressor interface {
	CompressBlock(src, dst []byte) (int, error)
}

func writeLZ4(compressor lz4Compressor, descriptor lz4Descriptor, dst, src []byte) []byte {
	dst = append(append(dst, lz4Magic...), descriptor[:]...)
	for len(src) > 0 {
		block := src[:min(len(src), descriptor.blockBytes())]
		src = src[len(block):]
		dst = grow(dst, 4+lz4.CompressBlockBound(len(block)))
		body := dst[len(dst)+4 : cap(dst)]
		n, err := compressor.CompressBlock(block, body)
		size := uint32(n)
		if err != nil || n == 0 || n >= len(block) {
			n = copy(body, block)
			size = uint32(n) | lz4Stored
		}
		dst = binary.LittleEndian.AppendUint32(dst, size)
		dst = dst[:len(dst)+n]
	}
	return append(dst, 0, 0, 0, 0)
}

func writeLZ4Hard(src []byte) []byte {
	return writeLZ4(&lz4.CompressorHC{Level: lz4.Level5}, lz4LargeBlocks, nil, src)
}
