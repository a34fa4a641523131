//go:build kafka

// Package workers_test checks, through the binary and on Apache Kafka, that workers which come, go, die
// and freeze lose, duplicate and reorder nothing. How long that stalls a lane is measured in bench/.
package workers_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// roundTrip is the distance to the target. It keeps requests in flight for the faults to catch.
const roundTrip = 10 * time.Millisecond

// The target has a second broker for the coordinator to move to.
var clusters = harness.Shared(
	harness.Options{Settings: []string{"log.cleaner.backoff.ms=200"}},
	harness.Options{Brokers: 2, Relay: true},
)

func newFlow(t *testing.T) *harness.Flow {
	c := clusters(t)
	for _, broker := range c[1].Brokers {
		broker.Relay.Delay(roundTrip)
	}
	return harness.NewFlow(c[0], c[1])
}

// crew is the live workers of a flow.
type crew struct {
	t       *testing.T
	flow    *harness.Flow
	file    string
	lanes   int
	workers []*harness.Worker
}

// startCrew starts three workers and waits until they share the lanes.
func startCrew(t *testing.T, f *harness.Flow, file string, lanes int) *crew {
	c := &crew{t: t, flow: f, file: file, lanes: lanes}
	for range 3 {
		c.workers = append(c.workers, harness.StartWorker(t, file))
	}
	c.settle()
	return c
}

func (c *crew) add(w *harness.Worker) {
	c.workers = append(c.workers, w)
	c.settle()
}

func (c *crew) join() { c.add(harness.StartWorker(c.t, c.file)) }

// take removes the leader from the crew, or another worker, and returns it.
func (c *crew) take(leader bool) *harness.Worker {
	i := slices.IndexFunc(c.workers, func(w *harness.Worker) bool {
		return c.round(w)["leader"] == strconv.FormatBool(leader)
	})
	w := c.workers[i]
	c.workers = slices.Delete(c.workers, i, i+1)
	return w
}

// round returns what a worker logged of its latest rebalance.
func (c *crew) round(w *harness.Worker) harness.Event {
	return w.WaitEvent(c.t, harness.Event{"msg": "rebalanced", "flow": c.flow.Name()})
}

// settle waits until the group is just the crew, with one leader and some lanes each, and returns its generation.
func (c *crew) settle() (generation int) {
	c.t.Helper()
	harness.Eventually(c.t, "the workers to share the lanes", func() error {
		lanes, leaders := 0, 0
		generation = number(c.round(c.workers[0]), "generation")
		for _, w := range c.workers {
			round := c.round(w)
			if number(round, "generation") != generation || number(round, "workers") != len(c.workers) || number(round, "lanes") == 0 {
				return fmt.Errorf("one of %d is at %v", len(c.workers), round)
			}
			lanes += number(round, "lanes")
			if round["leader"] == "true" {
				leaders++
			}
		}
		if lanes != c.lanes || leaders != 1 {
			return fmt.Errorf("%d lanes of %d are given out, and %d workers lead", lanes, c.lanes, leaders)
		}
		return nil
	})
	return generation
}

func number(event harness.Event, key string) int {
	n, _ := strconv.Atoi(event[key])
	return n
}

// copying waits until the crew has settled and every lane of the topics has moved on since.
func (c *crew) copying(topics ...string) {
	c.t.Helper()
	c.settle()
	for _, topic := range topics {
		c.flow.WaitProgress(c.t, topic)
	}
}

func (c *crew) stop() {
	for _, w := range c.workers {
		w.Stop(c.t)
	}
}
