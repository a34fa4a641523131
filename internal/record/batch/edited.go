package batch

import (
	"cmp"
	"errors"
)

// An edited fetch is what the source would have answered had its producers written the edited records, at the same
// offsets. Each run of records that are kept is an uncompressed batch, and each run that is dropped is a header
// with padding's producer id. So nothing that reads a fetch has to know of edits.

// editedBytes is the size at which an edited fetch ends at the latest, even within a batch.
const editedBytes = 4 << 20

// wantsCodec marks, in the attributes' unused high byte, an edited batch whose original was compressed.
const wantsCodec = 0x80

// WantedCodec is Codec, or that of the original if the batch has been edited.
func (b Batch) WantedCodec() Codec {
	if codec := Codec(b[attributesAt] &^ wantsCodec); b[attributesAt]&wantsCodec != 0 && codec <= Zstd {
		return codec
	}
	return b.Codec()
}

// Room is the memory for an edited fetch. The zero value suits a reader.
type Room struct {
	Buffer      []byte // the fetch is built here if it fits
	Bytes       int    // it ends with the batch that takes it past this size
	RecordBytes int    // the most for one record
}

// Edit applies a filter's edits to a fetch, unless that has been done. The result may end sooner, even within a batch.
func (p *Packer) Edit(fetch Fetch, filter Filter, room Room) Fetch {
	if len(filter.Edits) == 0 || fetch.edited {
		return fetch
	}
	defer p.shrink()
	e := editor{packer: p, edits: filter.Edits, out: room.Buffer[:0], most: cmp.Or(room.Bytes, editedBytes), recordBytes: cmp.Or(room.RecordBytes, MaxRawBytes)}
	filter.Edits = nil
	spans, corruption := Sift(nil, fetch, filter, p)
	for _, span := range spans {
		if broken := e.addSpan(span); broken != nil || e.isFull() || len(e.out) >= e.most {
			corruption = broken
			break
		}
	}
	fetch.Data, fetch.edited, fetch.Unreadable = e.out, true, corruption
	return fetch
}

// editor makes an edited fetch.
type editor struct {
	packer            *Packer
	edits             Edits
	most, recordBytes int

	out     []byte
	record  Record
	content []byte

	// The batch that is being made, if run.count is not 0:
	run      header
	runAt    int
	runKeeps bool
}

func (e *editor) isFull() bool { return len(e.out) >= editedBytes }

func (e *editor) addSpan(span Span) *Corruption {
	switch b := span.Batch; {
	case b == nil:
		return nil
	case b.Control():
		e.out = append(e.out, b...)
		return nil
	case !span.Keep:
		e.addBare(b, b.BaseOffset(), b.Count())
		return nil
	}
	before := len(e.out)
	next, err := e.addRecords(span)
	e.endRun(span.Batch)
	if oversized, ok := errors.AsType[*OversizedError](err); ok && oversized.What == OneRecord {
		return &Corruption{From: oversized.Offset, To: oversized.Offset + 1, Err: err}
	}
	if err != nil {
		e.out = e.out[:before]
		return &Corruption{From: span.From, To: span.To, Err: err}
	}
	if next < span.To && !e.isFull() {
		e.addBare(span.Batch, next, 0) // compaction has taken the last records
	}
	return nil
}

// addRecords returns the offset after the last record that it has dealt with.
func (e *editor) addRecords(span Span) (next int64, err error) {
	b, records := span.Batch, cursor{most: e.recordBytes}
	if err := e.packer.open(b, true, &records); err != nil {
		return 0, err
	}
	for next = span.From; !e.isFull() && records.next(); {
		if records.offset < span.From {
			continue
		}
		if records.size > records.most {
			return 0, &OversizedError{Offset: records.offset, What: OneRecord, Size: records.size, Limit: records.most}
		}
		if records.stream != nil {
			if records.content = records.appendContent(records.content[:0]); records.err != nil {
				break
			}
		}
		e.record = Record{Offset: records.offset, Timestamp: records.timestamp, Headers: e.record.Headers[:0]}
		if !e.record.readContent(records.content) {
			return 0, b.corrupt("the fields of the record at offset %d do not add up to its length", records.offset)
		}
		e.addRecord(b, e.edits.Apply(&e.record))
		next = records.offset + 1
	}
	return next, records.err
}

func (e *editor) addRecord(original Batch, keep bool) {
	r, run := &e.record, &e.run
	if keep != e.runKeeps || r.Offset != run.baseOffset+int64(run.count) {
		e.endRun(original)
	}
	if run.count == 0 {
		*run, e.runAt, e.runKeeps = headerFrom(original, r.Offset), len(e.out), keep
		run.baseTimestamp, run.maxTimestamp = r.Timestamp, r.Timestamp
		e.out = append(e.out, original[:HeaderBytes]...)
	}
	if keep {
		e.content = r.appendContent(e.content[:0])
		e.out = appendRecord(e.out, r.Timestamp-run.baseTimestamp, int64(run.count), e.content)
	}
	run.lastDelta, run.count, run.maxTimestamp = run.count, run.count+1, max(run.maxTimestamp, r.Timestamp)
}

func (e *editor) endRun(original Batch) {
	if e.run.count == 0 {
		return
	}
	if !e.runKeeps {
		e.run.flags, e.run.stamp = 0, Stamp{Producer: FillerProducer}
	} else if original.Codec() != None {
		e.run.highFlags = wantsCodec | byte(original.Codec())
	}
	Batch(e.out[e.runAt:]).seal(e.run)
	e.run.count = 0
}

// addBare adds the header alone of a batch, from an offset on. Nobody opens a batch that they do not keep.
func (e *editor) addBare(original Batch, from int64, count int) {
	h, at := headerFrom(original, from), len(e.out)
	h.lastDelta, h.count = int32(original.LastOffset()-from), int32(count)
	e.out = append(e.out, original[:HeaderBytes]...)
	Batch(e.out[at:]).seal(h)
}

func headerFrom(original Batch, offset int64) header {
	return header{
		baseOffset: offset, leaderEpoch: original.LeaderEpoch(), flags: original.flags() & transactionalBit, maxTimestamp: original.MaxTimestamp(),
		stamp: Stamp{Producer: original.ProducerID(), Epoch: original.ProducerEpoch(), Sequence: int64(max(original.BaseSequence(), 0)) + offset - original.BaseOffset()},
	}
}
