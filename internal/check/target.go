package check

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/mm2"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/spell"
)

// destination is a topic that a flow writes on its target.
type destination struct {
	name       string
	partitions int
	factor     config.Factor
	factorKey  string
	level      Level // of not being able to write it
	purpose    string
	readBack   bool    // kferry reads it too
	segment    int64   // the segment.bytes that the file asks for, or 0
	copied     *copied // nil for a topic with state
}

func (c *flowCheck) destinations() []destination {
	f := c.flow
	state := func(name, purpose string, level Level) destination {
		return destination{name: name, partitions: 1, factor: f.OffsetStorageFactor, factorKey: "offset.storage.replication.factor", level: level, purpose: purpose, readBack: true}
	}
	journal := state(f.JournalTopic(), "for the journal", Failed)
	offsets := state(f.MM2.OffsetsTopic, "to take over from MirrorMaker 2 and to hand back", Warned)
	offsets.partitions, offsets.segment = int(f.MM2.OffsetsPartitions), f.MM2.SegmentBytes
	if f.MM2.SegmentBytesSet {
		journal.segment = f.MM2.SegmentBytes
	}
	all := []destination{journal, state(f.WorkersTopic(), "for the workers' summaries", Failed), state(config.MetaTopic, "to list what is copied", Warned), offsets}
	if f.EmitCheckpoints.Enabled {
		checkpoints := state(f.CheckpointsTopic(), "for checkpoints", Failed)
		checkpoints.factor, checkpoints.factorKey = f.CheckpointsFactor, "checkpoints.topic.replication.factor"
		all = append(all, checkpoints)
	}
	for _, topic := range c.copies {
		all = append(all, destination{
			name: topic.target, partitions: topic.partitions, factor: f.ReplicationFactor, factorKey: "replication.factor",
			level: Failed, purpose: "to copy into it", readBack: true, copied: topic,
		})
	}
	if f.EmitHeartbeats.Enabled {
		for _, name := range []string{mm2.HeartbeatsTopic, f.Policy.RemoteTopic(f.SourceAlias, mm2.HeartbeatsTopic)} {
			all = append(all, destination{
				name: name, partitions: 1, factor: f.HeartbeatsFactor, factorKey: "heartbeats.topic.replication.factor",
				level: c.levelOf("emit.heartbeats.enabled"), purpose: "for heartbeats",
			})
		}
	}
	// A request may name a topic only once.
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(d destination) bool {
		repeated := seen[d.name]
		seen[d.name] = true
		return repeated
	})
}

func (c *flowCheck) inspectTarget(ctx context.Context) {
	before := c.troubles(Reach, Rights)
	if err := c.inspectTargetTopics(ctx); err != nil {
		c.report(Failed, Reach, c.flow.Target, err)
		return
	}
	c.requireOnGroups(ctx, c.targetAdmin, right{read, Failed, "for the workers to share the flow"}, c.flow.WorkerGroup())
	if c.flow.SyncGroupOffsets.Enabled {
		c.requireOnGroups(ctx, c.targetAdmin, right{read, Failed, "to commit its offsets"}, c.syncedGroups...)
	}
	if c.troubles(Reach, Rights) == before {
		c.passf(Rights, "%s grants the rights on the copies, on kferry's own topics and on groups", c.flow.Target)
	}
	c.inspectACLSync(ctx)
	c.compareLimits()
}

func (c *flowCheck) inspectTargetTopics(ctx context.Context) error {
	all := c.destinations()
	names := make([]string, len(all))
	for i, d := range all {
		names[i] = d.name
	}
	asAdmin, asProducer, err := views(ctx, c.targetAdmin, c.producer, names)
	if err != nil {
		return err
	}
	configs, err := c.targetAdmin.describeConfigs(ctx, slices.DeleteFunc(names, func(name string) bool { return !asAdmin[name].exists }))
	if err != nil {
		return err
	}
	var absent []destination
	for _, d := range all {
		c.requireOnDestination(d, asAdmin[d.name], asProducer[d.name])
		switch {
		case !asAdmin[d.name].exists:
			absent = append(absent, d)
		case d.copied != nil:
			d.copied.exists, d.copied.targetConfigs = true, configs[d.name]
		case d.segment != 0 && d.segment != configs[d.name].limit(segmentBytes):
			c.rehearseSegment(ctx, d)
		}
	}
	if asAdmin[c.flow.MM2.OffsetsTopic].exists {
		c.requireOnGroups(ctx, c.targetAdmin, right{describe, Failed, "to see that MirrorMaker 2 has stopped"}, c.flow.MM2.Group)
	}
	return c.rehearseCreation(ctx, absent)
}

func (c *flowCheck) requireOnDestination(d destination, asAdmin, asProducer topicView) {
	needs := []right{{write, d.level, d.purpose}}
	switch {
	case d.copied != nil:
		c.atLeastOnce = c.atLeastOnce || asProducer.denies(read)
		needs = append(needs, right{read, Failed, "to resume without duplicates"})
	case d.readBack:
		// Offsets that exist and cannot be read would mean a second copy.
		needs = append(needs, right{read, levelIf(d.level == Failed || d.segment != 0 && asAdmin.exists), d.purpose})
	}
	c.requireOnTopic(c.producer, d.name, asProducer, needs...)
	if c.targetAdmin != c.producer { // or else Write has it
		c.requireOnTopic(c.targetAdmin, d.name, asAdmin, right{describe, d.level, d.purpose})
	}
	if d.copied == nil {
		return
	}
	c.requireOnTopic(c.targetAdmin, d.name, asAdmin,
		right{describeConfigs, Failed, "to learn its size limit"},
		right{alter, levelIf(asAdmin.exists && asAdmin.partitions < d.partitions), "to add partitions when the source does"})
	if c.flow.SyncTopicConfigs.Enabled {
		c.requireOnTopic(c.targetAdmin, d.name, asAdmin, right{alterConfigs, c.levelOf("sync.topic.configs.enabled"), "to sync its configs"})
	}
}

func (c *flowCheck) rehearseCreation(ctx context.Context, absent []destination) error {
	requests := make([]kmsg.CreateTopicsRequestTopic, len(absent))
	for i, d := range absent {
		requests[i] = kmsg.CreateTopicsRequestTopic{Topic: d.name, NumPartitions: int32(d.partitions), ReplicationFactor: c.usableFactor(d)}
		if d.segment != 0 {
			requests[i].Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: segmentBytes, Value: new(strconv.FormatInt(d.segment, 10))}}
		}
	}
	if !slices.ContainsFunc(absent, func(d destination) bool { return d.copied != nil }) {
		c.usableFactor(destination{factor: c.flow.ReplicationFactor, factorKey: "replication.factor", level: Warned}) // for topics to come
	}
	outcomes, err := c.targetAdmin.rehearseCreation(ctx, requests)
	if err != nil {
		return err
	}
	for _, d := range absent {
		switch outcome := outcomes[d.name]; {
		case errors.Is(outcome.err, kerr.TopicAuthorizationFailed):
			c.missing(c.targetAdmin, right{create, d.level, d.purpose}, "Topic", d.name)
		case errors.Is(outcome.err, kerr.InvalidConfig) && d.segment != 0:
			c.refuseSegment(d, outcome.err)
		case outcome.err != nil:
			c.report(d.level, Limits, "create", c.targetAdmin.Explain(outcome.err, kafka.Need{Operation: "Create", Resource: "Topic", Name: d.name}))
		default:
			c.compareWithMinISR(d, outcome)
			if d.copied != nil {
				d.copied.targetConfigs = inherit(c.flow, outcome.configs, d.copied.sourceConfigs)
			}
		}
	}
	if c.troubles(Replicas) == 0 {
		c.passf(Replicas, "%s has brokers enough for the %s that would be created", c.flow.Target, spell.Plural(len(absent), "topic"))
	}
	return nil
}

// usableFactor reports a factor that the target has too few brokers for, and returns one that it can do.
func (c *flowCheck) usableFactor(d destination) int16 {
	brokers := c.targetAdmin.listed
	switch {
	case int(d.factor.N) <= brokers:
		return d.factor.N
	case d.factor.Explicit:
		c.report(d.level, Replicas, d.factorKey, &problem.Problem{
			Kind:   problem.Config,
			Cause:  d.factorKey + " is " + strconv.Itoa(int(d.factor.N)) + ", but " + c.flow.Target + " has " + spell.Plural(brokers, "broker"),
			Remedy: "lower it, or start more brokers",
		})
	default:
		c.warnf(Replicas, "", problem.Config, "start more brokers, or set each replication factor to say that this is meant",
			"new topics on %s get %s, fewer than usual, as it has no more brokers", c.flow.Target, spell.Plural(brokers, "replica"))
	}
	return int16(brokers)
}

func (c *flowCheck) compareWithMinISR(d destination, outcome rehearsal) {
	if _, told := outcome.configs[minISR]; told && outcome.factor > 0 && int64(outcome.factor) < outcome.configs.limit(minISR) {
		c.warnf(Replicas, d.factorKey, problem.UnderMinISR, "raise "+d.factorKey,
			"%s gives new topics %s, under the min.insync.replicas of %s, which is %s: older brokers refuse every write then",
			d.factorKey, spell.Plural(int(outcome.factor), "replica"), c.flow.Target, outcome.configs[minISR].value)
	}
}

func (c *flowCheck) rehearseSegment(ctx context.Context, d destination) {
	change := []kadm.AlterConfig{{Op: kadm.SetConfig, Name: segmentBytes, Value: new(strconv.FormatInt(d.segment, 10))}}
	answers, err := c.targetAdmin.Admin.ValidateAlterTopicConfigs(ctx, change, d.name)
	if err == nil && len(answers) == 1 && answers[0].Err != nil {
		err = answers[0].Err
		if code, ok := errors.AsType[*kerr.Error](err); ok {
			err = kafka.BrokerError(code.Code, &answers[0].ErrMessage)
		}
	}
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		c.missing(c.targetAdmin, right{alterConfigs, levelIf(c.flow.MM2.SegmentBytesSet), "to apply offset.storage.segment.bytes"}, "Topic", d.name)
	case err != nil:
		c.refuseSegment(d, err)
	}
}

func (c *flowCheck) refuseSegment(d destination, err error) {
	p := *problem.From(c.targetAdmin.Explain(err, kafka.Need{Operation: "AlterConfigs", Resource: "Topic", Name: d.name}))
	p.Cause = "offset.storage.segment.bytes is " + strconv.FormatInt(d.segment, 10) + ", and " + p.Cause
	c.report(levelIf(c.flow.MM2.SegmentBytesSet), Limits, "segment", &p)
}

// inspectACLSync asks for nothing where either side has no authorizer: there is nothing to sync then.
func (c *flowCheck) inspectACLSync(ctx context.Context) {
	if !c.flow.SyncTopicACLs.Enabled || !c.sourceAdmin.usable() {
		return
	}
	const purpose = "to sync ACLs, unless sync.topic.acls.enabled = false"
	level := c.levelOf("sync.topic.acls.enabled")
	onSource, err := c.sourceAdmin.hasAuthorizer(ctx)
	if err != nil {
		c.missing(c.sourceAdmin, right{describe, level, purpose}, "Cluster", "")
	}
	if onSource && c.targetAdmin.clusterDenies(ctx, alter) {
		c.missing(c.targetAdmin, right{alter, level, purpose}, "Cluster", "")
	}
}
