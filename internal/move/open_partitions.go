package move

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/sync/groups"
)

// noteOpenPartitions names the partitions of each group's topics on which it is left with no offset. Its
// consumers may start at the end there, and kferry cannot know whether they are meant to.
func (mover *Mover) noteOpenPartitions(ctx context.Context, moves []GroupMove) {
	targets := []string{}
	for _, g := range moves {
		for _, offset := range g.Offsets {
			targets = append(targets, offset.Topic)
		}
	}
	slices.Sort(targets)
	listed, _ := mover.flow.To.Logs.Client.ListTopics(ctx, slices.Compact(targets)) // the move itself reports a failure
	commits := groups.FetchCommits(ctx, mover.flow.To.Admin, namesOf(moves), sharesOf(moves))
	for i, g := range moves {
		topics, placed := map[string]bool{}, map[placement.Partition]bool{}
		for _, m := range g.Offsets {
			topics[m.Topic], placed[placement.Partition{Topic: m.Topic, Index: m.Partition}] = true, true
		}
		for _, topic := range slices.Sorted(maps.Keys(topics)) {
			var open []string
			for index := range listed.Topics[topic].Partitions {
				if p := (placement.Partition{Topic: topic, Index: index}); !placed[p] && commits[g.Name].At(p) == placement.None {
					open = append(open, fmt.Sprint(index))
				}
			}
			if len(open) > 0 {
				moves[i].note(fmt.Sprintf("%s: it has no offset on %s %s, so auto.offset.reset decides where it starts there",
					topic, display.Noun(len(open), "partition"), display.Some(open, partitionsNamed)))
			}
		}
	}
}

const partitionsNamed = 10
