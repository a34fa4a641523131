package faults_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

func TestRecordsDeletedBeforeTheyAreCopiedStayOnRecord(t *testing.T) {
	tr := calmTrial(t)
	topic, worker := tr.copied(2)
	worker.Stop(t)
	tr.Fill(t, topic, 100)
	want := tr.Source.Read(t, topic, harness.Committed)
	want[0] = slices.Delete(want[0], 100, 150)
	tr.Source.DeleteRecords(t, topic, 0, 150)
	tr.Source.DeleteRecords(t, topic, 1, 100) // only what has been copied

	worker = tr.start()
	tr.Target.WaitRecords(t, tr.Remote(topic), want)
	if logged := tr.wantEvent(worker, topic, "deleted"); logged["first"] != "100" || logged["last"] != "149" {
		t.Errorf("the log says %v", logged)
	}
	worker.Stop(t)
	tr.wantGaps(gap{topic, 0, 100, 149})

	worker = tr.start()
	lost := regexp.MustCompile(`(?m)^kferry_lost_records\w*\{.*\} 50$`)
	harness.Until(t, "the metrics to count 50 lost records", func() bool {
		_, metrics := worker.Get(t, "/metrics")
		return lost.MatchString(metrics)
	})
	tr.wantGaps(gap{topic, 0, 100, 149})
	harness.Verify(t, tr.file)
}

func TestMarkersAndAbortedRecordsAreNoLoss(t *testing.T) {
	tr := calmTrial(t)
	topic := tr.Topic(t, "orders", 1)
	tr.Source.Begin(t, harness.Numbered(topic, 0, 10)...).Commit(t)
	tr.Source.Begin(t, harness.Numbered(topic, 0, 10)...).Abort(t)
	tr.Source.WaitStable(t, topic)
	worker := tr.start()
	tr.WaitCopy(t, topic)
	worker.Stop(t)

	want := tr.Source.Read(t, topic, harness.Committed)
	tr.Source.DeleteRecords(t, topic, 0, tr.Source.Size(t, topic))
	more := harness.Numbered(topic, 0, 10)
	tr.Source.Produce(t, more...)
	tr.start()
	tr.Target.WaitRecords(t, tr.Remote(topic), joined(want, [][]*kgo.Record{more}))
	harness.Verify(t, tr.file)
	tr.wantGaps()
}
