package move

import (
	"maps"
	"testing"
	"time"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/translate"
)

func TestASwitchoverTakesBackOnlyWhatGroupSyncCommitted(t *testing.T) {
	mover := New(flow.New(&config.File{}, config.Flow{Source: "A", Target: "B"}, nil))
	for name, test := range map[string]struct {
		current, own int64 // on the target; the group's position on the source translates to 40
		outcome      Outcome
		offset       int64
	}{
		"no commit":                    {placement.None, placement.None, ToMove, 40},
		"synced":                       {40, placement.None, Unchanged, 40},
		"synced before a reset":        {70, placement.None, ToMove, 40},
		"read further there":           {70, 70, Unchanged, 70},
		"read there, and synced since": {70, 50, ToMove, 50},
	} {
		p := &placement.Placement{Checkpoint: checkpointAt(40, topicid.ID{}, 0), Current: test.current, Own: test.own, End: 100}
		got := mover.moveOf(placement.Standing{Placements: []*placement.Placement{p, {Err: placement.ErrNoLane}}})
		if len(got.Offsets) != 1 || got.Outcome != test.outcome || got.Offsets[0].New != test.offset {
			t.Errorf("%s: got %+v, want %s at %d", name, got, test.outcome, test.offset)
		}
	}
}

func TestATopicIsStillUntilACopyOrAPartitionIsAdded(t *testing.T) {
	w := newWatch(SwitchoverOptions{})
	look := func(second int64, topic string, copied ...int64) {
		for partition, end := range copied {
			w.looks = int(second - 1)
			w.seeLane(time.Unix(second, 0), drain{Backlog: Backlog{Topic: topic, Partition: int32(partition)}, tip: translate.Tip{Target: end}})
		}
	}
	for _, topic := range []string{"idle", "written", "grown"} {
		look(1, topic, 10)
	}
	look(2, "idle", 10)
	look(2, "written", 11)
	look(3, "written", 11)
	look(3, "grown", 10, 0)
	if want := map[string]time.Time{"written": time.Unix(2, 0), "grown": time.Unix(3, 0)}; !maps.Equal(w.written, want) {
		t.Errorf("got %v, want %v", w.written, want)
	}
}
