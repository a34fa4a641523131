//go:build kafka

package identical_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/test/harness"
)

func statusOf(t *testing.T, file string, f *harness.Flow) status.Flow {
	t.Helper()
	var report status.Report
	harness.Check(t, json.Unmarshal([]byte(harness.Kferry(t, append([]string{"status", "--config", file, "--json"}, f.Flags()...)...).OK(t)), &report))
	return report.Flows[0]
}

func TestATopicThatStartsAtOffset200Million(t *testing.T) {
	const start = 200_000_000
	f := newFlow(t)
	f.SameName = true
	back := f.Reversed()
	topic := f.Topic(t, "old", 1)
	f.Source.SkipTo(t, topic, start)
	f.Fill(t, topic, 100)
	file := f.File(t, append(back.Settings(), identical, "session.timeout.ms=6000")...)
	if said := harness.Kferry(t, "check", file).OK(t); !strings.Contains(said, "padding 200000000 offsets") || !strings.Contains(said, "takes about 20") {
		t.Errorf("check says:\n%s", said)
	}

	limit := func(rate string) {
		harness.Kferry(t, slices.Concat([]string{"limit", "--config", file}, f.Flags(), []string{"--bytes-per-second", rate})...).OK(t)
	}
	limit("300000")
	worker := harness.StartWorker(t, file)
	harness.Eventually(t, "status to show the padding", func() error {
		if view := statusOf(t, file, f); view.State != status.Padding || view.PaddingSeconds == nil || view.Move.CanMove {
			return fmt.Errorf("it shows %+v", view.Overview)
		} else if *view.PaddingSeconds < 100 || view.PaddingOffsets < start/2 {
			t.Fatalf("%d offsets are to take %.0f s, under a limit that allows 400,000 a second", view.PaddingOffsets, *view.PaddingSeconds)
		}
		return nil
	})
	limit("0")
	f.Target.WaitSize(t, topic, start/4)
	worker.Kill()
	if held := f.Target.Size(t, topic) - f.Target.StartOffsets(t, topic)[0]; held > 1_000_000 {
		t.Errorf("the copy holds %d empty records", held)
	}

	harness.StartWorker(t, file)
	requireIdentical(t, f, file, topic)
	if got := f.Target.StartOffsets(t, topic)[0]; got != start {
		t.Errorf("the copy starts at %d", got)
	}
	// The flow back has read the filler, or seen it go.
	if view := statusOf(t, file, back); f.Source.Size(t, topic) != start+100 || view.LostRecords > 0 || !view.Healthy {
		t.Errorf("the source ends at %d, and the flow back shows %+v", f.Source.Size(t, topic), view.Overview)
	}
}

func TestCommittedAndAbortedTransactions(t *testing.T) {
	f := newFlow(t)
	topic := f.Topic(t, "transactional", 1)
	transact(t, f.Source, topic, 2)
	file := f.File(t, identical)
	harness.StartWorker(t, file)
	load := f.Source.StartLoad(t, harness.Load{Topic: topic, Transactional: true})
	load.WaitFor(t, 1000)
	load.Stop(t)
	transact(t, f.Source, topic, 1)
	requireIdentical(t, f, file, topic)
}

func TestACompactedTopicAfterBothCleanersHaveRun(t *testing.T) {
	f := newFlow(t)
	topic := f.Topic(t, "table", 1, "cleanup.policy=compact", "segment.ms=100", "delete.retention.ms=100", "min.cleanable.dirty.ratio=0", "min.compaction.lag.ms=86400000")
	write := func(count int, key func(int) int) {
		records := harness.Numbered(topic, 0, count)
		for i, r := range records {
			r.Key = fmt.Append(nil, key(i))
		}
		f.Source.ProduceBatches(t, kgo.Lz4Compression(), records...)
	}
	// clean adds records with new keys, which roll the segments, until a side has each key once.
	rolls := 0
	clean := func(c *harness.Cluster, name string) {
		c.SetTopicConfig(t, name, "min.compaction.lag.ms", "0")
		harness.Until(t, "the cleaner of "+name, func() bool {
			rolls++
			write(1, func(int) int { return -rolls })
			keys, records := map[string]bool{}, c.ReadPartition(t, name, 0, harness.Committed)
			for _, r := range records {
				keys[string(r.Key)] = true
			}
			return len(keys) == len(records)
		})
	}
	for range 4 {
		write(3000, func(int) int { return 0 })
	}
	write(600, func(i int) int { return i * 2 / 3 })
	clean(f.Source, topic)
	file := f.File(t, identical)
	harness.StartWorker(t, file)
	f.WaitIdentical(t, topic)

	write(100, func(i int) int { return i * 3 })
	clean(f.Source, topic)
	clean(f.Target, f.Remote(topic))
	// It leaves an empty batch of each for as long as the broker remembers their producer.
	harness.Until(t, "the cleaner to empty the markers", func() bool {
		rolls++
		write(1, func(int) int { return -rolls })
		return f.Target.DiskBytes(t, f.Remote(topic)) < 11_999*batch.MarkerBytes
	})
	requireIdentical(t, f, file, topic)
}

func TestRetentionThatOvertakesTheCopy(t *testing.T) {
	f := newFlow(t)
	topic := f.Topic(t, "expiring", 1)
	f.Fill(t, topic, 50)
	file := f.File(t, identical)
	worker := harness.StartWorker(t, file)
	f.WaitIdentical(t, topic)
	worker.Stop(t)
	kept := f.Source.ReadPartition(t, topic, 0, harness.Committed)
	f.Source.SkipTo(t, topic, 30_000)
	f.Fill(t, topic, 50)

	harness.StartWorker(t, file)
	f.WaitIdentical(t, topic)
	requireConsumersSee(t, f.Target, f.Remote(topic), [][]*kgo.Record{kept, f.Source.ReadPartition(t, topic, 0, harness.Committed)})
	harness.WaitHealthy(t, file)
	if lost := statusOf(t, file, f).LostRecords; lost != 29_950 {
		t.Errorf("%d records are on record as lost", lost)
	}
}
