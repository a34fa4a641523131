package lane_test

import (
	"context"
	"slices"

	"github.com/kferry/kferry/internal/journal"
)

type entry struct{ key, value []byte }

// modelJournal is the journal topic, and the writes that are on their way to it.
type modelJournal struct {
	entries []entry
	state   *journal.State
	writes  []*journalWrite
}

type journalWrite struct {
	records []journal.Record
	landed  bool
}

func (j *modelJournal) send(records ...journal.Record) *journalWrite {
	write := &journalWrite{records: records}
	j.writes = append(j.writes, write)
	return write
}

func (j *modelJournal) land(write *journalWrite) {
	j.writes = slices.DeleteFunc(j.writes, func(other *journalWrite) bool { return other == write })
	write.landed = true
	for _, record := range write.records {
		key, value, err := journal.Encode(record)
		if err != nil {
			panic(err)
		}
		j.state.Apply(int64(len(j.entries)), key, value)
		j.entries = append(j.entries, entry{key, value})
	}
}

// compact keeps the last record of each key, and has everyone read the journal afresh.
func (j *modelJournal) compact() {
	last := map[string]int{}
	for i, e := range j.entries {
		last[string(e.key)] = i
	}
	var kept []entry
	j.state = journal.NewState()
	for i, e := range j.entries {
		if last[string(e.key)] == i && e.value != nil {
			j.state.Apply(int64(i), e.key, e.value)
			kept = append(kept, e)
		}
	}
	j.entries = kept
}

// journalView is the journal as one turn sees it.
type journalView struct{ *turn }

func (v journalView) History(_ context.Context, lane journal.Lane) (journal.History, error) {
	err := v.pause()
	history := v.log.state.History(lane)
	if v.broken == ruleB && v.claimed != nil && v.claimed.Number == history.Highest && len(history.Chains) > 0 {
		history.Chains[len(history.Chains)-1] = journal.Claim{Chain: *v.claimed} // every claimer thinks it won
	}
	return history, err
}

func (v journalView) Append(_ context.Context, records ...journal.Record) error {
	if chain, ok := records[len(records)-1].(journal.Chain); ok {
		v.claimed = &chain
		v.claims = append(v.claims, claimBy{chain, v.turn})
	}
	for write := v.log.send(records...); !write.landed; {
		if err := v.pause(); err != nil {
			return err
		}
	}
	return v.pause()
}

func (v journalView) Announce(ctx context.Context, pendings ...journal.Record) error {
	return v.Append(ctx, pendings...)
}

func (v journalView) Producer(ctx context.Context, generation int64) (int64, error) {
	for _, p := range v.log.state.Producers() {
		if p.Generation == generation {
			return p.ID, nil
		}
	}
	v.issued++
	id := 1000 + v.issued
	return id, v.Append(ctx, journal.Producer{ID: id, Generation: generation})
}
