//go:build kafka

// Package access_test logs in to Apache Kafka as users, to see who can read a copy.
package access_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	usersListener = "USERS"
	password      = "open-sesame"
)

// guarded has an authorizer. The harness is a super user, and so is a worker that does not log in.
func guarded(settings ...string) harness.Options {
	login := "listener.name.users.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required"
	for _, user := range []string{"ann", "bob", "eve", "mirror", "clerk"} {
		login += fmt.Sprintf(" user_%s=%q", user, password)
	}
	return harness.Options{
		Listeners: map[string]string{usersListener: "SASL_PLAINTEXT"},
		Settings: append(settings, "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users=User:ANONYMOUS", "group.min.session.timeout.ms=1000", "sasl.enabled.mechanisms=PLAIN", login+";"),
	}
}

var clusters = harness.Shared(guarded(), guarded(), guarded("allow.everyone.if.no.acl.found=true"))

func newFlow(t *testing.T) *harness.Flow { return harness.NewFlow(clusters(t)[0], clusters(t)[1]) }

// lenient is the cluster that opens a topic without ACLs to everyone.
func lenient(t *testing.T) *harness.Cluster { return clusters(t)[2] }

func file(t *testing.T, f *harness.Flow, lines ...string) string {
	quick := []string{"sync.topic.acls.interval.seconds=1", "refresh.topics.interval.seconds=1", "emit.heartbeats.enabled=false",
		"emit.checkpoints.enabled=false", f.TargetAlias + ".session.timeout.ms=6000"}
	return f.File(t, append(quick, lines...)...)
}

func start(t *testing.T, f *harness.Flow, lines ...string) *harness.Worker {
	return harness.StartWorker(t, file(t, f, lines...))
}

// bothWays adds the flow back, and has both keep topic names.
func bothWays(f *harness.Flow) []string {
	back := f.TargetAlias + "->" + f.SourceAlias
	return []string{
		back + ".enabled=true", back + ".topics=" + f.Prefix + ".*", back + ".heartbeats.replication.enabled=false",
		"replication.policy.class=org.apache.kafka.connect.mirror.IdentityReplicationPolicy",
	}
}

// loginLines make a worker log in to a cluster.
func loginLines(alias string, c *harness.Cluster, user string) []string {
	return []string{
		alias + ".bootstrap.servers=" + c.Via(usersListener), alias + ".security.protocol=SASL_PLAINTEXT", alias + ".sasl.mechanism=PLAIN",
		fmt.Sprintf("%s.sasl.jaas.config=LoginModule required username=%q password=%q;", alias, user, password),
	}
}

// hasACLs compares the literal ACLs of a topic with ones such as "DENY READ bob".
func hasACLs(t *testing.T, c *harness.Cluster, topic string, want ...string) error {
	t.Helper()
	filter := kadm.NewACLs().Topics(topic).ResourcePatternType(kadm.ACLPatternLiteral).Allow().AllowHosts().Deny().DenyHosts().Operations(kadm.OpAny)
	if got := c.DescribeACLs(t, filter); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		return fmt.Errorf("topic %s has the ACLs %q, not %q", topic, got, want)
	}
	return nil
}

func waitACLs(t *testing.T, c *harness.Cluster, topic string, want ...string) {
	t.Helper()
	harness.Eventually(t, "the ACLs", func() error { return hasACLs(t, c, topic, want...) })
}

// requireReaders logs in as ann, bob and eve, and requires that just these may fetch from a topic.
func requireReaders(t *testing.T, c *harness.Cluster, topic string, want ...string) {
	t.Helper()
	c.EndOffsets(t, topic)
	details, err := c.Admin.ListTopics(t.Context(), topic)
	harness.Check(t, err)
	var got []string
	for _, user := range []string{"ann", "bob", "eve"} {
		client, err := kgo.NewClient(kgo.SeedBrokers(c.Via(usersListener)), kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism()))
		harness.Check(t, err)
		req := kmsg.NewPtrFetchRequest()
		partitions := []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}
		req.Topics = []kmsg.FetchRequestTopic{{Topic: topic, TopicID: details[topic].ID, Partitions: partitions}}
		resp, err := req.RequestWith(t.Context(), client)
		client.Close()
		harness.Check(t, err)
		if err := kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode); !errors.Is(err, kerr.TopicAuthorizationFailed) {
			harness.Check(t, err)
			got = append(got, user)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("topic %s can be read by %q, not by just %q", topic, got, want)
	}
}

// waitStatus waits until `kferry status` shows all of parts.
func waitStatus(t *testing.T, file string, parts ...string) {
	t.Helper()
	harness.Eventually(t, "the status", func() error {
		shown := harness.Kferry(t, "status", "--config", file)
		for _, part := range parts {
			if !strings.Contains(strings.Join(strings.Fields(shown.Stdout), " "), part) {
				return fmt.Errorf("it lacks %q:\n%s%s", part, shown.Stdout, shown.Stderr)
			}
		}
		return nil
	})
}

// allowCopying gives a user what a flow needs on its target, apart from rights on the cluster.
func allowCopying(t *testing.T, f *harness.Flow, user string) {
	for _, resource := range []string{"mm2-...", "srm-meta.internal", f.SourceAlias + "...", "groups"} {
		f.Target.AddACLs(t, "ALLOW ALL "+user+" "+resource)
	}
}
