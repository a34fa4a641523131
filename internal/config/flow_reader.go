package config

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/kferry/kferry/internal/record/mm2"
)

// flowReader reads the keys of one ordered pair of clusters.
type flowReader struct {
	*reader
	source, target string
}

func (r flowReader) flowName() string { return r.source + "->" + r.target }

func (r flowReader) own(name string) string { return r.flowName() + "." + name }

// spellings returns the keys that set name for this flow, the strongest first.
func (r flowReader) spellings(name string) []string {
	row, _ := knownKeys().find(name)
	switch {
	case row.scope == scopeConsumer:
		return r.consumer().spellings(name)
	case row.scope == scopeFlowOnly || r.connect != nil:
		return r.connectorLevel(name)
	case row.scope == scopeWorker:
		return append(r.workerLevel(name), r.target+"."+name)
	case row.scope == scopeStorage:
		return append(r.workerLevel(name), name, r.target+"."+name)
	}
	return append(r.connectorLevel(name), name)
}

func (r flowReader) get(name string) *entry { return r.setting(name, r.spellings(name)...) }

// meansOff is a value of enabled that MirrorMaker 2 refuses, which stops only a flow that was not to run anyway.
var meansOff = regexp.MustCompile(`(?i)^(false\W.*|["']false["'].*|(no|off|0)(\W.*)?|)$`)

// state follows MirrorMaker 2's two steps. It first gives a worker to each pair with `enabled` or with
// heartbeats, reading both untrimmed; only a worker then reads `enabled` properly.
func (r flowReader) state() (hasWorker, enabled bool) {
	if r.connect != nil {
		enabled = r.connect[r.flowName()].anyEnabled()
		return enabled, enabled
	}
	isTrue := func(e *entry) bool { return e != nil && strings.EqualFold(e.value, "true") }
	heartbeats := r.pick(r.own("emit.heartbeats.enabled"), "emit.heartbeats.enabled")
	hasWorker = isTrue(r.byKey[r.own("enabled")]) || heartbeats == nil || isTrue(heartbeats)
	e := r.pick(r.own("enabled"), "enabled")
	switch {
	case e == nil:
		return hasWorker, false
	case hasWorker && meansOff.MatchString(trim(e.value)):
		r.warn(Suspicious, e, "is "+Quote(e.raw)+", which leaves "+r.flowName()+" off; write false, with nothing after it")
		return true, false
	case hasWorker:
		return true, r.boolean(e)
	case e.key == "enabled" && strings.EqualFold(trim(e.value), "true"):
		r.warn(Suspicious, e, fmt.Sprintf("does not enable %s, because %s is not exactly true; write %s = true", r.flowName(), heartbeats.place(), r.own("enabled")))
	case !strings.EqualFold(trim(e.value), "false"):
		r.warn(Suspicious, e, fmt.Sprintf("is %s, which leaves %s off: without heartbeats it must be exactly true, with no trailing space", Quote(e.raw), r.flowName()))
	}
	return false, false
}

func (r flowReader) read() Flow {
	r.effective = nil
	f := Flow{
		Source:         r.source,
		Target:         r.target,
		SourceAlias:    r.alias("source.cluster.alias", r.source),
		TargetAlias:    r.alias("target.cluster.alias", r.target),
		AddFlowContext: r.boolean(r.get("add.flow.context")),

		Topics:         Filter{Include: r.include("topics"), Exclude: r.exclude("topics")},
		Groups:         Filter{Include: r.include("groups"), Exclude: r.exclude("groups")},
		Priority:       Filter{Include: r.patterns(r.get("kferry.priority.topics"))},
		Purged:         Filter{Include: r.patterns(r.get("kferry.sync.deletes.topics"))},
		Offsets:        r.offsets(),
		Policy:         r.policy(),
		Renames:        r.renameRules(),
		Transforms:     r.transforms(r.get),
		CopyHeartbeats: r.boolean(r.get("heartbeats.replication.enabled")),
		Before4:        r.before4,

		ReadCommitted: r.choice(r.get("isolation.level"), "read_committed", "read_uncommitted") == "read_committed",
		Start:         r.start(),
		Compression:   r.compression(),
		SkipRefused:   r.choice(r.get("errors.tolerance"), "none", "all") == "all",

		ReplicationFactor:   r.factor(r.get("replication.factor")),
		HeartbeatsFactor:    r.factor(r.get("heartbeats.topic.replication.factor")),
		CheckpointsFactor:   r.factor(r.get("checkpoints.topic.replication.factor")),
		OffsetStorageFactor: r.factor(r.get("offset.storage.replication.factor")),

		RefreshTopics:    r.job("refresh.topics"),
		RefreshGroups:    r.job("refresh.groups"),
		SyncTopicConfigs: r.job("sync.topic.configs"),
		SyncTopicACLs:    r.job("sync.topic.acls"),
		EmitHeartbeats:   r.job("emit.heartbeats"),
		EmitCheckpoints:  r.job("emit.checkpoints"),

		TopicConfigs: Filter{Include: r.patterns(&entry{value: ".*"}), Exclude: r.exclude("config.properties")},
	}
	r.readDefaultsFrom(&f)
	r.readGroupSync(&f)
	r.readSession(&f)
	r.readClients(&f)
	f.Schemas, f.MM2 = r.schemas(f), r.mm2State(f)
	if r.connect != nil {
		r.limitToConnectors(&f)
	}
	r.refuseUnsupported(f)
	r.warnOfNames(f)
	f.Settings = r.settings()
	return f
}

func (r flowReader) refuseUnsupported(f Flow) {
	for _, row := range refusedKeys() {
		keys := append(r.connectorLevel(row.name), r.spellings(row.name)...)
		if row.scope == scopeClient {
			r.refuseUnless(row, r.pick(r.consumer().spellings(row.name)...))
			keys = r.producer().spellings(row.name)
		}
		if e := r.pick(keys...); row.name != "header.converter" || !r.acceptTextConverter(f, e) {
			r.refuseUnless(row, e)
		}
	}
}

func (r flowReader) refuseUnless(row key, e *entry) {
	if e == nil {
		return
	}
	// Connect knows a plugin by its short name too.
	short := row.fallback[strings.LastIndexByte(row.fallback, '.')+1:]
	if value := trim(e.value); value != "" && value != row.fallback && value != short {
		r.refuse(e, "is "+Quote(e.raw)+", which kferry cannot run", row.about)
	}
}

func (r flowReader) alias(name, listed string) string {
	if e := r.get(name); e.line > 0 {
		return trim(e.value)
	}
	return listed
}

// keepsNames reads a policy's class. Only a full name says what a class does.
func (r flowReader) keepsNames(class *entry) bool {
	switch trim(class.value) {
	case defaultPolicy:
		return false
	case identityPolicy, "io.strimzi.kafka.connect.mirror.IdentityReplicationPolicy", "com.amazonaws.kafka.samples.CustomMM2ReplicationPolicy":
		return true
	case mirrorPackage + "LegacyReplicationPolicy":
		if suffix := r.pick(r.own(legacySuffix), legacySuffix); suffix != nil && trim(suffix.value) != "" {
			r.refuse(suffix, "adds to each name, which kferry does not do for this policy", "remove it, and add a kferry.rename rule")
		}
		return true
	}
	r.refuse(class, "is "+Quote(class.raw)+", which kferry cannot run", "use "+identityPolicy+" to keep names, and kferry.rename rules for any other scheme")
	return false
}

const legacySuffix = "replication.policy.remote.topic.suffix"

func (r flowReader) policy() mm2.Policy {
	identity := r.keepsNames(r.get("replication.policy.class"))
	separator := r.get("replication.policy.separator")
	if strings.ContainsFunc(separator.value, illegalInTopic) {
		r.warn(Suspicious, separator, "is "+quoteName(separator.raw)+", so Kafka will refuse every name made with it; trailing spaces and quotes count here")
	}
	dotted := r.get("replication.policy.internal.topic.separator.enabled")
	if r.boolean(dotted) && !strings.EqualFold(dotted.value, "true") {
		r.warn(Suspicious, dotted, "reads as false, because of the space after it")
	}
	return mm2.Policy{
		Identity:       identity,
		Separator:      separator.value,
		DottedInternal: !strings.EqualFold(dotted.value, "true"),
	}
}

func (r flowReader) warnOfNames(f Flow) {
	if f.Policy.Identity && f.SourceAlias == f.TargetAlias {
		r.warn(Suspicious, &entry{}, f.Name()+" copies no topic: with equal source.cluster.alias and target.cluster.alias, the identity policy takes each for a cycle")
	}
	if e := r.peek(r.spellings("source.cluster.alias")...); e != nil && strings.ContainsFunc(f.SourceAlias, illegalInTopic) {
		r.warn(Suspicious, e, "is "+quoteName(e.raw)+", so Kafka will refuse every name made with it")
	}
}

func (r flowReader) compression() string {
	switch codec := r.choice(r.get("kferry.compression.type"), "source", "none", "uncompressed", "gzip", "snappy", "lz4", "zstd"); codec {
	case "source":
		return ""
	case "uncompressed":
		return "none"
	default:
		return codec
	}
}

// job reads a job's two keys. As in MirrorMaker 2, a negative interval turns it off.
func (r flowReader) job(name string) Job {
	const century = 100 * 365 * 24 * 60 * 60
	enabled := r.boolean(r.get(name + ".enabled"))
	seconds := r.number(r.get(name+".interval.seconds"), math.MinInt64, math.MaxInt64)
	return Job{Enabled: enabled && seconds >= 0, Interval: time.Duration(min(max(seconds, 1), century)) * time.Second}
}

// readDefaultsFrom tells a choice in the file from no choice, which is neither of the two.
func (r flowReader) readDefaultsFrom(f *Flow) {
	if e := r.get("use.defaults.from"); trim(e.value) != "" {
		f.UseSourceDefaults = r.choice(e, "target", "source") == "source"
		f.UseTargetDefaults = !f.UseSourceDefaults
	}
}

func (r flowReader) readGroupSync(f *Flow) {
	f.SyncGroupOffsets = r.job("sync.group.offsets")
	e := r.peek(r.spellings("sync.group.offsets.enabled")...)
	f.GroupSyncAsked = e != nil && r.boolean(e)
	if f.SyncGroupOffsets.Enabled && !f.EmitCheckpoints.Enabled {
		f.SyncGroupOffsets.Enabled = false
		r.warn(NoEffect, e, "has no effect on "+f.Name()+", whose checkpoints are off; set emit.checkpoints.enabled = true")
	}
}

func (r flowReader) readSession(f *Flow) {
	millis := func(name string, least int64) time.Duration {
		return time.Duration(r.number(r.get(name), least, math.MaxInt32)) * time.Millisecond
	}
	f.SessionTimeout = millis("session.timeout.ms", 100)
	// A worker stops sending after half a session without a heartbeat.
	f.HeartbeatInterval = min(millis("heartbeat.interval.ms", 1), f.SessionTimeout/3)
}

func (r flowReader) mm2State(f Flow) MM2 {
	segment := r.get("offset.storage.segment.bytes")
	state := MM2{
		Group:                 cmp.Or(trim(r.get("group.id").value), mm2.ConnectGroup(r.source)),
		Connector:             mm2.SourceConnector,
		OffsetsTopic:          cmp.Or(r.topicName(r.get("offset.storage.topic")), mm2.OffsetsTopic(r.source)),
		OffsetsPartitions:     int32(r.count(r.get("offset.storage.partitions"))),
		ConnectorOffsetsTopic: r.topicName(r.get("offsets.storage.topic")),
		SegmentBytes:          r.number(segment, 1, math.MaxInt32),
		SegmentBytesSet:       segment.line > 0,
		OffsetSyncsOnTarget:   r.choice(r.get("offset-syncs.topic.location"), "source", "target") == "target",
		OffsetSyncsTopic:      f.Policy.OffsetSyncsTopic(f.TargetAlias),
	}
	if state.OffsetSyncsOnTarget {
		state.OffsetSyncsTopic = f.Policy.OffsetSyncsTopic(f.SourceAlias)
	}
	return state
}
