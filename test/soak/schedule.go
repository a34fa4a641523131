package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// step is one fault, with all that chance decides about it. Nothing that the clusters do enters into a
// step, so a seed gives the same steps on any machine.
type step struct {
	fault
	onTarget bool
	which    int           // the broker, worker or partition, modulo their number
	lasts    time.Duration // for a fault that is undone
	withKill bool          // a worker is killed in the middle of it
}

func (s step) String() string {
	text := fmt.Sprintf("%s #%d, %s", s.name, s.which, s.lasts)
	if s.sided && s.onTarget {
		text += ", on the target"
	} else if s.sided {
		text += ", on the source"
	}
	if s.withKill {
		text += ", and a worker is killed"
	}
	return text
}

// schedule deals faults like cards, so that each comes up once before any comes again.
type schedule struct {
	rand         *rand.Rand
	faults, deck []fault
}

func newSchedule(seed uint64, faults []fault) *schedule {
	return &schedule{rand: rand.New(rand.NewPCG(seed, 0)), faults: faults}
}

func (s *schedule) next() step {
	if len(s.deck) == 0 {
		s.deck = slices.Clone(s.faults)
		s.rand.Shuffle(len(s.deck), func(i, j int) { s.deck[i], s.deck[j] = s.deck[j], s.deck[i] })
	}
	// Most faults are short. Some outlast the lease, the session and the timeouts of requests.
	lengths := []time.Duration{200 * time.Millisecond, time.Second, time.Second, 4 * time.Second, 4 * time.Second, 15 * time.Second}
	next := step{
		fault: s.deck[0], onTarget: s.rand.IntN(2) == 0, which: s.rand.IntN(12),
		lasts: lengths[s.rand.IntN(len(lengths))], withKill: s.rand.IntN(4) == 0,
	}
	s.deck = s.deck[1:]
	return next
}

// choose returns the faults of a list of names, or all of them for an empty one.
func choose(list string) ([]fault, error) {
	all := faults()
	if list == "" {
		return all, nil
	}
	var chosen []fault
	for name := range strings.SplitSeq(list, ",") {
		at := slices.Index(names(all), name)
		if at < 0 {
			return nil, fmt.Errorf("there is no fault %q; choose from %s", name, strings.Join(names(all), ", "))
		}
		chosen = append(chosen, all[at])
	}
	return chosen, nil
}

func names(faults []fault) (all []string) {
	for _, f := range faults {
		all = append(all, f.name)
	}
	return all
}
