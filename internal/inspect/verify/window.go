package verify

import "github.com/kferry/kferry/internal/record/batch"

// windowRecords bounds a window at a few megabytes.
const windowRecords = 1 << 16

// window remembers, by fingerprint, the target records that were passed in search of another, since
// they may be the copies of records yet to come. It hands those that turn out not to be to unpaired.
type window struct {
	hasher  batch.Hasher
	entries []*entry
	counts  map[uint64]int    // by fingerprint
	latest  map[uint64]*entry // by name
}

type entry struct {
	name        uint64 // of its key and timestamp
	fingerprint uint64
	offset      int64
	most        int64  // the last place that it may have
	namesake    *int64 // the offset of a source record with that name and no copy
}

func (w *window) isEmpty() bool { return len(w.entries) == 0 }

// firstOffset is -1 if the window is empty.
func (w *window) firstOffset() int64 {
	if w.isEmpty() {
		return -1
	}
	return w.entries[0].offset
}

func (w *window) push(r *batch.Record, most int64, unpaired func(entry)) {
	if len(w.entries) == windowRecords {
		unpaired(entry{offset: w.pop().offset}) // it may yet have had an original, so it proves nothing
	}
	if w.counts == nil {
		w.counts, w.latest = map[uint64]int{}, map[uint64]*entry{}
	}
	e := &entry{offset: r.Offset, most: most}
	e.name, e.fingerprint = w.digest(r)
	w.entries, w.latest[e.name] = append(w.entries, e), e
	w.counts[e.fingerprint]++
}

func (w *window) pop() entry {
	e := w.entries[0]
	if w.counts[e.fingerprint]--; w.counts[e.fingerprint] == 0 {
		delete(w.counts, e.fingerprint)
	}
	if w.latest[e.name] == e {
		delete(w.latest, e.name)
	}
	w.entries = w.entries[1:]
	return *e
}

// dropBefore gives up on the records that lie before a place.
func (w *window) dropBefore(place int64, unpaired func(entry)) {
	for !w.isEmpty() && w.entries[0].most < place {
		unpaired(w.pop())
	}
}

// takeThrough removes the first record that equals r, if there is one, and gives up on those before it.
func (w *window) takeThrough(r *batch.Record, unpaired func(entry)) (offset int64, found bool) {
	if w.isEmpty() {
		return 0, false
	}
	_, wanted := w.digest(r)
	if w.counts[wanted] == 0 {
		return 0, false
	}
	e := w.pop()
	for ; e.fingerprint != wanted; e = w.pop() {
		unpaired(e)
	}
	return e.offset, true
}

// noteSameKey ties a source record that has no copy to a target record with its key and timestamp.
func (w *window) noteSameKey(r *batch.Record) {
	if name, _ := w.digest(r); w.latest[name] != nil && r.Key != nil {
		w.latest[name].namesake = new(r.Offset)
	}
}

func (w *window) digest(r *batch.Record) (name, fingerprint uint64) {
	hashes := w.hasher.Hash(r)
	return hashes.Key ^ uint64(r.Timestamp), hashes.Whole
}
