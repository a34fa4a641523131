package catalog

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/batch"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/scan"
)

const (
	metaJob     = "topic list"
	metaVersion = 1
)

// Meta is a flow's record in srm-meta.internal, under the key "A->B".
type Meta struct {
	Version       int             `json:"version"`
	Source        string          `json:"source"`
	Target        string          `json:"target"`
	SourceCluster string          `json:"source_cluster"`
	TargetCluster string          `json:"target_cluster"`
	JournalID     journal.TopicID `json:"journal_id"`
	Topics        []MetaTopic     `json:"topics"`
}

// MetaTopic is a topic that a flow copies, by its names on both sides.
type MetaTopic struct {
	Source     string `json:"source"`
	Target     string `json:"target"`
	Partitions int32  `json:"partitions"` // on the source
}

// ReadMeta returns what each flow into a cluster last said it copies, by flow. It passes over records
// that kferry did not write, and returns none if the topic does not exist.
func ReadMeta(ctx context.Context, target *scan.Cluster) ([]Meta, error) {
	partition, err := target.Partition(ctx, config.MetaTopic, 0)
	if isUnknownTopic(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	log, err := partition.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	values := map[string][]byte{}
	_, err = partition.Records(ctx, log.Start, log.End, scan.Uncommitted, func(r batch.Record) {
		values[string(r.Key)] = append(values[string(r.Key)][:0], r.Value...)
	})
	if err != nil {
		return nil, err
	}
	var all []Meta
	for _, key := range slices.Sorted(maps.Keys(values)) {
		var meta Meta
		if json.Unmarshal(values[key], &meta) == nil && meta.Version == metaVersion && key == meta.Source+"->"+meta.Target {
			all = append(all, meta)
		}
	}
	return all, nil
}

// announcer keeps the flow's Meta true during one term as leader.
type announcer struct {
	*Catalog
	topic *ownTopic

	written   []Mirror // nil before the first write
	writtenTo journal.TopicID
}

func (c *Catalog) announce(ctx context.Context, mirrors func() []Mirror, changed <-chan struct{}) {
	defer c.problems.Forget(metaJob)
	a := announcer{Catalog: c, topic: c.ownTopic(config.MetaTopic, c.flow.OffsetStorageFactor)}
	// One record holds all of a flow's topics. Compressed, 100,000 of them take a few megabytes.
	a.topic.spec.Configs[maxMessageBytes] = "16777216"
	a.topic.spec.Configs[segmentBytes] = "16777216"
	repeat(ctx, changed, func() time.Duration {
		if wanted := mirrors(); wanted != nil {
			c.report(ctx, metaJob, a.pass(ctx, wanted))
		}
		return lookInterval
	})
}

func (a *announcer) pass(ctx context.Context, mirrors []Mirror) (err error) {
	if err := a.topic.find(ctx); err != nil {
		return err
	}
	if a.written != nil && slices.Equal(a.written, mirrors) && a.writtenTo == a.topic.partition.TopicID {
		return nil
	}
	meta := Meta{Version: metaVersion, Source: a.flow.Source, Target: a.flow.Target, JournalID: a.journal.ID(), Topics: make([]MetaTopic, len(mirrors))}
	for i, m := range mirrors {
		meta.Topics[i] = MetaTopic{Source: m.Name, Target: m.Target, Partitions: m.Partitions}
	}
	if meta.SourceCluster, err = a.source.ClusterID(ctx); err != nil {
		return err
	}
	if meta.TargetCluster, err = a.target.ClusterID(ctx); err != nil {
		return err
	}
	value, err := json.Marshal(meta)
	if err != nil {
		return err
	}
	if err := a.topic.write(ctx, []byte(a.flow.Name()), value); err != nil {
		return err
	}
	a.written, a.writtenTo = slices.Clone(mirrors), a.topic.partition.TopicID
	return nil
}
