package batch

import (
	"bytes"
	stdgzip "compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Codec is a compression format, by its number on the wire.
type Codec uint8

// Kafka's codecs.
const (
	None Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

var codecNames = [...]string{"none", "gzip", "snappy", "lz4", "zstd"}

// ParseCodec reads a codec's name, as a producer's or a topic's compression.type spells it.
func ParseCodec(name string) (Codec, bool) {
	if i := slices.Index(codecNames[:], name); i >= 0 {
		return Codec(i), true
	}
	return None, name == "uncompressed"
}

func (c Codec) String() string {
	if c > Zstd {
		return fmt.Sprintf("codec %d", uint8(c))
	}
	return codecNames[c]
}

var errOverLimit = errors.New("they expand past the limit")

// codecs holds the state that is worth reusing. Each is made on first use.
type codecs struct {
	gzipReader  *gzip.Reader
	gzipWriter  *gzip.Writer
	lz4Writer   *lz4.Compressor
	zstdDecoder *zstd.Decoder
	zstdEncoder *zstd.Encoder
}

// decompress appends what src holds to dst, which must be empty. It may stop with errOverLimit once that has over most bytes.
func (c *codecs) decompress(codec Codec, dst, src []byte, most int) ([]byte, error) {
	switch codec {
	case Gzip:
		return c.readGzip(dst, src, most)
	case Snappy:
		return readSnappy(dst, src, most)
	case LZ4:
		return readLZ4(dst, src, most)
	case Zstd:
		return c.readZstd(dst, src, most)
	default:
		return dst, fmt.Errorf("%s is unknown", codec)
	}
}

// compress appends src to dst, compressed for speed.
func (c *codecs) compress(codec Codec, dst, src []byte) []byte {
	switch codec {
	case Gzip:
		if c.gzipWriter == nil {
			c.gzipWriter = gzip.NewWriter(nil)
		}
		return writeGzip(c.gzipWriter, dst, src)
	case Snappy:
		return writeSnappy(dst, src)
	case LZ4:
		if c.lz4Writer == nil {
			c.lz4Writer = new(lz4.Compressor)
		}
		return writeLZ4(c.lz4Writer, lz4SmallBlocks, dst, src)
	case Zstd:
		if c.zstdEncoder == nil {
			c.zstdEncoder = newZstdEncoder(zstd.SpeedFastest, 256<<10)
		}
		return c.zstdEncoder.EncodeAll(src, dst)
	default:
		return append(dst, src...)
	}
}

// harderWays lists slow ways to compress that may come out smaller. No one level is best for all data.
// They keep no state, because that runs to tens of megabytes.
func harderWays(codec Codec) []func(src []byte) []byte {
	zstdAt := func(level zstd.EncoderLevel) func([]byte) []byte {
		return func(src []byte) []byte { return newZstdEncoder(level, 8<<20).EncodeAll(src, nil) }
	}
	return map[Codec][]func([]byte) []byte{
		Gzip:   {writeGzipHard},
		Snappy: {writeSnappyHard},
		LZ4:    {writeLZ4Hard},
		Zstd:   {zstdAt(zstd.SpeedDefault), zstdAt(zstd.SpeedBetterCompression), zstdAt(zstd.SpeedBestCompression)},
	}[codec]
}

func (c *codecs) readGzip(dst, src []byte, most int) ([]byte, error) {
	if c.gzipReader == nil {
		c.gzipReader = new(gzip.Reader)
	}
	input := bytes.NewReader(src)
	defer input.Reset(nil) // or the reader would keep the whole fetch alive
	err := c.gzipReader.Reset(input)
	for err == nil {
		if len(dst) > most {
			return dst, errOverLimit
		}
		dst = grow(dst, 4<<10)
		var n int
		n, err = c.gzipReader.Read(dst[len(dst):cap(dst)])
		dst = dst[:len(dst)+n]
	}
	if err == io.EOF { //nolint:errorlint // a reader's end is never wrapped
		err = nil
	}
	return dst, err
}

// writeGzipHard uses the standard library, which searches as zlib does and so as most producers do.
func writeGzipHard(src []byte) []byte {
	writer, _ := stdgzip.NewWriterLevel(nil, stdgzip.BestCompression) // fails only for an unknown level
	return writeGzip(writer, nil, src)
}

type gzipCompressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

func writeGzip(writer gzipCompressor, dst, src []byte) []byte {
	out := bytes.NewBuffer(dst)
	writer.Reset(out)
	_, _ = writer.Write(src) // a bytes.Buffer cannot fail
	_ = writer.Close()
	return out.Bytes()
}

func (c *codecs) readZstd(dst, src []byte, most int) ([]byte, error) {
	if c.zstdDecoder == nil {
		// With no stream and a concurrency of one, neither decoder nor encoder starts a goroutine.
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return dst, err
		}
		c.zstdDecoder = decoder
	}
	// The decoder's other limit would refuse a small batch that declares a large window, as high levels do.
	for dst = grow(dst, min(8*len(src), most)); ; dst = grow(dst[:0], min(4*cap(dst), most)) {
		out, err := c.zstdDecoder.DecodeAll(src, dst)
		if err == nil {
			return out, nil
		} else if cap(dst) >= most {
			return dst, errOverLimit // or they are corrupt, which it does not tell apart from that, and a stream does
		}
	}
}

func newZstdEncoder(level zstd.EncoderLevel, window int) *zstd.Encoder {
	// It fails only for options that are out of range. The batch has a checksum of its own.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithWindowSize(window),
		zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
	return encoder
}

// grow makes room for n more bytes. It doubles, up to a few megabytes at a time, where append would copy a large buffer over and over.
func grow(buffer []byte, n int) []byte {
	if cap(buffer)-len(buffer) >= n {
		return buffer
	}
	return append(make([]byte, 0, max(len(buffer)+n, min(2*len(buffer), len(buffer)+wholeBytes))), buffer...)
}
