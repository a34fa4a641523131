package main

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/test/harness"
)

// fault is something that can happen to a flow. None is one of the cases that may duplicate.
type fault struct {
	name  string
	sided bool // it can hit either cluster
	// begin returns how to undo the fault, or nil if it is over at once.
	begin func(*world, step) (undo func())
}

func faults() []fault {
	return []fault{
		{"kill-worker", false, killWorker},
		{"stop-worker", false, stopWorker},
		{"freeze-worker", false, freezeWorker},
		{"kill-broker", true, killBroker},
		{"stop-broker", true, stopBroker},
		{"freeze-broker", true, freezeBroker},
		{"move-leaders", true, moveLeaders},
		{"cut", true, cut},
		{"drop-replies", true, silence((*harness.Relay).DropReplies)},
		{"black-hole", true, silence((*harness.Relay).BlackHole)},
		{"quota", true, quota},
		{"odd-timestamps", false, oddTimestamps},
		{"retention", false, retention},
		{"recreate-topic", true, recreateTopic},
		{"delete-journal", false, deleteJournal},
	}
}

func killWorker(w *world, s step) func() {
	w.replaceWorker(s.which, func(worker *harness.Worker) { worker.Kill() })
	return nil
}

func stopWorker(w *world, s step) func() {
	w.replaceWorker(s.which, w.stop)
	return nil
}

func freezeWorker(w *world, s step) func() {
	worker := w.workers[s.which%workers]
	worker.Freeze()
	return worker.Thaw
}

// victim is any broker but the one that is also the controller.
func (w *world) victim(s step) (*harness.Cluster, *harness.Broker) {
	c, _ := w.side(s.onTarget)
	return c, c.Brokers[1+s.which%(len(c.Brokers)-1)]
}

func killBroker(w *world, s step) func() {
	c, broker := w.victim(s)
	broker.Kill()
	return func() { c.Restart(w.t) }
}

func stopBroker(w *world, s step) func() {
	c, broker := w.victim(s)
	broker.Terminate(w.t)
	return func() { c.Restart(w.t) }
}

func freezeBroker(w *world, s step) func() {
	_, broker := w.victim(s)
	broker.Freeze()
	return broker.Thaw
}

func moveLeaders(w *world, s step) func() {
	c, topics := w.side(s.onTarget)
	for _, topic := range topics {
		c.MoveLeaders(w.t, topic)
	}
	return nil
}

func cut(w *world, s step) func() {
	c, _ := w.side(s.onTarget)
	for _, broker := range c.Brokers {
		broker.Relay.Cut()
	}
	return nil
}

func silence(how func(*harness.Relay)) func(*world, step) func() {
	return func(w *world, s step) func() {
		c, _ := w.side(s.onTarget)
		relay := c.Brokers[s.which%len(c.Brokers)].Relay
		how(relay)
		return relay.Heal
	}
}

// quota throttles the workers to less than the load writes.
func quota(w *world, s step) func() {
	c, _ := w.side(s.onTarget)
	limit := kadm.AlterClientQuotaOp{Key: "consumer_byte_rate", Value: 4 << 10}
	if s.onTarget {
		limit.Key = "producer_byte_rate"
	}
	alter := func() {
		harness.Eventually(w.t, "a change of quota", func() error {
			entity := kadm.ClientQuotaEntity{{Type: "client-id", Name: new(clientID)}}
			altered, err := c.Admin.AlterClientQuotas(context.Background(), []kadm.AlterClientQuotaEntry{{Entity: entity, Ops: []kadm.AlterClientQuotaOp{limit}}})
			if err != nil {
				return err
			}
			return altered[0].Err
		})
		limit.Remove = true
	}
	alter()
	return alter
}

// oddTimestamps can make the target forget the producer, so it ends with a batch to remember it by.
func oddTimestamps(w *world, s step) func() {
	const month = 30 * 24 * time.Hour
	w.writeFragile([]time.Time{time.Now().Add(-month), time.UnixMilli(-1), time.Now().Add(month)}[s.which%3])
	w.Target.WaitRecords(w.t, w.Remote(w.fragile), w.expected)
	return func() { w.writeFragile(time.Now()) }
}

// retention deletes half of what was written while no worker ran.
func retention(w *world, s step) func() {
	w.offline(func() {
		partition := s.which % partitions
		copied := len(w.expected[partition])
		w.writeFragile(time.Now())
		w.Source.DeleteRecords(w.t, w.fragile, int32(partition), w.expected[partition][copied+10].Offset)
		w.expected[partition] = slices.Delete(w.expected[partition], copied, copied+10)
	})
	return nil
}

func recreateTopic(w *world, s step) func() {
	if s.onTarget {
		w.Target.DeleteTopic(w.t, w.Remote(w.fragile))
		w.expected = w.Source.Read(w.t, w.fragile, harness.Committed)
	} else {
		w.Source.DeleteTopic(w.t, w.fragile)
		w.Source.CreateTopic(w.t, w.fragile, partitions, fragileConfigs...)
	}
	w.writeFragile(time.Now())
	return nil
}

func deleteJournal(w *world, _ step) func() {
	stopped, before := harness.Event{"kind": "needs-reset"}, make([]int, workers)
	for i, worker := range w.workers {
		before[i] = len(worker.Events(stopped))
	}
	w.Target.DeleteTopic(w.t, w.journal())
	for i, worker := range w.workers {
		harness.Until(w.t, "every worker to stop", func() bool { return len(worker.Events(stopped)) > before[i] })
	}
	return func() { harness.Kferry(w.t, "reset", "--config", w.file, "--yes").OK(w.t) }
}
