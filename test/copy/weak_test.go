package copy_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/test/harness"
)

func TestFlowWithoutIdempotentWritesSaysSoUntilItHasThem(t *testing.T) {
	f := fakeFlow(t, harness.Options{})
	topic := f.Topic(t, "orders", 1)
	f.Fill(t, topic, 10)
	denial := f.Target.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
	worker := f.Start(t)
	f.WaitCopy(t, topic)
	if event := worker.WaitEvent(t, harness.Event{"topic": topic, "msg": "copying at least once"}); !strings.Contains(event["remedy"], "IdempotentWrite") {
		t.Errorf("the remedy does not name the right: %v", event)
	}
	worker.Stop(t)

	denial.Remove()
	f.Fill(t, topic, 10)
	f.Start(t)
	f.WaitCopy(t, topic)
	if last := f.Target.ReadPartition(t, f.Remote(topic), 0, harness.Uncommitted)[19]; last.ProducerID < 0 {
		t.Error("the lane still writes without a producer id")
	}
}
