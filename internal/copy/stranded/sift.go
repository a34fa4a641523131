package stranded

import (
	"cmp"
	"context"
	"slices"

	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/copy/repair"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

const (
	// One stretch has so many offsets at most, and about so many bytes of records.
	stretchOffsets = 1 << 16
	stretchBytes   = 8 << 20
	recordOverhead = 128
)

// sifting settles one stretch of a compacted topic. It can be cut short anywhere and begun again.
type sifting struct {
	*Settler
	journal.Settlement
	source, target *logs.Partition
	move           journal.Move
	lastChain      int64 // of the stretch before
	records        []batch.Record
	keys           map[string]*keyFate
}

// keyFate is what the target says of a stranded key.
type keyFate struct {
	records []int // its places in sifting.records
	sent    int   // how many of them an earlier attempt has written
	written bool  // by someone else, since the failover
	present bool  // the target has some record of it
}

func (s *sifting) run(ctx context.Context, claim func() (pump.Held, error)) error {
	if err := s.collect(ctx); err != nil {
		return err
	}
	if len(s.records) == 0 {
		return s.flow.Store(ctx, s.Settlement)
	}
	held, err := claim()
	if err != nil {
		return err
	}
	// An attempt that was cut short may have written some of the records, and overwritten others'.
	earlier := slices.DeleteFunc(store.Get(s.flow.Journal, func(state *journal.State) journal.RepairChains { return state.RepairChains(s.Lane) }),
		func(c journal.RepairChain) bool { return c.Chain.Number <= s.lastChain || c.Target < s.since() })
	unread, err := s.readTarget(ctx, earlier)
	if err != nil {
		return err
	}
	writer, err := repair.NewWriter(ctx, s.Pump, held, unread)
	if err != nil {
		return err
	}
	for _, chain := range earlier {
		if err := writer.Restore(ctx, chain); err != nil {
			return err
		}
	}
	if err := writer.Overwrite(ctx, s.crossing()); err != nil {
		return err
	}
	s.Sifted, s.Chain = true, held.Chain.Number
	return s.flow.Store(ctx, s.Settlement)
}

// since is the target offset from which other writers' records are newer than the stranded ones.
func (s *sifting) since() int64 { return s.move.Partition(s.Lane.Partition).Copied }

// collect reads the stretch. It goes on until it has a record, since the lane can only pass over one that does.
func (s *sifting) collect(ctx context.Context) error {
	s.keys = map[string]*keyFate{}
	var failure error
	var echo bool
	size := 0
	reached, err := s.source.Walk(ctx, s.From, s.End, s.flow.RecordFilter(s.Lane.Topic), func(span batch.Span, r *batch.Record) bool {
		if r == nil {
			if span.Keep {
				echo, failure = s.Pump.Provenance.IsEcho(ctx, s.Lane.Topic, span.Batch.ProducerID())
			}
			return failure == nil && (len(s.records) == 0 || size < stretchBytes && span.From-s.From < stretchOffsets)
		}
		if !echo {
			s.add(r.Clone())
			size += len(r.Key) + len(r.Value) + recordOverhead
		}
		return true
	})
	s.To = max(reached, s.From)
	if err = cmp.Or(failure, err); err == nil && len(s.records) == 0 && s.To < s.End {
		return repair.OpenTransaction(s.source)
	}
	return err
}

func (s *sifting) add(r batch.Record) {
	if s.keys[string(r.Key)] == nil {
		s.keys[string(r.Key)] = &keyFate{}
	}
	fate := s.keys[string(r.Key)]
	fate.records, s.records = append(fate.records, len(s.records)), append(s.records, r)
}

// readTarget finds what has become of the keys, and returns the offset up to which that is final.
func (s *sifting) readTarget(ctx context.Context, earlier journal.RepairChains) (stable int64, err error) {
	log, err := s.target.Settle(ctx)
	if err != nil {
		return 0, err
	}
	ours := store.Get(s.flow.Journal, (*journal.State).ProducerIDs)
	compacted := false
	from := min(max(s.since(), log.Start), log.End)
	stable, err = s.target.Walk(ctx, from, log.End, batch.Filter{Committed: true}, func(span batch.Span, r *batch.Record) bool {
		compacted = compacted || span.Hole
		if r == nil || s.keys[string(r.Key)] == nil {
			return true
		}
		fate, b := s.keys[string(r.Key)], span.Batch
		fate.present = true
		switch {
		case earlier.Wrote(b.ProducerID(), b.ProducerEpoch()):
			s.noteSent(fate, *r)
		case !slices.Contains(ours, b.ProducerID()):
			fate.written = true
		}
		return true
	})
	if err != nil {
		return 0, err
	}
	undecided := false
	_, err = s.target.Each(ctx, stable, log.End, batch.Filter{}, func(r batch.Record) bool {
		undecided = s.keys[string(r.Key)] != nil && !s.keys[string(r.Key)].written
		return !undecided
	})
	if err == nil && undecided {
		err = repair.OpenTransaction(s.target)
	}
	if err == nil && compacted {
		err = s.findDeleted(ctx, batch.Bounds{Start: log.Start, End: from})
	}
	return stable, err
}

// noteSent takes a record of an earlier attempt. One that is not stranded was another writer's, and was put back.
func (s *sifting) noteSent(fate *keyFate, sent batch.Record) {
	for i := fate.sent; i < len(fate.records); i++ {
		sent.Timestamp = s.records[fate.records[i]].Timestamp // the target may have replaced it
		if len(batch.ChangedFields(&s.records[fate.records[i]], &sent)) == 0 {
			fate.sent = i + 1
			return
		}
	}
	fate.written = true
}

// findDeleted finds the keys whose tombstones the target's cleaner has removed already: the target has no record
// of them, though the source shows that a value was copied.
func (s *sifting) findDeleted(ctx context.Context, older batch.Bounds) error {
	if _, err := s.target.Each(ctx, older.Start, older.End, batch.Filter{}, func(r batch.Record) bool {
		if fate := s.keys[string(r.Key)]; fate != nil {
			fate.present = true
		}
		return true
	}); err != nil {
		return err
	}
	start, err := s.source.Start(ctx)
	if err != nil {
		return err
	}
	_, err = s.source.Each(ctx, start, s.move.Partition(s.Lane.Partition).Source, s.flow.RecordFilter(s.Lane.Topic), func(r batch.Record) bool {
		if fate := s.keys[string(r.Key)]; fate != nil && !fate.present {
			fate.written = r.Value != nil
		}
		return true
	})
	return err
}

// crossing returns the records that are still to cross, and notes those that are held back.
func (s *sifting) crossing() (records []batch.Record) {
	skips := s.flow.Journal.Controls().Skips[s.Lane]
	passed := map[*keyFate]int{}
	for _, r := range s.records {
		fate := s.keys[string(r.Key)]
		passed[fate]++
		switch {
		case passed[fate] <= fate.sent:
		case fate.written || slices.Contains(skips, r.Offset):
			s.Held.Add(r.Offset - s.From)
		default:
			r.Offset = 0
			records = append(records, r)
		}
	}
	return records
}
