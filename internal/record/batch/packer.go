package batch

import "errors"

// keptScratchBytes is the most that each of a Packer's buffers keeps between calls.
const keptScratchBytes = wholeBytes

// Packer opens and makes batches, reusing its buffers and its codecs' state. The zero value is ready.
// It is not for concurrent use.
type Packer struct {
	codecs codecs

	opened     []byte // the records of the source batch last opened, decompressed
	raw        []byte // the records of the batch being made
	compressed []byte

	// A batch that is split comes back once for each piece. This names it while opened holds its
	// records, so that it is checked and decompressed only once.
	splitting identity
}

// identity tells batches apart. The address alone would not, since fetch buffers are reused.
type identity struct {
	address *byte
	header  [HeaderBytes]byte
}

func (b Batch) identity() identity { return identity{&b[0], [HeaderBytes]byte(b)} }

// open checks b and sets records, which has met no error, before its first record.
func (p *Packer) open(b Batch, verified bool, records *cursor) (err error) {
	raw := p.opened
	records.stream = nil
	if p.splitting.address == nil || len(b) < HeaderBytes || p.splitting != b.identity() {
		p.splitting.address = nil
		if !verified {
			if err = b.Verify(); err != nil {
				return err
			}
		}
		// Compaction leaves an emptied batch as a bare header, whatever its codec.
		if raw = b[HeaderBytes:]; b.Codec() != None && len(raw) > 0 {
			raw, err = p.decompress(b.Codec(), raw, wholeBytes)
		}
		if errors.Is(err, errOverLimit) {
			records.stream, err = newStream(b.Codec(), b[HeaderBytes:], records.most)
		}
		if err != nil {
			return b.undecodable(b.Codec(), err)
		}
	}
	records.batch, records.raw, records.left, records.offset = b, raw, b.Count(), b.BaseOffset()-1
	return nil
}

// decompress fails with errOverLimit as soon as it is clear that the result is over most bytes.
func (p *Packer) decompress(codec Codec, payload []byte, most int) (_ []byte, err error) {
	p.splitting.address = nil
	p.opened, err = p.codecs.decompress(codec, p.opened[:0], payload, most)
	if err == nil && len(p.opened) > most {
		err = errOverLimit
	}
	return p.opened, err
}

// compress returns raw in a codec's form, which lasts until the next call. It leaves room for a header before that.
func (p *Packer) compress(codec Codec, raw []byte) []byte {
	if codec == None {
		return raw
	}
	room := HeaderBytes
	if len(raw) > pieceBytes { // growing by steps would leave several times its size as garbage
		room += len(raw) + len(raw)/64
	}
	p.compressed = p.codecs.compress(codec, grow(p.compressed[:0], room)[:HeaderBytes], raw)
	return p.compressed[HeaderBytes:]
}

// shrink lets go of what one huge batch made the Packer allocate. Codecs keep pointers into the
// buffers that they last used, so they go too.
func (p *Packer) shrink() {
	if cap(p.opened) > keptScratchBytes && p.splitting.address == nil {
		p.opened, p.codecs.zstdDecoder = nil, nil
	}
	if cap(p.raw) > keptScratchBytes || cap(p.compressed) > keptScratchBytes {
		p.raw, p.compressed, p.codecs.gzipWriter, p.codecs.zstdEncoder = nil, nil, nil, nil
	}
}
