package harness

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Flow is a flow with aliases and topics of its own, so that tests can share its clusters.
type Flow struct {
	Source, Target           *Cluster
	SourceAlias, TargetAlias string
	Prefix                   string // begins the name of every topic that the flow copies
	SameName                 bool   // copy under IdentityReplicationPolicy
}

// NewFlow names a flow between two clusters.
func NewFlow(source, target *Cluster) *Flow {
	id := Unique("")
	return &Flow{Source: source, Target: target, SourceAlias: "A" + id, TargetAlias: "B" + id, Prefix: id + "-"}
}

// Reversed returns the flow that runs the other way, over the same names.
func (f *Flow) Reversed() *Flow {
	back := *f
	back.Source, back.Target, back.SourceAlias, back.TargetAlias = f.Target, f.Source, f.TargetAlias, f.SourceAlias
	return &back
}

// Name returns "source->target".
func (f *Flow) Name() string { return f.SourceAlias + "->" + f.TargetAlias }

// Flags returns the --source and --target flags that select the flow.
func (f *Flow) Flags() []string {
	return []string{"--source", f.SourceAlias, "--target", f.TargetAlias}
}

// Topic creates a source topic that the flow copies, and returns its full name.
func (f *Flow) Topic(t T, name string, partitions int, configs ...string) string {
	t.Helper()
	f.Source.CreateTopic(t, f.Prefix+name, partitions, configs...)
	return f.Prefix + name
}

// Remote returns the name of a source topic's copy.
func (f *Flow) Remote(topic string) string {
	if f.SameName {
		return topic
	}
	return f.SourceAlias + "." + topic
}

// Settings returns the lines of a properties file that concern this flow alone: all but `clusters`.
func (f *Flow) Settings() []string {
	lines := slices.Concat(f.Source.Connection(f.SourceAlias), f.Target.Connection(f.TargetAlias), []string{
		f.Name() + ".enabled=true",
		f.Name() + ".topics=" + f.Prefix + ".*",
		f.Name() + ".groups=" + f.Prefix + ".*",
	})
	if f.Source.shared {
		// Heartbeats bypass the filters, so the flow's lanes would depend on which tests ran before.
		lines = append(lines, f.Name()+".heartbeats.replication.enabled=false")
	}
	if f.SameName {
		lines = append(lines, f.Name()+".replication.policy.class=org.apache.kafka.connect.mirror.IdentityReplicationPolicy")
	}
	return lines
}

// File writes a properties file that both kferry and MirrorMaker 2 can run. Extra lines win.
func (f *Flow) File(t T, extra ...string) string {
	t.Helper()
	lines := []string{"clusters=" + f.SourceAlias + "," + f.TargetAlias}
	for _, key := range []string{"", "heartbeats.topic.", "checkpoints.topic.", "offset.storage."} {
		lines = append(lines, fmt.Sprintf("%sreplication.factor=%d", key, min(len(f.Target.Brokers), 3)))
	}
	for _, key := range []string{"offset-syncs.topic.", "config.storage.", "status.storage."} {
		lines = append(lines, key+"replication.factor=1")
	}
	return WriteFile(t, "mm2.properties", slices.Concat(lines, f.Settings(), extra)...)
}

// Start starts a worker on File(extra...).
func (f *Flow) Start(t T, extra ...string) *Worker {
	t.Helper()
	return StartWorker(t, f.File(t, extra...))
}

// WaitCopy waits until the copy of each topic has caught up. It then requires that a read_uncommitted
// consumer of the target sees exactly the source's committed records. Nothing may be writing to the
// source topics, or compacting their copies.
func (f *Flow) WaitCopy(t T, topics ...string) {
	t.Helper()
	for _, topic := range topics {
		f.Target.WaitRecords(t, f.Remote(topic), f.Source.Read(t, topic, Committed))
	}
}

// WaitRecords waits until a topic is as long as want, then requires that it holds exactly that.
func (c *Cluster) WaitRecords(t T, topic string, want [][]*kgo.Record) {
	t.Helper()
	long := func() error {
		ends := c.EndOffsets(t, topic)
		for partition, records := range want {
			if partition >= len(ends) || ends[partition] < int64(len(records)) {
				return fmt.Errorf("partition %d should have %d records; the end offsets are %v", partition, len(records), ends)
			}
		}
		return nil
	}
	// A copy that stays short fails on the comparison, which says more than its length.
	_ = poll(Patience, long)
	if err := Compare(want, c.Read(t, topic, Uncommitted)); err != nil {
		t.Fatalf("%s: %v", topic, err)
	}
}

// JournalKeys returns the keys that the flow's journal will have once it is compacted.
func (f *Flow) JournalKeys(t T) []string {
	t.Helper()
	live := map[string]bool{}
	for _, record := range f.Target.ReadPartition(t, "mm2-kferry."+f.SourceAlias+".internal", 0, Uncommitted) {
		if live[string(record.Key)] = true; record.Value == nil {
			delete(live, string(record.Key))
		}
	}
	return slices.Sorted(maps.Keys(live))
}
