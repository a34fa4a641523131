package kafka

import (
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/record/batch"
)

func TestAWriteDoesNotWaitBehindOneThatIsHeldUp(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "checkpoints", "journal"))
	check(t, err)
	defer cluster.Close()
	held, release := make(chan struct{}), make(chan struct{})
	var hold sync.Once
	cluster.ControlKey(kmsg.Produce.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if req.(*kmsg.ProduceRequest).Topics[0].Topic == "checkpoints" {
			hold.Do(func() { close(held) })
			cluster.SleepControl(func() { <-release })
		}
		return nil, nil, false
	})
	addr := cluster.ListenAddrs()[0]
	broker := mustOpen(t, addr).NewBroker(0, func() string { return addr })
	write := func(topic string) {
		records := batch.Build(batch.Spec{Stamp: batch.Stamp{Producer: batch.NoProducer}}, []batch.Record{{Value: []byte(topic)}})
		req := kmsg.ProduceRequest{Acks: -1, Topics: []kmsg.ProduceRequestTopic{{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: records}}}}}
		if resp, err := req.RequestWith(t.Context(), broker); err != nil || resp.Topics[0].Partitions[0].ErrorCode != 0 {
			t.Errorf("the write to %s gives %+v, %v", topic, resp, err)
		}
	}

	var slow sync.WaitGroup
	slow.Go(func() { write("checkpoints") })
	<-held
	write("journal")
	close(release)
	slow.Wait()
}
