package config

import "slices"

// refusedKeys would change the data, or who may see it, in a way that kferry cannot honour.
func refusedKeys() []key {
	const (
		bytesConverter = "org.apache.kafka.connect.converters.ByteArrayConverter"
		unchanged      = "kferry copies keys, values and headers as bytes; remove the key if that is what you want"
	)
	return []key{
		{"key.converter", scopeStorage, refused, bytesConverter, unchanged},
		{"value.converter", scopeStorage, refused, bytesConverter, unchanged},
		{"header.converter", scopeStorage, refused, bytesConverter, unchanged},
		{"interceptor.classes", scopeClient, refused, "", unchanged},
		{"topic.filter.class", scopeFlow, refused, mirrorPackage + "DefaultTopicFilter", "choose topics with topics and topics.exclude"},
		{"group.filter.class", scopeFlow, refused, mirrorPackage + "DefaultGroupFilter", "choose groups with groups and groups.exclude"},
		{"config.property.filter.class", scopeFlow, refused, mirrorPackage + "DefaultConfigPropertyFilter", "choose topic configs with config.properties.exclude"},
		{"forwarding.admin.class", scopeFlow, refused, "org.apache.kafka.clients.admin.ForwardingAdmin", "kferry creates topics and ACLs itself; remove the key if it may"},
	}
}

// unneededKeys tune machinery that kferry does not have. They are accepted wherever they stand.
func unneededKeys() []key {
	group := func(why, names string) []key { return rows(scopeFlow, notNeeded, why, names) }
	return slices.Concat(
		group("kferry has no Connect tasks, and spreads partitions over its workers by itself", `
			name connector.class tasks.max tasks.max.enforce task.* worker.* workers.* connect.protocol rebalance.timeout.ms
			scheduled.rebalance.max.delay.ms plugin.path plugin.discovery *.plugin.version config.action.reload
			connector.client.config.override.policy topic.tracking.* topic.creation.* internal.topics.automatic.creation.enable
			key.converter.* value.converter.* header.converter.* internal.key.converter* internal.value.converter*`),
		group("workers talk through the target cluster; --listen serves the API", `
			listeners listeners.* admin.listeners rest.* dedicated.mode.enable.internal.rest inter.worker.* access.control.* response.http.headers.config`),
		group("kferry always copies each record once, without transactions", `
			exactly.once.* transaction.boundary transaction.boundary.interval.ms transaction.timeout.ms transactional.id
			acks enable.idempotence max.in.flight.requests.per.connection`),
		group("kferry keeps its state in its journal", `
			config.storage.* status.storage.* offset.storage.file.filename offset.storage.cleanup.policy offset.storage.min.insync.replicas
			offset.flush.interval.ms offset.flush.timeout.ms`),
		group("kferry translates offsets exactly, without offset syncs", `
			offset-syncs.* emit.offset-syncs.enabled offset.lag.max`),
		group("batches keep their codec, unless kferry.compression.type is set", `
			compression.type compression.*.level`),
		group("kferry sizes its own requests, within kferry.memory.bytes and the target's limits", `
			batch.size linger.ms buffer.memory max.request.size max.block.ms send.buffer.bytes receive.buffer.bytes
			fetch.min.bytes fetch.max.bytes fetch.max.wait.ms max.partition.fetch.bytes max.poll.records`),
		group("kferry retries until it works, and says what it waits for", `
			retries retry.backoff.ms retry.backoff.max.ms reconnect.backoff.ms reconnect.backoff.max.ms request.timeout.ms delivery.timeout.ms
			default.api.timeout.ms admin.timeout.ms consumer.poll.timeout.ms connections.max.idle.ms socket.connection.setup.* metadata.max.age.ms
			metadata.max.idle.ms metadata.recovery.* errors.retry.* errors.log.* use.incremental.alter.configs`),
		group("kferry moves whole batches between partitions of the same number, with no consumer group", `
			enable.auto.commit auto.commit.interval.ms max.poll.interval.ms partition.assignment.strategy group.protocol group.instance.id
			check.crcs exclude.internal.topics allow.auto.create.topics partitioner.* key.serializer value.serializer key.deserializer value.deserializer`),
		group("metrics are served at /metrics", `
			metric.reporters metric.names.formats metrics.* auto.include.jmx.reporter add.source.alias.to.metrics enable.metrics.push`),
		group("it sets up Cloudera's own services", srmPrefix+"*"),
		group("it tunes Java's own security code", `
			security.providers ssl.provider ssl.keymanager.algorithm ssl.trustmanager.algorithm ssl.secure.random.implementation
			sasl.kerberos.kinit.cmd sasl.kerberos.min.time.before.relogin sasl.kerberos.ticket.renew.* sasl.login.connect.timeout.ms sasl.login.read.timeout.ms
			sasl.login.retry.* sasl.login.refresh.window.jitter sasl.login.refresh.min.period.seconds sasl.login.refresh.buffer.seconds
			sasl.oauthbearer.jwks.* sasl.oauthbearer.expected.* sasl.oauthbearer.*.claim.name sasl.oauthbearer.clock.skew.seconds sasl.oauthbearer.jwt.validator.class`),
	)
}
