//go:build kafka

package access_test

import (
	"strings"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestWhatKferryMadeGoesWithItsOriginal(t *testing.T) {
	t.Parallel()
	f := newFlow(t)
	orders, dropped := f.Topic(t, "orders", 1), f.Topic(t, "dropped", 1)
	f.Source.AddACLs(t, "ALLOW READ ann "+orders, "ALLOW ALL bob "+orders, "ALLOW READ eve "+orders, "DENY WRITE bob "+orders,
		"ALLOW READ * "+dropped, "DENY READ bob "+dropped)
	f.Target.AddACLs(t, "ALLOW READ eve "+f.Remote(orders)) // as MirrorMaker 2 would have

	worker := start(t, f)
	waitACLs(t, f.Target, f.Remote(orders), "ALLOW READ ann", "ALLOW READ bob", "ALLOW READ eve", "DENY WRITE bob")
	waitACLs(t, f.Target, f.Remote(dropped), "ALLOW READ *", "DENY READ bob")
	f.Source.RemoveACLs(t, "ALLOW READ ann "+orders)
	waitACLs(t, f.Target, f.Remote(orders), "ALLOW READ bob", "ALLOW READ eve", "DENY WRITE bob")
	requireReaders(t, f.Target, f.Remote(orders), "bob", "eve")
	worker.Kill()

	f.Source.RemoveACLs(t, "ALLOW ALL bob "+orders, "ALLOW READ eve "+orders, "DENY WRITE bob "+orders)
	narrower := file(t, f, f.Name()+".topics="+orders)
	worker = harness.StartWorker(t, narrower)
	waitACLs(t, f.Target, f.Remote(orders), "ALLOW READ eve")
	waitACLs(t, f.Target, f.Remote(dropped), "DENY READ bob")
	requireReaders(t, f.Target, f.Remote(dropped))
	f.Target.DeleteTopic(t, f.Remote(dropped))
	waitACLs(t, f.Target, f.Remote(dropped))

	waitStatus(t, narrower, "ALLOW READ to User:eve from host * on topic "+f.Remote(orders), "no record of making it")
	warnings := worker.Events(harness.Event{"kind": "access"})
	if len(warnings) != 1 {
		t.Fatalf("got the warnings %q", warnings)
	}
	_, flags, _ := strings.Cut(warnings[0]["remedy"], "kafka-acls ")
	args := strings.Fields(strings.ReplaceAll(flags, "'", ""))
	harness.Tool(t, append([]string{"acls", "--bootstrap-server", f.Target.Bootstrap(), "--force"}, args...)...)
	waitACLs(t, f.Target, f.Remote(orders))
}

func TestASourceThatHidesItsACLsRevokesNothing(t *testing.T) {
	t.Parallel()
	f := newFlow(t)
	topic := f.Topic(t, "orders", 1)
	f.Source.AddACLs(t, "ALLOW ALL clerk "+f.Prefix+"...", "ALLOW DESCRIBE clerk cluster", "ALLOW READ ann "+topic, "DENY READ bob "+topic)
	limited := file(t, f, loginLines(f.SourceAlias, f.Source, "clerk")...)
	harness.StartWorker(t, limited)
	waitACLs(t, f.Target, f.Remote(topic), "ALLOW READ ann", "ALLOW READ clerk", "DENY READ bob")

	f.Source.RemoveACLs(t, "ALLOW DESCRIBE clerk cluster", "ALLOW READ ann "+topic)
	waitStatus(t, limited, "denies Describe on the cluster", "even if their originals have gone")
	if harness.Kferry(t, "status", "--config", limited, "--fail-if-unhealthy").Code == 0 {
		t.Error("the flow is called healthy")
	}
	harness.Check(t, hasACLs(t, f.Target, f.Remote(topic), "ALLOW READ ann", "ALLOW READ clerk", "DENY READ bob"))

	f.Source.AddACLs(t, "ALLOW DESCRIBE clerk cluster")
	waitACLs(t, f.Target, f.Remote(topic), "ALLOW READ clerk", "DENY READ bob")
}

func TestAStandbyFlowLeavesTheOriginalsACLsAlone(t *testing.T) {
	t.Parallel()
	f := newFlow(t)
	f.SameName = true
	orders, local := f.Topic(t, "orders", 1), f.Prefix+"local"
	f.Fill(t, orders, 10)
	f.Target.CreateTopic(t, local, 1)
	f.Source.AddACLs(t, "ALLOW READ ann "+orders, "DENY READ eve "+orders)
	f.Target.AddACLs(t, "ALLOW READ bob "+f.Prefix+"...", "DENY WRITE ann "+orders)

	start(t, f, bothWays(f)...)
	f.WaitCopy(t, orders)
	waitACLs(t, f.Target, orders, "ALLOW READ ann", "DENY READ eve", "DENY WRITE ann")
	// What the flow back does for a topic of the target's own shows that it has looked at the others too.
	waitACLs(t, f.Source, local, "ALLOW READ bob")
	harness.Check(t, hasACLs(t, f.Source, orders, "ALLOW READ ann", "DENY READ eve"))

	f.Source.RemoveACLs(t, "ALLOW READ ann "+orders, "DENY READ eve "+orders)
	waitACLs(t, f.Target, orders, "DENY WRITE ann")
	f.Target.AddACLs(t, "DENY READ eve "+local)
	waitACLs(t, f.Source, local, "ALLOW READ bob", "DENY READ eve")
	harness.Check(t, hasACLs(t, f.Source, orders))
}

// It does not run beside others, so that the source is left with no ACL at all.
func TestTheLastACLOfASourceIsRevokedToo(t *testing.T) {
	f := harness.NewFlow(lenient(t), clusters(t)[1])
	topic := f.Topic(t, "orders", 1)
	acls := []string{"ALLOW READ * " + topic, "DENY READ bob " + topic}
	f.Source.AddACLs(t, acls...)
	worker := start(t, f)
	waitACLs(t, f.Target, f.Remote(topic), "ALLOW READ *", "DENY READ bob")
	worker.Stop(t)

	f.Source.RemoveACLs(t, acls...)
	worker = start(t, f)
	waitACLs(t, f.Target, f.Remote(topic))
	worker.WaitLog(t, "removed ACLs", "DENY READ")
	if removals := worker.Events(harness.Event{"msg": "removed ACLs"}); len(removals) != 2 || !strings.Contains(removals[0]["acls"], "ALLOW READ") {
		t.Errorf("the ALLOW did not go first: %q", removals)
	}
}
