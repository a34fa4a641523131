package catalog

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/store"
	"github.com/kferry/kferry/internal/wait"
)

const (
	storageJob   = "offset storage"
	segmentBytes = "segment.bytes"
)

// OffsetsTopic describes MirrorMaker 2's offsets topic as its workers insist on finding it.
func OffsetsTopic(flow config.Flow) kafka.TopicSpec {
	spec := store.Topic(flow)
	spec.Name, spec.Partitions = flow.MM2.OffsetsTopic, flow.MM2.OffsetsPartitions
	spec.Configs = map[string]string{"cleanup.policy": "compact", segmentBytes: strconv.FormatInt(flow.MM2.SegmentBytes, 10)}
	return spec
}

// keepStorage applies the offset.storage keys, once in each term as leader.
func (c *Catalog) keepStorage(ctx context.Context) {
	defer c.problems.Forget(storageJob)
	if !wait.For(ctx, time.Second) { // the copies go first: brokers create partitions one by one
		return
	}
	repeat(ctx, nil, func() time.Duration {
		err := c.applyStorage(ctx, OffsetsTopic(c.flow), true)
		err = errors.Join(err, c.applyStorage(ctx, store.Topic(c.flow), c.flow.MM2.SegmentBytesSet))
		if p := problem.From(err); p != nil && p.Kind == problem.Denied && !c.flow.MM2.SegmentBytesSet {
			// Copying does not need it, and the user has not asked for it.
			c.log.Warn("cannot prepare MirrorMaker 2's offsets topic", "cause", p.Cause, "remedy", p.Remedy)
			err = nil
		}
		if c.report(ctx, storageJob, err); err != nil {
			return lookInterval
		}
		return never
	})
}

func (c *Catalog) applyStorage(ctx context.Context, spec kafka.TopicSpec, resize bool) error {
	if created, err := c.target.EnsureTopic(ctx, spec); created || err != nil {
		return err
	}
	if first, err := c.clusters.Target.Partition(ctx, spec.Name, 0); err == nil && spec.Factor.Explicit && first.Replicas < int(spec.Factor.N) {
		c.log.Warn("a topic has fewer replicas than offset.storage.replication.factor, which applies to new topics",
			"topic", spec.Name, "replicas", first.Replicas, "remedy", "add replicas with kafka-reassign-partitions")
	}
	if !resize {
		return nil
	}
	size, differs := spec.Configs[segmentBytes], map[string]edits{}
	failed, err := describeConfigs(ctx, c.target, []string{spec.Name}, func(name string, configs described) {
		if settingsOf(configs)[segmentBytes].value != size {
			differs[name] = edits{segmentBytes: &size}
		}
	})
	if err = errors.Join(err, failed.summary()); err != nil || len(differs) == 0 {
		return err
	}
	failed, err = alterConfigs(ctx, c.target, differs)
	switch err = errors.Join(err, failed.summary()); {
	case err == nil:
		c.log.Info("changed a topic's segment size", "topic", spec.Name, "bytes", size)
	case errors.Is(err, kerr.InvalidConfig):
		return withRemedy(err, spec.Remedy)
	}
	return err
}
