package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/kferry/kferry/test/harness"
)

const (
	writers            = 4 // producers that fill a backlog side by side
	transactionBatches = 5 // of each partition
	abortEvery         = 10
)

// shape says what a backlog's batches look like.
type shape struct {
	codec         string
	batch         int           // records in a batch
	transactional bool          // one transaction in abortEvery is aborted
	compacted     bool          // the cleaner has removed a third of each batch
	age           time.Duration // of the records' timestamps
	single        bool          // it has one partition
}

func (s shape) partitions() int {
	if s.single {
		return 1
	}
	return partitions
}

// configs keep old records from retention.
func (s shape) configs() []string {
	if s.age > 0 {
		return []string{"retention.ms=-1"}
	}
	return nil
}

// backlog is a filled source topic.
type backlog struct {
	shape
	topic        string
	perPartition int64 // records that a copy must have in each partition
}

// usualShape is that of the backlog which others are compared with.
func usualShape() shape { return shape{codec: "lz4", batch: 200} }

// fill returns a backlog of a shape. It replaces the previous one, unless that fits or is the usual one.
func (r *rig) fill(t harness.T, s shape) *backlog {
	if i := slices.IndexFunc(r.backlogs, func(b *backlog) bool { return b.shape == s }); i >= 0 {
		return r.backlogs[i]
	}
	if i := slices.IndexFunc(r.backlogs, func(b *backlog) bool { return b.shape != usualShape() }); i >= 0 && s != usualShape() {
		deleteTopic(t, r.source, r.backlogs[i].topic)
		r.backlogs = slices.Delete(r.backlogs, i, i+1)
	}
	b := &backlog{shape: s, topic: harness.Unique("backlog-")}
	r.source.CreateTopic(t, b.topic, s.partitions(), s.configs()...)
	rounds := max(1, r.records/(writers*s.partitions()*s.batch))
	events := newEvents()
	var group errgroup.Group
	kept := make([]int64, writers)
	for i := range writers {
		w := writer{backlog: b, client: r.source.NewClient(t, b.producerOptions()...), events: events, id: i}
		group.Go(func() (err error) {
			defer w.client.Close()
			kept[i], err = w.write(rounds)
			return err
		})
	}
	harness.Check(t, group.Wait())
	for _, count := range kept {
		b.perPartition += count
	}
	r.source.WaitStable(t, b.topic)
	if s.compacted {
		b.clean(t, r.source)
	}
	r.backlogs = append(r.backlogs, b)
	return b
}

func (b *backlog) producerOptions() []kgo.Opt {
	codecs := map[string]kgo.CompressionCodec{"none": kgo.NoCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression()}
	options := []kgo.Opt{kgo.ProducerBatchCompression(codecs[b.codec]), kgo.ManualFlushing()}
	if b.transactional {
		options = append(options, kgo.TransactionalID(harness.Unique("writer-")))
	}
	return options
}

// clean has the broker compact all that was written, and then leave the topic alone.
func (b *backlog) clean(t harness.T, source *harness.Cluster) {
	source.SetTopicConfig(t, b.topic, "segment.ms", "1")
	for partition := range int32(b.partitions()) { // closes the segment
		source.Produce(t, harness.Numbered(b.topic, partition, 1)...)
	}
	b.perPartition++
	source.SetTopicConfig(t, b.topic, "segment.ms", "604800000")
	source.SetTopicConfig(t, b.topic, "cleanup.policy", "compact")
	harness.Until(t, "the log cleaner", func() bool {
		cleaned, err := os.ReadFile(filepath.Join(source.Brokers[0].DataDir, "cleaner-offset-checkpoint"))
		return err == nil && strings.Count(string(cleaned), b.topic+" ") == b.partitions()
	})
}

// writer is one of the producers that fill a backlog.
type writer struct {
	*backlog
	client *kgo.Client
	events [][]byte
	id     int
}

// write writes a batch to every partition in each round. It returns how many records of a
// partition will be left for a consumer.
func (w writer) write(rounds int) (int64, error) {
	var kept int64
	for first := 0; first < rounds; first += transactionBatches {
		end := min(first+transactionBatches, rounds)
		commit := !w.transactional || first/transactionBatches%abortEvery != 1
		if err := w.writeRounds(first, end, commit); err != nil {
			return 0, fmt.Errorf("filling the backlog: %w", err)
		}
		if commit {
			kept += int64((end - first) * w.batch)
		}
	}
	if w.compacted {
		kept = int64(w.key(rounds*w.batch-1)) + 1
	}
	return kept, nil
}

func (w writer) writeRounds(first, end int, commit bool) error {
	ctx := context.Background()
	if w.transactional {
		if err := w.client.BeginTransaction(); err != nil {
			return err
		}
	}
	for round := first; round < end; round++ {
		if err := harness.Flush(w.client, w.records(round)); err != nil {
			return err
		}
	}
	if w.transactional {
		return w.client.EndTransaction(ctx, kgo.TransactionEndTry(commit))
	}
	return nil
}

func (w writer) records(round int) []*kgo.Record {
	partitions, at := w.partitions(), time.Now().Add(-w.age)
	records := make([]*kgo.Record, 0, partitions*w.batch)
	for n := round * w.batch; n < (round+1)*w.batch; n++ {
		key := strconv.AppendInt(nil, int64(w.key(n)*writers+w.id), 10)
		for partition := range partitions {
			event := w.events[((n*writers+w.id)*partitions+partition)%len(w.events)]
			records = append(records, &kgo.Record{Topic: w.topic, Partition: int32(partition), Key: key, Value: event, Timestamp: at})
		}
	}
	return records
}

// key numbers the key of a writer's nth record in a partition.
func (w writer) key(n int) int {
	if w.compacted {
		return n * 2 / 3
	}
	return n
}
