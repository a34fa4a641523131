package lane

import (
	"context"
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// A private chain's last batches may have been announced, and not be in the target's log. They can still land.
// Ahead of a new chain's first batch they would be duplicates, so the next turn sends the same records
// under the same sequences: whichever of two arrives second is recognised.

// rebuildAll makes the announced batches that follow a position again, as far as the source allows.
func (c *Copier) rebuildAll(ctx context.Context, env Env, claim journal.Claim, at journal.Position, source batch.Bounds) (rebuilt []flight, err error) {
	for at.Source >= source.Start {
		i := slices.IndexFunc(claim.Pendings, func(p journal.Pending) bool { return p.Sequence == at.Sequence && p.From >= at.Source })
		if i < 0 || claim.Pendings[i].To > source.End {
			break
		}
		f, whole, err := c.rebuild(ctx, env, claim.Chain, claim.Pendings[i])
		if !whole {
			return rebuilt, err
		}
		rebuilt, at.Sequence, at.Source = append(rebuilt, f), f.sequence, f.source
	}
	return rebuilt, nil
}

// rebuild makes an announced batch again. It reports false if the source no longer has exactly its records.
func (c *Copier) rebuild(ctx context.Context, env Env, chain journal.Chain, pending journal.Pending) (flight, bool, error) {
	if !chain.Filter.Equal(c.settings.Filter) || c.nextSkip(pending.From) < pending.To {
		return flight{}, false, nil
	}
	var packer batch.Packer
	spans, err := readSpans(ctx, env, batch.Bounds{Start: pending.From, End: pending.To}, chain.Filter, &packer)
	if err != nil {
		return flight{}, false, err
	}
	// An offset and a leader epoch name one record, and compaction can only lower the count.
	if len(spans) == 0 || spans[len(spans)-1].To < pending.To || slices.ContainsFunc(spans, func(s batch.Span) bool { return s.Epoch != chain.SourceEpoch }) {
		return flight{}, false, nil
	}
	spans = slices.DeleteFunc(spans, func(s batch.Span) bool { return !s.Keep })
	if len(spans) == 0 {
		return flight{}, false, nil
	}
	var parts []batch.Part
	for _, span := range spans {
		parts = append(parts, batch.Part{Batch: span.Batch, From: span.From, To: min(span.To, pending.To), Verified: true})
	}
	limits := c.limits(queuedSpan{Span: spans[0]})
	limits.RawBytes, limits.Records = 0, 0
	packed, unpackable := packer.Pack(nil, parts, limits, batch.Stamp{Producer: chain.Producer, Epoch: chain.Epoch, Sequence: pending.Sequence})
	whole := unpackable == nil && packed.Parts == len(parts) && int64(packed.Records) == pending.Records
	if !whole {
		return flight{}, false, nil
	}
	return flight{
		first: packed.First, end: packed.First + pending.Records, records: packed.Records, bytes: len(packed.Batch), sequence: pending.Sequence + pending.Records,
		source: pending.To, timestamp: packed.Batch.MaxTimestamp(), batch: packed.Batch,
	}, true, nil
}

// finishWith makes rebuilt batches the first of the turn, and the last of their chain.
func (c *Copier) finishWith(rebuilt []flight) {
	c.built, c.announced, c.finishing = rebuilt, len(rebuilt), true
	for _, f := range rebuilt {
		c.keptBytes, c.fetchOffset = c.keptBytes+cap(f.batch), f.source
	}
}

// readSpans returns the source's spans that begin within some offsets, as far as they can be read.
func readSpans(ctx context.Context, env Env, offsets batch.Bounds, filter batch.Filter, packer *batch.Packer) (spans []batch.Span, err error) {
	for next := offsets.Start; next < offsets.End; next = spans[len(spans)-1].To {
		fetch, err := env.Fetch(ctx, next)
		if err != nil {
			return nil, err
		}
		known := len(spans)
		spans, _ = batch.Sift(spans, fetch, filter, packer)
		if len(spans) == known {
			break
		}
	}
	return slices.DeleteFunc(spans, func(s batch.Span) bool { return s.From >= offsets.End }), nil
}
