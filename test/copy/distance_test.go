package copy_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/test/harness"
)

func TestABacklogAtADistantSourceHasAFetcherForEachLane(t *testing.T) {
	const lanes = 12
	f := fakeFlow(t, harness.Options{Relay: true})
	topic := f.Topic(t, "backlog", lanes)
	for partition := range int32(lanes) {
		for range 20 { // more than the first fetch brings
			f.Source.ProduceBatches(t, kgo.NoCompression(), &kgo.Record{Topic: topic, Partition: partition, Value: make([]byte, 70_000)})
		}
	}
	var sessions atomic.Int64
	f.Source.Fake.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if fetch := req.(*kmsg.FetchRequest); fetch.SessionID == 0 && fetch.SessionEpoch == 0 {
			sessions.Add(1)
		}
		return nil, nil, false
	})
	f.Source.Brokers[0].Relay.Delay(20 * time.Millisecond)
	f.Start(t, "kferry.memory.bytes=16777216")
	f.Target.WaitSize(t, f.Remote(topic), lanes*20)
	if opened := sessions.Load(); opened < lanes {
		t.Errorf("%d lanes opened %d fetch sessions", lanes, opened)
	}
	f.WaitCopy(t, topic)
}
