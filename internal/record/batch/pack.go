package batch

import (
	"cmp"
	"math"
)

// Part is the records of a batch with From <= offset < To. A control batch has none.
type Part struct {
	Batch    Batch
	From, To int64
	Verified bool // Verify has passed, so Pack need not read it all again
}

// Limits say what Pack may make.
type Limits struct {
	Bytes    int // the most for the finished batch
	RawBytes int // once the records take this much before compression, no other part is begun; 0 for any
	Records  int // the most records; 0 for any
	Codec    Codec

	Dense       bool // the batch ends before an offset that has no record
	Small       bool // no part may be opened that takes more than a few megabytes
	RecordBytes int  // the most memory for one record; 0 for MaxRawBytes
}

// pieceBytes is the most that the records of a compressed batch take before compression, unless it has only one.
const pieceBytes = 8 << 20

// Packed is a batch, and how far into the parts it reaches.
type Packed struct {
	Batch   Batch // nil if the parts hold no record
	Records int
	Parts   int   // how many are wholly consumed
	First   int64 // the source offset of the first record
	Next    int64 // the source offset to go on from: in the next part, or else the last part's To
}

// Pack rebuilds, merges and splits. It makes one batch, ready to be produced, of as many leading records
// as fit, each with the key, value, headers and timestamp that a consumer of the source sees. Where
// compression decides what fits, it settles for a batch that is nearly full. The batch is built in dst
// if that has room; dst must not overlap the parts.
//
// A first record that is over limits.Bytes alone gives a *TooLargeError. A part that is unreadable or
// too large ends the batch before it. If no record precedes it, it gives a *CorruptError, an *OversizedError or ErrLarge.
func (p *Packer) Pack(dst []byte, parts []Part, limits Limits, stamp Stamp) (Packed, error) {
	defer p.shrink()
	room := min(limits.Bytes, math.MaxInt32) - HeaderBytes
	inPlace := limits.Codec == None && cap(dst) > HeaderBytes
	for most := rawBudget(parts, limits.Codec, room); ; {
		d := draft{raw: p.raw[:0], most: most}
		if inPlace {
			d.raw = dst[HeaderBytes:HeaderBytes]
		}
		err := p.gather(&d, parts, limits)
		if !inPlace {
			p.raw = d.raw
		}
		if err != nil || d.Records == 0 {
			return d.Packed, err
		}

		payload := p.compress(limits.Codec, d.raw)
		if len(payload) > room && d.Records > 1 {
			most = int(0.95 * float64(len(d.raw)) * float64(room) / float64(len(payload)))
			continue
		}
		if len(payload) > room {
			payload = squeeze(&d, payload, limits.Codec, room)
		}
		if len(payload) > room {
			p.splitting.address = nil // the lane is blocked, and may be for long
			return Packed{}, &TooLargeError{Offset: d.First, Size: HeaderBytes + len(payload)}
		}
		if limits.Codec != None && len(payload) > keptScratchBytes {
			dst = p.compressed // which the Packer is about to let go of
		}
		// Records that are in place already are copied onto themselves, which costs nothing.
		d.Batch = assemble(dst, header{
			leaderEpoch: -1, flags: byte(limits.Codec), lastDelta: int32(d.Records - 1), count: int32(d.Records),
			baseTimestamp: d.baseTimestamp, maxTimestamp: d.maxTimestamp, stamp: stamp,
		}, payload)
		return d.Packed, nil
	}
}

// rawBudget is how many bytes of records are worth gathering for a payload of room bytes. Too many
// cost a second try; the bound is only there to keep that try cheap for a huge source batch.
func rawBudget(parts []Part, codec Codec, room int) int {
	if codec == None {
		return room
	}
	ratio := 4
	if len(parts) > 0 && len(parts[0].Batch)/2 <= room {
		ratio = 1024 // it fitted, or nearly, however well it was compressed
	}
	return int(min(int64(room)*int64(ratio), pieceBytes))
}

// draft is a batch whose records are gathered but not compressed.
type draft struct {
	Packed
	raw                         []byte
	most                        int // the bound on raw, which the first record may break
	baseTimestamp, maxTimestamp int64

	source      Batch // where the first record is from
	sourceDelta int64 // its timestamp delta there
}

// gather fills an empty draft.
func (p *Packer) gather(d *draft, parts []Part, limits Limits) error {
	mostRecords, enough := orAny(limits.Records), orAny(limits.RawBytes)
	records := cursor{most: cmp.Or(limits.RecordBytes, MaxRawBytes)}
	for i := range parts {
		part := &parts[i]
		d.Parts, d.Next = i, part.From
		if d.Records >= mostRecords || len(d.raw) >= enough {
			return nil
		}
		raw, count, maxTimestamp := d.raw, d.Records, d.maxTimestamp
		err := p.open(part.Batch, part.Verified, &records)
		if err == nil && limits.Small && (records.stream != nil || len(records.raw) > wholeBytes) {
			err = ErrLarge
		}
		whole := err == nil && d.addPart(&records, part, mostRecords, limits.Dense)
		if err == nil {
			err = records.err
		}
		p.splitting.address = nil
		switch {
		case d.Records > 0 && isOversized(err): // the records before it are sound
			return nil
		case err != nil && count == 0:
			d.Packed = Packed{}
			return err
		case err != nil:
			d.raw, d.Records, d.maxTimestamp, d.Next = raw, count, maxTimestamp, part.From
			return nil
		case !whole:
			if part.Batch.Codec() != None && records.stream == nil {
				p.splitting = part.Batch.identity()
			}
			return nil
		}
		d.Parts, d.Next = i+1, part.To
	}
	return nil
}

func orAny(limit int) int {
	if limit <= 0 {
		return math.MaxInt32
	}
	return limit
}

// addPart adds a part's records, and reports whether there was room for all of them.
func (d *draft) addPart(records *cursor, part *Part, mostRecords int, dense bool) bool {
	if part.Batch.Control() {
		return true
	}
	for records.next() && records.offset < part.To {
		if records.offset < part.From {
			continue
		}
		if dense && d.Records > 0 && records.offset != d.First+int64(d.Records) {
			return false
		}
		if records.size > records.most {
			records.err = &OversizedError{Offset: records.offset, What: OneRecord, Size: records.size, Limit: records.most}
			return false
		}
		if d.Records == 0 {
			d.First, d.source, d.sourceDelta = records.offset, part.Batch, records.timestampDelta
			d.baseTimestamp, d.maxTimestamp = records.timestamp, records.timestamp
		}
		timestampDelta, offsetDelta := records.timestamp-d.baseTimestamp, int64(d.Records)
		length := recordLength(timestampDelta, offsetDelta, records.size)
		if d.Records > 0 && (d.Records == mostRecords || len(d.raw)+varintBytes(length)+int(length) > d.most) {
			return false
		}
		d.raw = records.appendContent(appendLead(d.raw, timestampDelta, offsetDelta, records.size))
		d.maxTimestamp = max(d.maxTimestamp, records.timestamp)
		d.Records++
		d.Next = records.offset + 1
	}
	return true
}

// squeeze returns the smallest payload to be had for a draft of one record, whose producer may have
// compressed it better than a Packer does by default.
func squeeze(d *draft, payload []byte, codec Codec, room int) []byte {
	original := d.source[HeaderBytes:]
	alone := d.source.Count() == 1 && d.source.BaseOffset() == d.First && d.source.Codec() == codec
	if alone && len(original) < len(payload) {
		// The producer's own bytes will do, under a base timestamp that suits the delta inside them.
		payload, d.baseTimestamp = original, d.maxTimestamp-d.sourceDelta
	}
	// A blocked lane tries again and again, so spare it the effort where there is no hope.
	if len(original) > room && len(payload) > room+room/2 {
		return payload
	}
	for _, compress := range harderWays(codec) {
		if len(payload) <= room {
			break
		}
		if smaller := compress(d.raw); len(smaller) < len(payload) {
			payload, d.baseTimestamp = smaller, d.maxTimestamp
		}
	}
	return payload
}
