package dropin_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func grow(t *testing.T, c *harness.Cluster, topic string, partitions int) {
	t.Helper()
	results, err := c.Admin.UpdatePartitions(t.Context(), partitions, topic)
	harness.Check(t, err)
	harness.Check(t, results.Error())
}

func waitPartitions(t *testing.T, c *harness.Cluster, topic string, partitions int) {
	t.Helper()
	harness.Until(t, fmt.Sprintf("%s to have %d partitions", topic, partitions), func() bool { return len(c.EndOffsets(t, topic)) == partitions })
}

// waitMeta waits until srm-meta.internal lists just these source topics for a flow.
func waitMeta(t *testing.T, f *harness.Flow, topics ...string) {
	t.Helper()
	type names struct{ Source, Target string }
	var want []names
	for _, topic := range topics {
		want = append(want, names{topic, f.Remote(topic)})
	}
	harness.Eventually(t, "srm-meta.internal", func() error {
		var meta struct {
			Topics        []names
			JournalID     string `json:"journal_id"`
			SourceCluster string `json:"source_cluster"`
		}
		for _, r := range f.Target.ReadPartition(t, "srm-meta.internal", 0, harness.Uncommitted) {
			if string(r.Key) == f.Name() {
				harness.Check(t, json.Unmarshal(r.Value, &meta))
			}
		}
		if !slices.Equal(meta.Topics, want) || meta.JournalID == "" || meta.SourceCluster == "" {
			return fmt.Errorf("it has %+v, want %v", meta, want)
		}
		return nil
	})
}

func TestNewTopicsAndPartitionsAreCopied(t *testing.T) {
	f := fakeFlow(t)
	first := f.Topic(t, "first", 1)
	f.Start(t, eager...)
	waitMeta(t, f, first)

	second := f.Topic(t, "second", 2)
	grow(t, f.Source, first, 3)
	write(t, f.Source, second, 1, 5)
	write(t, f.Source, first, 2, 5)
	f.WaitCopy(t, first, second)
	waitMeta(t, f, first, second)
	requireConfigs(t, f.Target, "srm-meta.internal", map[string]string{"cleanup.policy": "compact"})
}

func TestAnAggregatedTopicTakesTheLargestCount(t *testing.T) {
	small := fakeFlow(t)
	small.SameName = true
	large := *small
	large.Source, large.SourceAlias = harness.Start(t, harness.Options{Fake: true}), harness.Unique("large")
	topic := small.Topic(t, "orders", 2)
	large.Topic(t, "orders", 5)
	small.Start(t, eager...)
	waitPartitions(t, small.Target, topic, 2)
	large.Start(t, eager...)
	waitPartitions(t, small.Target, topic, 5)

	write(t, small.Source, topic, 1, 3)
	write(t, large.Source, topic, 4, 4)
	small.Target.WaitSize(t, topic, 7)
	waitMeta(t, small, topic)
	waitMeta(t, &large, topic)
}

func TestATopicDeletedOnTheSourceIsReportedAndItsCopyStays(t *testing.T) {
	f := fakeFlow(t)
	gone, stays := f.Topic(t, "gone", 1), f.Topic(t, "stays", 1)
	records := write(t, f.Source, gone, 0, 5)
	worker := f.Start(t, eager...)
	f.WaitCopy(t, gone)

	f.Source.DeleteTopic(t, gone)
	worker.WaitEvent(t, harness.Event{"msg": "a topic was deleted on the source; its copy stays", "topic": gone})
	waitMeta(t, f, stays)
	harness.Check(t, harness.ComparePartition(records, f.Target.ReadPartition(t, f.Remote(gone), 0, harness.Uncommitted)))
}

func TestADeletedCopyIsCreatedAndFilledAgain(t *testing.T) {
	f := fakeFlow(t)
	topic := f.Topic(t, "orders", 1, "retention.ms=123456789")
	write(t, f.Source, topic, 0, 5)
	f.Start(t, eager...)
	f.WaitCopy(t, topic)

	_, err := f.Target.Admin.DeleteTopic(t.Context(), f.Remote(topic))
	harness.Check(t, err)
	write(t, f.Source, topic, 0, 1)
	f.WaitCopy(t, topic)
	requireConfigs(t, f.Target, f.Remote(topic), map[string]string{"retention.ms": "123456789"})
}

func TestAReverseFlowDoesNotBringBackADeletedTopic(t *testing.T) {
	f := fakeFlow(t)
	f.SameName = true
	topic := f.Topic(t, "orders", 1)
	write(t, f.Source, topic, 0, 5)
	settings := append(bothWays(f), eager...)
	worker := f.Start(t, settings...)
	f.WaitCopy(t, topic)
	write(t, f.Target, topic, 0, 1)
	f.Source.WaitSize(t, topic, 6)

	f.Source.DeleteTopic(t, topic)
	worker.WaitLog(t, topic, "is not created again")
	worker.Stop(t)
	f.Start(t, settings...).WaitLog(t, topic, "is not created again")
	if slices.Contains(f.Source.Topics(t), topic) {
		t.Errorf("%s is back", topic)
	}
}

func TestCollidingNamesAreRefused(t *testing.T) {
	f := fakeFlow(t)
	f.Topic(t, "orders-eu", 1)
	f.Topic(t, "orders-us", 1)
	other := f.Topic(t, "other", 1)
	worker := f.Start(t, "kferry.rename.regions.pattern=.*(orders)-..", "kferry.rename.regions.replacement=all-$1")
	worker.WaitLog(t, "collide", "all-orders")
	waitMeta(t, f, other)
	f.WaitCopy(t, other)
	if slices.Contains(f.Target.Topics(t), "all-orders") {
		t.Error("the topic on which they collide was created")
	}
}
