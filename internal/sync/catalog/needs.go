package catalog

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/record/mm2"
)

// AddNeeds says what the leader needs to keep the copies in step, and to write heartbeats and the topic list.
// Rehearse tries the creation of copies.
func AddNeeds(n *flow.Needs) {
	f := n.Flow
	// With config sync on, a copy is not created while its source's configs are hidden.
	n.OnTopics(flow.SourceAdmin, kmsg.ACLOperationDescribeConfigs, flow.Severity(f.SyncTopicConfigs.Enabled), "to create its copy alike", n.Originals()...)
	for _, m := range n.Topics {
		if m.Partitions > 0 {
			present := n.OnTarget[m.Target]
			tooSmall := flow.Severity(present.Exists && present.Partitions < int(m.Partitions))
			n.OnTopics(flow.TargetAdmin, kmsg.ACLOperationAlter, tooSmall, "to add partitions when the source does", m.Target)
		}
	}
	if f.SyncTopicConfigs.Enabled {
		n.OnTopics(flow.TargetAdmin, kmsg.ACLOperationDescribeConfigs, flow.Vital, "to see that it keeps what its source does", n.Copies()...)
		n.OnTopics(flow.TargetAdmin, kmsg.ACLOperationAlterConfigs, n.IfSet("sync.topic.configs.enabled"), "to sync its configs", n.Copies()...)
	}
	n.OnTopics(flow.TargetAdmin, kmsg.ACLOperationDescribeConfigs, flow.Wanted, "to learn the target's defaults", f.JournalTopic())
	// Where the source has no authorizer there is nothing to sync.
	if f.SyncTopicACLs.Enabled && n.SourceHasACLs {
		const purpose = "to sync ACLs, unless sync.topic.acls.enabled = false"
		n.OnCluster(flow.SourceAdmin, kmsg.ACLOperationDescribe, n.IfSet("sync.topic.acls.enabled"), purpose)
		n.OnCluster(flow.TargetAdmin, kmsg.ACLOperationAlter, n.IfSet("sync.topic.acls.enabled"), purpose)
	}
	n.Keeps(flow.TopicNeed{TopicSpec: flow.MetaSpec(f.Flow), FactorKey: flow.StorageFactorKey, Severity: flow.Wanted, Purpose: "to list what is copied"})
	if f.EmitHeartbeats.Enabled {
		beats := flow.TopicNeed{Severity: n.IfSet("emit.heartbeats.enabled"), Purpose: "for heartbeats"}
		beats.TopicSpec, beats.FactorKey = flow.HeartbeatsSpec(mm2.HeartbeatsTopic, f.HeartbeatsFactor), "heartbeats.topic.replication.factor"
		n.Writes(beats)
		beats.TopicSpec, beats.FactorKey = flow.HeartbeatsSpec(f.Policy.RemoteTopic(f.SourceAlias, mm2.HeartbeatsTopic), f.ReplicationFactor), "replication.factor"
		n.Writes(beats)
	}
}
