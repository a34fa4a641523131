package lane

import (
	"errors"
	"math"

	"github.com/kferry/kferry/internal/record/batch"
)

const (
	// A broker's cost is mostly per batch, so small ones are merged. Compressed batches are worth
	// opening only when they are tiny; uncompressed ones merge by copying.
	smallCompressed   = 4 << 10
	smallUncompressed = 64 << 10
	mergedBytes       = 256 << 10
	// mergedBytesAnnounced is for batches that cost a journal record each.
	mergedBytesAnnounced = 896 << 10
	// mergedBytesAlone is for batches that cost a round trip each. The target's limit applies after compression.
	mergedBytesAlone = 3584 << 10
	// mostGathered leaves a batch that is compressed anew some room under the usual limit.
	mostGathered = 960 << 10
)

// pack makes the next batch from the head of the queue: the source's own if it can, else a new one.
func (c *Copier) pack(link Link, sequence int64) (flight, error) {
	head := c.queue[c.head]
	stamp := batch.Stamp{Producer: c.chain.Producer, Epoch: c.chain.Epoch, Sequence: sequence}
	limits := c.limits(head)
	limits.Small = !link.Large
	alone := link.Late && c.proven && (!c.Idempotent() || isOld(head.Batch.MaxTimestamp(), link.Now) && !c.runsTrains(link, head.From))
	if alone {
		limits.RawBytes = mergedBytesAlone
	} else if c.chain.Private {
		limits.RawBytes = mergedBytesAnnounced
	}
	c.gather(limits, alone || c.chain.Private || link.Slow)
	defer clear(c.parts)

	f, unopened := flight{first: head.From, source: head.To, batch: head.Batch}, c.crossesUnopened(c.parts[0], limits)
	if len(c.parts) > 1 || !unopened {
		limits.Small = limits.Small || unopened // merging is not worth opening a large one
		packed, err := link.Packer.Pack(link.Buffer, c.parts, limits, stamp)
		if unopened = unopened && errors.Is(err, batch.ErrLarge); !unopened {
			f.batch, f.first, f.source = packed.Batch, packed.First, packed.Next
		}
		if err != nil && !unopened {
			return f, err
		}
	}
	if f.batch == nil {
		c.pass(f.source)
		return f, nil
	}
	if unopened {
		f.batch.Restamp(stamp)
	}
	if c.chain.Private && (unopened || len(f.batch) <= cap(link.Buffer)) { // a larger one has memory of its own
		f.batch = link.Keep(f.batch, f.first)
	}
	f.records, f.bytes, f.timestamp = f.batch.Count(), len(f.batch), f.batch.MaxTimestamp()
	f.sequence, f.end = sequence+int64(f.records), f.first+int64(f.records)
	if c.chain.Identical {
		f.source = f.end // which a resume compares with the target's offset
	}
	return f, nil
}

func (c *Copier) limits(head queuedSpan) batch.Limits {
	limits := batch.Limits{Bytes: c.settings.MaxBytes, RawBytes: mergedBytes, Codec: head.Batch.WantedCodec(), RecordBytes: c.settings.RecordBytes, Dense: c.chain.Identical}
	if limits.Bytes == 0 {
		limits.Bytes = math.MaxInt32
	}
	if codec := c.forcedCodec(); codec != nil {
		limits.Codec = *codec
	}
	if head.From < c.lesson.narrowUntil {
		limits.Records = c.lesson.narrowRecords
	}
	return limits
}

func (c *Copier) forcedCodec() *batch.Codec {
	if c.lesson.recode && c.settings.TargetCodec != nil {
		return c.settings.TargetCodec
	}
	return c.settings.Codec
}

// gather collects the parts of the next batch. It takes only what is already waiting, so a lane that
// is caught up adds no delay.
func (c *Copier) gather(limits batch.Limits, greedy bool) {
	c.parts = c.parts[:0]
	stop := c.nextSkip(c.queue[c.head].From)
	anyCodec, bytes := c.forcedCodec() != nil, 0
	most := min(limits.RawBytes, mostGathered) // before they are opened
	for _, span := range c.queue[c.head:] {
		if span.From >= stop || !c.fits(span) || limits.Dense && !span.Keep {
			break
		}
		if !span.Keep {
			continue
		}
		bytes += len(span.Batch)
		merges := isSmall(span.Batch) || greedy && len(span.Batch) < most/4
		if len(c.parts) > 0 && (!merges || bytes > most || !anyCodec && span.Batch.WantedCodec() != limits.Codec) {
			break
		}
		c.parts = append(c.parts, batch.Part{Batch: span.Batch, From: span.From, To: min(span.To, stop), Verified: true})
		if !merges || limits.Dense && span.Hole {
			break
		}
	}
}

func isSmall(b batch.Batch) bool {
	return len(b) < smallCompressed || b.Codec() == batch.None && len(b) < smallUncompressed
}

func (c *Copier) crossesUnopened(part batch.Part, limits batch.Limits) bool {
	b := part.Batch
	whole := part.From == b.BaseOffset() && part.To == b.LastOffset()+1 && int64(b.Count()) == part.To-part.From
	return whole && !b.LogAppendTime() && b.Codec() == limits.Codec && b.WantedCodec() == limits.Codec && len(b) <= limits.Bytes && (limits.Records == 0 || b.Count() <= limits.Records)
}

// meetUnpackable deals with a record that cannot be put in a batch, once all before it has landed.
func (c *Copier) meetUnpackable(err error) Step {
	head := c.queue[c.head]
	if errors.Is(err, batch.ErrLarge) {
		c.largeUntil = head.To
		return Step{}
	}
	if c.stuck = c.latest() != nil; c.stuck {
		return Step{}
	}
	if oversized, ok := errors.AsType[*batch.OversizedError](err); ok && oversized.What == batch.OneRecord && c.skips(oversized.Offset) {
		return c.skip(oversized.Offset, oversized.Offset+1)
	}
	tooLarge, ok := errors.AsType[*batch.TooLargeError](err)
	switch {
	case !ok:
		return c.meetCorruption(batch.Corruption{From: head.From, To: head.To, Err: err})
	case c.settings.SkipRefused || c.skips(tooLarge.Offset):
		return c.skip(tooLarge.Offset, tooLarge.Offset+1)
	}
	c.abort(c.tooLarge(tooLarge.Offset, tooLarge.Size))
	return Step{}
}

func (c *Copier) meetCorruption(corruption batch.Corruption) Step {
	// No single record can be taken out of such a batch, so skipping one skips them all.
	if c.nextSkip(corruption.From) < corruption.To && !onlyLacksMemory(corruption) {
		c.Close()
		return c.skip(corruption.From, corruption.To)
	}
	c.abort(c.corrupt(corruption))
	return Step{}
}

// onlyLacksMemory reports whether several sound records wait for a larger budget. An order to skip is for one.
func onlyLacksMemory(corruption batch.Corruption) bool {
	err, ok := errors.AsType[*batch.OversizedError](corruption.Err)
	return ok && err.What != batch.Expansion && err.What != batch.OldEntry && corruption.To-corruption.From > 1
}
