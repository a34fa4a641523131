package repair

import (
	"cmp"
	"context"

	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

// Writer sends the batches of a chain that has been claimed for records which are no copies in the lane's order.
type Writer struct {
	pump.Held
	pump     *pump.Pump
	chain    journal.RepairChain
	sequence int64
}

// NewWriter puts a held chain on record. Other writers' records from the offset unread on have not been seen.
func NewWriter(ctx context.Context, lanes *pump.Pump, held pump.Held, unread int64) (*Writer, error) {
	chain := journal.RepairChain{Chain: held.Chain.ChainID, Producer: held.Chain.Producer, Epoch: held.Chain.Epoch, Target: unread}
	return &Writer{Held: held, pump: lanes, chain: chain}, lanes.Journal.Append(ctx, chain)
}

// Overwrite sends records, and then puts back any of the same keys that others wrote meanwhile.
func (w *Writer) Overwrite(ctx context.Context, records []batch.Record) error {
	if err := w.send(ctx, records); err != nil {
		return err
	}
	return w.Restore(ctx, w.chain)
}

const (
	largestBatch   = 1 << 20
	recordOverhead = 32
)

// send writes one batch at a time, each once, and only under the lease: the lane's next owner then
// knows of the chain, and fences it.
func (w *Writer) send(ctx context.Context, records []batch.Record) error {
	room := min(cmp.Or(w.MaxBytes, largestBatch), largestBatch) / 2
	for len(records) > 0 {
		n, size := 1, sizeOf(records[0])
		for ; n < len(records) && size+sizeOf(records[n]) <= room; n++ {
			size += sizeOf(records[n])
		}
		spec := batch.Spec{Stamp: batch.Stamp{Producer: w.Chain.Producer, Epoch: w.Chain.Epoch, Sequence: w.sequence}}
		if size > room {
			spec.Codec = batch.Zstd // it may have fitted only because it was compressed
		}
		built := batch.Build(spec, records[:n])
		if !w.pump.Leased() {
			return lane.ErrLeaseLapsed
		}
		if err := w.Target.Send(ctx, built); err != nil {
			return err
		}
		w.sequence, records = w.sequence+int64(n), records[n:]
	}
	return nil
}

func sizeOf(record batch.Record) int {
	size := recordOverhead + len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += recordOverhead + len(header.Key) + len(header.Value)
	}
	return size
}
