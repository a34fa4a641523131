package main

import (
	"slices"
	"testing"
)

func TestASeedRepeatsItsScheduleAndDealsEveryFault(t *testing.T) {
	deal := func(seed uint64) (steps, dealt []string) {
		s := newSchedule(seed, faults())
		for range faults() {
			next := s.next()
			steps, dealt = append(steps, next.String()), append(dealt, next.name)
		}
		return steps, dealt
	}
	first, dealt := deal(1)
	again, _ := deal(1)
	other, _ := deal(2)
	if !slices.Equal(first, again) || slices.Equal(first, other) {
		t.Errorf("seed 1 gave %q and then %q, and seed 2 gave %q", first, again, other)
	}
	if !slices.Equal(slices.Sorted(slices.Values(dealt)), slices.Sorted(slices.Values(names(faults())))) {
		t.Errorf("one round dealt %q", dealt)
	}
}
