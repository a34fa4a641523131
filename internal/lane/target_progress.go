package lane

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// TargetProgress is how far a lane has come, as the journal and the target tell it without the source.
type TargetProgress struct {
	Claim journal.Claim // the highest chain with a point or a batch
	From  journal.Point // its highest point that the target bears out

	Sequence  int64 // the end of the chain's unbroken run of sequences on the target
	Target    int64 // the offset after that run
	Timestamp int64 // the highest in the run's last batch

	Log   batch.Bounds          // the target's
	Void  []journal.PointRecord // points that the target's log no longer bears out
	Blind bool                  // batches past From may have landed unseen

	// Target offsets past From:
	Duplicates []batch.Bounds // of the lane's batches that repeat others
	Ahead      []batch.Bounds // of those beyond a break in the run, which are copied again if the source still has them
	Unread     batch.Bounds   // where the scan stopped early, since the run was complete

	// Unbroken is the offset up to which the scan met the run's batches alone. Disturbed says that more than
	// padding lies between its batches.
	Unbroken  int64
	Disturbed bool

	// Overtaken are the target offsets before From that an older chain wrote after a later one had looked.
	Overtaken batch.Bounds
}

// scanTarget scans the target from a lane's newest point. The history must have a chain.
func scanTarget(ctx context.Context, target Target, history journal.History) (TargetProgress, error) {
	log, err := target.Settle(ctx)
	if err != nil {
		return TargetProgress{}, err
	}
	scan := targetScan{target: target, log: log, chains: history.Chains}
	base, from, err := scan.anchor(ctx, history)
	if err != nil {
		return TargetProgress{}, err
	}

	scan.runs = []TargetProgress{startRun(history.Chains[base], from)}
	for _, later := range history.Chains[base+1:] {
		scan.runs = append(scan.runs, startRun(later, later.Beginning()))
	}
	offset := from.Target
	if from.Scanned <= log.End {
		offset = max(offset, from.Scanned)
	}
	blind := false
	scan.unbroken = offset
	if offset < log.End {
		err = scan.follow(ctx, max(offset, log.Start))
		blind = errors.Is(err, batch.ErrUnreadable) || history.Chains[base].Producer < 0
		if err != nil && !blind {
			return TargetProgress{}, err
		}
	}
	progress := scan.runs[scan.highest]
	progress.Log, progress.Void, progress.Blind = log, scan.void, blind
	progress.Duplicates, progress.Ahead, progress.Unread = scan.duplicates(), scan.ahead, scan.unread
	progress.Unbroken, progress.Disturbed = scan.unbroken, scan.isDisturbed(progress)
	if i := slices.IndexFunc(scan.runs[1:], func(later TargetProgress) bool { return later.Sequence > 0 }); i >= 0 {
		progress.Overtaken = batch.Bounds{Start: max(scan.runs[1+i].Claim.Target, log.Start), End: from.Target}
	}
	return progress, nil
}

func startRun(claim journal.Claim, from journal.Point) TargetProgress {
	return TargetProgress{Claim: claim, From: from, Sequence: from.Sequence, Target: from.Target, Timestamp: from.Timestamp}
}

type targetScan struct {
	target Target
	log    batch.Bounds
	chains []journal.Claim
	packer batch.Packer

	void    []journal.PointRecord
	runs    []TargetProgress // of the anchor's chain and each later one
	highest int              // the last run with a batch
	seen    []writtenStretch
	ahead   []batch.Bounds
	unread  batch.Bounds

	unbroken int64 // the end of the fresh batches with which the scan began
	foreign  int64 // the end of the first batch that is neither the lane's nor padding
}

// writtenStretch is a stretch of the target that the lane wrote.
type writtenStretch struct {
	batch.Bounds
	run int // that it extends, or -1
}

// anchor finds the highest point that holds. It is the newest, unless the target's log was truncated.
func (s *targetScan) anchor(ctx context.Context, history journal.History) (chain int, from journal.Point, err error) {
	for chain = history.Current(); chain >= 0; chain-- {
		claim := history.Chains[chain]
		points := append([]journal.Point{claim.Beginning()}, claim.Points...)
		for i, point := range slices.Backward(points) {
			if i == 0 && len(points) == 1 && chain > 0 {
				break // a bare claim may be a stale worker's
			}
			if holds, err := s.holds(ctx, claim.Chain, point.Position); err != nil {
				return 0, from, err
			} else if holds && i+1 < len(points) {
				from, err = s.highestBetween(ctx, claim.Chain, point, points[i+1])
				return chain, from, err
			} else if holds {
				return chain, point, nil
			}
			if i > 0 {
				s.void = append(s.void, journal.PointRecord{Chain: claim.ChainID, Point: point})
			}
		}
	}
	from = history.Chains[0].Beginning()
	from.Target = s.log.End
	return 0, from, nil
}

// holds reports whether the target bears out a position: the log reaches it, and no other batch sits
// just before it. A batch that retention or compaction removed was there.
func (s *targetScan) holds(ctx context.Context, chain journal.Chain, at journal.Position) (bool, error) {
	if at.Target >= s.log.End || at.Target <= s.log.Start || at.Sequence == 0 || chain.Producer < 0 {
		return at.Target <= s.log.End, nil
	}
	last := at.Target - 1
	fetch, err := s.target.Read(ctx, last)
	if errors.Is(err, batch.ErrUnreadable) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	holds := true
	err = fetch.Each(&s.packer, func(b batch.Batch) bool {
		holds = b.BaseOffset() > last || wrote(chain, b) && sequencesAhead(at.Sequence-1, b.BaseSequence()) == last-b.BaseOffset()
		return false
	})
	return holds, err
}

// highestBetween recovers what thinning left out between a point that holds and one that does not, so
// that a truncated target is not filled again from the start of the chain.
func (s *targetScan) highestBetween(ctx context.Context, chain journal.Chain, good, bad journal.Point) (journal.Point, error) {
	good.Scanned = 0
	if !good.Agrees(bad.Position) {
		return good, nil
	}
	low, high := int64(0), min(bad.Target-1, s.log.End)-good.Target
	for low < high {
		middle := (low + high + 1) / 2
		holds, err := s.holds(ctx, chain, good.Plus(middle))
		if err != nil {
			return good, err
		}
		if holds {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return journal.Point{Position: good.Plus(low), Drift: bad.Drift}, nil
}

// follow reads batch headers up to the log's end, or until the runs have caught up with what the
// leader remembers. That spares a scan of all that other writers have added since the point.
func (s *targetScan) follow(ctx context.Context, offset int64) error {
	producers, err := s.target.Producers(ctx)
	if err != nil {
		return err
	}
	for offset < s.log.End {
		if s.caughtUpWith(producers) {
			s.unread = batch.Bounds{Start: offset, End: s.log.End}
			break
		}
		fetch, err := s.target.Read(ctx, offset)
		if err != nil {
			return err
		}
		next := offset
		if err := fetch.Each(&s.packer, func(b batch.Batch) bool {
			s.count(b, offset)
			next = max(next, b.LastOffset()+1)
			return true
		}); err != nil {
			return err
		}
		if next == offset {
			if fetch.End < s.log.End {
				return errWatermarkBehind
			}
			break
		}
		offset = next
	}
	return nil
}

// count takes a batch that a read from some offset has brought.
func (s *targetScan) count(b batch.Batch, offset int64) {
	from, end := max(b.BaseOffset(), offset), b.LastOffset()+1
	i := slices.IndexFunc(s.runs, func(run TargetProgress) bool { return wrote(run.Claim.Chain, b) })
	if i < 0 {
		// The chain that wrote it may have been thinned away, since it seemed to have written nothing.
		if slices.ContainsFunc(s.chains, func(c journal.Claim) bool { return wroteOrFollows(c.Chain, b) }) {
			s.see(batch.Bounds{Start: from, End: end}, -1)
		} else if !batch.IsPadding(b.ProducerID()) {
			s.foreign = cmp.Or(s.foreign, end)
		}
		return
	}
	run := &s.runs[i]
	s.highest = max(s.highest, i)
	known := sequencesAhead(run.Sequence, b.BaseSequence())
	if known > math.MaxInt32/2 { // it is the batch that lies ahead
		s.ahead = appendBounds(s.ahead, batch.Bounds{Start: b.BaseOffset(), End: end})
		return
	}
	// A thinned batch keeps its last offset, so offsets count sequences where records do not.
	fresh := min(b.BaseOffset()+known, end)
	s.see(batch.Bounds{Start: from, End: fresh}, -1)
	if fresh < end {
		s.see(batch.Bounds{Start: fresh, End: end}, i)
		if fresh == s.unbroken {
			s.unbroken = end
		}
		run.Sequence += end - fresh
		run.Target, run.Timestamp = end, b.MaxTimestamp()
	}
}

func (s *targetScan) isDisturbed(progress TargetProgress) bool {
	return s.foreign > 0 && s.foreign < progress.Target || len(progress.Duplicates)+len(progress.Ahead) > 0
}

func (s *targetScan) see(offsets batch.Bounds, run int) {
	if offsets.Start < offsets.End {
		s.seen = append(s.seen, writtenStretch{offsets, run})
	}
}

// duplicates returns the batches that extend no run, and those that landed after a later chain, which
// has written too, had looked at the log.
func (s *targetScan) duplicates() (offsets []batch.Bounds) {
	overtaken := func(found writtenStretch) bool {
		return slices.ContainsFunc(s.runs[found.run+1:], func(later TargetProgress) bool { return later.Sequence > 0 && found.Start >= later.Claim.Target })
	}
	for _, found := range s.seen {
		if found.run < 0 || overtaken(found) {
			offsets = appendBounds(offsets, found.Bounds)
		}
	}
	return offsets
}

func (s *targetScan) caughtUpWith(producers []batch.ProducerState) bool {
	run, newest := s.runs[s.highest], s.runs[len(s.runs)-1]
	// A broker that does not fence may list each epoch of a producer.
	states := slices.DeleteFunc(slices.Clone(producers), func(p batch.ProducerState) bool { return p.ID != run.Claim.Producer })
	if len(states) == 0 || run.Claim.Producer != newest.Claim.Producer {
		return false
	}
	p := slices.MaxFunc(states, func(a, b batch.ProducerState) int { return cmp.Compare(a.Epoch, b.Epoch) })
	return p.Epoch == run.Claim.Epoch && sequencesAhead(run.Sequence, p.LastSequence) == 1 || p.Epoch < run.Claim.Epoch && run.Sequence == 0
}

func wrote(chain journal.Chain, b batch.Batch) bool {
	return chain.Producer >= 0 && b.ProducerID() == chain.Producer && b.ProducerEpoch() == chain.Epoch
}

func wroteOrFollows(chain journal.Chain, b batch.Batch) bool {
	return chain.Producer >= 0 && b.ProducerID() == chain.Producer && b.ProducerEpoch() <= chain.Epoch
}

// sequencesAhead is how far a sequence of ours lies past one on the wire, which wraps at 2^31.
func sequencesAhead(ours int64, wire int32) int64 { return (ours - int64(wire)) & math.MaxInt32 }

var errWatermarkBehind = errors.New("the new leader's high watermark has not caught up yet")
