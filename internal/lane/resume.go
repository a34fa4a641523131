package lane

import (
	"context"
	"fmt"
	"slices"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// Settings hold for one turn.
type Settings struct {
	Lane   journal.Lane
	Filter batch.Filter
	Skips  []int64 // source offsets to leave out and put on record, ascending

	// Unfenced says that the target takes a producer's batches of an older epoch after those of a newer one.
	Unfenced bool
	// SkipRefused leaves out a record that the target refuses, where it would block the lane.
	SkipRefused bool
	// Purged says that the copy is to lack what the source has deleted, so that is no loss.
	Purged bool
	// Stranded is the source offset before which what the lane has not copied must not be.
	Stranded int64
	// Identical has every copy land at its original's offset. At most MaxHole offsets in a row are padded with markers.
	Identical bool
	MaxHole   int64
	// Padded, if set, returns the end of the padding that another flow has put on the source from an offset on.
	Padded func(ctx context.Context, from int64) (int64, error)
	// Codec, if set, is the codec of every batch sent.
	Codec *batch.Codec
	// MaxBytes is the largest batch that the target takes, or 0 if that is not known.
	MaxBytes int
	// RecordBytes is the most memory for a record whose batch has to be opened, or 0 for any.
	RecordBytes int
	// TargetCodec, if set, is the codec in which the target stores every batch.
	TargetCodec *batch.Codec

	// Inherited, if set, is the next offset of a MirrorMaker 2 that has stopped. kferry did not write it.
	Inherited *int64
	// Start, if set, says where a lane starts that nobody has copied before. A used target has had records.
	Start func(ctx context.Context, targetUsed bool) (int64, error)
	// ResetRemedy names the command that places a lane whose target holds copies of unknown extent.
	ResetRemedy string
	// SkipRemedy says how to leave out the record at a source offset.
	SkipRemedy func(offset int64) string
}

// Resume begins a turn: it finds where the lane stands, and continues its chain or claims a new one.
// It also returns the losses that it put on record.
func Resume(ctx context.Context, env Env, settings Settings, lesson Lesson) (*Copier, []journal.Loss, error) {
	history, err := env.Journal.History(ctx, settings.Lane)
	if err != nil {
		return nil, nil, err
	}
	settings.Lane = settings.Lane.Completed(history.Lane)
	r := resumption{env: env, settings: settings, history: history, copier: newCopier(settings, lesson, env.Source.LeaderEpoch())}
	r.draft = journal.Chain{ChainID: journal.ChainID{Lane: settings.Lane, Number: r.copier.numberAfter(history.Highest)}, Filter: settings.Filter, Identical: settings.Identical}
	for _, claim := range history.Chains {
		r.copier.noteProducer(claim.Chain)
	}
	if len(history.Chains) == 0 {
		err = r.begin(ctx)
	} else {
		err = r.recover(ctx)
	}
	if err == nil && settings.Identical && r.inheritsCopies() {
		err = r.adoptCopies(ctx)
	}
	if err == nil {
		r.passStranded()
		err = r.passRetention(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	r.copier.acked.SourceEnd, r.draft.Drift = r.source.End, r.point.Drift
	if r.continued != nil && r.draft.Origin == "" {
		err = r.goOn(ctx)
	} else {
		err = r.claim(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	return r.copier, r.losses, nil
}

// resumption collects what Resume finds.
type resumption struct {
	env      Env
	settings Settings
	history  journal.History
	source   batch.Bounds
	copier   *Copier
	unpadded bool // the lane's last copies were made without identical offsets

	continued *journal.Claim // the chain to go on with, from point
	point     journal.Point
	rebuilt   []flight // its last batches, if it is private

	draft  journal.Chain // the chain to claim otherwise, after the losses and other facts
	facts  []journal.Record
	losses []journal.Loss
}

func (r *resumption) inheritsCopies() bool {
	return r.unpadded || r.draft.Origin == journal.OriginMM2 || r.draft.Origin == journal.OriginReset
}

func (r *resumption) goOn(ctx context.Context) error {
	r.copier.adopt(r.continued.Chain, r.point, r.continued.Points)
	if r.continued.Private {
		r.copier.finishWith(r.rebuilt)
	}
	if len(r.losses) == 0 {
		return nil
	}
	return r.env.Journal.Append(ctx, recordsOf(r.losses)...)
}

func (r *resumption) claim(ctx context.Context) error {
	var previous journal.Chain
	if n := len(r.history.Chains); n > 0 {
		previous = r.history.Chains[n-1].Chain
	}
	chain, err := claim(ctx, r.env, r.draft, previous, append(recordsOf(r.losses), r.facts...))
	if err == nil {
		r.copier.adoptClaimed(chain, r.point.Timestamp)
	}
	return err
}

// begin places a lane that has no chain.
func (r *resumption) begin(ctx context.Context) error {
	target, err := r.env.Target.Settle(ctx)
	if err != nil {
		return err
	}
	if r.source, err = r.env.Source.Bounds(ctx); err != nil {
		return err
	}
	r.draft.Target = target.End
	r.startAt(r.source.Start, journal.OriginStart)

	lane := r.settings.Lane
	before, succeeds := r.history.Predecessor()
	switch inherited := r.settings.Inherited; {
	case r.history.Restart != nil:
		r.startAt(min(r.history.Restart.Offset, r.source.End), journal.OriginReset)
	case r.history.TargetReplaced() && target.End > 0:
		return &problem.Problem{
			Kind:   problem.NeedsReset,
			Cause:  fmt.Sprintf("topic %s on the target was replaced by one that already holds records, as after a restore", lane.Target),
			Remedy: r.settings.ResetRemedy,
		}
	case succeeds && !before.TopicID.Matches(lane.TopicID):
		r.startAnew(journal.SourceRecreated)
	case succeeds:
		r.startAnew(journal.TargetRecreated)
	case inherited != nil && *inherited <= r.source.End:
		r.startAt(*inherited, journal.OriginMM2)
	case inherited == nil && r.settings.Start != nil:
		r.draft.Start, err = r.settings.Start(ctx, target.End > 0)
	}
	return err
}

// startAnew plans the first chain for a topic that was re-created.
func (r *resumption) startAnew(reason journal.Reason) {
	r.record(reason, 0, 0)
	r.startAt(r.source.Start, journal.OriginStart)
	if reason == journal.SourceRecreated {
		r.draft.Start = 0 // nothing that was said of the old topic applies to this one
	}
}

// recover places a lane that has been copied before.
func (r *resumption) recover(ctx context.Context) error {
	position, err := Locate(ctx, r.env.Source, r.env.Target, r.history)
	if err != nil {
		return err
	}
	progress, place := position.TargetProgress, position.Place
	r.source = place.Log
	r.draft.Start, r.draft.Target, r.draft.SourceEpoch = place.Offset, max(progress.Log.End, progress.Target), place.Epoch
	if reason, err := r.recreatedUnderUpgrade(ctx, progress, place); err != nil {
		return err
	} else if reason != "" {
		r.draft.Target = progress.Log.End
		r.startAnew(reason)
		return nil
	}

	r.point = progress.From
	r.point.Position = journal.Position{Sequence: progress.Sequence, Source: place.Offset, Target: progress.Target}
	r.point.Timestamp, r.point.Scanned = progress.Timestamp, progress.Log.End
	r.point.Drift, r.unpadded = position.Drift, !progress.Claim.Identical
	if place.Exact && (r.point.Position != progress.From.Position || len(progress.Void) > 0) {
		closing := r.point
		closing.SourceEnd, closing.Written = place.Log.End, r.env.Now().UnixMilli()
		r.facts = append(r.facts, journal.PointRecord{Chain: progress.Claim.ChainID, Point: closing})
	}

	if err := r.recordDuplicates(ctx, progress, place); err != nil {
		return err
	}

	switch {
	case len(progress.Void) > 0:
		r.forget(progress, place)
	case place.Lost > 0:
		r.record(journal.SourceTruncated, place.Offset, place.Offset+place.Lost)
		r.draft.Origin = journal.OriginRewound
	case r.copiedByMM2Since(place.Offset):
		r.startAt(*r.settings.Inherited, journal.OriginMM2)
	case place.Exact && r.history.Lane == r.settings.Lane: // new ids go on record with a claim
		return r.chooseChain(ctx, progress)
	}
	return nil
}

// recordDuplicates puts on record what the scan has found twice, and what may now be copied twice.
func (r *resumption) recordDuplicates(ctx context.Context, progress TargetProgress, place SourcePosition) error {
	overtaken, _, err := unaccounted{Bounds: progress.Overtaken, thorough: true}.search(ctx, r.env.Target, r.copier.producers)
	if err != nil {
		return err
	}
	late, others, err := unaccounted{Bounds: progress.Unread}.search(ctx, r.env.Target, r.copier.producers)
	if err != nil {
		return err
	}
	r.copier.othersWrite = others
	r.losses = append(r.losses, duplicatesAt(r.settings.Lane, slices.Concat(overtaken, progress.Duplicates, late), r.env.Now())...)
	for _, ahead := range progress.Ahead {
		r.record(journal.PossiblyDuplicated, ahead.Start, ahead.End)
	}
	if place.Guessed {
		r.record(journal.PossiblyDuplicated, max(progress.From.Target, progress.From.Scanned), progress.Target)
	}
	if progress.Claim.Identical {
		r.point.Drift = driftWith(r.point.Drift, r.losses)
	}
	return nil
}

// forget removes the points that a truncated target no longer bears out. A new chain follows, since
// the old one's sequences would land at other offsets this time.
func (r *resumption) forget(progress TargetProgress, place SourcePosition) {
	if copied := progress.Void[0].Source; copied > place.Offset {
		r.record(journal.TargetTruncated, place.Offset, copied)
	}
	for _, void := range progress.Void {
		r.facts = append(r.facts, journal.Removal{Record: void})
	}
}

func (r *resumption) copiedByMM2Since(offset int64) bool {
	inherited := r.settings.Inherited
	return inherited != nil && *inherited > offset && *inherited <= r.source.End &&
		!slices.ContainsFunc(r.history.Chains, func(c journal.Claim) bool {
			return c.Origin == journal.OriginMM2 && c.Start == *inherited && len(c.Points) > 0
		})
}

// chooseChain continues the newest chain if it can. That matters: a late write of a chain that is
// continued is refused or recognised, where one that precedes a new chain is a duplicate.
func (r *resumption) chooseChain(ctx context.Context, progress TargetProgress) (err error) {
	newest := r.history.Chains[len(r.history.Chains)-1]
	point := r.point
	if newest.ChainID != progress.Claim.ChainID {
		if newest.Start != point.Source || newest.Target > progress.Log.End {
			return nil
		}
		point.Position = newest.Beginning().Position
	}
	lesson := r.copier.lesson
	refused := lesson.refusedChain == newest.ChainID && point.Sequence <= lesson.refusedSequence
	// A chain with no producer id recognises nothing, and a new one may get an id.
	continues := newest.Producer != batch.NoProducer && newest.Number == r.history.Highest && !refused && r.copier.mayContinue(newest.ChainID) &&
		newest.Identical == r.settings.Identical
	if continues && newest.Private {
		r.rebuilt, err = r.copier.rebuildAll(ctx, r.env, newest, point.Position, r.source)
		continues = len(r.rebuilt) > 0
	}
	if continues {
		r.continued, r.point = &newest, point
	}
	return err
}

func (r *resumption) passStranded() {
	if to := min(r.settings.Stranded, r.source.End); r.draft.Start < to {
		r.record(journal.Stranded, r.draft.Start, to)
		r.startAt(to, journal.OriginLoss)
	}
}

// passRetention moves a lane whose next record has been deleted to the source's log start.
func (r *resumption) passRetention(ctx context.Context) (err error) {
	from := r.draft.Start
	if from >= r.source.Start {
		return nil
	}
	if r.settings.Padded != nil {
		if from, err = r.settings.Padded(ctx, from); err != nil {
			return err
		}
	}
	if !r.settings.Purged && from < r.source.Start {
		r.record(journal.Deleted, from, r.source.Start)
	}
	r.startAt(r.source.Start, journal.OriginLoss)
	return nil
}

// startAt plans a chain that follows nothing it has read. Its leader epoch is a guess, which costs one
// more claim if the first batch turns out to be older.
func (r *resumption) startAt(offset int64, origin journal.Origin) {
	r.draft.Start, r.draft.Origin, r.draft.SourceEpoch = offset, origin, r.env.Source.LeaderEpoch()
}

func (r *resumption) record(reason journal.Reason, from, to int64) {
	loss := journal.Loss{Lane: r.settings.Lane, Reason: reason, First: from, Last: to - 1, Written: r.env.Now().UnixMilli()}
	r.losses = append(r.losses, loss)
}
