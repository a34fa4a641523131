package journal

// Restart is an operator's order that a lane start afresh at a source offset. The last one wins.
type Restart struct {
	Lane Lane `json:"-"`

	Offset int64 `json:"offset"`
	After  int64 `json:"after"` // the lane's chains up to this number no longer count
}

// Key implements Record.
func (r Restart) Key() string { return "control/restart/" + r.Lane.key() }

func (r Restart) addTo(s *State)      { s.restarts[r.Lane] = r }
func (r Restart) removeFrom(s *State) { delete(s.restarts, r.Lane) }
