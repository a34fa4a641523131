package journal

import "slices"

// Subject is a subject of the target's registry whose mode the flow sets. It is written before that is first done.
type Subject struct {
	Context string `json:"-"`
	Name    string `json:"-"`
	Topic   string `json:"topic,omitempty"` // on the source, that it is named after
	Open    bool   `json:"open,omitempty"`  // it takes registrations
}

// Key implements Record.
func (r Subject) Key() string { return "subject/" + r.Context + "/" + r.Name }

func (r Subject) addTo(s *State)      { s.latest[r.Key()] = r }
func (r Subject) removeFrom(s *State) { delete(s.latest, r.Key()) }

// TakenSubject is a subject, and whether the applications that register under it have moved to the target.
type TakenSubject struct {
	Subject
	Moved bool
}

// Subjects returns those of a context, by name. One that is named after no topic moves with any.
func (s *State) Subjects(context string) map[string]TakenSubject {
	anyMoved := slices.ContainsFunc(s.LastMoves(), LastMove.IsAway)
	taken := map[string]TakenSubject{}
	for _, r := range All[Subject](s) {
		if r.Context != context {
			continue
		}
		// A topic that is newer than a move of all applications has moved with them.
		last := s.LastMove(r.Topic)
		if last.At == 0 {
			last = s.LastMove("")
		}
		taken[r.Name] = TakenSubject{r, last.IsAway() || r.Topic == "" && anyMoved}
	}
	return taken
}

// SchemaCounts are what the leader last found in the registries.
type SchemaCounts struct {
	Subjects int `json:"subjects"`
	Versions int `json:"versions"`
	Lacking  int `json:"lacking"` // of those versions, on the target
}

// Key implements Record.
func (SchemaCounts) Key() string { return "outlook/schemas" }

func (r SchemaCounts) addTo(s *State)      { s.latest[r.Key()] = r }
func (r SchemaCounts) removeFrom(s *State) { delete(s.latest, r.Key()) }

// SchemaCounts is not ok if no leader has looked.
func (s *State) SchemaCounts() (counts SchemaCounts, ok bool) {
	counts, ok = s.latest[SchemaCounts{}.Key()].(SchemaCounts)
	return counts, ok
}
