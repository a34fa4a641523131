package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/sync/schemas"
)

// Report is the outcome of a run.
type Report struct {
	Records     int64  `json:"records"`     // compared, and equal
	Differences int    `json:"differences"` // lanes and subjects that have one
	Incomplete  int    `json:"incomplete"`  // lanes with a range that could not be compared
	Failed      int    `json:"failed"`      // lanes that could not be read
	Lanes       []Lane `json:"lanes"`
	// Schemas has a report for each flow that copies them, with only the subjects that lack a version.
	Schemas []schemas.Report `json:"schemas,omitempty"`
}

// Lane is the outcome for one partition of a flow.
type Lane struct {
	Source      string `json:"source"`
	Target      string `json:"target"`
	Topic       string `json:"topic"`
	TargetTopic string `json:"target_topic"`
	Partition   int32  `json:"partition"`

	Records     int64            `json:"records"`
	Difference  *Difference      `json:"difference,omitempty"` // the first; nothing after it was compared
	NotCompared []Range          `json:"not_compared,omitempty"`
	Problem     *problem.Problem `json:"problem,omitempty"`
}

// Kind classifies a difference. Kinds appear in JSON, so they never change.
type Kind string

// The kinds of difference.
const (
	Changed    Kind = "changed"     // the copy has another key, value, header or timestamp
	Missing    Kind = "missing"     // the record has no copy
	Duplicated Kind = "duplicated"  // the record has a second copy
	Reordered  Kind = "reordered"   // its copy comes after that of a later record
	Unexpected Kind = "unexpected"  // the flow wrote a record that it should not have
	Corrupt    Kind = "corrupt"     // a target batch cannot be read
	Removed    Kind = "removed"     // the target has removed the copy of a record that the source keeps
	DeletedKey Kind = "deleted-key" // a key that was deleted on the source lives on in the copy
	Offset     Kind = "offset"      // the copy is at another offset, though offsets are to be identical
	FinalValue Kind = "final-value" // a key ends with another value in the copy, or with none
)

// noOffset stands for a side that has no record to point at.
const noOffset = -1

// Difference is where the target first departs from the source.
type Difference struct {
	Kind         Kind     `json:"kind"`
	SourceOffset int64    `json:"source_offset"`
	TargetOffset int64    `json:"target_offset"`
	Fields       []string `json:"fields,omitempty"`  // that were changed
	Journal      string   `json:"journal,omitempty"` // of the other flow that made a second copy
}

func (d *Difference) Error() string {
	source, target := d.SourceOffset, d.TargetOffset
	switch d.Kind {
	case Changed:
		return fmt.Sprintf("source offset %d and its copy at target offset %d differ in %s", source, target, list(d.Fields))
	case Missing:
		return fmt.Sprintf("source offset %d is missing; its copy belongs at target offset %d", source, target)
	case Offset:
		return fmt.Sprintf("source offset %d has its copy at target offset %d, though offsets are to be identical", source, target)
	case Removed:
		return fmt.Sprintf("source offset %d has no copy any more: the target has removed it, though the source keeps it", source)
	case DeletedKey:
		return fmt.Sprintf("the key at target offset %d still has a value, though it was deleted on the source", target)
	case FinalValue:
		return fmt.Sprintf("the key at source offset %d does not end with that value on the target", source)
	case Duplicated:
		if d.Journal != "" {
			return fmt.Sprintf("source offset %d is duplicated: the flow with the journal %s has copied it too, at or after target offset %d", source, d.Journal, target)
		}
		return fmt.Sprintf("source offset %d is duplicated at target offset %d", source, target)
	case Reordered:
		return fmt.Sprintf("source offset %d is out of order: its copy is at target offset %d, after that of a later record", source, target)
	case Corrupt:
		return fmt.Sprintf("the batch at target offset %d is corrupt; the source has been compared up to offset %d", target, source)
	}
	return fmt.Sprintf("target offset %d holds a record that the source does not have before offset %d", target, source)
}

func list(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	if len(words) == 2 {
		return words[0] + " and " + words[1]
	}
	return words[0] + ", " + list(words[1:])
}

// Reason says why records could not be compared. Reasons appear in JSON, so they never change.
type Reason string

// Reasons for source offsets.
const (
	BeforeStart     Reason = "before-start"
	BeforeReset     Reason = "before-reset"
	CopiedByMM2     Reason = "copied-by-mm2"
	Gap             Reason = "gap"
	NotCopiedYet    Reason = "not-copied-yet"
	TargetRetention Reason = "target-retention"
	TargetCompacted Reason = "target-compacted"
)

// Reasons for target offsets.
const (
	SourceRetention Reason = "source-retention"
	SourceCompacted Reason = "source-compacted"
	SourceTruncated Reason = "source-truncated"
	SourceDeleted   Reason = "source-deleted"
	OtherWriters    Reason = "other-writers"
	Timestamps      Reason = "timestamps"
)

// describe says whose offsets a reason is about, and puts it in words.
func (r Reason) describe() (side, words string) {
	switch r {
	case BeforeStart:
		return "source", "the flow started after them"
	case BeforeReset:
		return "source", "the flow went on after them at a reset"
	case CopiedByMM2:
		return "source", "MirrorMaker 2 copied them, and kept no exact map"
	case Gap:
		return "source", "they are on record as a gap, or as stranded"
	case NotCopiedYet:
		return "source", "they are not known to be copied yet"
	case TargetRetention:
		return "source", "retention has removed their copies"
	case TargetCompacted:
		return "source", "compaction has removed their copies"
	case SourceRetention:
		return "target", "retention has removed their originals"
	case SourceCompacted:
		return "target", "compaction has removed their originals"
	case SourceTruncated:
		return "target", "the source lost their originals in a truncation"
	case Timestamps:
		return "target", "the target has replaced their timestamps, so all but those was compared"
	case SourceDeleted:
		return "target", "their source topic was deleted"
	}
	return "target", "the flow's copies have no producer id, so other writers' records look the same"
}

// Range is offsets, on one side, that were not compared.
type Range struct {
	Reason Reason `json:"reason"`
	Side   string `json:"side"` // "source" or "target"
	First  int64  `json:"first"`
	Last   int64  `json:"last"`
	// Records, if set, is how many records in the range this is about. Others there were compared.
	Records int64 `json:"records,omitempty"`
}

func (r Range) String() string {
	_, words := r.Reason.describe()
	switch {
	case r.First == r.Last:
		return fmt.Sprintf("%s offset %d: %s", r.Side, r.First, words)
	case r.Records > 0 && r.Records <= r.Last-r.First:
		return fmt.Sprintf("%d records among %s offsets %d to %d: %s", r.Records, r.Side, r.First, r.Last, words)
	}
	return fmt.Sprintf("%s offsets %d to %d: %s", r.Side, r.First, r.Last, words)
}

// leaveOut notes the offsets from one up to another.
func (l *Lane) leaveOut(reason Reason, from, to int64) {
	if from >= to {
		return
	}
	if at := l.lastRange(reason); at != nil && (at.Last+1 == from || reason == SourceRetention || reason == TargetRetention) {
		at.Last, at.Records = max(at.Last, to-1), 0
		return
	}
	side, _ := reason.describe()
	l.NotCompared = append(l.NotCompared, Range{Reason: reason, Side: side, First: from, Last: to - 1})
}

// leaveOutRecord notes one record. Compaction scatters them, so all of one reason share a range.
func (l *Lane) leaveOutRecord(reason Reason, offset int64) {
	at := l.lastRange(reason)
	if at == nil {
		l.leaveOut(reason, offset, offset+1)
		l.lastRange(reason).Records = 1
		return
	}
	at.First, at.Last = min(at.First, offset), max(at.Last, offset)
	if at.Records > 0 {
		at.Records++
	}
}

// notComparedFor returns the ranges that were not compared for any of some reasons.
func (l *Lane) notComparedFor(reasons ...Reason) []Range {
	return slices.DeleteFunc(slices.Clone(l.NotCompared), func(r Range) bool { return !slices.Contains(reasons, r.Reason) })
}

func (r Range) holds(offset int64) bool { return r.First <= offset && offset <= r.Last }

func (l *Lane) lastRange(reason Reason) *Range {
	for i := range slices.Backward(l.NotCompared) {
		if l.NotCompared[i].Reason == reason {
			return &l.NotCompared[i]
		}
	}
	return nil
}

func (r *Report) add(lane Lane) {
	r.Lanes, r.Records = append(r.Lanes, lane), r.Records+lane.Records
	if lane.Difference != nil {
		r.Differences++
	}
	if lane.Problem != nil {
		r.Failed++
	}
	if len(lane.NotCompared) > 0 {
		r.Incomplete++
	}
}
