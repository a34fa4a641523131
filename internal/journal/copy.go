package journal

import (
	"maps"
	"slices"
	"strings"
)

// Copy ties a source topic to its copy on the target. The last one for a name wins: a late one only
// makes a change of configs be seen twice.
type Copy struct {
	Topic string `json:"-"`

	Target   string  `json:"target"`
	TargetID TopicID `json:"target_id"`
	// Configs are the source's as last carried over. They are nil if that never happened.
	Configs map[string]string `json:"configs,omitzero"`
	Deleted bool              `json:"deleted,omitempty"` // on the source
}

// Key implements Record.
func (c Copy) Key() string { return "copy/" + c.Topic }

func (c Copy) addTo(s *State)      { s.copies[c.Topic] = c }
func (c Copy) removeFrom(s *State) { delete(s.copies, c.Topic) }

// Copies returns the topics that the flow has or had a copy of, by source name.
func (s *State) Copies() []Copy {
	copies := slices.SortedFunc(maps.Values(s.copies), func(a, b Copy) int { return strings.Compare(a.Topic, b.Topic) })
	for i := range copies {
		copies[i].Configs = maps.Clone(copies[i].Configs)
	}
	return copies
}
