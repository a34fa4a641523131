//go:build kafka

package compaction_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/test/batches"
	"github.com/kferry/kferry/test/harness"
)

// missTombstone leaves the copy with kept=1 and deleted=1, the source with only the first, and no worker.
func (b *table) missTombstone() {
	b.write("kept=1", "deleted=1")
	worker := b.start()
	b.WaitCopy(b.t, b.topic)
	worker.Stop(b.t)
	b.write("deleted")
	b.clean("deleted")
}

func TestKillDuringARepairOfMoreKeysThanMemoryHolds(t *testing.T) {
	const keys = 30_000
	b := newTable(t, newFlow(t))
	b.file = b.File(t, "kferry.memory.bytes=1048576")
	var values, deleted, want []string
	for i := range keys {
		values = append(values, fmt.Sprintf("deleted-%d=1", i), fmt.Sprintf("kept-%d=1", i))
		deleted, want = append(deleted, fmt.Sprint("deleted-", i)), append(want, fmt.Sprintf("kept-%d=1", i))
	}
	b.write(values...)
	worker := b.start()
	b.Target.WaitSize(t, b.Remote(b.topic), 2*keys)
	worker.Stop(t)
	b.write(deleted...)
	b.cleanUntil(func(r *kgo.Record) bool { return strings.HasPrefix(string(r.Key), "deleted-") })
	// A fetch reads one segment. With ten new ones a second, each pass on a busy machine would be slower than the last.
	b.Source.SetTopicConfig(t, b.topic, "segment.ms", "86400000")

	// Keys come back on the source all through both attempts, and the lane copies them meanwhile.
	recreate := func() {
		entry := deleted[len(want)-keys] + "=2"
		b.write(entry)
		want = append(want, entry)
	}
	worker = b.start()
	harness.Until(t, "the first tombstones", func() bool {
		recreate()
		return b.Target.Size(t, b.Remote(b.topic)) > 2*keys+keys/20
	})
	worker.Kill()
	t.Logf("killed after %d tombstones", len(b.tombstones()))

	worker = b.start()
	harness.Until(t, "the repair", func() bool {
		recreate()
		return len(worker.Events(harness.Event{"msg": "deleted keys repaired"})) > 0
	})
	b.waitValues(want...)
	b.waitRepaired(want...)
	if passes := worker.WaitEvent(t, harness.Event{"msg": "deleted keys repaired"})["passes"]; passes == "1" {
		t.Error("one pass held all keys")
	}
	harness.Verify(t, b.file)
}

func TestLateTombstoneIsFencedByTheNextValueOfItsKey(t *testing.T) {
	b := newTable(t, newFlow(t))
	b.missTombstone()
	b.start()
	b.waitRepaired("kept=1")
	b.write("deleted=2")
	b.waitValues("kept=1", "deleted=2")

	copies := b.copies()
	tombstone := copies[slices.IndexFunc(copies, func(r *kgo.Record) bool { return r.Value == nil })]
	stamp := batch.Stamp{Producer: tombstone.ProducerID, Epoch: tombstone.ProducerEpoch, Sequence: 1}
	late := batches.Build(batches.Spec{LeaderEpoch: -1, Stamp: stamp}, []batch.Record{{Key: tombstone.Key, Timestamp: time.Now().UnixMilli()}})
	req := kmsg.NewPtrProduceRequest()
	req.Acks, req.TimeoutMillis = -1, 5000
	req.Topics = []kmsg.ProduceRequestTopic{{Topic: b.Remote(b.topic), TopicID: b.copyID(), Partitions: []kmsg.ProduceRequestTopicPartition{{Records: late}}}}
	resp, err := req.RequestWith(t.Context(), b.Target.Client.Broker(int(b.Target.Brokers[0].ID)))
	harness.Check(t, err)
	if err := kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode); !errors.Is(err, kerr.InvalidProducerEpoch) {
		t.Errorf("a further batch of the repair got %v", err)
	}
}

func (b *table) copyID() [16]byte {
	topics, err := b.Target.Admin.ListTopics(b.t.Context(), b.Remote(b.topic))
	harness.Check(b.t, err)
	return topics[b.Remote(b.topic)].ID
}

// hasTombstone matches a request that deletes the key "deleted".
func hasTombstone(req *kmsg.ProduceRequest) (found bool) {
	var packer batch.Packer
	for _, topic := range req.Topics {
		if first, _, _ := batch.Next(topic.Partitions[0].Records); first != nil {
			_ = packer.Records(first, func(r batch.Record) bool {
				found = found || string(r.Key) == "deleted" && r.Value == nil
				return true
			})
		}
	}
	return found
}

func TestRecordThatSlipsInBeforeATombstoneIsPutBack(t *testing.T) {
	b := newTable(t, newFlowToFake(t))
	b.missTombstone()
	held := harness.Hold(t, b.Target, hasTombstone)
	b.start()
	held.Wait(t)
	b.writeOnTarget("deleted=theirs")
	held.Release()
	b.waitRepaired("kept=1", "deleted=theirs")
	requireEqual(t, "tombstones", b.tombstones(), "deleted")
}

func TestRecordThatSlipsInIsPutBackByTheNextWorker(t *testing.T) {
	b := newTable(t, newFlowToFake(t))
	b.missTombstone()
	held := harness.Hold(t, b.Target, hasTombstone)
	worker := b.start()
	held.Wait(t)
	worker.Freeze()
	b.writeOnTarget("deleted=theirs")
	held.Release()
	b.waitValues("kept=1")
	worker.Kill()

	b.start()
	b.waitRepaired("kept=1", "deleted=theirs")
}

func TestKeyInAnOpenTransactionOnTheTargetWaitsForItsOutcome(t *testing.T) {
	b := newTable(t, newFlow(t))
	b.missTombstone()
	open := b.Target.Begin(t, records(b.Remote(b.topic), "deleted=never")...)
	worker := b.start()
	b.waitProblem(problem.Transaction, "cannot be repaired")
	worker.Stop(t)
	b.waitProblem(problem.DeletedKeys, b.Remote(b.topic)) // the journal alone says so
	for _, move := range []string{"switchover", "failover"} {
		plan := harness.Kferry(t, append([]string{move, "--config", b.file, "--dry-run", "--json"}, b.Flags()...)...)
		if !strings.Contains(plan.Stdout, "keys that were deleted from "+b.topic) {
			t.Errorf("%s says nothing of the repair: %+v", move, plan)
		}
	}

	b.start()
	open.Abort(t)
	b.waitRepaired("kept=1")
}

func TestRepairStaysOwedWhileTheCopyMayNotBeRead(t *testing.T) {
	b := newTable(t, newFlowToFake(t))
	b.missTombstone()
	denial := b.Target.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, TopicID: b.copyID(), Err: kerr.TopicAuthorizationFailed, Count: -1})
	b.start()
	b.waitProblem(problem.DeletedKeys, b.Remote(b.topic))
	b.waitProblem(problem.Denied, "cannot be repaired")
	size := b.Target.Size(t, b.Remote(b.topic))
	b.write("later=1")
	b.Target.WaitSize(t, b.Remote(b.topic), size+1)

	denial.Remove()
	b.waitRepaired("kept=1", "later=1")
}
