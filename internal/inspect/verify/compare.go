package verify

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/kferry/kferry/internal/copy/keydiff"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// comparison compares one lane. It has no sockets, clock or goroutines: it reads two logs.
//
// Within a stretch, the nth source record that passes the filter must equal the nth record of the flow
// on the target. Removed records blur that count. On the target, sequence numbers restore it; on the
// source, a stretch that agrees does. What is left is settled by content: a record is looked for among
// all the places that it may have, and is a difference if none of them has been removed. It is one too
// if a target record with its key and timestamp is left over: compaction removes a key's records from
// the oldest on, so it never leaves each side one that the other lacks.
type comparison struct {
	result    *Lane
	producers []int64              // the flow's
	repairs   journal.RepairChains // their batches carry the flow's producer id, and are no copies
	keys      *keydiff.Rules
	gaps      []journal.Loss // the lane's, in order
	tipKnown  bool           // the last point is where the lane stands
	progress  func(sourceOffset int64)
	shifted   *Difference // the first copy at another offset than its original's

	last stretch // of the lane's history

	source, target stream
	stretch        stretch
	writer         batch.Stamp // of the next target record, if none is missing
	holeFrom       int64       // the places of the latest holes on the target
	holeTo         int64
	passedHoleTo   int64 // of the holes before those
	misplaced      bool  // the next target record's sequence does not follow the last one's
	unsure         bool  // an earlier record may have been paired with the wrong copy
	window         window
	namesakes      *entry // a target record that was left over, and has one
}

// run returns a *Difference if it finds one.
func (c *comparison) run(ctx context.Context, stretches []stretch) error {
	for _, s := range stretches {
		for _, gap := range c.gaps {
			c.result.leaveOut(Gap, max(gap.First, s.from.Source), min(gap.Last+1, s.to.Source))
		}
		source, target := c.source.log, c.target.log
		switch {
		case s.skipped != "":
			c.result.leaveOut(s.skipped, max(s.from.Source, source.Start), s.to.Source)
		case s.records > 0 && s.to.Source <= source.Start && s.to.Target <= target.End:
			c.result.leaveOut(SourceRetention, max(s.from.Target, target.Start), s.to.Target)
		case s.records > 0 && s.to.Target <= target.Start:
			c.result.leaveOut(TargetRetention, max(s.from.Source, source.Start), min(s.to.Source, s.sourceLost))
		default:
			if err := c.compare(ctx, s); err != nil {
				return err
			}
		}
		c.progress(s.to.Source)
	}
	return nil
}

func (c *comparison) begin(s stretch) {
	c.stretch, c.unsure, c.misplaced, c.holeFrom, c.holeTo, c.passedHoleTo = s, false, false, 0, 0, 0
	c.writer = batch.Stamp{Producer: s.chain.Producer, Epoch: s.chain.Epoch, Sequence: s.from.Sequence}

	source, target := &c.source, &c.target
	source.seek(s.from.Source, s.filter)
	source.end, source.gaps, source.present = s.to.Source, c.gaps, source.log.Bounds
	source.present.End = min(source.present.End, s.sourceLost)
	source.reasons = removalReasons{SourceRetention, SourceCompacted, SourceTruncated}
	source.wanted = func(b batch.Batch) bool { return !slices.Contains(s.filter.Echoes, b.ProducerID()) }
	source.least, source.most, source.holes = 0, 0, 0

	target.seek(s.from.Target, batch.Filter{})
	target.end, target.present = s.to.Target, target.log.Bounds
	target.reasons = removalReasons{head: TargetRetention, inner: TargetCompacted}
	target.wanted = func(b batch.Batch) bool {
		ours := b.ProducerID() == s.chain.Producer || slices.Contains(c.producers, b.ProducerID())
		return ours && !c.repairs.Wrote(b.ProducerID(), b.ProducerEpoch())
	}
	target.least, target.most, target.holes = 0, 0, 0

	if s.chain.Producer == batch.NoProducer {
		source.most, source.why = s.to.Target-s.from.Target-max(s.records, 0), OtherWriters
	}
}

func (c *comparison) compare(ctx context.Context, s stretch) error {
	c.begin(s)
	for {
		if skipped, err := c.skipIdentical(ctx); err != nil {
			return err
		} else if skipped {
			continue
		}
		_, record, err := c.reachSource(ctx, true)
		if err != nil {
			return err
		}
		if record == nil {
			return c.finish(ctx)
		}
		if err := c.find(ctx, record); err != nil {
			return err
		}
		c.source.take(1)
	}
}

func (c *comparison) reachSource(ctx context.Context, open bool) (batch.Batch, *batch.Record, error) {
	b, record, err := c.source.reach(ctx, open)
	if c.stretch.agrees() {
		c.source.countHoles(c.source.holes, 0)
	} else {
		c.source.countHoles(0, c.source.holes)
	}
	return b, record, err
}

// reachTarget counts holes only at a record or at the end, where a sequence number says what they held.
func (c *comparison) reachTarget(ctx context.Context, open bool) (batch.Batch, *batch.Record, error) {
	target := &c.target
	b, record, err := target.reach(ctx, open)
	if err != nil || b != nil && !open && !target.startsWhole(b) {
		return b, record, c.blameTarget(err)
	}

	certain, possible := int64(0), target.holes
	switch {
	case b == nil:
		if left := c.stretch.records - target.least; c.stretch.records != unknown && c.writer.Producer >= 0 && left <= possible {
			certain, possible = max(left, 0), 0
		}
	case b.ProducerID() >= 0:
		if b.ProducerID() != c.writer.Producer || b.ProducerEpoch() != c.writer.Epoch {
			c.misplaced = c.misplaced || c.stretch.records != unknown
			c.writer = batch.Stamp{Producer: b.ProducerID(), Epoch: b.ProducerEpoch()}
		} else {
			possible = 0
		}
		sequence := int64(b.BaseSequence()) + target.offset - b.BaseOffset()
		if certain = (sequence - c.writer.Sequence) & math.MaxInt32; certain > target.holes {
			c.misplaced, certain = true, 0
		}
		c.writer.Sequence, possible = sequence, max(possible-certain, 0)
	}
	if certain+possible > 0 {
		c.passedHoleTo, c.holeFrom, c.holeTo = c.holeTo, target.least, target.most+certain+possible
	}
	target.countHoles(certain, possible)
	return b, record, nil
}

// blameTarget makes a difference of a target batch that cannot be read.
func (c *comparison) blameTarget(err error) error {
	if corrupt, ok := errors.AsType[*corruptError](err); ok {
		return &Difference{Kind: Corrupt, SourceOffset: c.source.offset, TargetOffset: corrupt.offset}
	}
	return err
}

func (c *comparison) takeTarget(records int64) {
	c.writer.Sequence += records
	c.target.take(records)
}

// skipIdentical moves past a batch that crossed unopened.
func (c *comparison) skipIdentical(ctx context.Context) (bool, error) {
	source, target := &c.source, &c.target
	original, _, err := c.reachSource(ctx, false)
	if err != nil || !c.window.isEmpty() || !source.startsWhole(original) {
		return false, err
	}
	c.progress(source.offset)
	copied, _, err := c.reachTarget(ctx, false)
	if err != nil || !target.startsWhole(copied) || c.misplaced || target.least > source.most || target.most < source.least || !original.SameRecords(copied) {
		return false, err
	}
	c.noteDoubt()
	c.notePair(source.offset, target.offset)
	records := int64(original.Count())
	c.result.Records += records
	source.take(records)
	c.takeTarget(records)
	return true, nil
}

// find looks for the copy of the source's next record.
func (c *comparison) find(ctx context.Context, original *batch.Record) error {
	source, target := &c.source, &c.target
	c.window.dropBefore(source.least, c.unpaired)
	at, found := c.window.takeThrough(original, c.unpaired)
	first := c.window.firstOffset()
	for !found {
		_, candidate, err := c.reachTarget(ctx, true)
		if err != nil {
			return err
		}
		if first < 0 && (candidate == nil || target.most >= source.least) {
			first = target.offset
		}
		if c.misplaced {
			return c.diagnose(ctx, true, target.offset)
		}
		if candidate == nil || target.least > source.most {
			break
		}
		switch found = target.most >= source.least && len(batch.ChangedFields(original, candidate)) == 0; {
		case found:
			at = candidate.Offset
			c.window.dropBefore(math.MaxInt64, c.unpaired)
		case target.most < source.least:
			c.unpaired(entry{offset: candidate.Offset})
		default:
			c.window.push(candidate, target.most, c.unpaired)
		}
		c.takeTarget(1)
	}
	removed := c.noteDoubt()
	switch {
	case c.namesakes != nil:
		return c.diagnoseSameKey(ctx)
	case found:
		c.result.Records++
		c.notePair(original.Offset, at)
	case removed || c.unsure:
		if !source.log.undated { // by its key alone, it could be any of the key's records
			c.window.noteSameKey(original)
		}
		c.result.leaveOutRecord(target.why, original.Offset)
	default:
		return c.diagnose(ctx, true, first)
	}
	return nil
}

func (c *comparison) notePair(source, target int64) {
	if source != target && c.shifted == nil {
		c.shifted = &Difference{Kind: Offset, SourceOffset: source, TargetOffset: target}
	}
}

// noteDoubt reports whether the source's next record may have had its copy in a hole.
func (c *comparison) noteDoubt() (removed bool) {
	source, target := &c.source, &c.target
	removed = c.passedHoleTo > source.least || c.holeTo > source.least && c.holeFrom <= source.most
	c.unsure = c.unsure || removed && (source.least < source.most || target.least < target.most)
	return removed
}

func (c *comparison) unpaired(e entry) {
	why := cmp.Or(c.source.why, SourceCompacted)
	if e.namesake != nil && c.stretch.chain.Producer >= 0 && why != SourceTruncated {
		c.namesakes = cmp.Or(c.namesakes, new(e))
	} else {
		c.result.leaveOutRecord(why, e.offset)
	}
}

// finish accounts for the target records that are left when the source has no more.
func (c *comparison) finish(ctx context.Context) error {
	c.window.dropBefore(math.MaxInt64, c.unpaired)
	if c.namesakes != nil {
		return c.diagnoseSameKey(ctx)
	}
	places := c.source.most
	if c.stretch.records != unknown && c.stretch.chain.Producer >= 0 {
		places = min(places, c.stretch.records)
	}
	for {
		_, left, err := c.reachTarget(ctx, true)
		if err != nil || left == nil {
			return err
		}
		if c.misplaced || c.target.least >= places {
			return c.diagnose(ctx, false, left.Offset)
		}
		c.unpaired(entry{offset: left.Offset})
		c.takeTarget(1)
	}
}
