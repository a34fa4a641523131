package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kferry/kferry/internal/config"
)

// targets returns what each topic is copied to, or "-".
func targets(f config.Flow, live config.Lists, topics string) string {
	var names []string
	for topic := range strings.FieldsSeq(topics) {
		if route := f.RouteTopic(topic, live); route.Copied {
			names = append(names, route.Target)
		} else {
			names = append(names, "-")
		}
	}
	return strings.Join(names, " ")
}

func TestOwnTopicsAndGroupsAreNeverCopied(t *testing.T) {
	everything, err := config.CompileLists([]string{".*"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, policy := range []string{"", identity, "replication.policy.separator = _", "replication.policy.separator ="} {
		f := flowWith(t, "topics.exclude =", "groups.exclude =", policy)
		same(t, targets(f, everything, "mm2-kferry.X.internal mm2-kferry-workers.X.internal srm-meta.internal"), "- - -")
		same(t, f.RouteGroup(f.WorkerGroup(), everything).Copied, false)
	}
}

func TestLiveListsAddToTheFileAndExclusionsWin(t *testing.T) {
	live, err := config.CompileLists([]string{"new.*"}, []string{".*-denied"})
	if err != nil {
		t.Fatal(err)
	}
	f := flowWith(t, identity, "topics = old.*", "topics.exclude = .*-excluded")
	same(t, targets(f, live, "old new other old-denied new-denied new-excluded"), "old new - - - -")
	same(t, f.RouteTopic("old-denied", live).Rule, "matches .*-denied in the live deny list")
	if _, err := config.CompileLists(nil, []string{"("}); err == nil {
		t.Error("took a bad pattern")
	}
}

func TestHeartbeatsBypassFiltersButNotCycles(t *testing.T) {
	const topics = "heartbeats C.heartbeats B.heartbeats C.B.heartbeats app-heartbeats"
	same(t, targets(flowWith(t, identity, "topics = app.*"), config.Lists{}, topics), "A.heartbeats A.C.heartbeats - - A.app-heartbeats")
	same(t, targets(flowWith(t, "topics = x", "heartbeats.replication.enabled = false"), config.Lists{}, topics), "- - - - -")
}

func TestOlderFilesKeepTheWiderIdeaOfInternal(t *testing.T) {
	same(t, targets(flowWith(t, "groups.exclude = x"), config.Lists{}, "app.internal app-internal"), "A.app.internal A.app-internal")
	same(t, targets(flowWith(t, "topics.blacklist = x,"), config.Lists{}, "app.internal app-internal x y"), "- - - A.y")
}

func rule(name, pattern, replacement string) string {
	return fmt.Sprintf("%s.pattern = %s\n%[1]s.replacement = %[3]s", name, pattern, replacement)
}

func TestTheFirstRenameRuleWinsAndAFlowsOwnComeFirst(t *testing.T) {
	f := flowWith(t, rule("kferry.rename.all", "eu-(.*)", "$1.dr"),
		rule("A->B.kferry.rename.z", "eu-(?<what>pay.*)", "money-${what}"), rule("A->B.kferry.rename.a", "eu-p.*", "rest"), rule("B->A.kferry.rename.x", ".*", "no"))
	same(t, targets(f, config.Lists{}, "eu-orders eu-payments eu-post us-orders heartbeats"), "orders.dr money-payments rest A.us-orders A.heartbeats")
}

func TestCollisions(t *testing.T) {
	f := flowWith(t, identity, rule("kferry.rename.strip", "old-(.*)", "$1"))
	same(t, f.Collisions([]string{"pay", "orders", "old-orders", "old-stock", "pay"}, config.Lists{}),
		[]config.Collision{{Target: "orders", Sources: []string{"old-orders", "orders"}}})
	requireRefusal(t, oneFlow+rule("kferry.rename.a", "a", "x")+"\n"+rule("kferry.rename.b", "b", "x"), `makes "a" and "b" collide`)
	requireRefusal(t, oneFlow+rule("kferry.rename.a", "a", "$1"), "a group that pattern 'a' does not have")
}

func TestANameThatCannotBeUsedIsReported(t *testing.T) {
	for cause, c := range map[string][2]string{
		"over Kafka's 249":  {"", strings.Repeat("x", 248)},
		"has a character":   {rule("kferry.rename.a", "(.*)", "$1/x"), "a"},
		"is reserved":       {rule("kferry.rename.a", "(.*)", "__$1"), "consumer_offsets"},
		"back and forth":    {rule("kferry.rename.a", "(.*)", "dr-$1") + "\nB->A.enabled = true", "orders"},
		"under ever new na": {rule("A->B.kferry.rename.a", "(.*)", "dr-$1") + "\nB->A.enabled = true\n" + identity, "orders"},
	} {
		if route := new(flowWith(t, c[0])).RouteTopic(c[1], config.Lists{}); route.Copied || route.Err == nil || !strings.Contains(route.Err.Error(), cause) {
			t.Errorf("got %+v, want %q", route, cause)
		}
	}
	undone := flowWith(t, "B->A.enabled = true", rule("A->B.kferry.rename.a", "(.*)", "dr-$1"), rule("B->A.kferry.rename.a", "dr-(.*)", "$1"))
	same(t, targets(undone, config.Lists{}, "orders"), "dr-orders")
}

func BenchmarkRoute20000Topics(b *testing.B) {
	var entries, names []string
	for i := range 20_000 {
		names = append(names, fmt.Sprintf("team%d.orders.v%d", i%2000, i))
	}
	for i := range 1000 {
		entries = append(entries, fmt.Sprintf(`team%d\\..*`, i))
	}
	file, err := parse(oneFlow + "topics = " + strings.Join(entries, ", "))
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		for _, name := range names {
			file.Flows[0].RouteTopic(name, config.Lists{})
		}
	}
}
