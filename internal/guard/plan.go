package guard

import (
	"fmt"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/problem"
)

// LastCopy names the start just after the source record that the target partition ends with.
const LastCopy = "last-copy"

// ParseFrom reads where a reset lets lanes go on. It returns nil for LastCopy.
func ParseFrom(text string) (*config.Start, error) {
	switch text {
	case LastCopy:
		return nil, nil
	case "earliest", "latest":
		return &config.Start{Latest: text == "latest"}, nil
	}
	if at, ok := config.ParseTime(text); ok {
		return &config.Start{Time: at}, nil
	}
	return nil, &problem.Problem{
		Kind:   problem.Config,
		Cause:  fmt.Sprintf("--from %q is unknown", text),
		Remedy: "use " + LastCopy + ", earliest, latest, or " + config.TimeForms,
	}
}

// Plan is what a reset would do.
type Plan struct {
	Source string     `json:"source"`
	Target string     `json:"target"`
	Cause  string     `json:"cause"` // why the whole flow is stopped; empty if only lanes are
	Lanes  []LanePlan `json:"lanes"`
	Done   bool       `json:"done"`
}

// Needed reports whether anything is stopped.
func (p Plan) Needed() bool { return p.Cause != "" || len(p.Lanes) > 0 }

// LanePlan is where one lane goes on, and at what price.
type LanePlan struct {
	Topic       string `json:"topic"`
	TargetTopic string `json:"target_topic"`
	Partition   int32  `json:"partition"`
	Offset      int64  `json:"offset"`

	// LastCopy is the source offset of the record that the target ends with. If it is null, Repeated and
	// Skipped are the most that they can be.
	LastCopy *int64 `json:"last_copy"`
	Repeated int64  `json:"repeated"` // source offsets that are copied a second time
	Skipped  int64  `json:"skipped"`  // source offsets that are never copied

	lane  journal.Lane
	after int64
}

// standing is what the clusters show of a lane whose position is not known.
type standing struct {
	history  journal.History
	source   lane.Bounds
	lastCopy int64  // -1 if none was found
	asked    *int64 // the offset that the operator chose; nil for the last copy
}

// waits reports whether a lane can be one that its own guard has stopped.
func waits(history journal.History) bool { return len(history.Chains) == 0 && history.Restart == nil }

// plan places a lane. With nothing to go by, it repeats records rather than lose any.
func (s standing) plan() LanePlan {
	id := s.history.Lane
	p := LanePlan{Topic: id.Topic, TargetTopic: id.Target, Partition: id.Partition, Offset: s.source.Start, lane: id, after: s.history.Highest}
	copiedAtLeast, copiedAtMost := s.source.Start, s.source.End
	if s.lastCopy >= 0 {
		p.LastCopy, p.Offset = new(s.lastCopy), s.lastCopy+1
		copiedAtLeast, copiedAtMost = p.Offset, p.Offset
	}
	if s.asked != nil {
		p.Offset = *s.asked
	}
	p.Repeated, p.Skipped = max(copiedAtMost-p.Offset, 0), max(p.Offset-copiedAtLeast, 0)
	return p
}

// records returns what the journal is told. The identity comes last, since it lets the flow run: a reset
// that is cut short leaves the flow stopped.
func (p Plan) records(clusters journal.Identity, now int64) (records []journal.Record) {
	for _, l := range p.Lanes {
		if l.LastCopy != nil && l.Skipped > 0 {
			records = append(records, journal.Loss{Lane: l.lane, Reason: journal.Skipped, First: *l.LastCopy + 1, Last: l.Offset - 1, Written: now})
		}
		records = append(records, journal.Restart{Lane: l.lane, Offset: l.Offset, After: l.after})
	}
	if p.Cause != "" {
		records = append(records, clusters)
	}
	return records
}
