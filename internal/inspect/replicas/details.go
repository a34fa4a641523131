package replicas

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/kafka"
)

// readDetails adds what only newer brokers can tell: eligible leaders and reassignments.
func (r *reader) readDetails(ctx context.Context, wantELR bool, pageSize int32) error {
	var err error
	if wantELR && r.client.Knows(ctx, kmsg.DescribeTopicPartitions) {
		err = r.readEligibleLeaders(ctx, pageSize)
	}
	if err == nil && r.client.Knows(ctx, kmsg.ListPartitionReassignments) {
		err = r.readReassignments(ctx)
	}
	return r.client.Explain(err, kafka.Need{})
}

// readEligibleLeaders reads the partitions anew, so that each one's ISR and ELR are of the same moment.
func (r *reader) readEligibleLeaders(ctx context.Context, pageSize int32) error {
	names := r.names()
	for _, topic := range r.topics {
		topic.Partitions = nil
	}
	var cursor *kmsg.DescribeTopicPartitionsRequestCursor
	for {
		req := &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: pageSize, Cursor: cursor}
		for _, name := range names {
			if cursor == nil || name >= cursor.Topic {
				req.Topics = append(req.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: name})
			}
		}
		resp, err := req.RequestWith(ctx, r.client)
		if err != nil {
			return err
		}
		r.addPage(resp.Topics)
		next := resp.NextCursor
		if next == nil {
			return nil
		}
		if cursor != nil && next.Topic == cursor.Topic && next.Partition == cursor.Partition {
			return errors.New("the broker's pages of partitions do not advance")
		}
		cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: next.Topic, Partition: next.Partition}
	}
}

func (r *reader) addPage(page []kmsg.DescribeTopicPartitionsResponseTopic) {
	for _, t := range page {
		if t.Topic == nil {
			continue
		}
		if topic := r.answered(*t.Topic, "Describe", kerr.ErrorForCode(t.ErrorCode)); topic != nil {
			for _, p := range t.Partitions {
				partition := r.partition(p.Partition, p.LeaderID, p.Replicas, p.ISR)
				partition.ELR, partition.LastKnownELR = known(p.EligibleLeaderReplicas), known(p.LastKnownELR)
				topic.Partitions = append(topic.Partitions, partition)
			}
		}
	}
}

func (r *reader) readReassignments(ctx context.Context) error {
	req := kmsg.NewPtrListPartitionReassignmentsRequest()
	req.TimeoutMillis = 10_000
	resp, err := req.RequestWith(ctx, r.client)
	if err != nil {
		return err
	}
	err = kafka.BrokerError(resp.ErrorCode, resp.ErrorMessage)
	if errors.Is(err, kerr.ClusterAuthorizationFailed) || errors.Is(err, kerr.UnsupportedVersion) {
		return nil // as in kafka-topics, this counts as none
	}
	for _, t := range resp.Topics {
		topic := r.topics[t.Topic]
		if topic == nil {
			continue
		}
		for _, move := range t.Partitions {
			if i := slices.IndexFunc(topic.Partitions, func(p Partition) bool { return p.Partition == move.Partition }); i >= 0 {
				topic.Partitions[i].reassign(Reassignment{known(move.AddingReplicas), known(move.RemovingReplicas)}, move.Replicas)
			}
		}
	}
	return err
}
