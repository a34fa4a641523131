package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/kferry/kferry/internal/record/mm2"
)

// MetaTopic lists, on each target, the topics that its flows copy.
const MetaTopic = "srm-meta.internal"

// ownTopicPrefix starts the name of every journal and every workers' topic.
const ownTopicPrefix = "mm2-kferry"

// Flow is the effective settings for copying from one cluster to another.
type Flow struct {
	Source, Target           string // aliases in `clusters`
	SourceAlias, TargetAlias string // after alias overrides: these go in topic names and MM2's records

	Consumer, SourceAdmin, Producer, TargetAdmin Client `json:"-"`

	Topics, Groups Filter
	Priority       Filter  // the source topics that go first
	Purged         Filter  // the source topics whose log start the copy follows
	Offsets        Offsets `json:",omitzero"`
	Schemas        Schemas `json:",omitzero"`
	Policy         mm2.Policy
	Renames        []Rename          // the first that matches replaces the policy's name
	Transforms     []Transform       `json:",omitempty"`
	MoreConnectors []SourceConnector `json:",omitempty"` // after the first, whose settings are the flow's own
	CopyHeartbeats bool              // heartbeat topics bypass the filters
	Before4        bool              // the file is for a MirrorMaker 2 before 4.0, which takes more names for internal

	ReadCommitted bool
	Start         Start
	Compression   string // "" keeps each batch's codec; else none, gzip, snappy, lz4 or zstd
	SkipRefused   bool   // errors.tolerance=all

	SessionTimeout, HeartbeatInterval time.Duration // of the workers' group

	// The factors of new topics: copies, heartbeats, checkpoints, and MM2's offsets and kferry's own.
	ReplicationFactor, HeartbeatsFactor, CheckpointsFactor, OffsetStorageFactor Factor

	RefreshTopics, RefreshGroups, SyncTopicConfigs, SyncTopicACLs Job
	EmitHeartbeats, EmitCheckpoints, SyncGroupOffsets             Job
	// GroupSyncAsked is sync.group.offsets.enabled as written. SyncGroupOffsets needs checkpoints too.
	GroupSyncAsked bool

	TopicConfigs      Filter // the names of the topic configs to copy
	UseSourceDefaults bool   // the file says use.defaults.from=source
	UseTargetDefaults bool   // the file says use.defaults.from=target

	MM2            MM2
	AddFlowContext bool // client ids start with Name()+"|", and so must the log's context

	Settings []Setting `json:"-"` // for people: every value above, and where it comes from

	reverse *Flow // the flow that runs the other way, if this one renames topics or keeps their names
}

// MM2 is where MirrorMaker 2 keeps the state of a flow, for takeover and handback.
type MM2 struct {
	Group     string // its workers' group, on the target
	Connector string // the first source connector's name, in offset keys

	OffsetsTopic      string // the workers' offsets topic, on the target
	OffsetsPartitions int32  // of a new offsets topic; -1 is the broker's default
	// ConnectorOffsetsTopic, if set, is read before OffsetsTopic and wins.
	ConnectorOffsetsTopic string

	SegmentBytes    int64 // of the offsets topic
	SegmentBytesSet bool  // by the user, so it applies to the journal too

	OffsetSyncsTopic    string
	OffsetSyncsOnTarget bool
}

// Factor is a replication factor; -1 is the broker's default. One that is not explicit may shrink to
// the number of brokers.
type Factor struct {
	N        int16
	Explicit bool
}

// Job is a periodic task.
type Job struct {
	Enabled  bool
	Interval time.Duration
}

// Start is where a partition with no stored position starts. The zero value is the earliest offset.
type Start struct {
	Latest bool
	Time   time.Time
	Ago    time.Duration `json:",omitempty"`
}

// Name is "A->B".
func (f *Flow) Name() string { return f.Source + "->" + f.Target }

// JournalTopic holds the flow's state, on the target.
func (f *Flow) JournalTopic() string { return ownTopicPrefix + "." + f.Source + ".internal" }

// JournalSource returns the source alias of the flow that a topic is the journal of, if it is one.
func JournalSource(topic string) (alias string, ok bool) {
	alias, prefixed := strings.CutPrefix(topic, ownTopicPrefix+".")
	alias, suffixed := strings.CutSuffix(alias, ".internal")
	return alias, prefixed && suffixed
}

// WorkersTopic holds the workers' summaries, on the target.
func (f *Flow) WorkersTopic() string { return ownTopicPrefix + "-workers." + f.Source + ".internal" }

// WorkerGroup is the group, on the target, that the flow's workers join.
func (f *Flow) WorkerGroup() string { return workerGroupPrefix + f.Source }

// CheckpointsTopic holds the flow's checkpoints, on the target.
func (f *Flow) CheckpointsTopic() string { return f.Policy.CheckpointsTopic(f.SourceAlias) }

// OwnPrefixedTopics are those on the target that have the source's prefix though nothing need be copied into them. Each
// is under the name that its original would have.
func (f *Flow) OwnPrefixedTopics() map[string]string {
	return map[string]string{
		mm2.HeartbeatsTopic: f.Policy.RemoteTopic(f.SourceAlias, mm2.HeartbeatsTopic),
		strings.TrimPrefix(f.CheckpointsTopic(), f.SourceAlias): f.CheckpointsTopic(),
	}
}

// Hash identifies what the flow does. It leaves out how clusters are reached, which holds secrets and
// may rightly differ between workers.
func (f *Flow) Hash() string {
	text, _ := json.Marshal(f) // no field can fail: a start time is checked to be in range
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:6])
}

// Sets reports whether the file gives a key a value, where it could have left the default.
func (f *Flow) Sets(key string) bool {
	return slices.ContainsFunc(f.Settings, func(s Setting) bool { return s.Key == key && s.From != "" })
}
