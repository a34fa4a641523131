package journal

import (
	"maps"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/kafka/topicid"
)

// Copy ties a source topic to its copy on the target. The last one for a name wins: a late one only
// makes a change of configs be seen twice.
type Copy struct {
	Topic string `json:"-"`

	Target   string     `json:"target"`
	TargetID topicid.ID `json:"target_id"`
	// Configs are the source's as last carried over. They are nil if that never happened.
	Configs map[string]string `json:"configs,omitzero"`
	Deleted bool              `json:"deleted,omitempty"` // on the source
	// Replica says that the target topic came from the source, and is not its original.
	Replica bool `json:"replica,omitempty"`
	// Reviewed says that the leader has tried to bring the copy's configs in line.
	Reviewed bool `json:"reviewed,omitempty"`
	// Timestamps are the source's settings for timestamps, which the copy gets at a move.
	Timestamps map[string]string `json:"timestamps,omitempty"`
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

// Route is a source topic by name, and one life of its copy.
type Route struct {
	Topic, Target string
	TargetID      topicid.ID
}

// UsedRoutes returns the routes along which the flow, or MirrorMaker 2 before it, has copied records.
func (s *State) UsedRoutes() map[Route]bool {
	used := map[Route]bool{}
	for _, claims := range s.slots {
		for _, claim := range claims {
			if claim.Origin == OriginMM2 || claim.Furthest().Sequence > 0 {
				used[Route{claim.Lane.Topic, claim.Lane.Target, claim.Lane.TargetID}] = true
			}
		}
	}
	return used
}
