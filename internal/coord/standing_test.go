package coord

import (
	"testing"
	"time"
)

var epoch = time.Unix(1_800_000_000, 0)

// granted returns the standing of one of three members, which has all the lanes of want.
func granted(leader bool, want []Topic, rate int64) *standing {
	s := &standing{pace: defaultPace()}
	s.observe(epoch, newWish(want))
	s.apply(epoch, nil)
	s.accept(epoch, grant{members: 3, topics: digestOf(want), lanes: lanesOf(want), rate: rate}, leader)
	return s
}

func TestALongBurstOfTopicsFoldsIntoThreeTimelyRounds(t *testing.T) {
	const burst, step = 9 * time.Second, 50 * time.Millisecond
	s := granted(true, topics(1, 1), 0)
	rounds, oldest := 0, time.Duration(-1)
	for elapsed := step; elapsed < time.Minute; elapsed += step {
		now := epoch.Add(elapsed)
		want := topics(1+int(200*min(elapsed, burst)/burst), 1)
		if s.observe(now, newWish(want)); oldest < 0 && len(want) > len(s.grant.lanes) {
			oldest = elapsed
		}
		if at, ok := s.nextRound(now); ok && !at.After(now) {
			if a := s.apply(now, nil); a.balance || elapsed-oldest > 6*time.Second {
				t.Errorf("a topic waited %s for a round with balance=%v", elapsed-oldest, a.balance)
			}
			s.accept(now, grant{members: 3, topics: digestOf(want), lanes: lanesOf(want)}, true)
			rounds, oldest = rounds+1, -1
		}
	}
	if rounds > 3 || len(s.grant.lanes) != 201 {
		t.Errorf("%d rounds for %d lanes", rounds, len(s.grant.lanes))
	}
}

func TestAWishThatChangesNothingStartsNoRound(t *testing.T) {
	want := topics(2, 1)
	s := granted(true, want, 0)
	s.observe(epoch, newWish(topics(3, 1)))
	s.observe(epoch, newWish([]Topic{want[1], want[0], {"empty", "A.empty", 0}}))
	if at, ok := s.nextRound(epoch); ok {
		t.Errorf("a round is due at %v", at)
	}
}

func TestALaneThatIsNoLongerWantedStopsBeforeAnyRound(t *testing.T) {
	s := granted(false, topics(2, 1), 0)
	if s.observe(epoch, newWish(topics(1, 1))); len(s.lanes()) != 1 {
		t.Errorf("the lanes are %v", s.lanes())
	}
}

func TestOnlyALastingDriftAsksForBalance(t *testing.T) {
	want := topics(1, 1)
	for name, c := range map[string]struct {
		planned int64
		rates   []float64
		asks    bool
	}{
		"wavering":        {10e6, []float64{12e6, 8e6, 12e6, 12e6}, false},
		"spikes":          {10e6, []float64{90e6, 10e6, 90e6, 10e6}, false},
		"too slow to see": {1e3, []float64{90e3, 90e3, 90e3}, false},
		"hotter":          {10e6, []float64{20e6, 20e6}, true},
		"colder":          {10e6, []float64{0, 0}, true},
	} {
		s := granted(false, want, c.planned)
		for _, rate := range c.rates {
			s.review(s.reviewAt, map[Lane]float64{lanesOf(want)[0]: rate})
		}
		if _, due := s.nextRound(s.reviewAt); due != c.asks || s.apply(s.reviewAt, nil).balance != c.asks {
			t.Errorf("%s: a round is due: %v", name, due)
		}
	}
}
