//go:build kafka

package dropin_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

const usersListener = "USERS"

var guarded = harness.Options{
	Listeners: map[string]string{usersListener: "SASL_PLAINTEXT"},
	Settings: []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
		"group.min.session.timeout.ms=1000", "sasl.enabled.mechanisms=PLAIN",
		`listener.name.users.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_reader="open-sesame";`,
	},
}

var kafkaClusters = harness.Shared(guarded, guarded)

func kafkaFlow(t *testing.T) *harness.Flow {
	t.Helper()
	t.Parallel()
	clusters := kafkaClusters(t)
	return harness.NewFlow(clusters[0], clusters[1])
}

// withHeartbeats restores the default, which the harness turns off on a shared source.
func withHeartbeats(f *harness.Flow) string { return f.Name() + ".heartbeats.replication.enabled=true" }

func TestMM2AndKferryTakeTurns(t *testing.T) {
	f := kafkaFlow(t)
	checkTurns(t, f, f.Topic(t, "orders", 3), false, f.File(t, withHeartbeats(f)))
}

func TestExactlyOnceMM2AndKferryTakeTurns(t *testing.T) {
	f := kafkaFlow(t)
	checkTurns(t, f, f.Topic(t, "orders", 3), true, f.File(t, withHeartbeats(f),
		f.TargetAlias+".exactly.once.source.support=enabled", f.SourceAlias+".consumer.isolation.level=read_committed",
		"dedicated.mode.enable.internal.rest=true", "listeners=http://"+harness.Addr(harness.FreePort(t)),
		f.TargetAlias+"->"+f.SourceAlias+".emit.heartbeats.enabled=false"))
}

// checkTurns runs MirrorMaker 2, kferry, MirrorMaker 2 and kferry under load. Each kferry starts before
// MirrorMaker 2 is stopped, and has to wait for it.
func checkTurns(t *testing.T, f *harness.Flow, topic string, transactional bool, file string) {
	remote := f.Remote(topic)
	load := f.Source.StartLoad(t, harness.Load{Topic: topic, Rate: 200, Transactional: transactional})
	waitProgress := func(copier *harness.Process) {
		before := f.Target.EndOffsets(t, remote)
		harness.Until(t, "every partition to be copied", func() bool {
			if !copier.Running() {
				t.Fatal("the process that should be copying has ended")
			}
			return slices.EqualFunc(before, f.Target.EndOffsets(t, remote), func(then, now int64) bool { return now > then+20 })
		})
	}
	for turn := range 2 {
		mm2 := harness.StartMM2(t, file)
		waitProgress(mm2)
		worker := harness.StartWorker(t, file)
		worker.WaitEvent(t, harness.Event{"state": "blocked", "kind": "takeover", "topic": topic})
		mm2.Terminate(t)
		waitProgress(worker.Process)
		if turn == 0 {
			worker.Stop(t)
		}
	}
	load.Stop(t)
	// Exactly-once MirrorMaker 2 leaves markers, so offsets do not tell when the copy is whole.
	source := f.Source.Read(t, topic, harness.Committed)
	harness.Eventually(t, "an exact copy", func() error { return harness.Compare(source, f.Target.Read(t, remote, harness.Committed)) })
}

const readHeartbeats = `
import java.util.*;
import org.apache.kafka.connect.mirror.RemoteClusterUtils;

public class Main {
	public static void main(String[] args) throws Exception {
		System.out.println(RemoteClusterUtils.upstreamClusters(new HashMap<>(Map.of("bootstrap.servers", args[0]))));
	}
}`

func TestAOneWayFlowNeedsOnlyToReadTheSource(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "orders", 2, "retention.ms=123456789")
	write(t, f.Source, topic, 1, 100)
	createACLs(t, f.Source, kadm.NewACLs().Allow("User:reader").AllowHosts().Topics(topic).Operations(kadm.OpRead, kadm.OpDescribe, kadm.OpDescribeConfigs))
	worker := harness.StartWorker(t, harness.WriteFile(t, "mm2.properties",
		"clusters="+f.SourceAlias+","+f.TargetAlias, f.Name()+".enabled=true", f.TargetAlias+".bootstrap.servers="+f.Target.Bootstrap(),
		f.SourceAlias+".bootstrap.servers="+f.Source.Via(usersListener), f.SourceAlias+".security.protocol=SASL_PLAINTEXT", f.SourceAlias+".sasl.mechanism=PLAIN",
		f.SourceAlias+`.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="reader" password="open-sesame";`))
	f.WaitCopy(t, topic)
	requireConfigs(t, f.Target, f.Remote(topic), map[string]string{"retention.ms": "123456789"})

	f.Target.WaitSize(t, f.SourceAlias+".heartbeats", 1)
	printed := harness.Tool(t, "consume", "--bootstrap-server", f.Target.Bootstrap(), "--topic", f.SourceAlias+".heartbeats", "--partition", "0",
		"--offset", "earliest", "--max-messages", "1", "--formatter", "org.apache.kafka.connect.mirror.formatters.HeartbeatFormatter")
	if want := fmt.Sprintf("Heartbeat{sourceClusterAlias=%s, targetClusterAlias=%s, timestamp=", f.TargetAlias, f.SourceAlias); !strings.Contains(printed, want) {
		t.Errorf("the formatter prints %q, want %q", printed, want)
	}
	if upstream := harness.Java(t, readHeartbeats, f.Target.Bootstrap()); !strings.Contains(upstream, f.SourceAlias) {
		t.Errorf("upstreamClusters gives %s", upstream)
	}
	worker.Stop(t)
	if denials := worker.Events(harness.Event{"kind": "denied"}); len(denials) > 0 {
		t.Errorf("kferry tried more than it may: %v", denials)
	}
}

func createACLs(t *testing.T, c *harness.Cluster, acls *kadm.ACLBuilder) {
	t.Helper()
	c.CreateACLs(t, acls.ResourcePatternType(kadm.ACLPatternLiteral))
}

func TestACLsAreCopiedAsMM2MapsThem(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "orders", 1)
	createACLs(t, f.Source, kadm.NewACLs().Allow("User:owner").AllowHosts().Topics(topic).Operations(kadm.OpAll))
	createACLs(t, f.Source, kadm.NewACLs().Allow("User:writer").AllowHosts().Topics(topic).Operations(kadm.OpWrite))
	worker := f.Start(t, eager...)
	worker.WaitEvent(t, harness.Event{"msg": "copied ACLs"})
	worker.WaitLog(t, "ACLs left out", "WRITE to User:writer")
	createACLs(t, f.Source, kadm.NewACLs().Deny("User:rogue").DenyHosts().Topics(topic).Operations(kadm.OpWrite))

	harness.Eventually(t, "the target's ACLs", func() error {
		filter := kadm.NewACLs().Topics(f.Remote(topic)).ResourcePatternType(kadm.ACLPatternLiteral).Allow().AllowHosts().Deny().DenyHosts().Operations(kadm.OpAny)
		results, err := f.Target.Admin.DescribeACLs(t.Context(), filter)
		harness.Check(t, err)
		var got []string
		for _, result := range results {
			for _, a := range result.Described {
				got = append(got, fmt.Sprint(a.Principal, " ", a.Permission, " ", a.Operation))
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, []string{"User:owner ALLOW READ", "User:rogue DENY WRITE"}) {
			return fmt.Errorf("they are %v", got)
		}
		return nil
	})
}

func TestCopiesAcceptEveryTimestamp(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "orders", 1, "message.timestamp.after.max.ms=36000000")
	f.Source.Produce(t,
		&kgo.Record{Topic: topic, Value: []byte("ahead"), Timestamp: time.Now().Add(5 * time.Hour)},
		&kgo.Record{Topic: topic, Value: []byte("behind"), Timestamp: time.Now().Add(-5 * time.Hour)})
	f.Source.SetTopicConfig(t, topic, "message.timestamp.before.max.ms", "60000")
	worker := f.Start(t)
	f.WaitCopy(t, topic)
	worker.Stop(t)

	// MirrorMaker 2 removes overrides like this one.
	const limit = "message.timestamp.after.max.ms"
	_, err := f.Target.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Op: kadm.DeleteConfig, Name: limit}}, f.Remote(topic))
	harness.Check(t, err)
	waitConfig(t, f.Target, f.Remote(topic), limit, "")
	f.Source.Produce(t, &kgo.Record{Topic: topic, Value: []byte("ahead again"), Timestamp: time.Now().Add(5 * time.Hour)})
	f.Start(t)
	f.WaitCopy(t, topic)
}

func TestARefusedSegmentSizeIsExplained(t *testing.T) {
	f := withMM2(t, kafkaFlow(t))
	const tooSmall = "offset.storage.segment.bytes=1000"
	worker := f.Start(t, tooSmall)
	worker.WaitLog(t, "1048576", "give offset.storage.segment.bytes a value")
	worker.Stop(t)

	worker = f.Start(t)
	waitConfig(t, f.Target, offsetsTopic(f), "segment.bytes", "52428800")
	worker.Stop(t)
	f.Start(t, tooSmall).WaitLog(t, "1048576", "give offset.storage.segment.bytes a value")
}

func TestALaneSaysWhyItsCopyCannotBeCreated(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "orders", 1)
	worker := f.Start(t, f.Name()+".replication.factor=3")
	if event := worker.WaitEvent(t, harness.Event{"state": "blocked", "topic": topic}); !strings.Contains(event["cause"], "INVALID_REPLICATION_FACTOR") {
		t.Errorf("got %v", event)
	}
}

func TestOnlyChangesOnTheSourceAreSyncedOnKafka(t *testing.T) { checkConfigSync(t, kafkaFlow(t)) }

func TestAnExistingCopyKeepsItsOverridesOnKafka(t *testing.T) { checkExistingCopy(t, kafkaFlow(t)) }

func TestOnlyCommittedOffsetsCountOnKafka(t *testing.T) { checkTransactionalOffsets(t, kafkaFlow(t)) }

func TestHandbackAfterACrashOnKafka(t *testing.T) { checkHandbackAfterCrash(t, kafkaFlow(t)) }
