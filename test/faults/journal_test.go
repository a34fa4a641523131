package faults_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// waitAnnounced waits until srm-meta.internal, which outlives the journal, lists a topic.
func (tr trial) waitAnnounced(topic string) {
	tr.t.Helper()
	harness.Until(tr.t, "srm-meta.internal to list "+topic, func() bool {
		return slices.ContainsFunc(tr.Target.Read(tr.t, "srm-meta.internal", harness.Uncommitted)[0], func(r *kgo.Record) bool {
			return bytes.Contains(r.Value, []byte(topic))
		})
	})
}

func (tr trial) writeJournal(key string, value []byte) {
	tr.t.Helper()
	tr.Target.Produce(tr.t, &kgo.Record{Topic: tr.journal(), Key: []byte(key), Value: value})
}

// eitherWay runs a fault once under a running worker and once with none. around returns the worker that
// meets the fault.
func eitherWay(t *testing.T, test func(t *testing.T, around func(trial, *harness.Worker, func()) *harness.Worker)) {
	t.Parallel()
	t.Run("running", func(t *testing.T) {
		test(t, func(_ trial, worker *harness.Worker, fault func()) *harness.Worker {
			fault()
			return worker
		})
	})
	t.Run("stopped", func(t *testing.T) {
		test(t, func(tr trial, worker *harness.Worker, fault func()) *harness.Worker {
			worker.Stop(t)
			fault()
			return tr.start()
		})
	})
}

func TestDeletedJournalStopsTheFlowUntilItIsReset(t *testing.T) {
	eitherWay(t, func(t *testing.T, around func(trial, *harness.Worker, func()) *harness.Worker) {
		tr := calmTrial(t)
		topic, worker := tr.copied(2)
		tr.waitAnnounced(topic)
		worker = around(tr, worker, func() { tr.Target.DeleteTopic(t, tr.journal()) })
		tr.waitStop(worker, "was deleted while copies")

		// The stop outlasts the worker that found it, although that one has made a new journal.
		worker.Kill()
		tr.resetAsTold(tr.waitStop(tr.start(), "was deleted while copies"), topic)
	})
}

func TestEmptiedJournalStopsTheFlowUntilItIsReset(t *testing.T) {
	eitherWay(t, func(t *testing.T, around func(trial, *harness.Worker, func()) *harness.Worker) {
		tr := calmTrial(t)
		topic, worker := tr.copied(2)
		worker = around(tr, worker, func() {
			tr.Target.SetTopicConfig(t, tr.journal(), "cleanup.policy", "delete")
			tr.Target.DeleteRecords(t, tr.journal(), 0, tr.Target.Size(t, tr.journal()))
			tr.Target.SetTopicConfig(t, tr.journal(), "cleanup.policy", "compact")
		})
		tr.resetAsTold(tr.waitStop(worker, "has lost its records"), topic)
	})
}

func TestJournalThatRetentionCanReachIsReported(t *testing.T) {
	tr := calmTrial(t)
	topic, worker := tr.copied(1)
	tr.Target.SetTopicConfig(t, tr.journal(), "cleanup.policy", "compact,delete")
	if remedy := tr.waitProblem(worker, "journal", "cleanup.policy=compact,delete"); !strings.Contains(remedy, "cleanup.policy=compact") {
		t.Errorf("the remedy is %q", remedy)
	}
	tr.Fill(t, topic, 10)
	tr.finish(topic)
	tr.Target.SetTopicConfig(t, tr.journal(), "cleanup.policy", "compact")
	tr.waitHealthy()
}

func TestFlowStartsOverOnceItsJournalAndCopiesAreAllDeleted(t *testing.T) {
	tr := calmTrial(t)
	topic, worker := tr.copied(2)
	tr.waitAnnounced(topic)
	worker.Stop(t) // which stores offsets for MirrorMaker 2
	tr.Target.DeleteTopic(t, tr.journal())
	tr.Target.DeleteTopic(t, tr.Remote(topic))
	tr.start()
	tr.finish(topic)
}

func TestWorkersThatStartTogetherDoNotTakeEachOtherForThePast(t *testing.T) {
	tr := calmTrial(t)
	topic := tr.Topic(t, "orders", 8)
	tr.Fill(t, topic, 100)
	workers := []*harness.Worker{tr.start(), tr.start(), tr.start(), tr.start()}
	tr.finish(topic)
	for _, worker := range workers {
		worker.WaitEvent(t, harness.Event{"msg": "flow started"})
		if stops := worker.Events(harness.Event{"kind": "needs-reset"}); len(stops) > 0 {
			t.Errorf("a worker stopped: %v", stops)
		}
	}
}

func TestForeignJournalRecordsArePassedOver(t *testing.T) {
	tr := calmTrial(t)
	topic, worker := tr.copied(1)
	tr.writeJournal("hello", []byte("world"))
	tr.writeJournal("chain/of/fools", []byte(`{"kferry":1}`))
	worker.WaitLog(t, "not kferry's")
	worker.Stop(t)
	tr.Fill(t, topic, 10)
	tr.start()
	tr.finish(topic)
}

func TestUnreadableJournalRecordStopsTheFlowUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ key, value, cause, remedy string }{
		"newer":   {"future/thing", `{"kferry":3}`, "format version 3", "upgrade kferry"},
		"damaged": {"producer/77", "garbage", "a value that kferry did not write", "tombstone"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := calmTrial(t)
			topic, worker := tr.copied(1)
			tr.writeJournal(test.key, []byte(test.value))
			worker.WaitLog(t, test.cause)
			worker.Stop(t)

			tr.Fill(t, topic, 10)
			if remedy := tr.waitProblem(tr.start(), "journal", test.cause); !strings.Contains(remedy, test.remedy) {
				t.Errorf("the remedy is %q", remedy)
			}
			if size := tr.Target.Size(t, tr.Remote(topic)); size != 100 {
				t.Errorf("the copy has %d records, and had 100", size)
			}
			tr.writeJournal(test.key, nil)
			tr.finish(topic)
		})
	}
}
