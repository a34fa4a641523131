package verify

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/kferry/kferry/internal/batch"
)

// windowRecords bounds a window at a few megabytes.
const windowRecords = 1 << 16

// window remembers, by fingerprint, the target records that were passed in search of another, since
// they may be the copies of records yet to come.
type window struct {
	hash    maphash.Hash
	entries []entry
	counts  map[uint64]int
}

type entry struct {
	fingerprint uint64
	offset      int64
	most        int64 // the last place that it may have
}

func (w *window) isEmpty() bool { return len(w.entries) == 0 }

// firstOffset is -1 if the window is empty.
func (w *window) firstOffset() int64 {
	if w.isEmpty() {
		return -1
	}
	return w.entries[0].offset
}

func (w *window) push(r *batch.Record, most int64, unpaired func(offset int64)) {
	if len(w.entries) == windowRecords {
		unpaired(w.pop().offset)
	}
	if w.counts == nil {
		w.counts = map[uint64]int{}
	}
	e := entry{w.fingerprint(r), r.Offset, most}
	w.entries = append(w.entries, e)
	w.counts[e.fingerprint]++
}

func (w *window) pop() entry {
	e := w.entries[0]
	if w.counts[e.fingerprint]--; w.counts[e.fingerprint] == 0 {
		delete(w.counts, e.fingerprint)
	}
	w.entries = w.entries[1:]
	return e
}

// dropBefore gives up on the records that lie before a place.
func (w *window) dropBefore(place int64, unpaired func(offset int64)) {
	for !w.isEmpty() && w.entries[0].most < place {
		unpaired(w.pop().offset)
	}
}

// takeThrough removes the first record that equals r, if there is one, and gives up on those before it.
func (w *window) takeThrough(r *batch.Record, unpaired func(offset int64)) bool {
	if w.isEmpty() {
		return false
	}
	wanted := w.fingerprint(r)
	if w.counts[wanted] == 0 {
		return false
	}
	for e := w.pop(); e.fingerprint != wanted; e = w.pop() {
		unpaired(e.offset)
	}
	return true
}

func (w *window) fingerprint(r *batch.Record) uint64 {
	var scratch [8]byte
	number := func(n int64) { _, _ = w.hash.Write(binary.BigEndian.AppendUint64(scratch[:0], uint64(n))) }
	field := func(b []byte) {
		if b == nil {
			number(-1)
		}
		number(int64(len(b)))
		_, _ = w.hash.Write(b)
	}
	w.hash.Reset()
	number(r.Timestamp)
	field(r.Key)
	field(r.Value)
	for _, h := range r.Headers {
		field([]byte(h.Key))
		field(h.Value)
	}
	return w.hash.Sum64()
}
