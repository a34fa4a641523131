//go:build kafka

package mesh

import (
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// The third cluster has a listener on which the user "mirror" has only the rights that a test grants.
var kafkaClusters = harness.Shared(harness.Options{}, harness.Options{}, harness.Options{
	Listeners: map[string]string{"USERS": "SASL_PLAINTEXT"},
	Settings: []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS", "sasl.enabled.mechanisms=PLAIN",
		`listener.name.users.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_mirror="open-sesame";`,
	},
})

func TestAMeshEndsWithEveryRecordOnceThoughItsWorkerIsKilled(t *testing.T) {
	clusters := kafkaClusters(t)
	m := &mesh{clusters: map[string]*harness.Cluster{"A": clusters[0], "B": clusters[1], "C": clusters[2]}}
	var loads []*harness.Traffic
	for i, cluster := range clusters {
		cluster.CreateTopic(t, topic, 2)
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
	guarded := clusters[2]
	f := harness.NewFlow(clusters[0], guarded)
	f.SameName = true
	name := f.Topic(t, "rights", 1)
	guarded.CreateTopic(t, name, 1)
	allow := func(topic string, operations ...kadm.ACLOperation) {
		created, err := guarded.Admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:mirror").AllowHosts().
			Topics(topic).Groups("*").ResourcePatternType(kadm.ACLPatternLiteral).Operations(operations...))
		harness.Check(t, err)
		harness.Check(t, created[0].Err)
	}
	journal := "mm2-kferry." + f.SourceAlias + ".internal"
	allow("*", kadm.OpWrite, kadm.OpCreate, kadm.OpDescribeConfigs, kadm.OpAlterConfigs, kadm.OpAlter)
	allow(journal, kadm.OpRead)
	allow("mm2-offsets."+f.SourceAlias+".internal", kadm.OpRead)

	b, back := f.TargetAlias, f.TargetAlias+"->"+f.SourceAlias
	file := f.File(t, identity, back+".enabled=true", back+".topics="+name, "sync.topic.acls.enabled=false",
		b+".bootstrap.servers="+guarded.Via("USERS"), b+".security.protocol=SASL_PLAINTEXT", b+".sasl.mechanism=PLAIN",
		b+`.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="mirror" password="open-sesame";`)
	f.Source.Produce(t, harness.Numbered(name, 0, 10)...)
	reason := f.Name() + " is at-least-once, so it may not be part of a same-name cycle"
	expect(t, harness.Kferry(t, "check", file), 1, reason)
	worker := harness.StartWorker(t, file)
	worker.WaitLog(t, "blocked", reason)
	if size := guarded.Size(t, name); size != 0 {
		t.Fatalf("%d records were copied", size)
	}

	allow(name, kadm.OpRead)
	f.WaitCopy(t, name)
}
