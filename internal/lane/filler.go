package lane

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

const (
	// LeastFilled is how far an empty copy has to be from its source's start for filler. Up to there markers do,
	// which need no deletion.
	LeastFilled = 10_000

	fillerRecords     = 100_000
	fillerRecordBytes = 10 // uncompressed, as some topics store them
	fillerBatches     = 8  // between two deletions; one read has to hold them
)

// Filler takes an empty target to the offset at which a chain starts, with empty records that it deletes as it
// goes. That is a hundred times as fast as markers. It keeps no state that a crash could lose, and deletes only what
// it has just read and found to be filler. Filler has sequences, so a late batch of it is refused or recognised.
type Filler struct {
	At, To int64 // the target's end as last seen, and the one to reach

	lane    journal.Lane
	records int
	batch   batch.Batch
}

// Filler returns nil if the turn can begin without one. It is for a Copier that has done nothing yet.
func (c *Copier) Filler() *Filler {
	if !c.chain.Identical || c.acked.Sequence > 0 || c.acked.Source == 0 {
		return nil
	}
	records := fillerRecords
	if c.settings.MaxBytes > 0 {
		records = min(records, max((c.settings.MaxBytes-batch.HeaderBytes)/fillerRecordBytes, 1))
	}
	return &Filler{At: c.padding.end, To: c.chain.Start, lane: c.settings.Lane, records: records}
}

// Step deletes the filler that the target holds, and writes more. It returns how many bytes that was, or 0 once
// there is nothing left for it to do. If it has changed At, the lane has to resume again.
func (f *Filler) Step(ctx context.Context, env Env) (bytes int, err error) {
	states, err := env.Padder.Padders(ctx)
	if err != nil {
		return 0, err
	}
	log, err := env.Target.Settle(ctx)
	if err != nil {
		return 0, err
	}
	filled, err := f.endOfFiller(ctx, env.Target, log)
	if err != nil {
		return 0, err
	}
	// What filler has begun it finishes, since a late batch of it would land behind markers.
	stamp, least := batch.Stamp{Producer: batch.FillerProducer}, int64(LeastFilled)
	if i := slices.IndexFunc(states, func(p batch.ProducerState) bool { return p.ID == stamp.Producer }); i >= 0 {
		stamp.Sequence, least = int64(states[i].LastSequence)+1, 0
	}
	writes := filled == log.End && f.To-log.End > least
	if filled == log.Start && !writes {
		return 0, nil
	}
	// With nothing to delete yet, this shows whether it will be allowed.
	if err := env.Padder.DeleteBefore(ctx, filled); errors.Is(err, batch.ErrUndeletable) && filled == log.Start {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	if f.At = log.End; filled < log.End {
		return 0, fmt.Errorf("%w: the target has more than filler", ErrRetry)
	}
	return f.write(ctx, env, stamp)
}

// endOfFiller returns the offset after the filler with which a log begins.
func (f *Filler) endOfFiller(ctx context.Context, target Reader, log batch.Bounds) (end int64, err error) {
	if log.Start == log.End {
		return log.Start, nil
	}
	fetch, err := target.Read(ctx, log.Start)
	if err != nil {
		return 0, err
	}
	end, others, stranded := log.Start, false, int64(0)
	err = fetch.Each(new(batch.Packer), func(b batch.Batch) bool {
		switch isFiller := b.ProducerID() == batch.FillerProducer; {
		case isFiller && others:
			stranded = b.EndOffset()
		case isFiller:
			end = min(b.EndOffset(), log.End)
		case !batch.IsPadding(b.ProducerID()):
			others = true
		}
		return true
	})
	if stranded > 0 {
		return 0, f.disturbed(stranded)
	}
	return end, err
}

func (f *Filler) write(ctx context.Context, env Env, stamp batch.Stamp) (bytes int, err error) {
	for range fillerBatches {
		records := int(min(f.To-f.At, int64(f.records)))
		if records <= 0 {
			break
		}
		if f.batch == nil || f.batch.Count() != records {
			f.batch = batch.Filler(records, env.Now().UnixMilli())
		}
		if !env.Leased() {
			return 0, ErrLeaseLapsed
		}
		f.batch.Restamp(stamp)
		base, err := env.Padder.Fill(ctx, f.batch)
		if err != nil {
			return 0, err
		}
		if bytes += len(f.batch); base != f.At {
			break // the next step finds out why
		}
		f.At, stamp.Sequence = f.At+int64(records), stamp.Sequence+int64(records)
	}
	return bytes, nil
}

func (f *Filler) disturbed(until int64) error {
	return &problem.Problem{
		Kind:   problem.Offsets,
		Cause:  fmt.Sprintf("something wrote to partition %d of %s while it was being padded, so the empty records behind that cannot be deleted alone", f.lane.Partition, f.lane.Target),
		Remedy: fmt.Sprintf("stop that writer and save its records, then delete all before offset %d with kafka-delete-records", until),
	}
}
