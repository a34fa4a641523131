package repair

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/record/batch"
)

// writeTombstones writes a tombstone for each deleted key that nobody has written since the point. Most of
// what has come since is read before the lane is held.
func (r *repair) writeTombstones(ctx context.Context) error {
	defer func() {
		clear(r.deleted)
		r.deletedBytes = 0
	}()
	if len(r.deleted) == 0 {
		return nil
	}
	read, err := r.spareWritten(ctx, r.point.Target)
	if err != nil || len(r.deleted) == 0 {
		return err
	}
	return r.hold(ctx, read, func(ctx context.Context, w *Writer) error {
		if _, err := r.spareWritten(ctx, read); err != nil {
			return err
		}
		tombstones := make([]batch.Record, 0, len(r.deleted))
		now := time.Now().UnixMilli()
		for _, key := range slices.Sorted(maps.Keys(r.deleted)) {
			tombstones = append(tombstones, batch.Record{Key: []byte(key), Timestamp: now})
		}
		r.result.Deleted += int64(len(tombstones))
		return w.Overwrite(ctx, tombstones)
	})
}

// spareWritten takes the keys that the copy has from an offset on off the deleted ones. It returns the
// offset up to which that is final.
func (r *repair) spareWritten(ctx context.Context, from int64) (stable int64, err error) {
	log, err := r.target.Settle(ctx)
	if err != nil {
		return 0, err
	}
	if log.End < from {
		return 0, errMoved
	}
	read := func(from int64, committed bool) (int64, error) {
		return r.target.Walk(ctx, from, log.End, batch.Filter{Committed: committed}, func(_ batch.Span, record *batch.Record) bool {
			if record == nil || record.Key == nil {
				return true
			}
			if _, found := r.deleted[string(record.Key)]; found {
				delete(r.deleted, string(record.Key))
				r.undecided = r.undecided || !committed
			}
			return true
		})
	}
	if stable, err = read(max(from, log.Start), true); err != nil {
		return 0, err
	}
	_, err = read(stable, false)
	return stable, err
}

// hold stops the lane for some work. Other writers' records from the offset unread on have not been seen.
func (r *repair) hold(ctx context.Context, unread int64, work func(context.Context, *Writer) error) error {
	return r.pump.Hold(ctx, r.lane.name(), func(ctx context.Context, held pump.Held) error {
		history, err := r.journal.History(ctx, r.lane.id)
		if err != nil {
			return err
		}
		if held.Chain.Lane != r.lane.id || held.Chain.Producer == batch.NoProducer || r.wentBack(history) {
			return errMoved
		}
		w, err := NewWriter(ctx, r.pump, held, unread)
		if err != nil {
			return err
		}
		return work(ctx, w)
	})
}
