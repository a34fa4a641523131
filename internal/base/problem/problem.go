// Package problem is how kferry says that something is wrong: a kind for scripts, and a cause and a
// remedy for people.
package problem

import (
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Kind classifies a problem. Kinds appear in JSON and in metric labels, so they never change.
type Kind string

// The kinds of problem.
const (
	Unreachable    Kind = "unreachable"        // a cluster or broker does not answer
	Login          Kind = "login"              // TLS or SASL failed
	Denied         Kind = "denied"             // an ACL is missing
	NoLeader       Kind = "no-leader"          // a partition has no usable leader
	UnderMinISR    Kind = "under-min-isr"      // the target cannot replicate a write
	AtMinISR       Kind = "at-min-isr"         // the target has no replica to spare; only ever a warning
	RecordTooLarge Kind = "record-too-large"   // one record is over the target's limit
	RecordRefused  Kind = "record-refused"     // the target refuses one record for its content
	CorruptBatch   Kind = "corrupt-batch"      // a source batch fails its checksum or cannot be read
	Topic          Kind = "topic"              // a topic is missing, or cannot be created or changed
	Journal        Kind = "journal"            // the journal cannot be used
	NeedsReset     Kind = "needs-reset"        // going on unasked could copy everything a second time
	Takeover       Kind = "takeover"           // MirrorMaker 2 is still running
	Config         Kind = "config"             // the settings cannot work
	NoWorker       Kind = "no-worker"          // no worker runs a flow, or has a lane
	Quota          Kind = "quota"              // a broker throttles kferry
	Transaction    Kind = "open-transaction"   // records wait behind a transaction that does not end
	CopyConfig     Kind = "copy-config"        // a copy keeps or accepts less than its source
	Access         Kind = "access"             // a copy's ACLs differ from what its source's call for
	DeletedKeys    Kind = "deleted-keys"       // a copy may hold keys that its source has deleted
	OldSide        Kind = "written-after-move" // the source takes records though its applications have moved
	Offsets        Kind = "offsets"            // a copy does not have its source's offsets, though it is meant to
	Schemas        Kind = "schemas"            // a registry cannot be asked, or cannot take a schema
	Other          Kind = "other"
)

// Problem is an error that says what to do about it.
type Problem struct {
	Kind   Kind   `json:"kind"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	Err    error  `json:"-"` // what went wrong underneath, if anything

	// Settling marks an answer that sound brokers give while they set up new partitions or a coordinator.
	// It is a fault only once it has lasted for SettleTime.
	Settling bool `json:"-"`
}

// SettleTime is how long busy brokers may take to set up what is new, behind hundreds of other partitions.
const SettleTime = time.Minute

func (p *Problem) Error() string { return p.Cause + "; " + p.Remedy }

func (p *Problem) Unwrap() error { return p.Err }

// From returns the problem that err is or wraps, or else describes err as one. It is nil for nil.
func From(err error) *Problem {
	if err == nil {
		return nil
	}
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	return &Problem{Kind: Other, Cause: err.Error(), Remedy: "if this lasts, look in the brokers' logs", Err: err}
}

// Is reports whether err is a problem of some kind.
func Is(err error, kind Kind) bool { return err != nil && From(err).Kind == kind }

// Printable escapes control characters, so that a name or a broker's message stays text on a terminal.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
