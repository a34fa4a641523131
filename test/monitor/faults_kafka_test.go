//go:build kafka

package monitor_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/test/harness"
)

// The dashboard shows the problems of /v2/status as they are, which the browser tests check.
func TestFourFaultsAreToldApartOnKafka(t *testing.T) {
	t.Parallel()
	clusters := harness.StartAll(t, harness.Options{}, harness.Options{
		Brokers: 3, Listeners: map[string]string{"USERS": "SASL_PLAINTEXT"},
		Settings: []string{
			"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
			"allow.everyone.if.no.acl.found=true", "sasl.enabled.mechanisms=PLAIN",
			"listener.name.users.plain.sasl.jaas.config=" + plainLogin + `user_mirror="secret";`,
		},
	})
	f := harness.NewFlow(clusters[0], clusters[1])
	denied, large, strict, tight := f.Topic(t, "denied", 1), f.Topic(t, "large", 1), f.Topic(t, "strict", 1), f.Topic(t, "tight", 1)
	oversize(t, f, large)
	for topic, minimum := range map[string]string{strict: "3", tight: "2"} {
		_, err := f.Target.Admin.CreateTopic(t.Context(), 1, 3, map[string]*string{"min.insync.replicas": &minimum}, f.Remote(topic))
		harness.Check(t, err)
	}
	for _, acls := range []*kadm.ACLBuilder{
		kadm.NewACLs().Allow("User:mirror").Operations(kadm.OpAll),
		kadm.NewACLs().Deny("User:mirror").Operations(kadm.OpWrite),
	} {
		f.Target.CreateACLs(t, acls.Topics(f.Remote(denied)).ResourcePatternType(kadm.ACLPatternLiteral))
	}
	file := f.File(t, noHeartbeats, "sync.topic.configs.enabled=false",
		f.TargetAlias+".bootstrap.servers="+f.Target.Via("USERS"), f.TargetAlias+".security.protocol=SASL_PLAINTEXT",
		f.TargetAlias+".sasl.mechanism=PLAIN", f.TargetAlias+".sasl.jaas.config="+plainLogin+`username="mirror" password="secret";`)
	w := harness.StartWorker(t, file)
	served(t, w).until(t, "the first fault", func(flow status.Flow) bool { return finding(flow.Problems, problem.RecordTooLarge) != nil })

	f.Target.Brokers[2].Terminate(t)
	for _, topic := range []string{denied, strict, tight} {
		f.Source.Produce(t, harness.Numbered(topic, 0, 10)...)
	}
	faults := []struct {
		topic  string
		kind   problem.Kind
		remedy string
	}{
		{denied, problem.Denied, "Write"},
		{large, problem.RecordTooLarge, "max.message.bytes"},
		{strict, problem.UnderMinISR, "broker 3"},
	}
	for _, view := range []viewer{served(t, w), command(t, file)} {
		view.until(t, "a cause and a remedy for each lane", func(flow status.Flow) bool {
			for _, fault := range faults {
				lanes := topicOf(flow, fault.topic).Lanes
				if len(lanes) != 1 || lanes[0].Problem == nil || lanes[0].Problem.Kind != fault.kind || !strings.Contains(lanes[0].Problem.Remedy, fault.remedy) {
					return false
				}
			}
			copied := topicOf(flow, tight)
			return len(flow.Problems) == 3 && flow.LagRecords == 21 && copied.Partitions == 1 && copied.State != status.Blocked && copied.LagRecords == 0 &&
				copied.Lanes[0].Warning != nil && copied.Lanes[0].Warning.Kind == problem.AtMinISR
		})
	}
	text := harness.Kferry(t, "status", "--config", file).OK(t)
	t.Log("\n" + text)
	requireText(t, text, "PROBLEM (denied)", "PROBLEM (record-too-large)", "PROBLEM (under-min-isr)", "WARNING (at-min-isr)")

	f.Source.Kill()
	for _, view := range []viewer{served(t, w), command(t, file)} {
		dead := func(flow status.Flow) bool {
			found := finding(flow.Problems, problem.Unreachable, f.SourceAlias)
			return found != nil && found.Remedy != "" && !flow.LagKnown && topicOf(flow, tight).State == status.Blocked
		}
		before := topicOf(view.until(t, "the dead source", dead), tight)
		view.until(t, "the lag to rise", func(flow status.Flow) bool { return topicOf(flow, tight).LagSeconds > before.LagSeconds })
	}
	t.Log("\n" + harness.Kferry(t, "status", "--config", file).OK(t))
}
