package harness_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestCompareNamesTheFirstFault(t *testing.T) {
	records := func(letters string) []*kgo.Record {
		var all []*kgo.Record
		for offset, letter := range letters {
			all = append(all, &kgo.Record{Offset: int64(offset), Value: []byte(string(letter))})
		}
		return all
	}
	for target, want := range map[string]string{
		"abc":   "lost: the target ends before source offset 3",
		"abd":   "lost: source offset 2",
		"abbcd": "duplicated: target offset 2",
		"abcdd": "duplicated: target offset 4",
		"acbd":  "reordered: source offset 1",
		"abxcd": "foreign: target offset 2",
		"abcdx": "foreign: target offset 4",
		"abxd":  "changed: source offset 2",
	} {
		if err := harness.ComparePartition(records("abcd"), records(target)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("abcd copied as %s: got %v, want %s", target, err, want)
		}
	}
	harness.Check(t, harness.ComparePartition(records("abcd"), records("abcd")))
}

func TestNullIsNotEmpty(t *testing.T) {
	null := &kgo.Record{Headers: []kgo.RecordHeader{{Key: "h"}}}
	for _, other := range []*kgo.Record{
		{Key: []byte{}, Headers: null.Headers},
		{Value: []byte{}, Headers: null.Headers},
		{Headers: []kgo.RecordHeader{{Key: "h", Value: []byte{}}}},
		{Headers: null.Headers, Timestamp: time.UnixMilli(1)},
	} {
		if harness.Same(null, other) {
			t.Errorf("%s counts as %s", harness.Describe(other), harness.Describe(null))
		}
	}
}

func TestFakeClusterHidesAbortedLoad(t *testing.T) {
	checkAbortedLoad(t, harness.Start(t, harness.Options{Fake: true, Brokers: 2}))
}

func TestRelayOnFakeCluster(t *testing.T) {
	checkRelay(t, harness.Start(t, harness.Options{Fake: true, Relay: true}))
}

func checkAbortedLoad(t *testing.T, c *harness.Cluster) {
	c.CreateTopic(t, "orders", 2)
	load := c.StartLoad(t, harness.Load{Topic: "orders", Transactional: true})
	load.WaitFor(t, 100)
	written := int(load.Stop(t))
	committed, all := c.Read(t, "orders", harness.Committed), c.Read(t, "orders", harness.Uncommitted)
	if got := len(committed[0]) + len(committed[1]); got != written {
		t.Errorf("read %d committed records, wrote %d", got, written)
	}
	if got := len(all[0]) + len(all[1]); got <= written {
		t.Errorf("read %d records at read_uncommitted, want more than the %d committed", got, written)
	}
}

func checkRelay(t *testing.T, c *harness.Cluster) {
	relay := c.Brokers[0].Relay
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Via(harness.Relayed)))
	harness.Check(t, err)
	defer client.Close()
	ping := func(limit time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		return client.Ping(ctx)
	}
	harness.Check(t, ping(harness.Patience))

	relay.Delay(100 * time.Millisecond)
	start := time.Now()
	harness.Check(t, ping(harness.Patience))
	if took := time.Since(start); took < 100*time.Millisecond {
		t.Errorf("a round trip took only %s", took)
	}

	relay.Delay(0)
	relay.BlackHole()
	if ping(200*time.Millisecond) == nil {
		t.Error("an answer came out of a black hole")
	}
	c.CreateTopic(t, "reachable-for-the-harness", 1)
	relay.Heal()
	relay.Cut()
	harness.Eventually(t, "an answer", func() error { return ping(time.Second) })
}
