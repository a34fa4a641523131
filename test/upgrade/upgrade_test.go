//go:build kafka

// Package upgrade_test has this checkout's workers go on from what a released kferry left in Kafka.
package upgrade_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// released wrote journal 1, workers' summary 1, srm-meta.internal 1 and the group protocol lanes-1.
const released = "fcda4b19b4f0fc6cca3521cc13e350d855fcf6e6"

var clusters = harness.Shared(
	harness.Options{Settings: []string{"log.cleaner.backoff.ms=200", "log.retention.hours=-1"}},
	harness.Options{Settings: []string{"log.retention.check.interval.ms=500", "log.initial.task.delay.ms=0"}},
)

func newFlow(t *testing.T) *harness.Flow {
	t.Helper()
	t.Parallel()
	return harness.NewFlow(clusters(t)[0], clusters(t)[1])
}

func startReleased(t *testing.T, file string) *harness.Worker {
	t.Helper()
	return harness.StartWorkerOf(t, harness.Released(t, released), file)
}

func TestTakeoverFromAKilledWorkerOfTheRelease(t *testing.T) {
	f := newFlow(t)
	plain, transactional, denied := f.Topic(t, "plain", 3), f.Topic(t, "transactional", 3), f.Topic(t, "denied", 1)
	compacted := f.Topic(t, "compacted", 2, "cleanup.policy=compact", "min.compaction.lag.ms=86400000")
	f.Source.Produce(t, harness.Numbered(denied, 0, 1)...)
	file := f.File(t, "sync.group.offsets.enabled=true", "emit.checkpoints.interval.seconds=1")
	harness.Command{Binary: harness.Released(t, released), Args: []string{"topics", "--config", file, "--add-blacklist", denied}}.Run(t).OK(t)
	loads := []*harness.Traffic{
		f.Source.StartLoad(t, harness.Load{Topic: plain, Codec: kgo.Lz4Compression()}),
		f.Source.StartLoad(t, harness.Load{Topic: transactional, Transactional: true}),
		f.Source.StartLoad(t, harness.Load{Topic: compacted, Keys: 50}),
	}
	topics := []string{plain, transactional, compacted}

	old := startReleased(t, file)
	for _, topic := range topics {
		f.Target.WaitSize(t, f.Remote(topic), 1000)
	}
	group := f.Prefix + "billing"
	waitGroupFollows(t, f, group, transactional, 50)
	old.Kill()
	loads[0].WaitFor(t, 500)

	harness.StartWorker(t, file)
	f.Target.WaitSize(t, f.Remote(plain), loads[0].Count())
	harness.StopLoads(t, loads...)
	f.WaitCopy(t, topics...)
	harness.Verify(t, file, "--strict", "--topic", strings.Join(topics, ","))
	waitGroupFollows(t, f, group, transactional, 150) // a record that the release copied
	waitSuccess(t, "status", "--config", file, "--fail-if-unhealthy")
	if slices.Contains(f.Target.Topics(t), f.Remote(denied)) {
		t.Errorf("%s was copied, against a live list that the release wrote", denied)
	}
}

// waitGroupFollows puts a group before a topic's nth committed record, and waits for it on the target.
func waitGroupFollows(t *testing.T, f *harness.Flow, group, topic string, n int64) {
	t.Helper()
	record := f.Source.ReadPartition(t, topic, 0, harness.Committed)[n]
	f.Source.Commit(t, group, kadm.Offset{Topic: topic, At: record.Offset})
	harness.Eventually(t, "the group's offset on the target", func() error {
		offsets, err := f.Target.Admin.FetchOffsets(t.Context(), group)
		if got, _ := offsets.Lookup(f.Remote(topic), 0); err == nil && got.At != n {
			return fmt.Errorf("it is %d, want %d", got.At, n)
		}
		return err
	})
}

func TestARollingUpgradeOfATwoWayFlow(t *testing.T) {
	f := newFlow(t)
	f.SameName = true
	back := f.Reversed()
	topic := f.Topic(t, "orders", 4)
	back.Topic(t, "orders", 4)
	file := f.File(t, back.Settings()...)
	here := f.Source.StartLoad(t, harness.Load{Topic: topic, Rate: 200})
	there := f.Target.StartLoad(t, harness.Load{Topic: topic, Rate: 200})
	// crossed waits until a record that is written now has reached the other side, in each lane.
	var probes int64
	crossed := func() {
		for _, flow := range []*harness.Flow{f, back} {
			for partition := range int32(4) {
				probe := harness.Numbered(topic, partition, 1)[0]
				flow.Source.Produce(t, probe)
				probes++
				harness.Until(t, "a record to cross "+flow.Name(), func() bool {
					return slices.ContainsFunc(flow.Target.ReadPartition(t, topic, partition, harness.Uncommitted),
						func(r *kgo.Record) bool { return harness.Same(r, probe) })
				})
			}
		}
	}

	old := startReleased(t, file)
	crossed()
	upgraded := harness.StartWorker(t, file)
	for _, flow := range []*harness.Flow{f, back} {
		upgraded.WaitEvent(t, harness.Event{"msg": "rebalanced", "flow": flow.Name()})
	}
	crossed()
	old.Kill()
	crossed()

	written := harness.StopLoads(t, here, there) + probes
	for _, cluster := range []*harness.Cluster{f.Source, f.Target} {
		cluster.WaitSize(t, topic, written)
	}
	waitSuccess(t, "status", "--config", file, "--fail-if-unhealthy")
	harness.Verify(t, file, "--strict", "--topic", topic)
	for _, cluster := range []*harness.Cluster{f.Source, f.Target} {
		if size := cluster.Size(t, topic); size != written {
			t.Errorf("a cluster holds %d records, and %d were written", size, written)
		}
	}
}

func TestIdenticalOffsetsRaiseTheJournalsVersionOnlyOnceTheyAreAskedFor(t *testing.T) {
	t.Parallel()
	// A released worker reads its neighbours' journals too, so this one would stop the other tests' checkpoints.
	own := harness.StartAll(t, harness.Options{}, harness.Options{})
	f := harness.NewFlow(own[0], own[1])
	topic := f.Topic(t, "orders", 1)
	f.Fill(t, topic, 20)
	for _, binary := range []string{harness.Binary(t), harness.Released(t, released)} {
		worker := harness.StartWorkerOf(t, binary, f.File(t))
		f.Fill(t, topic, 20)
		f.WaitCopy(t, topic)
		worker.Stop(t)
	}

	file := f.File(t, "kferry.offsets=identical")
	worker := harness.StartWorker(t, file)
	f.Source.Begin(t, harness.Numbered(topic, 0, 5)...).Abort(t)
	f.Fill(t, topic, 20)
	f.WaitIdentical(t, topic)
	harness.Verify(t, file, "--strict", "--topic", topic)
	harness.WaitHealthy(t, file)
	worker.Stop(t)

	startReleased(t, f.File(t)).WaitLog(t, "format version 2", "upgrade kferry")
}
