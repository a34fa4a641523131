package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
)

// oneFlow takes four lines, so those of a test start at line 5.
const oneFlow = "clusters = A, B\nA.bootstrap.servers = a:9092\nB.bootstrap.servers = b:9092\nA->B.enabled = true\n"

const identity = "replication.policy.class = org.apache.kafka.connect.mirror.IdentityReplicationPolicy"

func parse(text string) (*config.File, error) {
	return config.Parse("f", []byte(text), config.Options{LookupEnv: func(name string) (string, bool) {
		return "from-" + name, strings.HasPrefix(name, "SET")
	}})
}

func mustParse(t *testing.T, text string) *config.File {
	t.Helper()
	file, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func flowWith(t *testing.T, lines ...string) config.Flow {
	t.Helper()
	return mustParse(t, oneFlow+strings.Join(lines, "\n")).Flows[0]
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func requireRefusal(t *testing.T, text, want string) {
	t.Helper()
	_, err := parse(text)
	if err == nil || problem.From(err).Kind != problem.Config || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%.300s\ngot %v, want %q", strings.TrimPrefix(text, oneFlow), err, want)
	}
}

func TestDefaults(t *testing.T) {
	file := mustParse(t, oneFlow)
	f, often := file.Flows[0], config.Job{Enabled: true, Interval: 5 * time.Second}
	same(t, file.MemoryBytes, int64(64<<20))
	same(t, len(file.Warnings), 0)
	same(t, []any{f.ReadCommitted, f.Start, f.Compression, f.SkipRefused}, []any{true, config.Start{}, "", false})
	same(t, []config.Job{f.RefreshTopics, f.RefreshGroups, f.SyncTopicConfigs, f.SyncTopicACLs, f.EmitCheckpoints}, []config.Job{often, often, often, often, often})
	same(t, []time.Duration{f.SessionTimeout, f.HeartbeatInterval}, []time.Duration{9 * time.Second, 500 * time.Millisecond})
	same(t, []config.Factor{f.ReplicationFactor, f.OffsetStorageFactor}, []config.Factor{{N: 2}, {N: 3}})
	same(t, []bool{f.TopicConfigs.Passes("retention.ms"), f.TopicConfigs.Passes("min.insync.replicas")}, []bool{true, false})
	same(t, f.MM2, config.MM2{
		Group: "A-mm2", Connector: "MirrorSourceConnector", OffsetsTopic: "mm2-offsets.A.internal", OffsetsPartitions: 25,
		SegmentBytes: 52428800, OffsetSyncsTopic: "mm2-offset-syncs.B.internal",
	})
}

func TestExplicitKeysWin(t *testing.T) {
	f := flowWith(t, "A.consumer.isolation.level = read_uncommitted", "A->B.consumer.auto.offset.reset = latest", "errors.tolerance = ALL",
		"refresh.topics.interval.seconds = 600", "sync.topic.acls.interval.seconds = -1", "A->B.kferry.compression.type = zstd",
		"B.producer.compression.type = gzip", "B.session.timeout.ms = 6000", "B.heartbeat.interval.ms = 3000", "replication.factor = 2")
	same(t, []any{f.ReadCommitted, f.Start, f.Compression, f.SkipRefused}, []any{false, config.Start{Latest: true}, "zstd", true})
	same(t, []any{f.RefreshTopics.Interval, f.SyncTopicACLs.Enabled}, []any{10 * time.Minute, false})
	same(t, []time.Duration{f.SessionTimeout, f.HeartbeatInterval}, []time.Duration{6 * time.Second, 2 * time.Second})
	same(t, f.ReplicationFactor, config.Factor{N: 2, Explicit: true})
}

func TestStartTimestamp(t *testing.T) {
	for _, text := range []string{"2030-01-31T09:00:00+01:00", "2030-01-31 08:00:00Z", "1896076800000"} {
		same(t, flowWith(t, "A.consumer.auto.offset.reset = latest", "kferry.start.timestamp = "+text).Start,
			config.Start{Time: time.Date(2030, 1, 31, 8, 0, 0, 0, time.UTC)})
	}
}

func TestWorkerKeysComeFromTheTopAndThenTheTarget(t *testing.T) {
	f := flowWith(t, "offset.storage.segment.bytes = 2000000", "B.offset.storage.segment.bytes = 3000000", "A->B.offset.storage.segment.bytes = 4000000",
		"B.offset.storage.topic = positions", "A.offset.storage.replication.factor = 5", "B.group.id = movers", "group.id = unread",
		"source.cluster.alias = east", "offset-syncs.topic.location = target")
	same(t, f.MM2, config.MM2{
		Group: "movers", Connector: "MirrorSourceConnector", OffsetsTopic: "positions", OffsetsPartitions: 25,
		SegmentBytes: 2000000, SegmentBytesSet: true, OffsetSyncsTopic: "mm2-offset-syncs.east.internal", OffsetSyncsOnTarget: true,
	})
	same(t, []any{f.OffsetStorageFactor, f.JournalTopic()}, []any{config.Factor{N: 3}, "mm2-kferry.A.internal"})
}

func TestClientIDsAndRacks(t *testing.T) {
	ids := func(f config.Flow) []string {
		return []string{f.Consumer.ID, f.SourceAdmin.ID, f.Producer.ID, f.TargetAdmin.ID}
	}
	own := "A.consumer.client.id = reader\nB.client.id = writer"
	same(t, ids(flowWith(t, own)), []string{"reader", "kferry-source-admin", "writer", "writer"})
	same(t, ids(flowWith(t, own, "add.flow.context = true")), []string{"A->B|reader", "A->B|kferry-source-admin", "A->B|writer", "A->B|writer"})
	f := flowWith(t, "A.consumer.client.rack = r1")
	same(t, []string{f.Consumer.Rack, f.Producer.Rack}, []string{"r1", ""})
}

func TestAddressesAreReadAsByKafka(t *testing.T) {
	f := flowWith(t, "A.bootstrap.servers = SASL_SSL://a:9093, [::1]:9092,, kafka_1:09092")
	same(t, f.Consumer.Bootstrap, []string{"a:9093", "[::1]:9092", "kafka_1:9092"})
}

func TestRefusalsNameTheKeyAndItsLine(t *testing.T) {
	for line, want := range map[string]string{
		"clusters = A":                                          `clusters (line 5) is "A", which is fewer than two`,
		"clusters = A, B # both":                                "give a comment a line of its own",
		"clusters = A, B, C":                                    "C.bootstrap.servers is not set",
		"A.bootstrap.servers =":                                 "A.bootstrap.servers (line 5) is empty",
		"A.bootstrap.servers = a":                               `A.bootstrap.servers (line 5): address "a" has no port`,
		"A.bootstrap.servers = a:99999":                         "not a number from 1 to 65535",
		"A.bootstrap.servers = :9092":                           "no valid host",
		"A.bootstrap.servers = a:1 b:2":                         "has a space",
		"A.bootstrap.servers = a:1:2":                           "no valid host",
		"A.bootstrap.servers = kafka+ssl://a:9092":              "scheme",
		"A.bootstrap.servers = https://a:9092/":                 "has a path",
		"A.bootstrap.servers = me:hunter2@a:9092":               "has a login",
		"A.bootstrap.servers = ${BROKERS}":                      "no provider",
		"topics = a,\\\nB.ssl.key.password = hunter2":           "topics (line 5) runs on into line 6",
		"B.security.protocol = TLS":                             `B.security.protocol (line 5) is "TLS"`,
		"replication.factor = 0":                                `replication.factor (line 5) is "0"`,
		`sync.group.offsets.enabled = "true"`:                   "without quotes",
		"offset.storage.segment.bytes = 50MB":                   "offset.storage.segment.bytes (line 5)",
		"offset.storage.topic = my offsets":                     "offset.storage.topic (line 5)",
		"kferry.memory.bytes = 64":                              "kferry.memory.bytes (line 5)",
		"kferry.start.timestamp = 1896076800":                   "milliseconds",
		"kferry.start.timestamp = 2030-01-31 08:00":             "with its zone",
		"A.consumer.auto.offset.reset = none":                   "earliest or latest",
		"A->B.topics = *":                                       "A->B.topics (line 5): pattern '*'",
		"topics = a,":                                           "a pattern is empty",
		"groups = (?!x)(a*)*b":                                  "runs too long",
		"A->B.value.converter = org.example.JsonConverter":      "A->B.value.converter (line 5)",
		"B.producer.interceptor.classes = org.example.X":        "interceptor.classes (line 5)",
		"topic.filter.class = org.example.Filter":               "org.example.Filter",
		`ssl.keystore.location = C:\users\me`:                   `line 5 has a \u`,
		"kferry.rename.x.pattern = a":                           "kferry.rename.x.pattern (line 5) is half a rule",
		"emit.heartbeats.enabled = false\nA->B.enabled = true ": "no flow is enabled",
	} {
		requireRefusal(t, oneFlow+line, want)
	}
	requireRefusal(t, strings.Replace(oneFlow, "B.bootstrap.servers", "B.bootstrap.server", 1), "B.bootstrap.servers is not set (line 3 has B.bootstrap.server)")
	requireRefusal(t, strings.Replace(oneFlow, "clusters", "cluster", 1), "clusters is not set (line 1 has cluster)")
	requireRefusal(t, oneFlow+strings.Repeat("\n", 10_000_000), "10 MB")
}

func TestWarningsSayWhatWouldWork(t *testing.T) {
	for line, want := range map[string]string{
		"A->B.topics.exlude = x":                                     "A->B.topics.exlude (line 5) is not a known key; did you mean A->B.topics.exclude?",
		"A.consumer.isolation-level = x":                             "did you mean A.consumer.isolation.level?",
		"topcis = x":                                                 "topcis (line 5) is not a known key; did you mean topics?",
		"kferry.rename.x.patern = a":                                 "did you mean kferry.rename.x.pattern?",
		"a->b.topics = x":                                            "did you mean A->B.topics?",
		"topics.whitelist = x":                                       "did you mean topics?",
		"frobnicate.level = hunter2":                                 "frobnicate.level (line 5) is not a known key",
		"hunter2":                                                    "line 5 is not a setting",
		"auto.offset.reset = latest":                                 "write A.consumer.auto.offset.reset",
		"A->B.offset.storage.segment.bytes = 9":                      "write offset.storage.segment.bytes",
		"session.timeout.ms = 6000":                                  "write B.session.timeout.ms",
		"use.defaults.from = source":                                 "write A->B.use.defaults.from",
		"B.replication.factor = 3":                                   "write A->B.replication.factor",
		"source.cluster.bootstrap.servers = x:1":                     "write A.bootstrap.servers",
		"A->B.source.cluster.bootstrap.servers=x:1":                  "A.bootstrap.servers (line 2) wins",
		"B->A.topics = x":                                            "B->A is not enabled",
		"A->C.enabled = true":                                        "its target is not in clusters",
		"C.bootstrap.servers = c:1":                                  "its cluster is not in clusters",
		"A -> B.topics = x":                                          "no spaces",
		"A.ssl.truststore.password = hunter2":                        "security.protocol is PLAINTEXT",
		"B.exactly.once.source.support = enabled":                    "is not needed",
		"B.producer.linger.ms = 5":                                   "is not needed",
		"topics = orders-*":                                          "write orders-.*",
		`topics = a\.b`:                                              "drops a single backslash",
		"topics = a,\\\nreplication.factor=3":                        "runs on into line 6",
		"topics.blacklist = x":                                       "before 4.0",
		"replication.policy.separator = _ ":                          "trailing spaces",
		"client.id = ${env:NAME}":                                    "stays as it is",
		"B->A.enabled = true \nB->A.emit.heartbeats.enabled = false": "no trailing space",
		"sync.group.offsets.enabled=true\nemit.checkpoints.enabled=false": "checkpoints are off",
	} {
		warnings := mustParse(t, oneFlow+line).Warnings
		if len(warnings) != 1 || !strings.Contains(warnings[0].String(), want) || strings.Contains(warnings[0].String(), "hunter2") {
			t.Errorf("%s\ngot %v, want %q", line, warnings, want)
		}
	}
}

func TestWarningsAreBounded(t *testing.T) {
	var junk strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&junk, "some.key%d = 1\n", i)
	}
	same(t, len(mustParse(t, oneFlow+junk.String()).Warnings), 501)
	long := mustParse(t, oneFlow+strings.Repeat("A.", 1_000_000)+"=1").Warnings
	same(t, []any{len(long), long[0].Key, long[0].Line}, []any{1, "", 5})
}

func TestAFileInTwoEncodingsIsNotGuessedAt(t *testing.T) {
	if _, err := config.DecodeText([]byte("# \xe9\ngroups = équipe\n")); err == nil || !strings.Contains(err.Error(), "save all of it as UTF-8") {
		t.Errorf("got %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := oneFlow + "groups = équipe, \\\n\tnuit\n"
	want := mustParse(t, text).Flows[0].Hash()
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, saved := range map[string]string{
		"CRLF and a mark":    "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(text, "\n", "\r"),
		"Latin-1":            strings.ReplaceAll(text, "é", "\xe9"),
		"a Latin-1 comment":  "# \xe9\n" + strings.ReplaceAll(text, "é", `\u00E9`),
		"escapes":            strings.ReplaceAll(text, "é", `\u00E9`),
		"UTF-16":             string(wide),
		"tabs":               strings.ReplaceAll(text, " = ", "\t"),
		"a last backslash":   strings.TrimSuffix(text, "\n") + `\`,
		"no-break spaces":    strings.ReplaceAll(text, " ", "\u00a0"),
		"other client names": text + "client.id = x\nA.bootstrap.servers = elsewhere:1",
	} {
		if file, err := parse(saved); err != nil || len(file.Flows) != 1 || file.Flows[0].Hash() != want {
			t.Errorf("%s reads differently: %v", name, err)
		}
	}
	if new(flowWith(t, "groups = nuit")).Hash() == want {
		t.Error("the hash ignores a filter")
	}
}

func TestChoosingFlows(t *testing.T) {
	text := oneFlow + "B->A.enabled = true"
	file, err := config.Parse("f", []byte(text), config.Options{Clusters: []string{"A"}})
	if err != nil || len(file.Flows) != 1 || file.Flows[0].Name() != "B->A" || len(file.AllFlows) != 2 {
		t.Fatalf("got %+v, %v", file, err)
	}
	for _, alias := range []string{"A", "C"} {
		if _, err := config.Parse("f", []byte(oneFlow), config.Options{Clusters: []string{alias}}); err == nil {
			t.Errorf("--clusters %s leaves no flow, and was taken", alias)
		}
	}
	file = mustParse(t, text)
	if flow, err := file.SelectOne("", "B"); err != nil || flow.Name() != "A->B" {
		t.Errorf("got %s, %v", flow.Name(), err)
	}
	for _, source := range []string{"", "C"} {
		if _, err := file.SelectOne(source, ""); err == nil || !strings.Contains(err.Error(), "A->B, B->A") {
			t.Errorf("source %q: got %v", source, err)
		}
	}
}

func TestProviders(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"secrets.properties": "id = é${e:SET}\n", "id": "whole file\n", "loose": "id = outside"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const classes = `config.providers = f, d, e, vault
config.providers.f.class = org.apache.kafka.common.config.provider.FileConfigProvider
config.providers.d.class = org.apache.kafka.common.config.provider.DirectoryConfigProvider
config.providers.e.class = org.apache.kafka.common.config.provider.EnvVarConfigProvider
config.providers.vault.class = org.example.VaultProvider
`
	inDir := strings.NewReplacer("DIR", dir).Replace
	for lines, want := range map[string]string{
		"client.id = <${f:DIR/secrets.properties:id}>":                                     "<é${e:SET}>",
		"client.id = <${d:DIR:id}>":                                                        "<whole file\n>",
		"client.id = ${e:SET1}${e:SET2}${e:OTHER}${d:DIR:absent}":                          "from-SET1from-SET2${e:OTHER}${d:DIR:absent}",
		"client.id = ${d:DIR/sub:../id}":                                                   "${d:DIR/sub:../id}",
		"client.id = ${f:DIR/loose:id}\nconfig.providers.f.param.allowed.paths = DIR":      "outside",
		"client.id = ${f:DIR/a/../loose:id}\nconfig.providers.f.param.allowed.paths=DIR/a": "${f:DIR/a/../loose:id}",
		"client.id = ${e:SET1}${e:SET2}\nconfig.providers.e.param.allowlist.pattern=.*2":   "${e:SET1}from-SET2",
	} {
		same(t, flowWith(t, classes, inDir(lines)).Consumer.ID, inDir(want))
	}
	requireRefusal(t, oneFlow+classes+inDir("client.id = ${f:DIR/absent:id}"), "client.id (line 10): provider f: cannot read")
	requireRefusal(t, oneFlow+classes+"client.id = ${e:SET:default}", "no path or default")
	requireRefusal(t, oneFlow+classes+"client.id = ${vault:x:y}", "org.example.VaultProvider")
}

func TestLoadClient(t *testing.T) {
	path := filepath.Join(t.TempDir(), "admin.properties")
	if err := os.WriteFile(path, []byte("security.protocol=ssl\nclient.id=me\nrequest.timeout.ms=5"), 0o600); err != nil {
		t.Fatal(err)
	}
	client, err := config.LoadClient(path)
	same(t, []any{client.ID, client.Security.Protocol, len(client.Bootstrap), err}, []any{"me", "SSL", 0, nil})
}

func FuzzParse(f *testing.F) {
	f.Add(oneFlow + "topics = a\\u0041,\\\n  (?i)b\nkferry.rename.r.pattern: (.*)\nkferry.rename.r.replacement x$1\nA->B.source.consumer.client.id=${e:SET}\n! c")
	f.Add(oneFlow + identity + "\nB->A.enabled=true\nA.consumer.topcs=1\ngroups.blacklist=a,")
	f.Add(connectors)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "/") && strings.Contains(text, "$") {
			t.Skip("a provider could read this machine's files")
		}
		file, err := parse(text)
		if err != nil {
			if p := problem.From(err); p.Kind != problem.Config || p.Remedy == "" {
				t.Fatalf("unexplained: %v", err)
			}
			return
		}
		for _, flow := range file.Flows {
			if flow.RouteTopic(flow.JournalTopic(), config.Lists{}).Copied || len(flow.Consumer.Bootstrap) == 0 || flow.Source == flow.Target {
				t.Errorf("an impossible flow: %+v", flow)
			}
			flow.RouteTopic("orders", config.Lists{})
		}
	})
}
