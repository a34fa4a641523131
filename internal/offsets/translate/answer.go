// Package translate turns a consumer's position on one cluster into its position on another. One rule
// holds throughout: never skip a record, and replay as little as one offset allows.
//
// A Lane translates across one lane, in either direction. It goes from an offset to a chain's sequence
// and on to the other offset: by arithmetic between journal points whose distances agree, and elsewhere
// by walking batch headers. Nodes, joined by lanes, apply the rule to a topic with several origins.
//
// The package decides only. It reaches the brokers through Partition, and has no clock or goroutines.
package translate

import "cmp"

// Answer is a position: the next offset to read.
type Answer struct {
	Offset int64
	Doubt  Doubt // empty if the answer is exact; otherwise it was rounded down

	// caughtUp says that no unread record lies ahead for now, so Offset is only the end of those read.
	caughtUp bool
}

// Exact reports whether the answer is known to replay no more than it must.
func (a Answer) Exact() bool { return a.Doubt == "" }

func (a Answer) doubting(doubt Doubt) Answer {
	a.Doubt = cmp.Or(a.Doubt, doubt)
	return a
}

// Doubt is why an answer may replay records. Doubts appear in JSON and in checkpoints, so they never change.
type Doubt string

// The doubts.
const (
	NotCopied    Doubt = "not-copied"
	NotWalked    Doubt = "not-walked"
	OutOfReach   Doubt = "out-of-reach"
	Vanished     Doubt = "vanished"
	Expired      Doubt = "expired"
	Repeated     Doubt = "repeated"
	Unrecorded   Doubt = "unrecorded"
	ByMM2        Doubt = "copied-by-mm2"
	NeverCopied  Doubt = "never-copied"
	Acknowledged Doubt = "acknowledged"
)

// Passing reports whether the same question may have a better answer later.
func (d Doubt) Passing() bool { return d == NotCopied || d == NotWalked || d == OutOfReach }

// Explain returns the doubt in words.
func (d Doubt) Explain() string {
	switch d {
	case NotCopied:
		return "the copy has not come this far"
	case NotWalked:
		return "it was taken from the journal, without reading the records around it"
	case OutOfReach:
		return "a cluster that fills the topic could not be asked"
	case Vanished:
		return "records near it have been compacted or deleted since they were copied"
	case Expired:
		return "the records from there on have been deleted, so this is the start of the log"
	case Repeated:
		return "these offsets were copied twice, as after the source lost records"
	case Unrecorded:
		return "the journal has no point for this stretch"
	case NeverCopied:
		return "the record there was never copied, so this is the first copy after it"
	case Acknowledged:
		return "a broker tells where a share group starts, but not which of the later records it has acknowledged"
	case ByMM2:
		return "MirrorMaker 2 copied this stretch, and its offset syncs are sparse"
	}
	return string(d)
}
