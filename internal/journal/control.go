package journal

import (
	"maps"
	"slices"
)

// Control records are an operator's orders. Unlike facts, the last one for a key wins. An order is
// withdrawn by a value and not by a tombstone, which a worker that lags could miss.

// List names one of a flow's live lists.
type List string

// The live lists.
const (
	AllowedTopics List = "allowed-topics"
	DeniedTopics  List = "denied-topics"
	AllowedGroups List = "allowed-groups"
	DeniedGroups  List = "denied-groups"
)

// ListEntry adds a pattern to a live list, or takes it off.
type ListEntry struct {
	List    List   `json:"-"`
	Pattern string `json:"-"`

	Listed bool `json:"listed"`
}

// Pause stops or resumes the copy of one source topic, or of the flow if Topic is empty.
type Pause struct {
	Topic string `json:"-"`

	Paused bool `json:"paused"`
}

// Limit caps the flow's bytes per second, across its workers. Zero lifts the cap.
type Limit struct {
	BytesPerSecond int64 `json:"bytes_per_second"`
}

// Skip tells a lane to leave out one record, and to put it on record as a gap.
type Skip struct {
	Lane   Lane  `json:"-"`
	Offset int64 `json:"-"`
}

// Key implements Record.
func (e ListEntry) Key() string { return "control/list/" + string(e.List) + "/" + e.Pattern }

// Key implements Record.
func (p Pause) Key() string { return "control/pause/" + p.Topic }

// Key implements Record.
func (Limit) Key() string { return "control/limit" }

// Key implements Record.
func (k Skip) Key() string { return "control/skip/" + k.Lane.key() + "/" + decimal(k.Offset) }

func parseControlKey(r *keyReader) Record {
	switch r.word() {
	case "list":
		list := List(r.word())
		return &ListEntry{List: list, Pattern: r.rest}
	case "pause":
		return &Pause{Topic: r.rest}
	case "limit":
		return &Limit{}
	case "restart":
		return &Restart{Lane: r.lane()}
	case "skip":
		return &Skip{Lane: r.lane(), Offset: r.number()}
	case "transfer":
		return &Transfer{Topic: r.word(), Target: r.word()}
	case "cycle":
		return &Cycle{Topic: r.word()}
	}
	return nil
}

func (e ListEntry) addTo(s *State)      { s.order(e, e.Listed) }
func (e ListEntry) removeFrom(s *State) { s.order(e, false) }
func (p Pause) addTo(s *State)          { s.order(p, p.Paused) }
func (p Pause) removeFrom(s *State)     { s.order(p, false) }
func (l Limit) addTo(s *State)          { s.order(l, l.BytesPerSecond > 0) }
func (l Limit) removeFrom(s *State)     { s.order(l, false) }
func (k Skip) addTo(s *State)           { s.order(k, true) }
func (k Skip) removeFrom(s *State)      { s.order(k, false) }

func (s *State) order(record Record, inForce bool) {
	s.ordersRead++
	if inForce {
		s.orders[record.Key()] = record
	} else {
		delete(s.orders, record.Key())
	}
}

// OrdersRead counts the control records folded so far, so that a reader can tell when to look again.
func (s *State) OrdersRead() int { return s.ordersRead }

// Controls are the orders in force.
type Controls struct {
	Lists          map[List][]string // sorted
	Paused         map[string]bool   // by source topic; the empty name is the whole flow
	BytesPerSecond int64
	Skips          map[Lane][]int64  // sorted
	Cycles         map[string]string // the rule that leaves a source topic out; nil if there is none
	LastFailover   int64
}

// IsPaused reports whether a source topic is paused, by its name or with the whole flow.
func (c Controls) IsPaused(topic string) bool { return c.Paused[""] || c.Paused[topic] }

// Controls returns a copy of the orders in force.
func (s *State) Controls() Controls {
	controls := Controls{Lists: map[List][]string{}, Paused: map[string]bool{}, Skips: map[Lane][]int64{}, LastFailover: s.lastFailover}
	for _, key := range slices.Sorted(maps.Keys(s.orders)) {
		switch order := s.orders[key].(type) {
		case ListEntry:
			controls.Lists[order.List] = append(controls.Lists[order.List], order.Pattern)
		case Pause:
			controls.Paused[order.Topic] = true
		case Limit:
			controls.BytesPerSecond = order.BytesPerSecond
		case Skip:
			controls.Skips[order.Lane] = append(controls.Skips[order.Lane], order.Offset)
		case Cycle:
			if controls.Cycles == nil {
				controls.Cycles = map[string]string{}
			}
			controls.Cycles[order.Topic] = order.Rule
		}
	}
	for _, offsets := range controls.Skips {
		slices.Sort(offsets)
	}
	return controls
}
