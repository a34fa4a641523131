package repair

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kferry/kferry/internal/copy/keydiff"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

// Kafka cannot make a write depend on what other producers have written. So another writer's record can
// slip in between a repair's last look and its tombstone. The repair looks again afterwards, and writes
// such a record once more.

// restoreAfter holds the lane for each chain of an earlier attempt that has overwritten a record.
func (r *repair) restoreAfter(ctx context.Context, chains journal.RepairChains) error {
	for _, chain := range chains {
		lost, _, err := overwritten(ctx, r.target, chain)
		if err == nil && len(lost) > 0 {
			err = r.hold(ctx, chain.Target, func(ctx context.Context, w *Writer) error { return w.Restore(ctx, chain) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Restore puts back the records that a chain has overwritten, and then any that it overwrites in doing so.
func (w *Writer) Restore(ctx context.Context, chain journal.RepairChain) error {
	for {
		lost, stable, err := overwritten(ctx, w.Target, chain)
		if err != nil || len(lost) == 0 {
			return err
		}
		var failed error
		_, err = w.Target.Walk(ctx, lost[0], lost[len(lost)-1]+1, batch.Filter{}, func(_ batch.Span, record *batch.Record) bool {
			if record == nil {
				return true
			}
			if _, found := slices.BinarySearch(lost, record.Offset); found {
				again := *record
				again.Offset = 0
				failed = w.send(ctx, []batch.Record{again})
			}
			return failed == nil
		})
		if err := cmp.Or(failed, err); err != nil {
			return err
		}
		w.pump.Flow.Log.Warn("another writer wrote keys just before kferry did, so its records were written again",
			"topic", w.Target.Topic, "partition", w.Target.Index, "records", len(lost))
		chain = w.chain
		chain.Target = stable
	}
}

// overwritten returns the offsets of the records that would be their keys' last but for a chain, in order.
// It also returns how far it has read.
func overwritten(ctx context.Context, target *logs.Partition, chain journal.RepairChain) (lost []int64, stable int64, err error) {
	log, err := target.Settle(ctx)
	if err != nil {
		return nil, 0, err
	}
	lost, stable, decided, err := findOverwritten(ctx, target, batch.Bounds{Start: max(chain.Target, log.Start), End: log.End}, chain)
	if err == nil && !decided {
		err = OpenTransaction(target)
	}
	return lost, stable, err
}

// findOverwritten is not decided if an open transaction has a record of one of the chain's keys.
func findOverwritten(ctx context.Context, p keydiff.Partition, within batch.Bounds, chain journal.RepairChain) (lost []int64, stable int64, decided bool, err error) {
	each := func(from int64, committed bool, visit func(key string, offset int64, ours bool)) (int64, error) {
		return p.Walk(ctx, from, within.End, batch.Filter{Committed: committed}, func(span batch.Span, record *batch.Record) bool {
			if record != nil && record.Key != nil {
				visit(string(record.Key), record.Offset, span.Batch.ProducerID() == chain.Producer && span.Batch.ProducerEpoch() == chain.Epoch)
			}
			return true
		})
	}
	written := map[string]int64{} // the chain's last offset for each key
	_, err = each(within.Start, false, func(key string, offset int64, ours bool) {
		if ours {
			written[key] = offset
		}
	})
	if err != nil || len(written) == 0 {
		return nil, within.Start, true, err
	}

	others := map[string]int64{}
	stable, err = each(within.Start, true, func(key string, offset int64, ours bool) {
		if _, ok := written[key]; ok && !ours {
			others[key] = offset
		}
	})
	if err != nil {
		return nil, 0, false, err
	}
	maps.DeleteFunc(others, func(key string, offset int64) bool { return offset > written[key] })
	decided = true
	_, err = each(stable, false, func(key string, offset int64, ours bool) {
		last, ok := written[key]
		_, overwritten := others[key]
		decided = decided && (ours || !ok || offset > last && !overwritten)
	})
	return slices.Sorted(maps.Values(others)), stable, decided, err
}
