package store

import (
	"context"
	"strconv"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
)

// segmentBytes is small because the active segment is never compacted, and is read at every start.
const segmentBytes = 4 << 20

// Create makes a flow's journal topic on its target, unless it exists.
func Create(ctx context.Context, target *kafka.Client, flow config.Flow) (created bool, err error) {
	return target.EnsureTopic(ctx, Topic(flow))
}

// Topic describes a flow's journal topic.
func Topic(flow config.Flow) kafka.TopicSpec {
	size := int64(segmentBytes)
	if flow.MM2.SegmentBytesSet {
		size = flow.MM2.SegmentBytes
	}
	return kafka.TopicSpec{
		Name:       flow.JournalTopic(),
		Partitions: 1,
		Factor:     flow.OffsetStorageFactor,
		Configs: map[string]string{
			"cleanup.policy": "compact",
			"segment.bytes":  strconv.FormatInt(size, 10),
			// A reader that misses a tombstone only keeps a fact that is still true.
			"delete.retention.ms":            "600000",
			"min.compaction.lag.ms":          "0",
			"unclean.leader.election.enable": "false",
		},
		Remedy: "give offset.storage.segment.bytes a value that the broker accepts",
	}
}
