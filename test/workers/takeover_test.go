//go:build kafka

package workers_test

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// underLoad runs three workers on a plain and a transactional topic while faults happen, then compares
// the copies. The faults call copying to wait until every lane moves again.
func underLoad(t *testing.T, faults func(c *crew, copying func())) {
	t.Parallel()
	f := newFlow(t)
	topics := []string{f.Topic(t, "plain", 3), f.Topic(t, "transactional", 3)}
	plain := f.Source.StartLoad(t, harness.Load{Topic: topics[0], Rate: 600, Codec: kgo.Lz4Compression()})
	transactional := f.Source.StartLoad(t, harness.Load{Topic: topics[1], Rate: 600, Transactional: true})
	c := startCrew(t, f, f.File(t), 6)
	copying := func() { c.copying(topics...) }
	copying()
	faults(c, copying)
	copying()
	harness.StopLoads(t, plain, transactional)
	f.WaitCopy(t, topics...)
	c.stop()
	f.WaitCopy(t, topics...) // nothing more arrived on the way out
}

func TestKilledWorkersAreReplaced(t *testing.T) {
	underLoad(t, func(c *crew, copying func()) {
		c.take(false).Kill()
		copying()
		c.join()
		copying()
		c.take(true).Kill()
	})
}

func TestWorkersHandOverAsTheyComeAndGo(t *testing.T) {
	underLoad(t, func(c *crew, copying func()) {
		for _, leader := range []bool{false, true, true} {
			c.take(leader).Stop(c.t)
			copying()
			c.join()
			copying()
		}
	})
}

func TestAFrozenWorkerDoesNoHarmWhenItWakes(t *testing.T) {
	underLoad(t, func(c *crew, copying func()) {
		frozen := c.take(true)
		frozen.Freeze()
		wakes := time.After(25 * time.Second)
		copying()
		<-wakes
		frozen.Thaw()
		c.add(frozen)
	})
}

func TestTakeoversWorkWhileTheCoordinatorMoves(t *testing.T) {
	underLoad(t, func(c *crew, copying func()) {
		c.moveCoordinator()
		copying()
		for _, w := range c.workers {
			if lost := w.Events(harness.Event{"msg": "gave up all lanes and will rejoin"}); len(lost) > 0 {
				c.t.Errorf("the move alone cost a worker its lanes: %v", lost)
			}
		}
		c.take(false).Stop(c.t)
		c.moveCoordinator()
		c.join()
		copying()
		c.take(true).Kill()
		c.moveCoordinator()
	})
}

// moveCoordinator moves the offsets topic's partitions away from the broker that coordinates the crew.
func (c *crew) moveCoordinator() {
	const offsetsTopic = "__consumer_offsets"
	ctx, target, group := context.Background(), c.flow.Target, "kferry-"+c.flow.SourceAlias
	var from int32
	harness.Eventually(c.t, "a coordinator", func() error {
		found := target.Admin.FindGroupCoordinators(ctx, group)[group]
		from = found.NodeID
		return found.Err
	})
	to := target.Brokers[slices.IndexFunc(target.Brokers, func(b *harness.Broker) bool { return b.ID != from })].ID
	var move kadm.AlterPartitionAssignmentsReq
	for partition := range target.EndOffsets(c.t, offsetsTopic) {
		move.Assign(offsetsTopic, int32(partition), []int32{to})
	}
	moved, err := target.Admin.AlterPartitionAssignments(ctx, move)
	harness.Check(c.t, err)
	harness.Check(c.t, moved.Error())
	harness.Until(c.t, "the coordinator to move", func() bool {
		found := target.Admin.FindGroupCoordinators(ctx, group)[group]
		return found.Err == nil && found.NodeID == to
	})
}

func TestALoneWorkerResumesWithoutWaitingOutItsSession(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can a worker tell that its predecessor has ended")
	}
	t.Parallel()
	f := newFlow(t)
	topic := f.Topic(t, "orders", 2)
	load := f.Source.StartLoad(t, harness.Load{Topic: topic, Rate: 300})
	file := f.File(t, "session.timeout.ms=600000") // far longer than the test waits
	for range 3 {
		c := &crew{t: t, flow: f, file: file, lanes: 2}
		c.join()
		c.copying(topic)
		c.take(true).Kill()
	}
	harness.StartWorker(t, file)
	load.Stop(t)
	f.WaitCopy(t, topic)
}
