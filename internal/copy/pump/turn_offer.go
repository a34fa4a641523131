package pump

import (
	"context"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

// This file is what a turn does with its part of a fetch response.

// fetchScratch is what taking a fetch apart needs. It is borrowed for each.
type fetchScratch struct {
	packer batch.Packer
	sifted lane.Sifted
	edited []byte
}

// A lane with edits fetches less by this factor, and its fetches may grow by it once they are decompressed.
const (
	expansion        = 4
	leastEditedBytes = 128 << 10
)

// fetched is a lane's part of a response, and a hold on the memory that it lies in.
type fetched struct {
	batch.Fetch
	buffer     *buffer      // nil if there is no batch
	firstBytes int          // of its first batch
	sifted     *lane.Sifted // nil until it is
}

func (f *fetched) letGo(memory *account) {
	memory.letGo(f.buffer)
	f.buffer = nil
}

// offer takes a partition's part of a response, and its buffer if that is needed. What would keep the fetcher's
// other lanes waiting goes to the driver.
func (t *turn) offer(ctx context.Context, f *fetched) error {
	p := t.driver.pump
	first, _, _ := batch.Next(f.Data)
	switch f.firstBytes = len(first); {
	case !f.HasBatch():
		f.Data = nil
		f.letGo(p.memory)
	case len(first) > p.Budget.largestBatch():
		t.meetOversized(f.Offset, first.EndOffset(), f.End, len(first))
		return nil
	}
	s := p.scratches.Get().(*fetchScratch)
	defer p.scratches.Put(s)
	if p.Provenance == nil || p.Provenance.HasScreened(t.source, t.target, f.Data) {
		t.sift(f, s)
		if p.Provenance == nil || p.Provenance.Knows(t.source.Topic, f.sifted.Producers, f.sifted.Epochs) {
			return t.queue(ctx, f)
		}
		f.sifted, s.sifted = new(s.sifted), lane.Sifted{}
	}
	t.update(func() {
		if !t.ended && t.aside == nil {
			t.aside, f.buffer = new(*f), nil
		}
	})
	return nil
}

func (t *turn) sift(f *fetched, s *fetchScratch) {
	if len(t.settings.Filter.Edits) > 0 && f.buffer != nil {
		t.edit(f, s)
	}
	f.sifted = &s.sifted
	f.sifted.Take(f.Fetch, t.settings.Filter, &s.packer)
}

// edit swaps a fetch for its edited form, in memory that counts against the budget. What does not fit is fetched again.
func (t *turn) edit(f *fetched, s *fetchScratch) {
	p := t.driver.pump
	room := batch.Room{Buffer: s.edited, Bytes: max(expansion*len(f.Data), leastEditedBytes), RecordBytes: t.settings.RecordBytes}
	f.Fetch = s.packer.Edit(f.Fetch, t.settings.Filter, room)
	if cap(f.Data) <= 2*backlogBytes {
		s.edited = f.Data
	}
	f.letGo(p.memory)
	f.buffer = p.memory.hold(len(f.Data))
	f.Data = append(f.buffer.bytes[:0], f.Data...)
}

func (t *turn) offerAside(ctx context.Context, f *fetched) {
	p := t.driver.pump
	var err error
	if f.sifted == nil { // screening comes first, since sifting merges batches of several producers
		if err = p.Provenance.Screen(ctx, t.source, t.target, f.Data); err == nil {
			s := p.scratches.Get().(*fetchScratch)
			defer p.scratches.Put(s)
			t.sift(f, s)
		}
	}
	if err == nil {
		err = t.queue(ctx, f)
	}
	if err != nil && ctx.Err() == nil {
		t.failSource(p.explainFetch(err, t))
	}
	f.letGo(p.memory)
	t.update(func() { t.aside = nil })
}

// queue hands the Copier what is to be copied of a sifted fetch, and takes over its buffer if there is any.
func (t *turn) queue(ctx context.Context, f *fetched) error {
	p := t.driver.pump
	defer f.sifted.Release()
	staleFilter := false
	if p.Provenance != nil {
		if err := p.Provenance.Learn(ctx, t.source.Topic, f.sifted.Producers); err != nil {
			return err
		}
		staleFilter = f.buffer != nil && !slices.Equal(p.Provenance.Echoes(t.source.Topic), t.settings.Filter.Echoes)
	}
	t.update(func() {
		if staleFilter {
			t.copier.Close()
		}
		before, _ := t.copier.FetchOffset()
		queued := t.copier.QueuedBytes()
		t.copier.Offer(f.sifted)
		t.driver.spend(t.copier.QueuedBytes() - queued)
		after, _ := t.copier.FetchOffset()
		if after > before && f.buffer != nil {
			t.held, t.driver.batchBytes, f.buffer = append(t.held, loan{f.buffer, after}), f.firstBytes, nil
			t.driver.starved = false
		}
		if !t.heard && after >= t.copier.Progress().SourceEnd {
			t.setBehind(time.Time{}) // what one fetch clears was no backlog
		}
		t.heard = true
	})
	return nil
}

func (d *driver) spend(bytes int) {
	d.pump.pacer.spend(bytes)
	if d.priority {
		d.pump.priorityPacer.spend(bytes)
	}
}

// meetOversized has the lane stop before a batch that is too large to fetch. Each try may cost a connection, so it
// makes them on the stalled track.
func (t *turn) meetOversized(offset, next, end int64, size int) {
	var sifted lane.Sifted
	sifted.TakeUnread(offset, next, end, &batch.OversizedError{Offset: offset, What: batch.WholeBatch, Size: size, Limit: t.driver.pump.Budget.largestBatch()})
	t.update(func() {
		t.driver.starved = true
		t.copier.Offer(&sifted)
	})
}
