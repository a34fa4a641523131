package journal

import (
	"cmp"
	"maps"
	"slices"
)

// Reason says what happened to a range of offsets, which are the source's unless stated.
type Reason string

// Reasons for a gap: the records never reached the target.
const (
	Deleted Reason = "deleted" // retention or DeleteRecords came first
	Skipped Reason = "skipped" // an operator asked for it
	Refused Reason = "refused" // the target refused it, and errors.tolerance is all
)

// Reasons that are no gap, but that an operator has to know of.
const (
	SourceTruncated Reason = "source-truncated" // the offsets were copied, then lost by the source
	SourceRecreated Reason = "source-recreated" // a new topic of the same name is copied from its start
	TargetTruncated Reason = "target-truncated" // the target lost their copies, so they are copied again
	TargetRecreated Reason = "target-recreated" // the target topic is new, so it is filled from the start
	Stranded        Reason = "stranded"         // a failover left them behind, and they could have overwritten newer records
)

// Reasons whose range is of target offsets.
const (
	Duplicated         Reason = "duplicated"          // their records are also at other offsets of the target
	PossiblyDuplicated Reason = "possibly-duplicated" // a log changed under them, so some may be copied again
)

// IsGap reports whether the reason means that records are missing from the target.
func (r Reason) IsGap() bool { return r == Deleted || r == Skipped || r == Refused }

// Loss puts the offsets from First to Last on record. The range is empty for a re-created topic.
type Loss struct {
	Lane   Lane   `json:"-"`
	Reason Reason `json:"-"`
	First  int64  `json:"-"`
	Last   int64  `json:"-"`

	Written int64 `json:"written"` // in Unix milliseconds
}

// Key implements Record.
func (l Loss) Key() string {
	return "loss/" + l.Lane.key() + "/" + string(l.Reason) + "/" + decimal(l.First) + "/" + decimal(l.Last)
}

func (l Loss) addTo(s *State)      { s.losses[l.Key()] = l }
func (l Loss) removeFrom(s *State) { delete(s.losses, l.Key()) }

// Losses returns what is on record, by topic, partition and offset. Ranges of one lane and reason that
// touch are joined: a resume that is repeated may record the same offsets twice.
func (s *State) Losses() []Loss {
	all := slices.Collect(maps.Values(s.losses))
	for i := range all {
		all[i].Lane = s.newestName(all[i].Lane)
	}
	slices.SortFunc(all, compareLosses)
	var joined []Loss
	for _, loss := range all {
		if n := len(joined) - 1; n >= 0 && joined[n].Lane == loss.Lane && joined[n].Reason == loss.Reason && loss.First <= joined[n].Last+1 {
			joined[n].Last = max(joined[n].Last, loss.Last)
			joined[n].Written = max(joined[n].Written, loss.Written)
			continue
		}
		joined = append(joined, loss)
	}
	return joined
}

func compareLosses(a, b Loss) int {
	return cmp.Or(compareLanes(a.Lane, b.Lane), cmp.Compare(a.First, b.First), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Last, b.Last))
}

func compareLanes(a, b Lane) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition),
		slices.Compare(a.TopicID[:], b.TopicID[:]), cmp.Compare(a.Target, b.Target), slices.Compare(a.TargetID[:], b.TargetID[:]))
}

// Describe says in a sentence what happened, and what kferry did about it.
func (r Reason) Describe() string {
	switch r {
	case Deleted:
		return "gap: the source deleted records before they were copied"
	case Skipped:
		return "gap: records were skipped on request"
	case Refused:
		return "gap: the target refused a record, and errors.tolerance is all"
	case Stranded:
		return "records that a failover stranded are not copied over newer ones; 'kferry stranded' says what became of each"
	case SourceTruncated:
		return "the source lost records that had been copied; the copies stay, and what takes their offsets is copied too"
	case SourceRecreated:
		return "the source topic was re-created; the new one is copied from its start"
	case TargetTruncated:
		return "the target lost copies that it had acknowledged; they are copied again"
	case TargetRecreated:
		return "the target topic was re-created; it is filled again from the source's start"
	case Duplicated:
		return "the target holds some records twice, at these of its offsets and at others"
	case PossiblyDuplicated:
		return "a log changed before the lane's position was on record, so the records at these target offsets may be copied again"
	default:
		return string(r)
	}
}
