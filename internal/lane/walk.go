package lane

import (
	"context"
	"fmt"
	"math"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/record/batch"
)

// SourcePosition is where a progress stands on the source.
type SourcePosition struct {
	Offset int64 // every record before it that passes the chain's filter has been copied
	Exact  bool  // no record from it on has been copied, and the sequence is known to mean this offset
	// Guessed says that the source changed under the landed batches, so some of them may lie past Offset.
	Guessed bool
	Epoch   int32        // a source leader epoch whose log reaches Offset
	Lost    int64        // the source was truncated: so many offsets from Offset on had been read, at least
	Log     batch.Bounds // the source's
}

// walkSource turns a progress's sequence into a source offset. Where it cannot be sure, it errs toward an
// earlier offset, which can repeat a record but never lose one.
func walkSource(ctx context.Context, source Source, history journal.History, progress TargetProgress) (SourcePosition, error) {
	log, err := source.Bounds(ctx)
	if err != nil {
		return SourcePosition{}, err
	}
	chain := progress.Claim.Chain
	end, epoch, err := survivingEnd(ctx, source, history, chain, log)
	if err != nil {
		return SourcePosition{}, err
	}

	offset, left := progress.From.Source, progress.Sequence-progress.From.Sequence
	exact, guessed := !progress.Blind, false
	if chain.Private {
		offset, exact = announced(progress)
	} else if left > 0 && offset < end {
		w := sourceWalk{source: source, chain: chain, end: end, offset: offset, left: left, clean: true}
		if err := w.run(ctx, log.Start); err != nil {
			return SourcePosition{}, err
		}
		offset, exact, guessed = w.offset+w.left, exact && w.clean, !w.clean
	} else {
		offset += left
	}

	place := SourcePosition{Offset: offset, Exact: exact, Guessed: guessed && max(offset, log.Start) < min(end, log.End), Epoch: epoch, Log: log}
	if offset > end {
		place.Offset, place.Lost, place.Exact = end, offset-end, false
	}
	return place, nil
}

// announced returns the source offset after the last batch of a private chain that has landed.
func announced(progress TargetProgress) (offset int64, exact bool) {
	sequence, offset := progress.From.Sequence, progress.From.Source
	for _, pending := range progress.Claim.Pendings {
		if after := pending.Sequence + pending.Records; after > sequence && after <= progress.Sequence {
			sequence, offset = after, pending.To
		}
	}
	return offset, sequence == progress.Sequence && !progress.Blind
}

// survivingEnd returns the offset up to which the leader's log is still the one that a chain and its
// forerunners read, and a leader epoch to ask about next time.
func survivingEnd(ctx context.Context, source Source, history journal.History, chain journal.Chain, log batch.Bounds) (end int64, epoch int32, err error) {
	end = math.MaxInt64
	identified := history.Lane.TopicID != topicid.ID{}
	if !identified {
		end = log.End // a re-created topic shows only as a shorter log
	} else if chain.SourceEpoch > source.LeaderEpoch() {
		return 0, 0, fmt.Errorf("the source's leader is in epoch %d, and batches of epoch %d have been copied", source.LeaderEpoch(), chain.SourceEpoch)
	}
	for {
		if chain.SourceEpoch == source.LeaderEpoch() {
			return end, chain.SourceEpoch, nil // a leader never truncates its own log
		}
		known, epochEnd := int32(-1), int64(-1)
		if chain.SourceEpoch >= 0 {
			if known, epochEnd, err = source.EpochEnd(ctx, chain.SourceEpoch); err != nil {
				return 0, 0, err
			}
		}
		if epochEnd < 0 {
			return min(end, log.End), chain.SourceEpoch, nil // old formats have no leader epochs
		}
		end = min(end, epochEnd)
		if known == chain.SourceEpoch {
			return end, known, nil
		}
		// The leader has nothing of this epoch, so the logs part at the chain's start or before it.
		end = min(end, chain.Start)
		before, ok := forerunner(history, chain)
		if !ok {
			return end, known, nil
		}
		chain, end = before.Chain, min(end, before.Furthest().Source)
	}
}

// forerunner returns the chain that read the offsets just before this one's start, if any did.
func forerunner(history journal.History, chain journal.Chain) (found journal.Claim, ok bool) {
	if chain.Origin != "" && chain.Origin != journal.OriginRewound {
		return found, false
	}
	for _, claim := range history.Chains {
		if claim.Number < chain.Number && (len(claim.Points) > 0 || !ok) {
			found, ok = claim, true
		}
	}
	return found, ok
}

// sourceWalk counts the records of a shared chain from a point. The chain crossed no hole, so any hole
// now in its way came later and counts as sent.
type sourceWalk struct {
	source Source
	chain  journal.Chain
	end    int64 // of the chain's source leader epoch
	packer batch.Packer

	offset int64
	left   int64 // sequences to count
	clean  bool  // no hole was met

	ahead []step            // read but not counted, since the first waits for its transaction's marker
	open  map[int64]*ending // by producer
}

type step struct {
	from, to   int64
	keep, hole bool
	ending     *ending // nil outside a transaction
}

type ending struct{ known, aborted bool }

func (w *sourceWalk) run(ctx context.Context, logStart int64) error {
	w.open = map[int64]*ending{}
	read := w.offset
	gapTo := func(offset int64) {
		if offset = min(offset, w.end); offset > read {
			w.ahead, read = append(w.ahead, step{from: read, to: offset, hole: true}), offset
		}
	}
	gapTo(logStart)
	for w.count(false); w.left > 0 && read < w.end; w.count(false) {
		fetch, err := w.source.Read(ctx, read)
		if err != nil {
			return err
		}
		before := read
		fetch = w.packer.Edit(fetch, w.chain.Filter, batch.Room{})
		err = fetch.Each(&w.packer, func(b batch.Batch) bool {
			gapTo(b.BaseOffset())
			if read < w.end && b.LastOffset() >= read {
				read = w.add(b, read)
			}
			return read < w.end
		})
		if err != nil {
			return err
		}
		if fetch.Unreadable != nil {
			gapTo(fetch.Unreadable.To)
		}
		gapTo(emptyUpTo(fetch, before, read))
		if read == before {
			return errWatermarkBehind
		}
	}
	w.count(true)
	return nil
}

// emptyUpTo returns how far a fetch that gave no batch shows the log to be empty.
func emptyUpTo(fetch batch.Fetch, before, after int64) int64 {
	if after == before {
		return fetch.End
	}
	return after
}

func (w *sourceWalk) add(b batch.Batch, from int64) (next int64) {
	span := batch.SpanOf(b, from, w.chain.Filter)
	added := step{from: span.From, to: min(span.To, w.end), keep: span.Keep, hole: span.Hole}
	switch producer := b.ProducerID(); {
	case b.Verify() != nil:
		added.hole = true
	case span.InTransaction(w.chain.Filter):
		if w.open[producer] == nil {
			w.open[producer] = &ending{}
		}
		added.ending = w.open[producer]
	case b.Control() && b.Count() > 0 && w.open[producer] != nil:
		*w.open[producer] = ending{known: true, aborted: b.Aborts()}
		delete(w.open, producer)
	}
	w.ahead = append(w.ahead, added)
	return added.to
}

// count takes the steps whose fate is known. At the end of the epoch, a transaction with no marker is a hole.
func (w *sourceWalk) count(epochOver bool) {
	for ; len(w.ahead) > 0 && w.left > 0; w.ahead = w.ahead[1:] {
		next := w.ahead[0]
		switch {
		case next.ending == nil:
		case next.ending.known:
			next.keep = next.keep && !next.ending.aborted
		case epochOver:
			next.hole = true
		default:
			return
		}
		w.offset = next.to
		if next.keep || next.hole {
			sent := min(w.left, next.to-next.from)
			w.offset, w.left, w.clean = next.from+sent, w.left-sent, w.clean && !next.hole
		}
	}
}
