package readiness

import "slices"

// Level says what a finding means for a move. Levels and kinds appear in JSON, in metric labels and in
// --accept, so they never change.
type Level string

// The levels, the gravest first.
const (
	Blocker Level = "blocker" // moving now would skip records, corrupt state, or put a job at wrong offsets
	Gap     Level = "gap"     // it would leave an application unable to start, or a group behind
	Cost    Level = "cost"    // it would repeat records
)

// Kind names a finding.
type Kind string

// Blockers that can pass by themselves.
const (
	Members           Kind = "members"
	TargetMembers     Kind = "members-on-target"
	Commits           Kind = "commits"
	Producers         Kind = "producers"
	Transaction       Kind = "transaction"
	TargetTransaction Kind = "transaction-on-target"
	Copy              Kind = "copy"
	Schemas           Kind = "schemas"
	Error             Kind = "error"
)

// Blockers that last.
const (
	Missing    Kind = "missing"
	Partitions Kind = "partitions"
	State      Kind = "state"
	Stranded   Kind = "stranded"
	Offsets    Kind = "offsets"
	Unreadable Kind = "schema-conflict"
)

// Gaps.
const (
	Access     Kind = "access"
	Login      Kind = "login"
	LeftBehind Kind = "left-behind"
)

// Costs.
const (
	Reread  Kind = "reread"
	Recount Kind = "recount"
)

// Level returns the level of the kind's findings.
func (k Kind) Level() Level {
	switch k {
	case Access, Login, LeftBehind:
		return Gap
	case Reread, Recount:
		return Cost
	}
	return Blocker
}

// Passes reports whether waiting can end a finding of the kind.
func (k Kind) Passes() bool {
	return slices.Contains([]Kind{Members, TargetMembers, Commits, Producers, Transaction, TargetTransaction, Copy, Schemas, Error}, k)
}

// Acceptable lists the kinds that an operator may accept. No move can be made despite the other blockers.
func Acceptable() []Kind {
	return []Kind{Members, Commits, Producers, Transaction, TargetTransaction, Copy, Schemas, Missing, Partitions, State, Offsets, Unreadable, Access, Login, LeftBehind}
}

// Finding is one thing that stands against a move, or that it would cost.
type Finding struct {
	Level    Level  `json:"level" enum:"blocker,gap,cost"`
	Kind     Kind   `json:"kind"`
	Subject  string `json:"subject,omitempty" doc:"The group, the source topic or the principal that it is about"`
	Records  int64  `json:"records" doc:"That would be read again, skipped or stranded"`
	Cause    string `json:"cause"`
	Remedy   string `json:"remedy"`
	Routine  bool   `json:"routine,omitempty" doc:"It only says that an application is running, and ends when that stops"`
	Accepted bool   `json:"accepted,omitempty"`
	Expected bool   `json:"-"` // see Activity

	// It bears on these groups and source topics, and on the groups that read those topics.
	Groups []string `json:"-"`
	Topics []string `json:"-"`
}

// Stands reports whether the finding is a blocker or a gap that has not been accepted.
func (f Finding) Stands() bool { return f.Level != Cost && !f.Accepted }

// Blocks reports whether a switchover may not go ahead.
func (f Finding) Blocks() bool { return f.Level == Blocker && !f.Accepted }
