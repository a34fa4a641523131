package placement

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/offsets/translate"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/internal/record/mm2"
)

// detailHeader names the record header that holds a checkpoint's Detail. The key and the value are
// MirrorMaker 2's to the byte, and its readers do not look at headers.
const detailHeader = "kferry"

// Checkpoint is a group's position on one partition of the target.
type Checkpoint struct {
	mm2.Checkpoint
	Detail
	Written time.Time
	ByMM2   bool // so it has no Detail
}

// Detail is what kferry knows of a checkpoint beyond MirrorMaker 2's fields.
type Detail struct {
	SourceTopic string          `json:"source_topic,omitempty"`
	SourceID    topicid.ID      `json:"source_id,omitzero"`
	TargetID    topicid.ID      `json:"target_id,omitzero"`
	Doubt       translate.Doubt `json:"doubt,omitempty"`
	// Mark is the first unread copy that this flow wrote, if the topic has other writers. Their flows go by
	// it when they cannot reach this one's source.
	Mark *int64 `json:"mark,omitempty"`
	// Synced is what group sync may have committed last. It is written before the commit.
	Synced LastSync `json:"synced,omitzero"`
	// Until is when the group was last observed, if it no longer is. It is in Unix milliseconds.
	Until int64 `json:"until,omitempty"`

	Reread  int64 `json:"reread,omitempty"`  // records from the position on that the group has read
	Missing int64 `json:"missing,omitempty"` // unread records before it that the target lacks
	// Changes are the last times at which the group's offset changed while it had no members, in order and in
	// Unix milliseconds.
	Changes [3]int64  `json:"changes,omitzero"`
	Share   bool      `json:"share,omitempty"` // it is a share group's
	App     AppDetail `json:"app,omitzero"`
}

// AppDetail is set in the checkpoint of a Kafka Streams application that was held back until its state was copied.
type AppDetail struct {
	Matched  bool  `json:"matched"`
	StateEnd int64 `json:"state_end"` // the sum of the end offsets of its state's partitions at the time
	Latest   int64 `json:"latest"`    // its newest offset on the source
}

// LastSync tells group sync's commits from the group's own.
type LastSync struct {
	Offset int64 `json:"offset"`
	Before int64 `json:"before"` // a synced offset that is still in place if that commit failed, or None
	Own    int64 `json:"own"`    // what the group itself had committed last, or None
}

// Key names a checkpoint.
type Key struct {
	Group string
	Partition
}

// Key returns the checkpoint's name.
func (c Checkpoint) Key() Key { return Key{c.Group, Partition{c.Topic, c.Partition}} }

// Observed returns when the checkpoint was last known to be current, given when its flow last looked.
func (c Checkpoint) Observed(flow time.Time) time.Time {
	switch {
	case c.Until > 0:
		return time.UnixMilli(c.Until)
	case c.ByMM2 || flow.Before(c.Written):
		return c.Written
	}
	return flow
}

// ChangeTimes returns Changes as times.
func (c Checkpoint) ChangeTimes() (times []time.Time) {
	for _, millis := range c.Changes {
		if millis > 0 {
			times = append(times, time.UnixMilli(millis))
		}
	}
	return times
}

// Inexactness returns why the checkpoint may replay records, if it may.
func (c Checkpoint) Inexactness() translate.Doubt {
	if c.ByMM2 {
		return translate.ByMM2
	}
	return c.Doubt
}

// Describes reports whether the checkpoint can be about the present life of its topic.
func (c Checkpoint) Describes(id topicid.ID) bool { return c.ByMM2 || c.TargetID == id }

func (c Checkpoint) mark() int64 {
	if c.Mark != nil {
		return *c.Mark
	}
	return c.Downstream
}

// Record returns the checkpoint as it is stored.
func (c Checkpoint) Record() batch.Record {
	key, value := c.Encode()
	detail, _ := json.Marshal(c.Detail) // no field can fail
	return batch.Record{Timestamp: c.Written.UnixMilli(), Key: key, Value: value, Headers: []batch.Header{{Key: detailHeader, Value: detail}}}
}

// says reports whether two checkpoints would be stored alike, but for their times.
func (c Checkpoint) says(other Checkpoint) bool {
	same := c.mark() == other.mark()
	c.Mark, c.Written = other.Mark, other.Written
	return same && c == other
}

// Checkpoints are the last that a flow has stored for each group and partition.
type Checkpoints map[Key]Checkpoint

// Apply takes in a stored record. One that is no checkpoint is passed over.
func (all Checkpoints) Apply(r batch.Record) {
	decoded, err := mm2.DecodeCheckpoint(r.Key, r.Value)
	if err != nil {
		return
	}
	c := Checkpoint{Checkpoint: decoded, Written: time.UnixMilli(r.Timestamp)}
	at := slices.IndexFunc(r.Headers, func(h batch.Header) bool { return h.Key == detailHeader })
	if at < 0 || json.Unmarshal(r.Headers[at].Value, &c.Detail) != nil {
		c.Detail, c.ByMM2 = Detail{}, true
	}
	all[c.Key()] = c
}

// ByGroup returns the checkpoints of each group, by topic and partition.
func (all Checkpoints) ByGroup() map[string][]Checkpoint {
	groups := map[string][]Checkpoint{}
	for _, c := range all {
		groups[c.Group] = append(groups[c.Group], c)
	}
	for _, checkpoints := range groups {
		slices.SortFunc(checkpoints, func(a, b Checkpoint) int { return a.Key().Compare(b.Key().Partition) })
	}
	return groups
}
