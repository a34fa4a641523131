// Package status is the one view of a flow that the command line, the API and the dashboard share.
//
// Each worker measures its own lanes once a second and publishes a summary on the target (workers_topic.go).
// Whoever wants the whole flow reads all the summaries, measures the lanes that nobody reports, and
// puts them together (assemble.go). A Monitor does that inside a worker, and an Inspector without one.
package status

import (
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

// State is what a lane is doing. A topic or a flow has the most pressing state among its lanes.
type State string

// The states. They appear in JSON and in metric labels, so they never change.
const (
	Blocked  State = "blocked"
	Stopped  State = "stopped" // no worker has the lane
	Starting State = "starting"
	Padding  State = "padding" // it uses up offsets, to keep them identical
	Copying  State = "copying"
	Paused   State = "paused"
	Idle     State = "idle"
)

// States lists the states, the most pressing first.
func States() []State { return []State{Blocked, Stopped, Starting, Padding, Copying, Paused, Idle} }

// Report is what `kferry status --json` prints.
type Report struct {
	Time  time.Time `json:"time"`
	Flows []Flow    `json:"flows" nullable:"false"`
}

// Healthy reports whether every flow is.
func (r Report) Healthy() bool {
	for _, flow := range r.Flows {
		if !flow.Healthy {
			return false
		}
	}
	return true
}

// Progress is how a lane, a topic or a flow is getting on.
type Progress struct {
	State       State   `json:"state" enum:"blocked,stopped,starting,padding,copying,paused,idle"`
	LagRecords  int64   `json:"lag_records" doc:"Source records that have not been copied"`
	HeldRecords int64   `json:"held_records" doc:"Those of them that are in or behind an open transaction"`
	LagSeconds  float64 `json:"lag_seconds" doc:"How long the oldest of them has waited"`
	LagKnown    bool    `json:"lag_known" doc:"False while the source cannot be asked: the lag in records is then the last one known"`

	CatchUpSeconds   *float64 `json:"catch_up_seconds" doc:"Until the lag is gone at the present pace; null if it is not shrinking"`
	RetentionSeconds *float64 `json:"retention_seconds" doc:"Until the source may delete a record that still waits; null if none is at risk"`

	PaddingOffsets int64    `json:"padding_offsets,omitempty" doc:"That have to be used up before copying goes on"`
	PaddingSeconds *float64 `json:"padding_seconds,omitempty" doc:"Until that is done at the present pace"`

	RecordRate float64 `json:"record_rate" doc:"Records copied per second"`
	ByteRate   float64 `json:"byte_rate" doc:"Bytes written to the target per second, as compressed"`
}

// Overview is a flow without its long lists.
type Overview struct {
	Source  string `json:"source"`
	Target  string `json:"target"`
	Healthy bool   `json:"healthy" doc:"It has a worker and no problem"`
	Progress

	LatencyMillis        *float64 `json:"latency_ms" doc:"Mean time from a record's timestamp until the target has it; null if none was copied"`
	CheckpointAgeSeconds *float64 `json:"checkpoint_age_seconds" doc:"Since the leader last found every checkpoint up to date; null without groups"`

	TopicCount  int           `json:"topic_count"`
	LaneStates  map[State]int `json:"lane_states" doc:"How many lanes are in each state"`
	LostRecords int64         `json:"lost_records" doc:"Source offsets in gaps"`
	ByteLimit   int64         `json:"limit_bytes_per_second" doc:"Set by 'kferry limit'; 0 is none"`

	Schemas *journal.SchemaCounts `json:"schemas,omitempty" doc:"What the target's registry has to have and lacks, as the leader last found"`

	Move     readiness.Standing `json:"move" doc:"The verdict on moving all of the flow's applications now"`
	Problems []Finding          `json:"problems" nullable:"false"`
	Warnings []Finding          `json:"warnings" nullable:"false"`
	Workers  []Worker           `json:"workers" nullable:"false"`
}

// Name is "A->B".
func (o Overview) Name() string { return o.Source + "->" + o.Target }

// Flow is all that is known of a flow.
type Flow struct {
	Overview
	Topics []Topic `json:"topics" nullable:"false" doc:"Blocked and stopped topics first, then by name"`
	Groups []Group `json:"groups" nullable:"false"`
	Gaps   []Gap   `json:"gaps" nullable:"false"`
	Events []Event `json:"events" nullable:"false" doc:"The newest gaps, truncations, re-created topics and repairs"`
}

// Topic is a source topic that the flow copies.
type Topic struct {
	Topic       string `json:"topic"`
	TargetTopic string `json:"target_topic"`
	Progress

	LatencyMillis *float64           `json:"latency_ms"`
	Partitions    int                `json:"partitions"`
	LaneStates    map[State]int      `json:"lane_states"`
	LostRecords   int64              `json:"lost_records"`
	Move          readiness.Standing `json:"move" doc:"The verdict on moving its producers now"`
	Lanes         []Lane             `json:"lanes,omitempty"`
}

// Lane is one partition of a topic.
type Lane struct {
	Partition int32 `json:"partition"`
	Progress

	Offset    *int64           `json:"offset" doc:"The next source offset to copy; null if that is not known yet"`
	EndOffset *int64           `json:"end_offset" doc:"The end of what can be read from the source"`
	Worker    string           `json:"worker,omitempty"`
	Since     time.Time        `json:"since,omitzero" doc:"When it became blocked or paused"`
	Problem   *problem.Problem `json:"problem,omitempty"`
	Warning   *problem.Problem `json:"warning,omitempty"`
}

// Finding is one cause, and all that it affects.
type Finding struct {
	Kind   problem.Kind `json:"kind"`
	Cause  string       `json:"cause"`
	Remedy string       `json:"remedy"`

	Jobs   []string  `json:"jobs,omitempty" doc:"The jobs that fail on it"`
	Lanes  int       `json:"lanes,omitempty" doc:"How many lanes it affects"`
	Topics []string  `json:"topics,omitempty" doc:"The first few topics of those lanes"`
	Since  time.Time `json:"since,omitzero"`
}

// Worker is a `kferry run` process, as one flow sees it.
type Worker struct {
	ID         string    `json:"id"`
	Host       string    `json:"host"`
	Version    string    `json:"version"`
	ConfigHash string    `json:"config_hash"`
	Started    time.Time `json:"started"`
	Joined     bool      `json:"joined" doc:"It is a member of the flow's group"`
	Leader     bool      `json:"leader"`
	Outdated   bool      `json:"outdated" doc:"Another worker has a newer file that differs"`
	Lanes      int       `json:"lanes"`
	RecordRate float64   `json:"record_rate"`
	ByteRate   float64   `json:"byte_rate"`
	FileState
}

// FileState says whether a worker's file still holds the settings that are in force.
type FileState struct {
	Changed bool   `json:"file_changed" doc:"Its file has changed since it read it"`
	Refusal string `json:"file_refusal,omitempty" doc:"Why it has refused the changed file"`
}

// Group is a group of the source, and the verdict on moving it now.
type Group struct {
	GroupSync
	readiness.Standing
}

// GroupSync is how far a group's offsets have been carried.
type GroupSync struct {
	Group        string    `json:"group"`
	State        string    `json:"state" enum:"synced,checkpointed,active-on-target,waiting,failing,left-out"`
	Notes        []string  `json:"notes,omitempty" doc:"Why it is not synced"`
	LagRecords   int64     `json:"lag_records" doc:"Records that it would have to read on the target"`
	Checkpointed time.Time `json:"checkpointed,omitzero" doc:"When its checkpoint was last found up to date"`
}

// Gap is a range of source offsets that will never reach the target.
type Gap struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	First     int64  `json:"first"`
	Last      int64  `json:"last"`
}

// Event is something that happened to a lane and is on record.
type Event struct {
	Time      time.Time `json:"time"`
	Reason    string    `json:"reason" enum:"deleted,skipped,refused,source-truncated,source-recreated,target-truncated,target-recreated,duplicated,possibly-duplicated,stranded,keys-repaired"`
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Message   string    `json:"message"`
}

// Names are a topic's names on both sides.
type Names struct {
	Topic       string `json:"topic"`
	TargetTopic string `json:"target_topic"`
}

// Copied is what one worker has copied of a topic, since it started or the topic was added.
type Copied struct {
	Topic      string
	Partitions map[int32]Totals
}

// Total adds the partitions up.
func (c Copied) Total() (sum Totals) {
	for _, totals := range c.Partitions {
		sum = sum.plus(totals)
	}
	return sum
}

// Totals only ever grow, also when a lane leaves and comes back.
type Totals struct {
	Records, Bytes int64
	Batches        int64   // with a timestamp
	LatencyMillis  float64 // summed over those
}

func (t Totals) plus(other Totals) Totals {
	return Totals{t.Records + other.Records, t.Bytes + other.Bytes, t.Batches + other.Batches, t.LatencyMillis + other.LatencyMillis}
}
