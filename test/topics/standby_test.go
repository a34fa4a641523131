//go:build kafka

package topics_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

func removeOverride(t *testing.T, c *harness.Cluster, topic, name string) {
	t.Helper()
	altered, err := c.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Op: kadm.DeleteConfig, Name: name}}, topic)
	harness.Check(t, err)
	harness.Check(t, altered[0].Err)
	c.Settle(t)
}

func TestAStandbyFlowLeavesTheOriginalsAlone(t *testing.T) {
	f := newFlow(t)
	f.SameName = true
	back := f.Reversed()
	topic := f.Topic(t, "orders", 1)
	// The flow back makes this one's copy, so it shows when that flow has reviewed its topics.
	witness := back.Topic(t, "witness", 1)
	awaitReview := func(mark string) {
		f.Target.SetTopicConfig(t, witness, "segment.ms", mark)
		waitConfigs(t, f.Source, witness, "segment.ms="+mark)
	}
	f.Fill(t, topic, 10)
	worker := f.Start(t, append(back.Settings(), eager, "refresh.topics.interval.seconds=1")...)
	f.WaitCopy(t, topic)
	worker.WaitEvent(t, harness.Event{"msg": "copying topics", "flow": back.Name(), "topics": "2"})
	awaitReview("111111111")
	f.Target.SetTopicConfig(t, topic, "retention.ms", "86400000")
	f.Target.SetTopicConfig(t, topic, "max.message.bytes", "4000000")
	awaitReview("222222222")
	requireOverrides(t, f.Source, topic, map[string]string{})

	// After a failover the original has to take what its copy takes, and no more.
	f.Target.Produce(t, harness.Numbered(topic, 0, 1)...)
	f.Source.WaitSize(t, topic, 11)
	waitConfigs(t, f.Source, topic, "max.message.bytes=4000000", "retention.ms=", "message.timestamp.after.max.ms=")
	f.Target.Produce(t, &kgo.Record{Topic: topic, Value: []byte("ahead"), Timestamp: time.Now().Add(5 * time.Hour)})
	f.Source.WaitSize(t, topic, 12)
}

func TestATwoWayTopicMadeByHandIsCorrectedBeforeItsFirstRecord(t *testing.T) {
	f := newFlow(t)
	f.SameName = true
	topic := f.Topic(t, "orders", 1)
	f.Target.CreateTopic(t, topic, 1)
	writeOld(t, f.Source, topic, 100)
	f.Start(t, f.Reversed().Settings()...)
	f.WaitCopy(t, topic)
	awaitRetention(t, f.Target)
	f.WaitCopy(t, topic)
	requireOverrides(t, f.Source, topic, map[string]string{})
}
