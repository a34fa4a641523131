package move_test

import (
	"testing"

	"github.com/kferry/kferry/test/harness"
)

// moveCases are the ways in which a move can go wrong while all seems well. They run on fake brokers, and on Apache
// Kafka with an authorizer and SCRAM.
func moveCases() map[string]func(*testing.T, *harness.Flow) {
	return map[string]func(*testing.T, *harness.Flow){
		"every surface gives the same verdict":  checkOneVerdict,
		"producers moved first":                 checkProducersFirst,
		"the target has dropped unread records": checkDroppedCopies,
		"a consumer assigns its own partitions": checkSelfAssigned,
		"a sink connector has a group":          checkConnectGroup,
		"a transaction hangs on the target":     checkHangingTransaction,
		"the target is wider":                   checkWiderTarget,
		"a producer is slow":                    checkSlowProducer,
		"another team moves the other way":      checkOtherTeam,
		"a failover counts what is stranded":    checkStrandedCount,
		"a group has read a deleted topic":      checkAgeBesideADeletedTopic,
		"stranded records meet newer ones":      checkStrandedKeys,
		"a job keeps its own offsets":           checkOwnOffsets,
		"a repartition topic is purged":         checkPurges,
		"a flow is audited and retired":         checkHistoryAndRetirement,
	}
}

func TestMovesThatOnceWentWrong(t *testing.T) {
	t.Parallel()
	for name, check := range moveCases() {
		t.Run(name, func(t *testing.T) { check(t, fakeFlow(t)) })
	}
}
