package streams

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/record/batch"
)

func TestStateBelongsToTheGroupWithTheLongestName(t *testing.T) {
	got := Applications([]string{"pay", "pay-eu", "idle"}, []string{
		"pay-totals-changelog", "pay-eu-totals-changelog", "pay-eu-KSTREAM-AGGREGATE-0001-repartition", "pay-join-subscription-response-topic",
		"pay-changelog", "payments-totals-changelog", "idle-input", "pay-totals-changelog",
	})
	want := map[string][]string{
		"pay":    {"pay-join-subscription-response-topic", "pay-totals-changelog"},
		"pay-eu": {"pay-eu-KSTREAM-AGGREGATE-0001-repartition", "pay-eu-totals-changelog"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func chain(origin journal.Origin, from, to int64) journal.Claim {
	return journal.Claim{Chain: journal.Chain{Start: from, Origin: origin}, Points: []journal.Point{{Position: journal.Position{Source: to, Sequence: to - from}}}}
}

func commitsAt(p placement.Partition, offset int64) placement.Commits {
	return placement.Commits{Offsets: map[placement.Partition]placement.Commit{p: {At: offset}}}
}

// The application writes two records of state for each of its input, and the lane lags by any amount.
func TestACheckpointNeverPassesItsCopiedStateAndCatchesUpWithIt(t *testing.T) {
	input, store := placement.Partition{Topic: "clicks"}, placement.Partition{Topic: "g-s-changelog"}
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 13))
		var trail Trail
		var processed, copied, before int64
		round := func() int64 {
			snapshot := Snapshot{Commits: commitsAt(input, processed), State: map[placement.Partition]batch.Bounds{store: {End: 2 * processed}}}
			trail.Add(snapshot, map[placement.Partition]journal.History{store: {Chains: []journal.Claim{chain(journal.OriginStart, 0, copied)}}})
			group := placement.Group{Commits: snapshot.Commits}
			trail.Hold(&group, nil)
			return group.Commits.At(input)
		}
		for range 400 {
			processed += random.Int64N(10)
			if random.Uint64N(1+4*seed) == 0 {
				copied += random.Int64N(2*processed - copied + 1)
			}
			at := round()
			if 2*at > copied || at < before && before > 0 || len(trail.waiting) > maxWaiting {
				t.Fatalf("seed %d: the checkpoint went from %d to %d with %d of the state copied, and %d waiting", seed, before, at, copied, len(trail.waiting))
			}
			before = at
		}
		if copied = 2 * processed; round() != processed {
			t.Errorf("seed %d: the checkpoint stays before %d", seed, processed)
		}
	}
}

func TestASnapshotWhoseRepartitionedRecordsWerePurgedUncopiedIsPassedOver(t *testing.T) {
	words := placement.Partition{Topic: "g-words-repartition"}
	lanes := map[placement.Partition]journal.History{words: {Chains: []journal.Claim{chain(journal.OriginStart, 0, 10), chain(journal.OriginLoss, 30, 40)}}}
	for committed, want := range map[int64]bool{20: false, 30: true} {
		snapshot := Snapshot{Commits: commitsAt(words, committed), State: map[placement.Partition]batch.Bounds{words: {End: 35}}}
		if snapshot.isCopied(lanes) != want {
			t.Errorf("with a commit at %d, it should count as copied: %t", committed, want)
		}
	}
}

func TestANewLeaderKeepsOnlyCheckpointsThatWereHeldBack(t *testing.T) {
	input := placement.Partition{Topic: "clicks"}
	for matched, want := range map[bool]int64{true: 7, false: placement.None} {
		stored := placement.Checkpoint{Detail: placement.Detail{SourceTopic: "clicks", App: placement.AppDetail{Matched: matched}}}
		stored.Upstream = 7
		group := placement.Group{Commits: commitsAt(input, 50)}
		if new(Trail).Hold(&group, []placement.Checkpoint{stored}); group.Commits.At(input) != want {
			t.Errorf("held back: %t; it is at %d, want %d", matched, group.Commits.At(input), want)
		}
	}
}
