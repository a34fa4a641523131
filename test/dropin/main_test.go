// Package dropin_test checks, through the binary, that kferry can stand in for MirrorMaker 2: that it
// keeps the same topics, takes over its positions and hands them back.
package dropin_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// eager shortens the waits for what kferry finds by asking again.
var eager = []string{"refresh.topics.interval.seconds=1", "sync.topic.configs.interval.seconds=1", "sync.topic.acls.interval.seconds=1"}

// fakeFlow returns a flow between fake clusters of its own.
func fakeFlow(t *testing.T) *harness.Flow {
	t.Helper()
	t.Parallel()
	options := harness.Options{Fake: true, Settings: []string{"group.min.session.timeout.ms=1000"}}
	clusters := harness.StartAll(t, options, options)
	return harness.NewFlow(clusters[0], clusters[1])
}

// bothWays returns the lines that add the reverse flow, for the same topics.
func bothWays(f *harness.Flow) []string { return f.Reversed().Settings() }

// write adds count records to a partition, and returns them.
func write(t *testing.T, c *harness.Cluster, topic string, partition int32, count int) []*kgo.Record {
	t.Helper()
	records := harness.Numbered(topic, partition, count)
	c.Produce(t, records...)
	return records
}

func waitConfig(t *testing.T, c *harness.Cluster, topic, key, want string) {
	t.Helper()
	harness.Eventually(t, key+" of "+topic, func() error {
		if got := c.TopicConfig(t, topic)[key]; got != want {
			return fmt.Errorf("it is %q, want %q", got, want)
		}
		return nil
	})
}

// requireConfigs takes an empty value for no override.
func requireConfigs(t *testing.T, c *harness.Cluster, topic string, want map[string]string) {
	t.Helper()
	got := c.TopicConfig(t, topic)
	for key, value := range want {
		if got[key] != value {
			t.Errorf("%s has %s=%q, want %q", topic, key, got[key], value)
		}
	}
}
