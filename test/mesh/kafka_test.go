//go:build kafka

package mesh

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// The third cluster has a listener on which each user has only the rights that a test grants.
var kafkaClusters = harness.Shared(harness.Options{}, harness.Options{}, harness.Options{
	Listeners: map[string]string{"USERS": "SASL_PLAINTEXT"},
	Settings: []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS", "sasl.enabled.mechanisms=PLAIN",
		`listener.name.users.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required ` +
			`user_mirror="open-sesame" user_reader="open-sesame" user_lister="open-sesame" user_heir="open-sesame";`,
	},
}, harness.Options{})

// kafkaMesh is a mesh of some of the shared clusters, by their numbers, with a topic and aliases of its own.
func kafkaMesh(t *testing.T, numbers ...int) *mesh {
	t.Helper()
	t.Parallel()
	var clusters []*harness.Cluster
	for _, number := range numbers {
		clusters = append(clusters, kafkaClusters(t)[number])
	}
	return meshOf(t, harness.Unique("orders"), clusters...).renamed()
}

// guarded is the number of the cluster that has users.
const guarded = 2

func login(cluster *harness.Cluster, alias, user string) []string {
	return []string{
		alias + ".bootstrap.servers=" + cluster.Via("USERS"), alias + ".security.protocol=SASL_PLAINTEXT", alias + ".sasl.mechanism=PLAIN",
		alias + `.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="` + user + `" password="open-sesame";`,
		"sync.topic.acls.enabled=false",
	}
}

// allow grants operations on a topic and on every group.
func allow(t *testing.T, cluster *harness.Cluster, user, topic string, operations ...kadm.ACLOperation) {
	t.Helper()
	cluster.CreateACLs(t, kadm.NewACLs().Allow("User:"+user).AllowHosts().
		Topics(topic).Groups("*").ResourcePatternType(kadm.ACLPatternLiteral).Operations(operations...))
}

// grantAsTold runs the command in the remedy of a denial.
func grantAsTold(t *testing.T, cluster *harness.Cluster, denial harness.Event) {
	t.Helper()
	_, flags, _ := strings.Cut(denial["remedy"], "kafka-acls ")
	harness.Tool(t, append([]string{"acls", "--bootstrap-server", cluster.Bootstrap()}, strings.Fields(flags)...)...)
}

// resetAsTold runs the command in the remedy of a lane that needs a reset.
func resetAsTold(t *testing.T, stop harness.Event) {
	t.Helper()
	_, command, _ := strings.Cut(stop["remedy"], "'kferry ")
	command, _, _ = strings.Cut(command, "'")
	harness.Kferry(t, append(strings.Fields(command), "--yes")...).OK(t)
}

func TestAMeshEndsWithEveryRecordOnceThoughItsWorkerIsKilled(t *testing.T) {
	clusters := kafkaClusters(t)[:3]
	m := meshOf(t, topic, clusters...)
	var loads []*harness.Traffic
	for i, cluster := range clusters {
		loads = append(loads, cluster.StartLoad(t, harness.Load{Topic: topic, Rate: 300, Codec: kgo.Lz4Compression(), Transactional: i == 0}))
	}
	file := m.file(t, fullMesh)
	// C gets copies only from the other two, so it is ahead of its own load once those flow.
	waitForCopies := func() {
		goal := clusters[2].Size(t, topic) - loads[2].Count() + 500
		harness.Until(t, "copies to reach C", func() bool { return clusters[2].Size(t, topic)-loads[2].Count() > goal })
	}
	for range 2 {
		worker := harness.StartWorker(t, file)
		waitForCopies()
		loads[0].WaitFor(t, 100)
		worker.Kill()
	}
	harness.StartWorker(t, file)
	waitForCopies()
	harness.Kferry(t, "verify", "--config", file).OK(t)
	total := harness.StopLoads(t, loads...)

	harness.Eventually(t, "every flow to drain", func() error {
		if result := harness.Kferry(t, "verify", "--config", file, "--strict"); result.Code != 0 {
			return errors.New(result.Stdout + result.Stderr)
		}
		return nil
	})
	for alias, cluster := range m.clusters {
		records, distinct := slices.Concat(cluster.Read(t, topic, harness.Committed)...), map[string]bool{}
		for _, r := range records {
			distinct[string(r.Value)] = true
		}
		if int64(len(records)) != total || int64(len(distinct)) != total {
			t.Errorf("%s has %d records, of which %d are distinct; want %d", alias, len(records), len(distinct), total)
		}
	}
}

func TestACycleNeedsItsRights(t *testing.T) {
	clusters := kafkaClusters(t)
	f := harness.NewFlow(clusters[0], clusters[guarded])
	f.SameName = true
	name := f.Topic(t, "rights", 1)
	f.Target.CreateTopic(t, name, 1)
	allow(t, f.Target, "mirror", "*", kadm.OpWrite, kadm.OpCreate, kadm.OpDescribeConfigs, kadm.OpAlterConfigs, kadm.OpAlter)
	allow(t, f.Target, "mirror", "mm2-kferry."+f.SourceAlias+".internal", kadm.OpRead)
	allow(t, f.Target, "mirror", "mm2-offsets."+f.SourceAlias+".internal", kadm.OpRead)

	back := f.TargetAlias + "->" + f.SourceAlias
	file := f.File(t, append(login(f.Target, f.TargetAlias, "mirror"), identity, back+".enabled=true", back+".topics="+name)...)
	f.Source.Produce(t, harness.Numbered(name, 0, 10)...)
	reason := f.Name() + " is at-least-once, so it may not be part of a same-name cycle"
	expect(t, harness.Kferry(t, "check", file), 1, reason)
	worker := harness.StartWorker(t, file)
	worker.WaitLog(t, "blocked", reason)
	if size := f.Target.Size(t, name); size != 0 {
		t.Fatalf("%d records were copied", size)
	}

	allow(t, f.Target, "mirror", name, kadm.OpRead)
	f.WaitCopy(t, name)
}
