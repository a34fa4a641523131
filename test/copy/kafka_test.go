//go:build kafka

package copy_test

import (
	"testing"
	"time"

	"github.com/kferry/kferry/test/harness"
)

// Two settings differ from Kafka's defaults, both only to shorten waits: for the log cleaner, and
// for the group to notice a killed worker.
var kafkaClusters = harness.Shared(
	harness.Options{Settings: []string{"log.cleaner.backoff.ms=200"}},
	harness.Options{Settings: []string{"group.min.session.timeout.ms=1000"}, Relay: true},
)

// kafkaFlow returns a flow between the package's real clusters.
func kafkaFlow(t *testing.T) *harness.Flow {
	t.Helper()
	t.Parallel()
	clusters := kafkaClusters(t)
	// Some distance keeps writes in flight, so that a worker dies with their fate unknown.
	clusters[1].Brokers[0].Relay.Delay(10 * time.Millisecond)
	return harness.NewFlow(clusters[0], clusters[1])
}

func TestSeveralFlowsInOneProcessOnKafka(t *testing.T) {
	checkSeveralFlows(t, kafkaFlow(t))
}

func TestCleanRestartsAddNoDuplicateOnKafka(t *testing.T) {
	checkCleanRestarts(t, kafkaFlow(t))
}
