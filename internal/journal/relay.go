package journal

import (
	"maps"

	"github.com/kferry/kferry/internal/topology"
)

// Relay says that the flow passes on other flows' copies into a target topic, and where those have been.
// It lets a flow that reads the topic see a ring that no one file shows. The last one for a topic wins.
type Relay struct {
	Target string `json:"-"`

	Paths []topology.Path `json:"paths"` // each ends at the flow's source topic; clusters are named by id
}

// Key implements Record.
func (r Relay) Key() string { return "relay/" + r.Target }

func (r Relay) addTo(s *State) {
	if s.relays[r.Target] = r.Paths; len(r.Paths) == 0 {
		r.removeFrom(s)
	}
}

func (r Relay) removeFrom(s *State) { delete(s.relays, r.Target) }

// Relays returns the paths of what the flow passes on, by target topic. They must not be changed.
func (s *State) Relays() map[string][]topology.Path { return maps.Clone(s.relays) }
