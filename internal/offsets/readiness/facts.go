// Package readiness gives the one verdict on moving a flow's applications to its target. Judge takes the facts
// and returns findings. The commands, the API, the metrics and the dashboard print those, and work out none of
// their own, so they differ only in how fresh their facts are.
//
// The package is pure. Facts are JSON because a flow's leader passes its share to the other workers.
package readiness

import "github.com/kferry/kferry/internal/base/problem"

// Facts are all that a verdict is made from.
type Facts struct {
	Source   string `json:"-"`
	Target   string `json:"-"`
	Flags    string `json:"-"` // select the flow in a command
	Move     Move   `json:"-"`
	Accepted []Kind `json:"-"`

	Topics     []Topic     `json:"topics,omitempty"`
	Groups     []Group     `json:"groups,omitempty"`
	Shortfalls []Shortfall `json:"shortfalls,omitempty"`
	Errors     []string    `json:"errors,omitempty"` // why some of the facts may be missing
	// Remembered are findings on schemas, and gaps that a worker found while it could still ask the source.
	Remembered []Finding `json:"-"`
}

// Move is the kind of move that is judged.
type Move int

// The kinds of move.
const (
	Switchover    Move = iota
	ConsumersOnly      // producers stay on the source
	Failover           // the source is gone, so nothing can be waited for
)

// Topic is a source topic and its copy.
type Topic struct {
	Name   string `json:"name"`
	Target string `json:"target"`

	Uncopied   int64     `json:"-"` // records
	Doubtful   int64     `json:"-"` // further offsets that were not copied, and that may be records
	Unsure     bool      `json:"-"` // the source cannot be asked, so more may wait
	KeepingUp  bool      `json:"-"` // what is not copied is only on its way
	Paused     bool      `json:"-"`
	IsState    bool      `json:"-"` // of an application that moves, so it has to drain even if other producers stay
	Writes     *Activity `json:"-"` // nil if its producers have stopped
	OwesRepair bool      `json:"-"`
	Err        string    `json:"-"`

	// For a topic with identical offsets: its copy has yet to be padded to its source's end; and where they differ.
	Unpadded bool             `json:"-"`
	Drift    *problem.Problem `json:"-"`

	// A partition with an open transaction on the source, and one whose transaction does not end on the target.
	Transaction       *int32 `json:"-"`
	TargetTransaction *int32 `json:"target_transaction,omitempty"`

	// The counts are set if producers would write to the copy.
	Partitions       int32 `json:"partitions,omitempty"`
	TargetPartitions int32 `json:"target_partitions,omitempty"`
}

// Group is a consumer group or a share group of the source.
type Group struct {
	Name    string `json:"name"`
	LeftOut string `json:"left_out,omitempty"` // how to include it, if the flow leaves it out

	Members bool      `json:"members,omitempty"` // on the source
	Commits *Activity `json:"commits,omitempty"` // set if it commits there without members
	// TargetMembers says that it has members on the target, where its offsets would have to change.
	TargetMembers bool   `json:"target_members,omitempty"`
	Unobserved    bool   `json:"unobserved,omitempty"` // its positions are stored ones, which nothing keeps current
	Err           string `json:"err,omitempty"`
	Unsupported   string `json:"unsupported,omitempty"` // why the target cannot take it, or its configs

	Readings []Reading `json:"readings,omitempty"`
	App      *App      `json:"app,omitempty"`
}

// Reading is how a group stands on all the partitions of one topic.
type Reading struct {
	Topic      string `json:"topic"`
	Target     string `json:"target"`
	NoPosition bool   `json:"no_position,omitempty"` // on some partition that it reads
	Ahead      bool   `json:"ahead,omitempty"`       // it has read records that have not been copied
	Reread     int64  `json:"reread,omitempty"`      // records after its position that it has read
	Missing    int64  `json:"missing,omitempty"`     // records that it has not read, and that the copy lacks for good
	Doubt      string `json:"doubt,omitempty"`       // why it may read more again
	Err        string `json:"err,omitempty"`
}

// App is what a group has that is a Kafka Streams application.
type App struct {
	State []StateTopic `json:"state"`
	// Recount is how many records its state may hold already, and would take in again after a failover.
	Recount int64 `json:"recount,omitempty"`
	// Unmatched says that its checkpoint was taken with no regard for its state.
	Unmatched bool `json:"unmatched,omitempty"`
	// Unreplayed are records that it had processed on the target before a failover, and has not since.
	Unreplayed int64 `json:"unreplayed,omitempty"`
	// Diverged says that it has gone on on the source after a failover, since when its state is not copied.
	Diverged bool `json:"diverged,omitempty"`
	Split    bool `json:"-"` // only some of its topics are to move
}

// StateTopic is a changelog or a repartition topic.
type StateTopic struct {
	Name   string `json:"name"`
	Target string `json:"target,omitempty"` // empty if it is not copied
}

// Shortfall is what the target lacks for one principal.
type Shortfall struct {
	Principal string `json:"principal"` // empty if the rights could not be compared
	Rights    int    `json:"rights,omitempty"`
	Example   string `json:"example,omitempty"` // one of them, or why they could not be compared
	Login     string `json:"login,omitempty"`   // a SCRAM mechanism for which it has no password
	// The groups and the source topics on which it has some right.
	Groups []string `json:"groups,omitempty"`
	Topics []string `json:"topics,omitempty"`
}
