package limit

import "testing"

func TestAWorkerGetsWhatTheOthersLeave(t *testing.T) {
	busy, slow := Use{Busy: true}, Use{BytesPerSecond: 100}
	for name, c := range map[string]struct {
		limit   int64
		members int
		others  []Use
		want    int64
	}{
		"alone":                         {900, 1, nil, 900},
		"before it has joined":          {900, 0, nil, 900},
		"all busy":                      {900, 3, []Use{busy, busy}, 300},
		"none heard":                    {900, 3, nil, 300},
		"one slow and one not heard":    {900, 3, []Use{slow}, 400},
		"both slow":                     {900, 3, []Use{slow, slow}, 700},
		"never less than an even share": {900, 3, []Use{{BytesPerSecond: 800}, busy}, 300},
		"never nothing":                 {1, 3, nil, 1},
	} {
		if got := share(c.limit, c.members, c.others); got != c.want {
			t.Errorf("%s: the share is %d, want %d", name, got, c.want)
		}
	}
}

func TestTheTopicsThatGoFirstAreServedOnEveryWorkerBeforeTheRest(t *testing.T) {
	backfill, live := Demand{Use: Use{Busy: true}}, Demand{Use: Use{Busy: true}, Priority: Use{BytesPerSecond: 600}}
	for name, c := range map[string]struct {
		limit         int64
		own           Demand
		others        []Demand
		all, priority int64
	}{
		"no limit":               {0, live, []Demand{backfill}, 0, 0},
		"none goes first":        {900, backfill, []Demand{backfill, backfill}, 300, 900},
		"it has them":            {900, live, []Demand{backfill, backfill}, 700, 900},
		"another has them":       {900, backfill, []Demand{live, backfill}, 100, 300},
		"they take all there is": {600, backfill, []Demand{live, backfill}, 1, 200},
	} {
		if all, priority := Shares(c.limit, 3, c.own, c.others); all != c.all || priority != c.priority {
			t.Errorf("%s: the shares are %d and %d, want %d and %d", name, all, priority, c.all, c.priority)
		}
	}
}
