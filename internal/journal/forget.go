package journal

import "slices"

// Traces returns the copies of each source topic of which the journal still holds lanes or reservations.
func (s *State) Traces() map[string][]string {
	traces := map[string][]string{}
	note := func(topic, target string) bool {
		if !slices.Contains(traces[topic], target) {
			traces[topic] = append(traces[topic], target)
		}
		return true
	}
	s.CopiedNames(note)
	for _, record := range s.latest {
		if r, ok := record.(Reservation); ok {
			note(r.Topic, r.Target)
		}
	}
	return traces
}

// Forget returns removals for what the journal holds of some source topics, given with their copies. What people
// have ordered, and the records of losses and moves, stay.
func (s *State) Forget(topics map[string][]string) (removals []Record) {
	isCopy := map[string]bool{}
	for _, targets := range topics {
		for _, target := range targets {
			isCopy[target] = true
		}
	}
	remove := func(record Record, gone bool) {
		if gone {
			removals = append(removals, Removal{record})
		}
	}
	for _, record := range s.latest {
		topic, target := subjectOf(record)
		remove(record, topics[topic] != nil || isCopy[target])
	}
	for target := range s.relays {
		remove(Relay{Target: target}, isCopy[target])
	}
	for name, handback := range s.handbacks {
		remove(handback, topics[name.topic] != nil)
	}
	for name, settlements := range s.settlements {
		for _, settlement := range settlements {
			remove(settlement, topics[name.topic] != nil)
		}
	}
	for _, record := range s.orders {
		skip, isSkip := record.(Skip)
		remove(record, isSkip && topics[skip.Lane.Topic] != nil)
	}
	for lane, restart := range s.restarts {
		remove(restart, topics[lane.Topic] != nil)
	}
	// The claims go last, so that a write which is cut short leaves a trace to try again by.
	for _, claims := range s.slots {
		for _, claim := range slices.Backward(claims) {
			if topics[claim.Lane.Topic] != nil {
				removals = append(removals, claim.removals()...)
			}
		}
	}
	return removals
}

// subjectOf returns the source topic or the copy with which a record goes, if any.
func subjectOf(record Record) (topic, target string) {
	switch r := record.(type) {
	case Reservation:
		return r.Topic, ""
	case Backlog:
		return r.Topic, ""
	case KeysChecked:
		return r.Lane.Topic, ""
	case Repaired:
		return r.Lane.Topic, ""
	case RepairChain:
		return r.Chain.Lane.Topic, ""
	case Delivery:
		return "", r.Target
	}
	return "", ""
}

func (c *Claim) removals() (removals []Record) {
	for _, pending := range c.Pendings {
		removals = append(removals, Removal{pending})
	}
	for _, point := range c.Points {
		removals = append(removals, Removal{PointRecord{c.ChainID, point}})
	}
	return append(removals, Removal{c.Chain})
}
