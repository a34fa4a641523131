package batch

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

// An entry of formats 0 and 1 is an offset, a length, a CRC-32 of the rest, the magic, attributes, a
// timestamp in format 1 only, a key and a value. A compressed entry's value is a run of plain entries.
const (
	oldChecksumAt      = 12
	oldAttributesAt    = 17
	leastOldEntryBytes = 26
	// mostOldBytes is the most that an entry may expand to. Its first offset is known only once all of it is read.
	mostOldBytes = 32 << 20
)

// Upgrade makes a new batch of an entry of format 0 or 1, with the same offsets and codec, the
// timestamps that consumers see, and neither a producer nor a leader epoch. An error is a *CorruptError
// or an *OversizedError.
func (p *Packer) Upgrade(entry Batch) (Batch, error) {
	defer p.shrink()
	outer, codec, err := readOldEntry(entry)
	if err != nil {
		return nil, entry.corrupt("%v", err)
	}
	records := []Record{outer}
	if codec != None {
		raw, err := p.decompress(codec, outer.Value, mostOldBytes)
		if errors.Is(err, errOverLimit) {
			return nil, &OversizedError{Offset: entry.BaseOffset(), What: OldEntry, Limit: mostOldBytes}
		} else if err != nil {
			return nil, entry.undecodable(codec, err)
		}
		if records, err = unwrap(entry, outer, raw); err != nil {
			return nil, entry.corrupt("%v", err)
		}
	}
	first, last := records[0].Offset, records[len(records)-1].Offset
	if first < 0 || last < first || last == math.MaxInt64 || last-first > math.MaxInt32 {
		return nil, entry.corrupt("its offsets are impossible: %d to %d", first, last)
	}
	return p.build(Spec{BaseOffset: first, Stamp: Stamp{Producer: NoProducer}, Codec: codec}, records), nil
}

func readOldEntry(entry Batch) (Record, Codec, error) {
	if len(entry) < leastOldEntryBytes || entry.Magic() < 0 || entry.Magic() >= currentMagic {
		return Record{}, None, errors.New("it is not a whole entry of format version 0 or 1")
	}
	if stored, actual := uint32(entry.int32(oldChecksumAt)), crc32.ChecksumIEEE(entry[magicAt:]); stored != actual {
		return Record{}, None, fmt.Errorf("its checksum is %08x, but its bytes give %08x", stored, actual)
	}
	record := Record{Offset: entry.BaseOffset(), Timestamp: NoTimestamp}
	in := reader{data: entry[oldAttributesAt+1:]}
	if entry.Magic() == 1 {
		record.Timestamp = in.int64()
	}
	record.Key = in.nullable(int64(in.int32()))
	record.Value = in.nullable(int64(in.int32()))
	if in.failed || len(in.data) > 0 {
		return Record{}, None, errors.New("its fields do not add up to its length")
	}
	return record, Codec(entry[oldAttributesAt] & codecBits), nil
}

// unwrap returns the records inside a compressed entry, of which there is at least one.
func unwrap(wrapper Batch, outer Record, raw []byte) ([]Record, error) {
	var records []Record
	for len(raw) > 0 || len(records) == 0 {
		entry, rest, err := Next(raw)
		if err != nil || entry == nil {
			return nil, fmt.Errorf("its record %d is cut off", len(records)+1)
		}
		record, codec, err := readOldEntry(entry)
		switch {
		case err != nil:
			return nil, fmt.Errorf("in its record %d, %w", len(records)+1, err)
		case codec != None:
			return nil, errors.New("it is compressed twice")
		case record.Offset < 0 || len(records) > 0 && record.Offset <= records[len(records)-1].Offset:
			return nil, fmt.Errorf("the offset of its record %d is out of order", len(records)+1)
		}
		records, raw = append(records, record), rest
	}
	if wrapper.Magic() == 0 {
		return records, nil
	}
	// In format 1 the inner offsets are relative, and the wrapper has the last record's true one.
	shift := outer.Offset - records[len(records)-1].Offset
	for i := range records {
		records[i].Offset += shift
		if wrapper[oldAttributesAt]&logAppendTimeBit != 0 {
			records[i].Timestamp = outer.Timestamp
		}
	}
	return records, nil
}
