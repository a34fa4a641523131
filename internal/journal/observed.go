package journal

// GroupsObserved says that the flow's checkpoints were current at a time, which gives an age to those
// that have not changed. A late one only makes them seem older.
type GroupsObserved struct {
	At int64 `json:"at"` // in Unix milliseconds
}

// Key implements Record.
func (GroupsObserved) Key() string { return "groups/observed" }

func (g GroupsObserved) addTo(s *State)    { s.observed = g }
func (GroupsObserved) removeFrom(s *State) { s.observed = GroupsObserved{} }

// GroupsObserved returns when the checkpoints were last known to be current, in Unix milliseconds, or 0.
func (s *State) GroupsObserved() int64 { return s.observed.At }
