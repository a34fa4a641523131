//go:build kafka

package check_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/test/harness"
)

// The fake broker only imitates how Kafka reports rights on absent topics and groups, and what it validates.
func TestRightsAndLimitsOnKafka(t *testing.T) {
	clusters := harness.StartAll(t, harness.Options{Fake: true}, harness.Options{
		Listeners: map[string]string{"USERS": "SASL_PLAINTEXT"},
		Settings: []string{
			"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
			"sasl.enabled.mechanisms=PLAIN", "message.max.bytes=200000", "log.message.timestamp.before.max.ms=86400000",
			`listener.name.users.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_mirror="open-sesame";`,
		},
	})
	source, target := clusters[0], clusters[1]
	source.CreateTopic(t, "orders", 2)
	check := func(lines ...string) harness.Result {
		file := guardedFile(t, source.Bootstrap(), target.Via("USERS"), "open-sesame", append(lines, "A.security.protocol = PLAINTEXT", "sync.topic.acls.enabled = false")...)
		return spelledOut(harness.Kferry(t, "check", file))
	}
	allow := func(operations ...kadm.ACLOperation) {
		created, err := target.Admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:mirror").AllowHosts().
			Topics("*").Groups("*").ResourcePatternType(kadm.ACLPatternLiteral).Operations(operations...))
		harness.Check(t, err)
		harness.Check(t, created[0].Err)
	}
	wrong := guardedFile(t, source.Bootstrap(), target.Via("USERS"), "close-sesame", "A.security.protocol = PLAINTEXT")
	expect(t, harness.Kferry(t, "check", wrong, "--json"), 1, `"kind":"login"`, "NOT close-sesame")

	lacking := []string{"Write --topic A.orders", "Read --topic A.orders", "Create --topic mm2-kferry.A.internal", "Read --group kferry-A"}
	expect(t, check(), 1, lacking...)

	allow(kadm.OpDescribe)
	expect(t, check(), 1, append(lacking, "DescribeConfigs --topic A.orders", "Alter --topic A.orders")...)
	if topics, err := target.Admin.ListTopicsWithInternal(t.Context()); err != nil || len(topics) > 0 {
		t.Fatalf("check created %v (%v)", topics.Names(), err)
	}

	target.CreateTopic(t, "mm2-offsets.A.internal", 1)
	target.Commit(t, "wakes-the-coordinator", kadm.Offset{Topic: "mm2-offsets.A.internal", LeaderEpoch: -1})
	expect(t, check(), 1, append(lacking, "AlterConfigs --topic mm2-offsets.A.internal")...)

	asAdministrator := strings.NewReplacer("kafka-acls", "acls", target.Via("USERS"), target.Bootstrap())
	for _, command := range regexp.MustCompile(`(?m)^(kafka-acls .*) "\$@"$`).FindAllStringSubmatch(check().Stdout, -1) {
		harness.Tool(t, strings.Fields(asAdministrator.Replace(command[1]))...)
	}
	harness.Eventually(t, "the script's ACLs to apply", func() error {
		if result := check(); result.Code != 0 || strings.Contains(result.Stdout, "kafka-acls") {
			return errors.New(result.Stdout)
		}
		return nil
	})
	expect(t, check(), 0, "NOT kafka-acls", "will keep and accept", "NOT max.message.bytes=200000", "NOT older than", "get 1 replica")
	target.CreateTopic(t, "A.orders", 2, "message.timestamp.before.max.ms=86400000", "max.message.bytes=200000")
	expect(t, check(), 0, "refuses records older than 24h0m0s", "max.message.bytes=200000")
	expect(t, check("offset.storage.segment.bytes = 1000"), 1, "offset.storage.segment.bytes is 1000", "mm2-offsets.A.internal", "mm2-kferry.A.internal", "1048576")
	if configs := target.TopicConfig(t, "mm2-offsets.A.internal"); len(configs) > 0 {
		t.Errorf("check set %v", configs)
	}
}
