package journal

import (
	"maps"
	"slices"

	"github.com/kferry/kferry/internal/kafka/topicid"
)

// Move says that the writers of a source topic have gone over to the target. With no topic, it says that all
// of the flow's applications have. The last one for a topic wins.
type Move struct {
	Topic    string     `json:"-"`
	TopicID  topicid.ID `json:"topic_id,omitzero"`
	Target   string     `json:"target,omitempty"`
	TargetID topicid.ID `json:"target_id,omitzero"`
	At       int64      `json:"at"`                 // in Unix milliseconds
	Failover bool       `json:"failover,omitempty"` // so records may be stranded
	// Application is the Kafka Streams application whose state the topic holds, if any.
	Application string           `json:"application,omitempty"`
	Partitions  []MovedPartition `json:"partitions,omitempty"`
}

// MovedPartition is how a lane stood at a move.
type MovedPartition struct {
	Source int64 `json:"source"` // the next offset to copy
	Copied int64 `json:"copied"` // the target offset after the last copy
	End    int64 `json:"end"`    // of the target's log
}

// Key implements Record.
func (m Move) Key() string { return "move/topic/" + m.Topic }

func (m Move) addTo(s *State) {
	s.moves[m.Topic] = m
	if m.Failover {
		s.lastFailover = max(s.lastFailover, m.At)
		s.ordersRead++ // lanes have to stop for it
	}
}

func (m Move) removeFrom(s *State) { delete(s.moves, m.Topic) }

// Partition returns how a lane stood. One that had not begun stood at the very start.
func (m Move) Partition(index int32) MovedPartition {
	if int(index) < len(m.Partitions) {
		return m.Partitions[index]
	}
	return MovedPartition{}
}

// Undoes reports whether a move of the flow the other way has brought back the writers that left with another.
func (m Move) Undoes(out Move) bool {
	return m.At > out.At && (m.Topic == "" || m.Topic == out.Topic || m.Topic == out.Target || m.Target == out.Topic)
}

// Return ends the Move of a topic, unless that is newer. The last one for a topic wins.
type Return struct {
	Topic string `json:"-"`
	At    int64  `json:"at"` // in Unix milliseconds
	// Ends are where the source's partitions ended when its writers came back. What follows is not stranded.
	Ends []int64 `json:"ends,omitempty"`
	// RolledBack says that the writers came back without what they had written on the target.
	RolledBack bool `json:"rolled_back,omitempty"`
}

// Key implements Record.
func (r Return) Key() string { return "move/return/" + r.Topic }

func (r Return) addTo(s *State)      { s.latest[r.Key()] = r }
func (r Return) removeFrom(s *State) { delete(s.latest, r.Key()) }

// LastMove is a topic's latest Move, and its end.
type LastMove struct {
	Move
	Return *Return // nil while the writers are on the target
}

// IsAway reports whether the topic's writers are on the target.
func (m LastMove) IsAway() bool { return m.At > 0 && m.Return == nil }

// HoldsState reports whether nothing that is written to the source topic may cross: it is the state of an
// application that has gone on from an earlier state on the target. A rollback does not bring the two together.
func (m LastMove) HoldsState(targetID topicid.ID) bool {
	return m.Failover && m.Application != "" && m.TargetID.Matches(targetID) && (m.Return == nil || m.Return.RolledBack)
}

// LastMove returns the zero value for a topic that has never moved.
func (s *State) LastMove(topic string) LastMove {
	last := LastMove{Move: s.moves[topic]}
	if end, ok := s.latest[Return{Topic: topic}.Key()].(Return); ok && last.At > 0 && end.At >= last.At {
		last.Return = &end
	}
	return last
}

// LastMoves returns those of all topics, by name.
func (s *State) LastMoves() (all []LastMove) {
	for _, topic := range slices.Sorted(maps.Keys(s.moves)) {
		all = append(all, s.LastMove(topic))
	}
	return all
}

// LastFailover returns the time of the flow's latest failover, in Unix milliseconds, or 0.
func (s *State) LastFailover() int64 { return s.lastFailover }

// GroupMove says that a group was moved to the target. The last one for a group wins.
type GroupMove struct {
	Group string `json:"-"`
	At    int64  `json:"at"` // in Unix milliseconds
	// Offsets are the sums of its offsets on the source, by topic, which change if it goes on there. A failover
	// cannot know them.
	Offsets map[string]int64 `json:"offsets,omitempty"`
}

// Key implements Record.
func (g GroupMove) Key() string { return "move/group/" + g.Group }

func (g GroupMove) addTo(s *State)      { s.latest[g.Key()] = g }
func (g GroupMove) removeFrom(s *State) { delete(s.latest, g.Key()) }

func parseMoveKey(r *keyReader) Record {
	switch r.word() {
	case "topic":
		return &Move{Topic: r.rest}
	case "return":
		return &Return{Topic: r.rest}
	case "group":
		return &GroupMove{Group: r.rest}
	case "stranded":
		return &Settlement{Lane: r.lane(), From: r.number()}
	}
	return nil
}
