package journal

import "github.com/kferry/kferry/internal/kafka/topicid"

// This file has what workers put by for a failover, which cannot ask the source. In each kind, the last record
// for a key wins.

// Backlog is what the source was seen to hold for a lane that was not keeping up.
type Backlog struct {
	Topic     string     `json:"-"`
	Partition int32      `json:"-"`
	TopicID   topicid.ID `json:"topic_id"`
	// From the lane's position up to Counted there were so many records to copy.
	From    int64 `json:"from"`
	Counted int64 `json:"counted"`
	Records int64 `json:"records"`
	End     int64 `json:"end"`            // of what could be read
	Held    int64 `json:"held,omitempty"` // offsets beyond that, in or behind an open transaction
}

// Key implements Record.
func (b Backlog) Key() string {
	return "outlook/backlog/" + b.Topic + "/" + decimal(int64(b.Partition))
}

func (b Backlog) addTo(s *State)      { s.latest[b.Key()] = b }
func (b Backlog) removeFrom(s *State) { delete(s.latest, b.Key()) }

// Backlog returns a lane's, or the zero value.
func (s *State) Backlog(lane Lane) Backlog {
	if b, _ := s.latest[Backlog{Topic: lane.Topic, Partition: lane.Partition}.Key()].(Backlog); b.TopicID.Matches(lane.TopicID) {
		return b
	}
	return Backlog{}
}

// Gaps are what the leader last found to be lacking for a move.
type Gaps struct {
	Part GapsPart `json:"-"`
	Gaps []Gap    `json:"gaps"`
}

// GapsPart names what some gaps are about. Each has a job that writes it.
type GapsPart string

// The parts.
const (
	AccessGaps GapsPart = "access"
	GroupGaps  GapsPart = "groups"
	SchemaGaps GapsPart = "schemas"
)

// Gap is one finding of the verdict.
type Gap struct {
	Kind    string   `json:"kind"`
	Subject string   `json:"subject,omitempty"`
	Cause   string   `json:"cause"`
	Remedy  string   `json:"remedy"`
	Groups  []string `json:"groups,omitempty"`
	Topics  []string `json:"topics,omitempty"`
}

// Key implements Record.
func (g Gaps) Key() string { return "outlook/gaps/" + string(g.Part) }

func (g Gaps) addTo(s *State)      { s.latest[g.Key()] = g }
func (g Gaps) removeFrom(s *State) { delete(s.latest, g.Key()) }

// Gaps returns those on record, which must not be changed. It is not ok if no leader has looked.
func (s *State) Gaps(part GapsPart) (gaps []Gap, ok bool) {
	stored, ok := s.latest[Gaps{Part: part}.Key()].(Gaps)
	return stored.Gaps, ok
}

// GroupConfigs are the configs that are set on a share group of the source.
type GroupConfigs struct {
	Group  string            `json:"-"`
	Values map[string]string `json:"values"`
}

// Key implements Record.
func (g GroupConfigs) Key() string { return "outlook/group/" + g.Group }

func (g GroupConfigs) addTo(s *State)      { s.latest[g.Key()] = g }
func (g GroupConfigs) removeFrom(s *State) { delete(s.latest, g.Key()) }

// GroupConfigs returns a group's, which must not be changed.
func (s *State) GroupConfigs(group string) map[string]string {
	stored, _ := s.latest[GroupConfigs{Group: group}.Key()].(GroupConfigs)
	return stored.Values
}

func parseOutlookKey(r *keyReader) Record {
	switch r.word() {
	case "backlog":
		return &Backlog{Topic: r.word(), Partition: int32(r.number())}
	case "gaps":
		return &Gaps{Part: GapsPart(r.rest)}
	case "schemas":
		return &SchemaCounts{}
	case "group":
		return &GroupConfigs{Group: r.rest}
	}
	return nil
}
