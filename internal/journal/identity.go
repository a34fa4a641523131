package journal

// Identity names the clusters that a journal is about. It is written before the first chain and never
// removed, so a journal that has lost its oldest records has lost this one. The last one wins.
type Identity struct {
	SourceCluster string `json:"source_cluster"`
	TargetCluster string `json:"target_cluster"`
}

// Key implements Record.
func (Identity) Key() string { return "identity" }

func (i Identity) addTo(s *State)    { s.identity = &i }
func (Identity) removeFrom(s *State) { s.identity = nil }

// Identity returns the journal's identity, or nil if it has none.
func (s *State) Identity() *Identity {
	if s.identity == nil {
		return nil
	}
	return new(*s.identity)
}
