//go:build kafka

package harness_test

import (
	"strings"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestApacheKafka(t *testing.T) {
	c := harness.Start(t, harness.Options{Relay: true})
	checkAbortedLoad(t, c)
	checkRelay(t, c)

	before := c.Read(t, "orders", harness.Committed)
	c.Brokers[0].Restart(t)
	harness.Check(t, harness.Compare(before, c.Read(t, "orders", harness.Committed)))
	if listed := harness.Tool(t, "topics", "--bootstrap-server", c.Bootstrap(), "--list"); !strings.Contains(listed, "orders") {
		t.Errorf("kafka-topics lists %q", listed)
	}
}
