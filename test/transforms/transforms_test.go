//go:build kafka

// Package transforms_test checks, through the binary and on Apache Kafka, that every guarantee holds through transforms.
package transforms_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var clusters = harness.Shared(harness.Options{}, harness.Options{Relay: true, Settings: []string{"group.min.session.timeout.ms=1000"}})

const partitions = 2

// allFour drops tombstones and the records with one header, takes another away, adds a third, and renames the topic.
func allFour(f *harness.Flow, dropped string) (lines []string) {
	const stock = "org.apache.kafka.connect.transforms."
	for _, line := range []string{
		"transforms=dead,unwanted,clean,mark,route", "predicates=tombstone,marked",
		"predicates.tombstone.type=" + stock + "predicates.RecordIsTombstone",
		"predicates.marked.type=" + stock + "predicates.HasHeaderKey", "predicates.marked.name=" + dropped,
		"transforms.dead.type=" + stock + "Filter", "transforms.dead.predicate=tombstone",
		"transforms.unwanted.type=" + stock + "Filter", "transforms.unwanted.predicate=marked",
		"transforms.clean.type=" + stock + "DropHeaders", "transforms.clean.headers=private",
		"transforms.mark.type=" + stock + "InsertHeader", "transforms.mark.header=without", "transforms.mark.value.literal=" + dropped,
		"transforms.route.type=" + stock + "RegexRouter", "transforms.route.regex=" + f.SourceAlias + "[.](.*)", "transforms.route.replacement=$1-copy",
		"sync.group.offsets.enabled=true", "sync.group.offsets.interval.seconds=1", "emit.checkpoints.interval.seconds=1", "refresh.groups.interval.seconds=1",
	} {
		lines = append(lines, f.Name()+"."+line)
	}
	return append(lines, f.TargetAlias+".session.timeout.ms=2000")
}

func header(r *kgo.Record, key string) (value string, ok bool) {
	for _, h := range r.Headers {
		if h.Key == key {
			return string(h.Value), true
		}
	}
	return "", false
}

// transformed is what allFour makes of a record, or nil.
func transformed(r *kgo.Record, dropped string) *kgo.Record {
	if _, marked := header(r, dropped); marked || r.Value == nil {
		return nil
	}
	copied := *r
	copied.Headers = slices.DeleteFunc(slices.Clone(r.Headers), func(h kgo.RecordHeader) bool { return h.Key == "private" })
	copied.Headers = append(copied.Headers, kgo.RecordHeader{Key: "without", Value: []byte(dropped)})
	return &copied
}

// write adds records of every kind until stop is called, in transactions of which a quarter is aborted, and outside them.
func write(t *testing.T, source *harness.Cluster, topic string) (stop func()) {
	plain := source.NewClient(t, kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	transactional := source.NewClient(t, kgo.TransactionalID(topic), kgo.TransactionTimeout(harness.Patience), kgo.ProducerBatchCompression(kgo.NoCompression()))
	random, next := rand.New(rand.NewPCG(1, 1)), 0
	some := func() (records []*kgo.Record) {
		for range 1 + random.IntN(30) {
			next++
			r := &kgo.Record{Topic: topic, Partition: random.Int32N(partitions), Key: fmt.Append(nil, next)}
			if random.IntN(8) > 0 {
				r.Value = fmt.Append(nil, "value ", next)
			}
			for _, key := range []string{"red", "private", "blue", "private"} {
				if random.IntN(3) == 0 {
					r.Headers = append(r.Headers, kgo.RecordHeader{Key: key, Value: r.Key})
				}
			}
			records = append(records, r)
		}
		return records
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		var err error
		for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil && err == nil; <-tick {
			err = errors.Join(harness.Flush(plain, some()), transactional.BeginTransaction(), harness.Flush(transactional, some()),
				transactional.EndTransaction(t.Context(), random.IntN(4) > 0))
		}
		done <- err
	}()
	return func() {
		cancel()
		harness.Check(t, <-done)
		source.WaitStable(t, topic)
	}
}

func waitForMore(t *testing.T, target *harness.Cluster, copied string) {
	harness.Until(t, copied+" to exist", func() bool { return slices.Contains(target.Topics(t), copied) })
	before := target.EndOffsets(t, copied)
	harness.Until(t, "every partition to be copied", func() bool {
		return slices.EqualFunc(before, target.EndOffsets(t, copied), func(then, now int64) bool { return now > then+20 })
	})
}

// compare requires that each record of the source is copied once, or dropped, by transforms that were in force at some
// time. It returns the source offset of each copy.
func compare(source, target []*kgo.Record) (origins []int64, err error) {
	for _, r := range source {
		if len(target) > 0 && string(target[0].Key) == string(r.Key) {
			dropped, _ := header(target[0], "without")
			if want := transformed(r, dropped); want == nil || !harness.Same(want, target[0]) {
				return nil, fmt.Errorf("source %s became %s", harness.Describe(r), harness.Describe(target[0]))
			}
			origins, target = append(origins, r.Offset), target[1:]
		} else if transformed(r, "red") != nil && transformed(r, "blue") != nil {
			return nil, fmt.Errorf("source %s is lost, or out of order", harness.Describe(r))
		}
	}
	if len(target) > 0 {
		return nil, fmt.Errorf("target %s is too many", harness.Describe(target[0]))
	}
	return origins, nil
}

func TestEachRecordCrossesOnceThroughTenKillsAndGroupsLandOnTheirFirstUnread(t *testing.T) {
	t.Parallel()
	for name, dropped := range map[string][]string{"the same transforms": {"red"}, "transforms that change between starts": {"red", "blue"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.NewFlow(clusters(t)[0], clusters(t)[1])
			f.Target.Brokers[0].Relay.Delay(10 * time.Millisecond) // so that a kill finds batches in flight
			topic := f.Topic(t, "orders", partitions)
			copied, stop := topic+"-copy", write(t, f.Source, topic)
			for kill := range 10 {
				worker := f.Start(t, allFour(f, dropped[kill%len(dropped)])...)
				waitForMore(t, f.Target, copied)
				worker.Kill()
			}
			stop()
			for partition := range int32(partitions) {
				f.Source.Produce(t, harness.Numbered(topic, partition, 1)...) // which no filter drops
			}
			file := f.File(t, allFour(f, "red")...)
			harness.StartWorker(t, file)

			source, origins := f.Source.Read(t, topic, harness.Committed), make([][]int64, partitions)
			harness.Eventually(t, "the right records", func() (err error) {
				for partition, target := range f.Target.Read(t, copied, harness.Uncommitted) {
					if origins[partition], err = compare(source[partition], target); err != nil {
						return err
					}
				}
				return nil
			})
			if len(dropped) == 1 {
				want := make([][]*kgo.Record, partitions)
				for _, r := range slices.Concat(source...) {
					if r = transformed(r, "red"); r != nil {
						want[r.Partition] = append(want[r.Partition], r)
					}
				}
				f.Target.WaitRecords(t, copied, want)
			}
			harness.Verify(t, file)
			harness.WaitHealthy(t, file)
			checkGroups(t, f, topic, origins)
		})
	}
}

// checkGroups puts groups all over the source, on dropped and aborted records and markers too.
func checkGroups(t *testing.T, f *harness.Flow, topic string, origins [][]int64) {
	const groups = 20
	ends, want := f.Source.EndOffsets(t, topic), map[string][partitions]int64{}
	for i := range int64(groups) {
		var offsets []kadm.Offset
		var unread [partitions]int64
		for partition, end := range ends {
			at := end * (i + 1) / groups
			first, _ := slices.BinarySearch(origins[partition], at)
			offsets, unread[partition] = append(offsets, kadm.Offset{Topic: topic, Partition: int32(partition), At: at, LeaderEpoch: -1}), int64(first)
		}
		group := fmt.Sprint(f.Prefix, "group-", i)
		f.Source.Commit(t, group, offsets...)
		want[group] = unread
	}
	for group, unread := range want {
		harness.Eventually(t, group+" to land", func() error {
			offsets, err := f.Target.Admin.FetchOffsets(t.Context(), group)
			for partition, want := range unread {
				if got, ok := offsets.Lookup(topic+"-copy", int32(partition)); !ok || got.At != want {
					return fmt.Errorf("it is at %d in partition %d, want %d (%w)", got.At, partition, want, err)
				}
			}
			return nil
		})
	}
}

// filled returns a flow with a topic of one large batch, in which ten records in a row have the header "red".
func filled(t *testing.T) (f *harness.Flow, topic string, records []*kgo.Record) {
	t.Parallel()
	f = harness.NewFlow(clusters(t)[0], clusters(t)[1])
	topic = f.Topic(t, "orders", 1)
	records = harness.Numbered(topic, 0, 3000)
	for _, r := range records[100:110] {
		r.Headers = []kgo.RecordHeader{{Key: "red"}}
	}
	f.Source.ProduceBatches(t, kgo.GzipCompression().WithLevel(1), records...) // not the level at which kferry compresses
	return f, topic, records
}

func TestOffsetsStayIdenticalAcrossDroppedRecords(t *testing.T) {
	f, topic, records := filled(t)
	file := f.File(t, "kferry.offsets=identical", "transforms=drop", "transforms.drop.type=Filter", "transforms.drop.predicate=red",
		"predicates=red", "predicates.red.type=HasHeaderKey", "predicates.red.name=red")
	harness.StartWorker(t, file)
	want := slices.Delete(records, 100, 110)
	f.Target.WaitSize(t, f.Remote(topic), 3000)
	got := f.Target.ReadPartition(t, f.Remote(topic), 0, harness.Uncommitted)
	harness.Check(t, harness.ComparePartition(want, got))
	const gzip = 1
	if !slices.EqualFunc(want, got, func(a, b *kgo.Record) bool { return a.Offset == b.Offset && b.Attrs.CompressionType() == gzip }) {
		t.Error("the copies have other offsets, or another codec")
	}
	harness.Verify(t, file)
}

func TestATopicThatNoTransformEditsCrossesUnopened(t *testing.T) {
	f, topic, _ := filled(t)
	f.Start(t, "transforms=clean", "transforms.clean.type=DropHeaders", "transforms.clean.headers=red", "transforms.clean.predicate=other",
		"predicates=other", "predicates.other.type=TopicNameMatches", "predicates.other.pattern=.*payments")
	f.WaitCopy(t, topic)
	if got, want := f.Target.DiskBytes(t, f.Remote(topic)), f.Source.DiskBytes(t, topic); got != want {
		t.Errorf("the copy takes %d bytes, and the original %d", got, want)
	}
}
