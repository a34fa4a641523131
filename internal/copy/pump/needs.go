package pump

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/flow"
)

// AddNeeds says what the lanes need.
func AddNeeds(n *flow.Needs) {
	n.OnTopics(flow.Consumer, kmsg.ACLOperationRead, flow.Vital, "to copy it", n.Originals()...)
	n.OnTopics(flow.Producer, kmsg.ACLOperationWrite, flow.Vital, "to copy into it", n.Copies()...)
	n.OnTopics(flow.Producer, kmsg.ACLOperationRead, flow.Wanted, "to resume without duplicates", n.Copies()...)
	n.OnTopics(flow.TargetAdmin, kmsg.ACLOperationDescribeConfigs, flow.Wanted, "to learn its size limit", n.Copies()...)
	for _, m := range n.Topics {
		if m.Partitions > 0 && n.Flow.KeepsOffsets(m.Name, m.Target) {
			n.OnTopics(flow.Producer, kmsg.ACLOperationRead, flow.Vital, "for identical offsets", m.Target)
		}
	}
}
