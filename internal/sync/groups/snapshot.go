// Package groups carries consumer groups' positions from a flow's source to its target: it writes
// checkpoints in MirrorMaker 2's format, and commits them for groups that are idle on the target.
package groups

import (
	"time"

	"github.com/kferry/kferry/internal/offsets/readiness"
)

// Snapshot is how a flow's groups stand. It does not change once it is handed out.
type Snapshot struct {
	Observed time.Time // when the source's groups were last read
	Groups   []Group   // by name
	Warnings []string
	// CheckpointLatencyMS is how long the latest checkpoints took from reading the offsets to their acknowledgement.
	CheckpointLatencyMS int64
	Checkpointed        time.Time // when that was
}

// State says whether a group's offsets are committed on the target. States appear in JSON, so they never change.
type State string

// The states of a group.
const (
	Synced         State = "synced"           // the target has its position, or a later one
	Checkpointed   State = "checkpointed"     // its position is stored for a failover, and not committed
	ActiveOnTarget State = "active-on-target" // it has members there, so it is left alone
	Waiting        State = "waiting"          // a topic that it reads has not been copied yet
	Failing        State = "failing"          // it could not be read, translated or committed
	LeftOut        State = "left-out"         // the flow's lists do not pass it
)

// Group is one group of the source.
type Group struct {
	Facts    readiness.Group
	State    State
	Reason   string // why it is not synced
	Notes    []string
	Observed time.Time // when its positions were last known to be current
	Lag      int64     // offsets from its positions to the target's log ends

	cause error // why it could not be checkpointed
}
