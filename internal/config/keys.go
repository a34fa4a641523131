package config

import (
	"strings"
	"sync"
)

// scope is where in a file a key has effect.
type scope int

const (
	scopeTop        scope = iota // k
	scopeFlow                    // A->B.k, then k
	scopeFlowOnly                // A->B.k
	scopeWorker                  // B.k
	scopeStorage                 // k, then B.k
	scopeConnection              // a client's role, then its cluster, then k
	scopeConsumer                // the source consumer's role only
	scopeCluster                 // A.k
	scopeClient                  // any client's role only
)

// treatment is what kferry does about a key.
type treatment int

const (
	honoured  treatment = iota
	notNeeded           // accepted and listed
	refused             // unless its value is the harmless one
)

// key is a row of the table that drives lookups, defaults, warnings and the manual.
type key struct {
	name      string // a '*' stands for any text
	scope     scope
	treatment treatment
	fallback  string // the default; for a refused key, the only value that is accepted besides none
	about     string // what it does; or why it is not needed; or what to do instead
}

const (
	mirrorPackage  = "org.apache.kafka.connect.mirror."
	defaultPolicy  = mirrorPackage + "DefaultReplicationPolicy"
	identityPolicy = mirrorPackage + "IdentityReplicationPolicy"

	topicsExcludeBefore4 = `.*[\-\.]internal, .*\.replica, __.*`
)

// section is a heading of the manual and its keys.
type section struct {
	title string
	keys  []key
}

func honouredSections() []section {
	return []section{
		{"Clusters and flows", []key{
			{"clusters", scopeTop, honoured, "", "The aliases of two or more clusters. Required."},
			{"enabled", scopeFlow, honoured, "false", "Turns a flow on."},
			{"source.cluster.alias", scopeFlow, honoured, "", "Stands for the source in topic names and in MM2's records. By default its alias in `clusters`."},
			{"target.cluster.alias", scopeFlow, honoured, "", "The same for the target."},
			{"add.flow.context", scopeFlow, honoured, "false", "Starts every client id of a flow, and its log context, with `A->B|`."},
			{"kferry.memory.bytes", scopeTop, honoured, "67108864", "The budget for records in transit, shared by the flows of a worker. At least 1048576."},
			{srmTargets, scopeTop, honoured, "", "Runs only the flows into these clusters, unless `--clusters` is given."},
			{"config.providers", scopeTop, honoured, "", "The names of the providers."},
			{"config.providers.*.class", scopeTop, honoured, "", "A provider's class."},
			{"config.providers.*.param.allowed.paths", scopeTop, honoured, "", "The only directories that a file or directory provider reads."},
			{"config.providers.*.param.allowlist.pattern", scopeTop, honoured, "", "The only variables that an environment provider reads."},
		}},
		{"What is copied", []key{
			{"topics", scopeFlow, honoured, ".*", "Patterns of the topics to copy."},
			{"topics.exclude", scopeFlow, honoured, `mm2.*\.internal, .*\.replica, __.*`, "Patterns of the topics to leave out. A value replaces the default."},
			{"topics.blacklist", scopeFlow, honoured, "", "The old name of `topics.exclude`, which wins."},
			{"heartbeats.replication.enabled", scopeFlow, honoured, "true", "Heartbeat topics bypass the filters."},
			{"isolation.level", scopeConsumer, honoured, "read_committed", "`read_uncommitted` copies aborted records too."},
			{"auto.offset.reset", scopeConsumer, honoured, "earliest", "Where a partition with no stored position starts: `earliest`, `latest`, or so long ago as in `by_duration:P1DT12H`."},
			{"kferry.start.timestamp", scopeFlow, honoured, "", "Starts such a partition at a time instead: `2030-01-31T08:00:00Z`, or milliseconds since 1970."},
			{"kferry.compression.type", scopeFlow, honoured, "source", "`source` keeps each batch's codec. `none`, `gzip`, `snappy`, `lz4` or `zstd` recompresses, at a cost in CPU."},
			{"errors.tolerance", scopeFlow, honoured, "none", "`all` skips a record that the target refuses, and puts it on record as a gap."},
		}},
		{"Names on the target", []key{
			{"replication.policy.class", scopeFlow, honoured, defaultPolicy, "`" + identityPolicy + "` keeps names. So do Strimzi's policy of that name, `LegacyReplicationPolicy` and AWS's sample `CustomMM2ReplicationPolicy`."},
			{"replication.policy.separator", scopeFlow, honoured, ".", "Stands between the source's alias and a topic's name."},
			{"replication.policy.internal.topic.separator.enabled", scopeFlow, honoured, "true", "`false` keeps dots in the names of internal topics."},
			{"kferry.rename.*.pattern", scopeFlow, honoured, "", "The topics that a rename rule applies to."},
			{"kferry.rename.*.replacement", scopeFlow, honoured, "", "Their whole name on the target, with `$1` for a group."},
		}},
		{"Transforms", rows(scopeFlow, honoured, "See [Transforms](transforms.md).", "transforms transforms.* predicates predicates.*")},
		{"Topics on the target", []key{
			{"replication.factor", scopeFlow, honoured, "2", "Of new copies; -1 is the broker's default. Unset, it is the source topic's, at least 2 and at most the number of brokers."},
			{"refresh.topics.enabled", scopeFlow, honoured, "true", "Looks for new topics and partitions while running."},
			{"refresh.topics.interval.seconds", scopeFlow, honoured, "5", "How often."},
			{"sync.topic.configs.enabled", scopeFlow, honoured, "true", "Applies the topic configs that change on the source."},
			{"sync.topic.configs.interval.seconds", scopeFlow, honoured, "5", "How often."},
			{"config.properties.exclude", scopeFlow, honoured, `follower\.replication\.throttled\.replicas, leader\.replication\.throttled\.replicas, ` +
				`message\.timestamp\.difference\.max\.ms, message\.timestamp\.type, unclean\.leader\.election\.enable, min\.insync\.replicas`,
				"Patterns of the topic configs to leave alone."},
			{"config.properties.blacklist", scopeFlow, honoured, "", "The old name of `config.properties.exclude`, which wins."},
			{"use.defaults.from", scopeFlowOnly, honoured, "", "Unset, a copy gets its source's values for the configs that decide what is kept or refused, wherever those come from. `source` adds all other defaults; `target` leaves to the target's brokers what a topic does not set."},
			{"kferry.offsets", scopeFlow, honoured, "translated", "`identical` gives every copy its original's offset. The flow back then does the same, unless it sets this itself."},
			{"kferry.offsets.topics", scopeFlow, honoured, ".*", "Patterns that narrow `identical` to some topics."},
			{"kferry.offsets.max.hole", scopeFlow, honoured, "10000000", "The most offsets in a row that `identical` pads with markers, at 78 bytes each."},
			{"kferry.priority.topics", scopeFlow, honoured, "", "Patterns of the topics that go first under a limit or on a thin link."},
			{"kferry.sync.deletes.topics", scopeFlow, honoured, ".*-repartition, .*-subscription-(registration|response)-topic", "Patterns of the topics whose copies drop what their sources have deleted. By default, Kafka Streams' repartition topics."},
			{"sync.topic.acls.enabled", scopeFlow, honoured, "true", "Copies topic ACLs."},
			{"sync.topic.acls.interval.seconds", scopeFlow, honoured, "5", "How often."},
		}},
		{"Groups and heartbeats", []key{
			{"groups", scopeFlow, honoured, ".*", "Patterns of the consumer groups to follow."},
			{"groups.exclude", scopeFlow, honoured, "console-consumer-.*, connect-.*, __.*", "Patterns of the groups to leave out. A value replaces the default."},
			{"groups.blacklist", scopeFlow, honoured, "", "The old name of `groups.exclude`, which wins."},
			{"refresh.groups.enabled", scopeFlow, honoured, "true", "Looks for new groups while running."},
			{"refresh.groups.interval.seconds", scopeFlow, honoured, "5", "How often."},
			{"emit.checkpoints.enabled", scopeFlow, honoured, "true", "Stores translated group offsets on the target. Group sync needs it."},
			{"emit.checkpoints.interval.seconds", scopeFlow, honoured, "5", "How often."},
			{"checkpoints.topic.replication.factor", scopeFlow, honoured, "3", "Of the checkpoints topic."},
			{"sync.group.offsets.enabled", scopeFlow, honoured, "false", "Commits translated offsets to idle groups on the target."},
			{"sync.group.offsets.interval.seconds", scopeFlow, honoured, "5", "How often."},
			{"emit.heartbeats.enabled", scopeFlow, honoured, "true", "Writes heartbeats on the target."},
			{"emit.heartbeats.interval.seconds", scopeFlow, honoured, "1", "How often."},
			{"heartbeats.topic.replication.factor", scopeFlow, honoured, "3", "Of heartbeat topics."},
		}},
		{"Workers and state", []key{
			{"session.timeout.ms", scopeWorker, honoured, "9000", "How long a silent worker keeps its partitions."},
			{"heartbeat.interval.ms", scopeWorker, honoured, "500", "How often a worker reports to its group. Capped at a third of the session timeout."},
			{"offset.storage.replication.factor", scopeStorage, honoured, "3", "Of the journal and of MM2's offsets topic."},
			{"offset.storage.segment.bytes", scopeStorage, honoured, "52428800", "Of MM2's offsets topic, new or existing. When set, of the journal too."},
			{"offset.storage.partitions", scopeStorage, honoured, "25", "Of MM2's offsets topic, if kferry creates it."},
			{"offset.storage.topic", scopeStorage, honoured, "", "MM2's offsets topic, for takeover and handback. By default `mm2-offsets.A.internal`."},
			{"offsets.storage.topic", scopeFlowOnly, honoured, "", "The source connector's own offsets topic, which is read first."},
			{"group.id", scopeWorker, honoured, "", "MM2's group: a takeover waits until it is empty. By default `A-mm2`."},
			{"offset-syncs.topic.location", scopeFlow, honoured, "source", "Where MM2 left its offset syncs: `source` or `target`. kferry only reads them."},
		}},
		{"Connections", connectionKeys()},
		{"Schemas", append([]key{
			{"kferry.schemas.enabled", scopeFlow, honoured, "", "Copies schemas. True by default where both clusters have a registry."},
			{"kferry.schemas.context", scopeFlow, honoured, "", "Imports them into this context of the target's registry."},
			{"kferry.schemas.subjects", scopeFlow, honoured, "", "Patterns of subjects to copy under their own names, though they are named like topics."},
		}, registryKeys()...)},
	}
}

func connectionKeys() []key {
	keys := []key{
		{"bootstrap.servers", scopeConnection, honoured, "", "`host:port` of some of a cluster's brokers. Required."},
		{"client.id", scopeConnection, honoured, "", "By default `kferry-` and the client's role."},
		{"client.rack", scopeConnection, honoured, "", "Fetches from a replica in this rack, if the source's brokers offer one."},
		{"client.dns.lookup", scopeConnection, honoured, "use_all_dns_ips", "`resolve_canonical_bootstrap_servers_only` replaces each bootstrap alias with the names of the hosts behind it, as Kerberos needs."},
		{"security.protocol", scopeConnection, honoured, "PLAINTEXT", "Or `SSL`, `SASL_PLAINTEXT`, `SASL_SSL`."},
	}
	keys = append(keys, rows(scopeConnection, honoured, "TLS: see [Security](security.md).", `
		ssl.truststore.location ssl.truststore.password ssl.truststore.type ssl.truststore.certificates
		ssl.keystore.location ssl.keystore.password ssl.keystore.type ssl.keystore.key ssl.keystore.certificate.chain ssl.key.password
		ssl.endpoint.identification.algorithm ssl.protocol ssl.enabled.protocols ssl.cipher.suites ssl.engine.factory.class`)...)
	return append(keys, rows(scopeConnection, honoured, "SASL: see [Security](security.md).", `
		sasl.mechanism sasl.jaas.config sasl.kerberos.service.name
		sasl.login.class sasl.login.callback.handler.class sasl.client.callback.handler.class sasl.login.refresh.window.factor
		sasl.oauthbearer.token.endpoint.url sasl.oauthbearer.client.credentials.client.id sasl.oauthbearer.client.credentials.client.secret
		sasl.oauthbearer.scope sasl.oauthbearer.header.urlencode sasl.oauthbearer.jwt.retriever.class`)...)
}

func rows(where scope, how treatment, about, names string) []key {
	var keys []key
	for name := range strings.FieldsSeq(names) {
		keys = append(keys, key{name: name, scope: where, treatment: how, about: about})
	}
	return keys
}

// keyTable is every known key. Honoured and refused ones come before the wide patterns of unneeded ones.
type keyTable struct {
	all      []key
	byName   map[string]key
	patterns []key
	words    map[string]bool // what stands between the dots of any key
}

var knownKeys = sync.OnceValue(func() keyTable {
	table := keyTable{byName: map[string]key{}, words: map[string]bool{}}
	for _, s := range honouredSections() {
		table.all = append(table.all, s.keys...)
	}
	table.all = append(append(table.all, refusedKeys()...), unneededKeys()...)
	for _, k := range table.all {
		for word := range strings.SplitSeq(k.name, ".") {
			table.words[word] = true
		}
		if strings.Contains(k.name, "*") {
			table.patterns = append(table.patterns, k)
		} else {
			table.byName[k.name] = k
		}
	}
	return table
})

func (t keyTable) find(name string) (key, bool) {
	if k, ok := t.byName[name]; ok {
		return k, true
	}
	for _, k := range t.patterns {
		before, after, _ := strings.Cut(k.name, "*")
		if len(name) >= len(k.name) && strings.HasPrefix(name, before) && strings.HasSuffix(name, after) {
			return k, true
		}
	}
	return key{}, false
}
