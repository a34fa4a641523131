package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kferry/kferry/internal/config"
)

const (
	connectClusters = `"source.cluster.alias": "east", "target.cluster.alias": "west",
  "source.cluster.bootstrap.servers": "e:9092", "target.cluster.bootstrap.servers": "w:9092"`

	sourceConfig = `{"connector.class": "org.apache.kafka.connect.mirror.MirrorSourceConnector", ` + connectClusters + `,
  "topics": "orders\\..*", "replication.factor": 3, "offset.storage.topic": "connect-offsets", "tasks.max": null,
  "consumer.client.id": "weak", "source.consumer.client.id": "${env:SET}", "producer.override.bootstrap.servers": "w2:9092",
  "key.converter": "org.apache.kafka.connect.converters.ByteArrayConverter", "kferry.memory.bytes": 2000000}`
	sourceJSON     = `{"name": "copy", "config": ` + sourceConfig + `}`
	checkpointJSON = `{"name": "positions", "config": {"connector.class": "MirrorCheckpointConnector", ` + connectClusters + `,
  "groups": "app-.*", "sync.group.offsets.enabled": true}}`
	heartbeatJSON = `{"name": "pulse", "config": {"connector.class": "MirrorHeartbeatConnector", ` + connectClusters + `,
  "emit.heartbeats.interval.seconds": "7"}}`

	connectors = "[" + heartbeatJSON + ",\n" + checkpointJSON + ",\n" + sourceJSON + "]"
)

func TestThreeConnectorsMakeOneFlow(t *testing.T) {
	for _, text := range []string{
		connectors,
		sourceJSON + "\n" + checkpointJSON + heartbeatJSON,
		`{"copy": {"info": ` + sourceJSON + `}, "positions": {"info": ` + checkpointJSON + `}, "pulse": {"info": ` + heartbeatJSON + `}}`,
	} {
		file := mustParse(t, text)
		same(t, []any{len(file.Flows), file.Clusters, file.MemoryBytes, len(file.Warnings)}, []any{1, []string{"east", "west"}, int64(2000000), 1})
		f := file.Flows[0]
		same(t, targets(f, config.Lists{}, "orders.v1 ordersXv1"), "east.orders.v1 -")
		same(t, []any{f.Consumer.ID, f.Producer.Bootstrap, f.TargetAdmin.Bootstrap}, []any{"from-SET", []string{"w2:9092"}, []string{"w:9092"}})
		same(t, []any{f.MM2.Connector, f.MM2.OffsetsTopic, f.ReplicationFactor.N}, []any{"copy", "connect-offsets", int16(3)})
		same(t, []any{f.SyncGroupOffsets.Enabled, f.Groups.Passes("other"), f.EmitHeartbeats}, []any{true, false, config.Job{Enabled: true, Interval: 7 * time.Second}})
	}
}

func TestAFlowDoesTheWorkOfTheConnectorsThatItHas(t *testing.T) {
	const standalone = "connector.class=MirrorSourceConnector\nsource.cluster.alias=\nreplication.policy.separator=\n" +
		"source.cluster.bootstrap.servers=e:1\ntarget.cluster.bootstrap.servers=w:1"
	for text, want := range map[string][]any{
		sourceConfig:  {"east->west", "east.orders.v1", false, false},
		heartbeatJSON: {"east->west", "-", false, true},
		standalone:    {"source->target", "orders.v1", false, false},
	} {
		f := mustParse(t, text).Flows[0]
		same(t, []any{f.Name(), targets(f, config.Lists{}, "orders.v1"), f.EmitCheckpoints.Enabled, f.EmitHeartbeats.Enabled}, want)
	}
}

func TestBadConnectorsAreRefusedByKeyAndLine(t *testing.T) {
	for _, c := range [][3]string{
		{`"source.cluster.alias": "east",`, ``, "has no source.cluster.alias"},
		{`"west"`, `"east"`, "two different aliases"},
		{`MirrorSourceConnector`, `FileStreamSource`, "connector.class (line 1)"},
		{`, "target.cluster.bootstrap.servers": "w:9092"`, ``, "target.cluster.bootstrap.servers is not set"},
		{`"replication.factor": 3`, `"replication.factor": 1.5`, `f: replication.factor (line 3) is "1.5"`},
		{`"orders\\..*"`, `["a", "b"]`, "topics (line 3) is a list"},
		{`"tasks.max": null`, `"transforms": "mask"`, "transforms (line 3)"},
		{`"weak",`, `hunter2,`, "not valid JSON at line 4"},
		{`}}`, `}`, "not valid JSON at line 5"},
		{`}}`, `}}` + strings.Replace(sourceJSON, "w:9092", "x:9092", 1), "target.cluster.bootstrap.servers (line 2) is not the same in another connector"},
		{`{"name"`, "// from the wiki\n{\"name\"", "something other than { or [ comes first"},
		{`null`, strings.Repeat("[", 100), "nested over"},
		{`connector.class`, `class`, "no object in it has a connector.class"},
	} {
		requireRefusal(t, strings.Replace(sourceJSON, c[0], c[1], 1), c[2])
	}
}

func TestSeveralSourceConnectorsKeepTheirOwnTopicsNamesAndOffsets(t *testing.T) {
	connector := func(name, class, keys string) string {
		return `{"name": "` + name + `", "connector.class": "` + class + `", "offset.storage.topic": "o", ` + connectClusters + `, ` + keys + `}`
	}
	file := mustParse(t, connector("one", "MirrorSource", `"topics": "a.*, both, alike"`)+
		connector("two", "MirrorSourceConnector", `"topics": "b.*", "topics.exclude": "b2", "replication.policy.class": "io.strimzi.kafka.connect.mirror.IdentityReplicationPolicy"`)+
		connector("three", "MirrorSource", `"topics": "c, alike", "transforms": "x", "transforms.x.type": "DropHeaders", "transforms.x.headers": "h",
			"transforms.x.predicate": "p", "predicates": "p", "predicates.p.type": "TopicNameMatches", "predicates.p.pattern": "east.c"`)+
		connector("g", "MirrorCheckpoint", `"groups": "g.*"`)+connector("h", "MirrorCheckpoint", `"groups": "h.*"`))
	f := file.Flows[0]
	same(t, []any{len(file.Flows), file.Warnings}, []any{1, []config.Warning(nil)})
	same(t, targets(f, config.Lists{}, "a1 b1 b2 c d alike"), "east.a1 b1 - east.c - east.alike")
	same(t, []string{f.ConnectorOf("a1").Name, f.ConnectorOf("b1").Name, f.ConnectorOf("c").Name, f.ConnectorOf("alike").Name}, []string{"one", "two", "three", "one"})
	same(t, []int{len(f.RecordFilter("a1").Edits), len(f.RecordFilter("c").Edits)}, []int{0, 1})
	same(t, []bool{f.Groups.Passes("g1"), f.Groups.Passes("h1"), f.Groups.Passes("i1")}, []bool{true, true, false})
	if route := f.RouteTopic("both", config.Lists{}); route.Copied || route.Err == nil || !strings.Contains(route.Rule, "one and two") {
		t.Errorf("a topic that would get two names is %+v", route)
	}
}
