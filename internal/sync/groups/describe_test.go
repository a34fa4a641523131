package groups

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/offsets/translate"
)

func placed(downstream, current int64, change func(*placement.Placement)) *placement.Placement {
	p := &placement.Placement{Current: current, End: 100}
	p.Group, p.Topic, p.SourceTopic, p.Downstream = "billing", "A.orders", "orders", downstream
	if change != nil {
		change(p)
	}
	return p
}

func TestHowAGroupIsDescribed(t *testing.T) {
	unreachable := errors.New("no answer")
	failing := func(err error) func(*placement.Placement) { return func(p *placement.Placement) { p.Err = err } }
	for name, test := range map[string]struct {
		placement      *placement.Placement
		standing       placement.Standing
		stored, noSync bool
		refusal        error

		state State
		lag   int64
	}{
		"committed":             {placement: placed(40, 40, nil), state: Synced, lag: 60},
		"further on the target": {placement: placed(40, 70, nil), state: Synced, lag: 30},
		"not committed yet":     {placement: placed(40, placement.None, nil), state: Checkpointed, lag: 60},
		"group sync is off":     {placement: placed(40, 40, nil), noSync: true, state: Checkpointed, lag: 60},
		"inexact": {
			placement: placed(40, 40, func(p *placement.Placement) { p.Doubt = translate.Expired }), state: Synced, lag: 60,
		},
		"listed as active":                {placement: placed(40, 10, nil), standing: placement.Standing{ActiveOnTarget: true}, state: ActiveOnTarget, lag: 60},
		"found active":                    {placement: placed(40, 10, nil), refusal: kafka.ErrGroupActive, state: ActiveOnTarget, lag: 60},
		"a refused commit":                {placement: placed(40, 10, nil), refusal: unreachable, state: Failing, lag: 60},
		"not copied yet":                  {placement: placed(0, 0, failing(placement.ErrNoLane)), state: Waiting},
		"a copy that has gone":            {placement: placed(0, 0, failing(placement.ErrNoLane)), stored: true, state: Waiting},
		"untranslated":                    {placement: placed(0, 0, failing(unreachable)), state: Failing},
		"untranslated, with a checkpoint": {placement: placed(0, 0, failing(unreachable)), stored: true, state: Failing},
		"unread":                          {standing: placement.Standing{Err: unreachable}, state: Failing},
		"unread, with a checkpoint":       {standing: placement.Standing{Err: unreachable}, stored: true, state: Failing},
	} {
		survey := &Survey{At: time.Now(), Stored: NewCheckpointsTopic(nil, "checkpoints")}
		if old := placed(30, 30, nil).Checkpoint; test.stored {
			survey.Stored.Checkpoints[old.Key()] = old
		}
		test.standing.Name = "billing"
		if test.placement != nil {
			test.standing.Placements = []*placement.Placement{test.placement}
		}
		survey.Standings = []placement.Standing{test.standing}
		settings := config.Flow{SyncGroupOffsets: config.Job{Enabled: !test.noSync}}
		got := Snapshot{}.after(survey, []readiness.Group{{Name: "billing"}}, settings, map[string]error{"billing": test.refusal}, time.Time{}).Groups[0]
		if got.State != test.state || got.Lag != test.lag {
			t.Errorf("%s: got %+v, want %s and a lag of %d", name, got, test.state, test.lag)
		}
	}
}

func TestAGroupIsAsOldAsTheOldestPositionThatIsStillObserved(t *testing.T) {
	at := func(written, until int64, byMM2 bool) placement.Checkpoint {
		return placement.Checkpoint{Written: time.UnixMilli(written), Detail: placement.Detail{Until: until}, ByMM2: byMM2}
	}
	for name, test := range map[string]struct {
		checkpoints []placement.Checkpoint
		want        int64
	}{
		"all observed":                {[]placement.Checkpoint{at(1000, 0, false), at(2000, 0, false)}, 9000},
		"one by MirrorMaker 2":        {[]placement.Checkpoint{at(1000, 0, true), at(2000, 0, false)}, 1000},
		"one on a topic that is gone": {[]placement.Checkpoint{at(1000, 1500, false), at(2000, 0, false)}, 9000},
		"a group that is gone":        {[]placement.Checkpoint{at(1000, 1500, false), at(2000, 3000, false)}, 3000},
	} {
		if got := ObservedAt(test.checkpoints, time.UnixMilli(9000)).UnixMilli(); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func TestAReadingAddsUpItsPartitions(t *testing.T) {
	var g readiness.Group
	for _, detail := range []placement.Detail{{Reread: 2, Missing: 1}, {Reread: 3, Doubt: translate.NotCopied}, {Missing: 4, Doubt: translate.Expired}} {
		c := placed(1, 1, nil).Checkpoint
		detail.SourceTopic = c.SourceTopic
		c.Detail = detail
		addCheckpoint(&g, readingOn(&g, c), c)
	}
	want := readiness.Reading{Topic: "orders", Target: "A.orders", Reread: 5, Missing: 5, Ahead: true, Doubt: translate.NotCopied.Explain()}
	if !slices.Equal(g.Readings, []readiness.Reading{want}) {
		t.Errorf("got %+v, want %+v", g.Readings, want)
	}
}

func TestAFailedRoundLeavesTheLastSnapshotAsItWas(t *testing.T) {
	last := Snapshot{Groups: []Group{{Facts: readiness.Group{Name: "billing", Members: true}, State: Synced, Lag: 3}}}
	now := last.failing(errors.New("no answer"))
	if g := now.Groups[0]; g.State != Failing || g.Reason != "no answer" || g.Lag != 3 || !g.Facts.Unobserved || g.Facts.Members || last.Groups[0].State != Synced {
		t.Errorf("got %+v after %+v", now, last)
	}
}
