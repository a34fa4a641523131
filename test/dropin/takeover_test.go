package dropin_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/internal/record/mm2"
	"github.com/kferry/kferry/test/harness"
)

const offsetsPartitions = 5

func offsetsTopic(f *harness.Flow) string { return "mm2-offsets." + f.SourceAlias + ".internal" }

// withMM2 gives a flow the offsets topic that MirrorMaker 2 leaves behind.
func withMM2(t *testing.T, f *harness.Flow) *harness.Flow {
	t.Helper()
	f.Target.CreateTopic(t, offsetsTopic(f), offsetsPartitions, "cleanup.policy=compact")
	return f
}

func offsetRecord(f *harness.Flow, topic string, partition int32, last int64) *kgo.Record {
	key := fmt.Appendf(nil, `["MirrorSourceConnector",{"cluster":%q,"partition":%d,"topic":%q}]`, f.SourceAlias, partition, topic)
	return &kgo.Record{Topic: offsetsTopic(f), Partition: mm2.KeyPartition(key, offsetsPartitions), Key: key, Value: fmt.Appendf(nil, `{"offset":%d}`, last)}
}

// storedOffset returns the value that MirrorMaker 2 would find for a partition.
func storedOffset(t *testing.T, f *harness.Flow, topic string, partition int32) (value string) {
	t.Helper()
	want := offsetRecord(f, topic, partition, 0)
	for _, r := range f.Target.ReadPartition(t, want.Topic, want.Partition, harness.Uncommitted) {
		if string(r.Key) == string(want.Key) {
			value = string(r.Value)
		}
	}
	return value
}

func requireStored(t *testing.T, f *harness.Flow, topic string, partition int32, last int64) {
	t.Helper()
	if got, want := storedOffset(t, f, topic, partition), fmt.Sprintf(`{"offset":%d}`, last); got != want {
		t.Fatalf("MirrorMaker 2 would find %q for partition %d, want %s", got, partition, want)
	}
}

// copyAsMM2 copies source records of one partition, and stores the offset of the last.
func copyAsMM2(t *testing.T, f *harness.Flow, records []*kgo.Record) {
	t.Helper()
	var copies []*kgo.Record
	for _, r := range records {
		copies = append(copies, &kgo.Record{Topic: f.Remote(r.Topic), Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp})
	}
	last := records[len(records)-1]
	f.Target.Produce(t, append(copies, offsetRecord(f, last.Topic, last.Partition, last.Offset))...)
}

// joinAsMM2 puts a member in MirrorMaker 2's group until leave is called.
func joinAsMM2(t *testing.T, f *harness.Flow) (leave func()) {
	t.Helper()
	group := f.SourceAlias + "-mm2"
	member := f.Target.NewClient(t, kgo.ConsumerGroup(group), kgo.ConsumeTopics(offsetsTopic(f)), kgo.DisableAutoCommit())
	harness.Until(t, "a member in "+group, func() bool {
		_, generation := member.GroupMetadata()
		return generation > 0
	})
	return member.LeaveGroup
}

func TestTakesOverOnceMM2HasStopped(t *testing.T) {
	f := withMM2(t, fakeFlow(t))
	topic := f.Topic(t, "orders", 2)
	f.Target.CreateTopic(t, f.Remote(topic), 2)
	records := write(t, f.Source, topic, 0, 30)
	write(t, f.Source, topic, 1, 5)
	leave := joinAsMM2(t, f)
	copyAsMM2(t, f, records[:10])

	worker := f.Start(t)
	worker.WaitEvent(t, harness.Event{"state": "blocked", "kind": "takeover", "topic": topic})
	copyAsMM2(t, f, records[10:20])
	leave()
	f.WaitCopy(t, topic)
}

func TestStepsAsideForMM2(t *testing.T) {
	f := withMM2(t, fakeFlow(t))
	topic := f.Topic(t, "orders", 1)
	write(t, f.Source, topic, 0, 10)
	worker := f.Start(t)
	f.WaitCopy(t, topic)

	leave := joinAsMM2(t, f)
	worker.WaitEvent(t, harness.Event{"level": "ERROR", "group": f.SourceAlias + "-mm2"})
	worker.WaitEvent(t, harness.Event{"state": "blocked", "kind": "takeover", "topic": topic})
	copyAsMM2(t, f, write(t, f.Source, topic, 0, 10))
	leave()
	write(t, f.Source, topic, 0, 10)
	f.WaitCopy(t, topic)
}

func TestOnlyCommittedOffsetsCount(t *testing.T) { checkTransactionalOffsets(t, fakeFlow(t)) }

func checkTransactionalOffsets(t *testing.T, f *harness.Flow) {
	topic := withMM2(t, f).Topic(t, "orders", 1)
	f.Target.CreateTopic(t, f.Remote(topic), 1)
	records := write(t, f.Source, topic, 0, 30)
	copyAsMM2(t, f, records[:10])
	open := f.Target.Begin(t, offsetRecord(f, topic, 0, 19))

	f.Start(t).WaitLog(t, "left a transaction open")
	open.Abort(t)
	f.WaitCopy(t, topic)
}

// A lane that is behind must not jump to an offset that MirrorMaker 2 stored for another topic of that name.
func TestOffsetsOfAReplacedTopicNeverSkipRecords(t *testing.T) {
	for name, replace := range map[string]func(*testing.T, *harness.Flow, string){
		"before the takeover": func(t *testing.T, f *harness.Flow, topic string) {
			f.Target.Produce(t, offsetRecord(f, topic, 0, 19))
		},
		"after the takeover": func(t *testing.T, f *harness.Flow, topic string) {
			copyAsMM2(t, f, write(t, f.Source, topic, 0, 20))
			worker := f.Start(t, quickSession(f))
			write(t, f.Source, topic, 0, 1)
			f.WaitCopy(t, topic)
			worker.Kill()
			f.Source.DeleteTopic(t, topic)
			f.Source.CreateTopic(t, topic, 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := withMM2(t, fakeFlow(t))
			topic := f.Topic(t, "orders", 1)
			f.Target.CreateTopic(t, f.Remote(topic), 1)
			replace(t, f, topic)
			old := f.Target.Size(t, f.Remote(topic))

			records := write(t, f.Source, topic, 0, 5)
			worker := f.Start(t, quickSession(f))
			f.Target.WaitSize(t, f.Remote(topic), old+5)
			worker.Kill()
			records = append(records, write(t, f.Source, topic, 0, 30)...)
			f.Start(t, quickSession(f))
			f.Target.WaitSize(t, f.Remote(topic), old+35)
			harness.Check(t, harness.ComparePartition(records, f.Target.ReadPartition(t, f.Remote(topic), 0, harness.Uncommitted)[old:]))
		})
	}
}
