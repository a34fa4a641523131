package status

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

const (
	summaryVersion = 1

	// maxSummaryBytes keeps a summary under a broker's default limit even if it does not compress. It
	// has room for some 20,000 idle lanes.
	maxSummaryBytes = 768 << 10
)

// summary is what a worker publishes every second. Fields may be added within a version. Times that are
// numbers are Unix milliseconds.
type summary struct {
	Version int    `json:"v"`
	Worker  Worker `json:"worker"`
	Unowned int    `json:"unowned,omitempty"` // lanes that it has seen without a worker for too long

	// Detail is a record of its own, left out while it stays the same, so that an idle worker writes little.
	Detail *detail `json:"-"`
}

// detail is never changed once it is made.
type detail struct {
	Jobs     map[string]problem.Problem `json:"jobs,omitempty"`
	Warnings []problem.Problem          `json:"warnings,omitempty"` // of its jobs
	Problems []problem.Problem          `json:"problems,omitempty"` // lanes refer to these, counting from 1
	Topics   []topicReport              `json:"topics,omitempty"`
	Groups   *groupsReport              `json:"groups,omitempty"`
	Copies   []readiness.Topic          `json:"copies,omitempty"`
	Cut      bool                       `json:"cut,omitempty"` // the least pressing entries did not fit
}

type topicReport struct {
	Topic   string       `json:"topic"`
	Target  string       `json:"target"`
	Latency spread       `json:"latency,omitzero"` // in milliseconds
	Lanes   []laneReport `json:"lanes"`
}

// laneReport has short keys because there are thousands, and its zero values are an idle lane's.
type laneReport struct {
	Partition int32 `json:"p"`
	State     State `json:"state,omitempty"`
	Since     int64 `json:"since,omitempty"`
	Problem   int   `json:"problem,omitempty"`
	Warning   int   `json:"warning,omitempty"`

	Offset   int64   `json:"at"`               // -1 if it is not known
	Behind   int64   `json:"behind,omitempty"` // offsets up to the source's end
	Lag      int64   `json:"lag,omitempty"`    // records, with those that are held beyond that end
	Held     int64   `json:"held,omitempty"`   // the part of the lag that waits for a transaction
	Waited   float64 `json:"waited,omitempty"` // seconds
	Unsure   bool    `json:"unsure,omitempty"` // the source cannot be asked
	Gain     float64 `json:"gain,omitempty"`   // by how many records a second the lag shrinks
	Deadline int64   `json:"deadline,omitempty"`

	Padding        int64   `json:"pad,omitempty"` // offsets
	PaddingSeconds float64 `json:"pad_s,omitempty"`

	RecordRate float64 `json:"rr,omitempty"`
	ByteRate   float64 `json:"br,omitempty"`
}

func (l laneReport) state() State { return cmp.Or(l.State, Idle) }

func sameJobs(a, b map[string]problem.Problem) bool {
	return maps.EqualFunc(a, b, func(a, b problem.Problem) bool { return a.Cause == b.Cause })
}

func sameWarnings(a, b []problem.Problem) bool {
	return slices.EqualFunc(a, b, func(a, b problem.Problem) bool { return keyOf(&a) == keyOf(&b) })
}

// spread describes some measurements.
type spread struct {
	Count int64   `json:"count"`
	Sum   float64 `json:"sum"`
	Min   float64 `json:"min"`
	Max   float64 `json:"max"`
}

func (s *spread) add(other spread) {
	switch {
	case other.Count == 0:
	case s.Count == 0:
		*s = other
	default:
		*s = spread{s.Count + other.Count, s.Sum + other.Sum, min(s.Min, other.Min), max(s.Max, other.Max)}
	}
}

func (s spread) mean() *float64 {
	if s.Count == 0 {
		return nil
	}
	return new(rounded(s.Sum / float64(s.Count)))
}

// problemAt returns the problem that a lane refers to, or nil.
func (d *detail) problemAt(number int) *problem.Problem {
	if number < 1 || number > len(d.Problems) {
		return nil
	}
	return &d.Problems[number-1]
}

// encode returns the detail as JSON of at most limit bytes. It halves the longest list, keeping what
// is most pressing, until that fits.
func (d *detail) encode(limit int) []byte {
	text, _ := json.Marshal(d) // every number is finite
	if len(text) <= limit {
		return text
	}
	cut := *d
	cut.Cut, cut.Topics, cut.Copies = true, slices.Clone(d.Topics), d.Copies[:min(len(d.Copies), maxFindings)]
	slices.SortStableFunc(cut.Topics, func(a, b topicReport) int { return compareStates(a.state(), b.state()) })
	for len(text) > limit && !cut.isBare() {
		cut.halveLongest()
		text, _ = json.Marshal(cut)
	}
	return text
}

func (d *detail) isBare() bool {
	return len(d.Topics)+len(d.Problems)+len(d.Jobs)+len(d.Warnings) == 0 && d.Groups == nil
}

func (d *detail) halveLongest() {
	topics, groups, problems, jobs := encodedSize(d.Topics), encodedSize(d.Groups), encodedSize(d.Problems), encodedSize(d.Jobs)
	warnings := encodedSize(d.Warnings)
	switch max(warnings, topics, groups, problems, jobs) {
	case warnings:
		d.Warnings = d.Warnings[:len(d.Warnings)/2]
	case topics:
		if len(d.Topics) == 1 && len(d.Topics[0].Lanes) > 1 {
			d.Topics[0].Lanes = d.Topics[0].Lanes[:len(d.Topics[0].Lanes)/2]
		} else {
			d.Topics = d.Topics[:len(d.Topics)/2]
		}
	case groups:
		if all := d.Groups; len(all.Groups) > 0 {
			d.Groups = &groupsReport{all.Groups[:len(all.Groups)/2], all.Warnings, all.Latency}
		} else {
			d.Groups = nil
		}
	case problems:
		d.Problems = d.Problems[:len(d.Problems)/2]
	default:
		kept := map[string]problem.Problem{}
		for job, p := range d.Jobs {
			if len(kept) < len(d.Jobs)/2 {
				kept[job] = p
			}
		}
		d.Jobs = kept
	}
}

func encodedSize(list any) int {
	text, _ := json.Marshal(list)
	if len(text) <= len("null") {
		return 0
	}
	return len(text)
}

func (t topicReport) state() State {
	state := Idle
	for _, lane := range t.Lanes {
		state = morePressing(state, lane.state())
	}
	return state
}

func timeOf(millis int64) time.Time {
	if millis <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}
