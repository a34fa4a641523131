package journal_test

import (
	"reflect"
	"testing"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/topicid"
)

func TestTheRecordsOfAMoveComeBackAsTheyWereStored(t *testing.T) {
	rule := journal.Rule{Resource: 3, Name: `a/b "c"`, Prefixed: true, ACL: journal.ACL{Principal: "User:CN=x/y", Host: "*", Operation: 3}}
	failover := journal.Move{Topic: "orders", Target: "A.orders", At: 100, Failover: true, Partitions: []journal.MovedPartition{{Source: 5, Copied: 4, End: 6}}}
	settlement := journal.Settlement{Lane: orders(), From: 5, To: 20, Move: 100, End: 20, Sifted: true}
	settlement.Held.Add(9)
	records := []journal.Record{
		failover, settlement, journal.Grant{Rule: rule, AtMove: true}, journal.Fence{Rule: rule, OnTarget: true, At: 7}, journal.GroupMove{Group: "a/b", At: 100},
		journal.GroupConfigs{Group: "a/b", Values: map[string]string{"k": "v"}}, journal.Action{At: 1, Nonce: 2, Command: "pause"},
	}
	state := apply(t, journal.NewState(), records...)
	last, final := state.LastSettlement(orders(), failover)
	got := []journal.Record{
		state.LastMove("orders").Move, last, journal.All[journal.Grant](state)[0], journal.All[journal.Fence](state)[0], journal.All[journal.GroupMove](state)[0],
		journal.All[journal.GroupConfigs](state)[0],
	}
	if !reflect.DeepEqual(got, records[:len(got)]) || !final || !last.Held.Has(9) || last.Held.Has(8) || state.Foreign() > 0 {
		t.Errorf("got %+v, with %d foreign records", got, state.Foreign())
	}
}

func TestAMoveEndsOnlyWithALaterReturn(t *testing.T) {
	failover := journal.Move{Topic: "g-s-changelog", At: 100, Failover: true, Application: "g"}
	for name, test := range map[string]struct {
		end         journal.Return
		away, holds bool
	}{
		"an earlier return": {journal.Return{At: 99}, true, true},
		"a failback":        {journal.Return{At: 101}, false, false},
		"a rollback":        {journal.Return{At: 101, RolledBack: true}, false, true},
	} {
		test.end.Topic = failover.Topic
		last := apply(t, journal.NewState(), failover, test.end).LastMove(failover.Topic)
		if last.IsAway() != test.away || last.HoldsState(topicid.ID{}) != test.holds {
			t.Errorf("%s: away %t, holds state %t", name, last.IsAway(), last.HoldsState(topicid.ID{}))
		}
	}
}
