//go:build kafka

package security_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/test/harness"
)

func allowOnTopics(t *testing.T, user, prefix string, operations ...kadm.ACLOperation) {
	t.Helper()
	acls := kadm.NewACLs().Allow("User:" + user).AllowHosts("*").Topics(prefix).ResourcePatternType(kadm.ACLPatternPrefixed).Operations(operations...)
	site.source.CreateACLs(t, acls)
}

// sourceState lists all that a client could leave behind. It means nothing beside parallel tests.
func sourceState(t *testing.T) []string {
	t.Helper()
	topics, err := site.source.Admin.ListTopicsWithInternal(t.Context())
	harness.Check(t, err)
	groups, err := site.source.Admin.ListGroups(t.Context())
	harness.Check(t, err)
	return slices.Concat(topics.Names(), groups.Groups())
}

func TestSourceNeedsOnlyReadRightsAndIsLeftAlone(t *testing.T) {
	// The second user could create whatever kferry asked for.
	for _, user := range []string{"reader", "mirror"} {
		f := harness.NewFlow(site.source, site.target)
		topic := f.Topic(t, "orders", 2, "retention.ms=86400000")
		allowOnTopics(t, "reader", f.Prefix, kadm.OpRead, kadm.OpDescribe, kadm.OpDescribeConfigs)
		f.Source.Produce(t, slices.Concat(harness.Numbered(topic, 0, 100), harness.Numbered(topic, 1, 50))...)
		before := sourceState(t)

		worker := startCopy(t, f, passwordLogin("PLAIN", user, password), passwordLogin("PLAIN", "mirror", password))
		f.WaitCopy(t, topic)
		worker.Stop(t)
		if got := f.Target.TopicConfig(t, f.Remote(topic))["retention.ms"]; got != "86400000" {
			t.Errorf("as %s, the copy's retention.ms is %q", user, got)
		}
		if after := sourceState(t); !slices.Equal(before, after) || f.Source.Size(t, topic) != 150 {
			t.Errorf("as %s, the source went from %q to %q", user, before, after)
		}
	}
}

func TestPrintedFlagsGrantTheMissingRight(t *testing.T) {
	t.Parallel()
	f := harness.NewFlow(site.source, site.target)
	topic := f.Topic(t, "orders", 1)
	allowOnTopics(t, "nobody", f.Prefix, kadm.OpDescribe, kadm.OpDescribeConfigs)
	f.Source.Produce(t, harness.Numbered(topic, 0, 100)...)
	worker := startCopy(t, f, passwordLogin("PLAIN", "nobody", password), passwordLogin("PLAIN", "mirror", password))

	remedy := worker.WaitEvent(t, harness.Event{"kind": "denied", "cause": "cluster " + f.SourceAlias + " denies Read on topic " + topic})["remedy"]
	_, flags, _ := strings.Cut(remedy, "kafka-acls ")
	harness.Tool(t, append([]string{"acls", "--bootstrap-server", f.Source.Bootstrap()}, strings.Fields(flags)...)...)
	f.WaitCopy(t, topic)
	worker.Stop(t)
}
