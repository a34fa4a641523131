package access

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kferry/kferry/internal/journal"
)

func topicRules(c *cluster) (rules []Rule) {
	for _, b := range c.acls {
		rules = append(rules, b.Rule())
	}
	return rules
}

func bindingOf(r Rule) Binding { return Binding{ACL: r.ACL, Name: r.Name, Prefixed: r.Prefixed} }

func randomCluster(random *rand.Rand) *cluster {
	c := &cluster{}
	for range random.IntN(7) {
		c.add(randomBinding(random, "orders"))
	}
	return c
}

// grantor carries out a ledger's changes on a target.
type grantor struct {
	target cluster
	saved  map[Rule]journal.Grant
}

func (g *grantor) settle(add []Want, away ...string) {
	ledger := Ledger{Saved: slices.Collect(maps.Values(g.saved)), Target: topicRules(&g.target), Away: away}
	change := ledger.Next(add, func(Rule) bool { return false })
	for _, grant := range change.Save {
		g.saved[grant.Rule] = grant
	}
	for _, r := range change.Create {
		g.target.add(bindingOf(r))
	}
	for _, r := range change.Delete {
		g.target.drop(bindingOf(r))
	}
	for _, record := range change.Forget {
		g.saved[record.(journal.Grant).Rule] = record.(journal.Grant)
	}
}

func TestAnApplicationWritesOnTheTargetOnlyAfterTheMoveAndNeverHasMoreThanOnTheSource(t *testing.T) {
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 13))
		source, g := randomCluster(random), grantor{saved: map[Rule]journal.Grant{}}
		comparison := Comparison{Source: topicRules(source), Topics: []string{"orders"}, Route: strings.Clone, Logins: []string{kferry}, SuperUser: seed%2 == 0}
		whole := !slices.ContainsFunc(comparison.Wants(), func(w Want) bool { return w.Withheld })
		require := func(when string, moved bool) {
			t.Helper()
			for _, r := range everyRequest() {
				there, here := g.target.authorizes("orders", r), source.authorizes("orders", r)
				if there && (!here || !moved && r.operation == write) || here && !there && whole && (moved || r.operation == read) {
					t.Fatalf("seed %d, %s: %+v is allowed: %t by %v, and %t by %v", seed, when, r, here, source.acls, there, g.target.acls)
				}
			}
		}
		g.settle(comparison.Wants())
		require("before the move", false)
		comparison.Target, comparison.Saved = topicRules(&g.target), slices.Collect(maps.Values(g.saved))
		if at := slices.IndexFunc(comparison.Items(), Item.IsShort); whole && at >= 0 {
			t.Fatalf("seed %d: the target is still short of %+v", seed, comparison.Items()[at])
		}
		g.settle(nil, "", "orders")
		require("after the move", true)
		g.settle(nil)
		require("after the move back", false)
	}
}

func TestOnlyTheRightsOfApplicationsThatMoveAreWanted(t *testing.T) {
	rule := func(resource int8, name string, acl ACL) Rule { return Rule{Resource: resource, Name: name, ACL: acl} }
	comparison := Comparison{
		Source: []Rule{
			rule(onTopics, "orders", allow("ann", all)), rule(onGroups, "billing", allow("ann", read)), rule(onTransactions, "pay", allow("ann", write)),
			rule(onTopics, "secrets", allow("bob", read)), rule(onGroups, "spies", allow("bob", read)),
			rule(onCluster, "kafka-cluster", allow("broker", clusterAction)), rule(onTopics, "*", allow("kferry", read)),
		},
		Topics: []string{"orders"}, Logins: []string{kferry},
		Route: func(topic string) string { return map[string]string{"orders": "A.orders"}[topic] },
	}
	want := []Want{
		{Rule: rule(onTopics, "A.orders", allow("ann", read))}, {Rule: rule(onTopics, "orders", allow("ann", all)), AtMove: true},
		{Rule: rule(onGroups, "billing", allow("ann", read))}, {Rule: rule(onTransactions, "pay", allow("ann", write)), AtMove: true},
	}
	if got := comparison.Wants(); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAFenceStopsEveryWriterButTheFlowBackAndChangesNothingElse(t *testing.T) {
	fenced := 0
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 14))
		before := randomCluster(random)
		before.allowEveryone = seed%3 == 0
		fence, err := Fencing{Topics: []string{"orders"}, Rules: topicRules(before), Default: before.fallback(), Logins: []string{kferry}, WritesBack: true}.Plan()
		if err != nil {
			if !slices.Contains(WritersOf("orders", topicRules(before)), anyone) {
				t.Fatalf("seed %d: %v, with %v", seed, err, before.acls)
			}
			continue
		}
		fenced++
		after := cluster{acls: slices.Clone(before.acls), allowEveryone: before.allowEveryone}
		for _, r := range fence {
			after.add(bindingOf(r))
		}
		for _, r := range append(everyRequest(), request{kferry, "10.0.0.1", write}) {
			want := before.authorizes("orders", r) && (r.operation != write || r.principal == kferry)
			if after.authorizes("orders", r) != want {
				t.Fatalf("seed %d: %+v should be allowed: %t, by %v", seed, r, want, after.acls)
			}
		}
	}
	if fenced < 2000 {
		t.Errorf("only %d clusters could be fenced", fenced)
	}
}
