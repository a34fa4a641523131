package harness

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Settle returns once every broker goes by all changes made so far: the controller acknowledges one before the
// brokers have heard of it. They show a topic before they act on what came with it, so it takes two later changes to tell.
func (c *Cluster) Settle(t T) {
	t.Helper()
	if c.Fake != nil {
		return
	}
	marker := Unique("__settled")
	c.CreateTopic(t, marker, 1)
	c.waitListed(t, marker, true)
	c.DeleteTopic(t, marker)
	c.waitListed(t, marker, false)
}

// waitListed waits until each broker lists a topic, or until none does.
func (c *Cluster) waitListed(t T, topic string, want bool) {
	t.Helper()
	Until(t, "all brokers to agree on "+topic, func() bool {
		cluster, err := c.metadata(context.Background())
		return err == nil && !slices.ContainsFunc(cluster.Brokers, func(broker kmsg.MetadataResponseBroker) bool {
			request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
			metadata, err := request.RequestWith(context.Background(), c.Client.Broker(int(broker.NodeID)))
			return err != nil || (len(metadata.Topics[0].Partitions) > 0) != want
		})
	})
}
