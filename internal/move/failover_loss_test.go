package move

import (
	"testing"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
)

func TestOffsetsCountAsLostRecordsOnlyWhereAllHaveBeenRecords(t *testing.T) {
	claim := func(start, source, sequence int64) journal.Claim {
		point := journal.Point{Position: journal.Position{Source: source, Sequence: sequence}, SourceEnd: source}
		return journal.Claim{Chain: journal.Chain{Start: start}, Points: []journal.Point{point}}
	}
	for name, test := range map[string]struct {
		chains []journal.Claim
		lost   int64
	}{
		"plain":                             {[]journal.Claim{claim(0, 100, 100)}, 30},
		"plain, after a change of leader":   {[]journal.Claim{claim(0, 100, 100), claim(100, 100, 0)}, 30},
		"markers":                           {[]journal.Claim{claim(0, 100, 50)}, 0},
		"markers, after a change of leader": {[]journal.Claim{claim(0, 100, 50), claim(100, 100, 0)}, 0},
	} {
		newest := test.chains[len(test.chains)-1]
		progress := lane.TargetProgress{Claim: newest, From: newest.Furthest(), Sequence: newest.Furthest().Sequence}
		got := lastCopy(journal.History{Chains: test.chains}, progress, journal.Backlog{}, 130)
		if got.LostAtLeast != test.lost || got.UncopiedOffsets != 30 || got.LastOffset != 99 {
			t.Errorf("%s: %+v, want %d lost of 30 offsets after 99", name, got, test.lost)
		}
	}
}

func TestWhatAWorkerCountedIsLostEvenInALogWithMarkers(t *testing.T) {
	claim := journal.Claim{Points: []journal.Point{{Position: journal.Position{Source: 100, Sequence: 50}, SourceEnd: 100}}}
	progress := lane.TargetProgress{Claim: claim, From: claim.Furthest(), Sequence: 50}
	for name, test := range map[string]struct {
		backlog        journal.Backlog
		lost, doubtful int64
	}{
		"counted to the end":   {journal.Backlog{From: 100, Counted: 300, Records: 189, End: 300}, 189, 0},
		"counted in part":      {journal.Backlog{From: 100, Counted: 200, Records: 90, End: 300}, 90, 100},
		"copied on since":      {journal.Backlog{From: 80, Counted: 300, Records: 189, End: 300}, 169, 0},
		"caught up since":      {journal.Backlog{From: 10, Counted: 60, Records: 40, End: 60}, 0, 0},
		"behind a transaction": {journal.Backlog{From: 100, Counted: 100, End: 100, Held: 7}, 0, 7},
	} {
		got := lastCopy(journal.History{Chains: []journal.Claim{claim}}, progress, test.backlog, 0)
		if got.LostAtLeast != test.lost || got.doubtful != test.doubtful {
			t.Errorf("%s: %+v, want %d lost and %d in doubt", name, got, test.lost, test.doubtful)
		}
	}
}
