//go:build kafka

package copy_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// codecs is indexed by the codec's number in a batch. Tests give each codec the partition with that number.
var codecs = []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}

// oddRecords has every kind of key, value, header and timestamp that a copier could get wrong.
func oddRecords(topic string, partition int) []*kgo.Record {
	var records []*kgo.Record
	for _, key := range [][]byte{nil, {}, {0, 0xff, '\n'}} {
		for _, value := range [][]byte{nil, {}, bytes.Repeat([]byte("compressible "), 50)} {
			for _, headers := range [][]kgo.RecordHeader{
				nil,
				{{Key: "null"}, {Key: "empty", Value: []byte{}}, {Key: "", Value: []byte("no name")}},
				{{Key: "twice", Value: []byte("1")}, {Key: "other", Value: []byte{0}}, {Key: "twice", Value: []byte("2")}, {Key: "twice", Value: []byte("1")}},
			} {
				age := time.Duration(len(records)*5%7) * 23 * time.Hour // up to six days, in no order
				records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Key: key, Value: value, Headers: headers, Timestamp: time.Now().Add(-age)})
			}
		}
	}
	return records
}

func checkCodecs(t *testing.T, c *harness.Cluster, topic string) {
	t.Helper()
	for codec, records := range c.Read(t, topic, harness.Uncommitted) {
		for _, record := range records {
			if got := int(record.Attrs.CompressionType()); got != codec {
				t.Fatalf("%s-%d has codec %d at offset %d", topic, codec, got, record.Offset)
			}
		}
	}
}

// javaView prints a topic with Kafka's own consumer, so that no code is shared with kferry.
func javaView(t *testing.T, c *harness.Cluster, topic string) []string {
	t.Helper()
	args := []string{"consume", "--bootstrap-server", c.Bootstrap(), "--topic", topic, "--from-beginning", "--max-messages", fmt.Sprint(c.Size(t, topic))}
	for _, field := range []string{"partition", "offset", "timestamp", "key", "headers"} {
		args = append(args, "--formatter-property", "print."+field+"=true")
	}
	return slices.Sorted(strings.Lines(harness.Tool(t, args...)))
}

func TestOddRecordsCrossInTheirCodec(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "odd", len(codecs))
	written := make([][]*kgo.Record, len(codecs))
	write := func() {
		for partition, codec := range codecs {
			records := oddRecords(topic, partition)
			f.Source.ProduceBatches(t, codec, records...)
			written[partition] = append(written[partition], records...)
		}
	}
	for range 3 { // These wait, and so are merged.
		write()
	}
	f.Start(t)
	f.WaitCopy(t, topic)
	write() // These cross as they are.
	f.Target.WaitRecords(t, f.Remote(topic), written)
	checkCodecs(t, f.Source, topic)
	checkCodecs(t, f.Target, f.Remote(topic))
	if source, target := javaView(t, f.Source, topic), javaView(t, f.Target, f.Remote(topic)); len(source) == 0 || !slices.Equal(source, target) {
		t.Errorf("Kafka's consumer sees different topics, in %d and %d lines", len(source), len(target))
	}
}

func TestOnlyCommittedRecordsCross(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "ledger", 1)
	var want []*kgo.Record
	kept := func() []*kgo.Record {
		records := harness.Numbered(topic, 0, 5)
		want = append(want, records...)
		return records
	}
	doomed := func() []*kgo.Record { return harness.Numbered(topic, 0, 5) }

	committed, aborted := f.Source.Begin(t, kept()...), f.Source.Begin(t, doomed()...)
	f.Source.Produce(t, kept()...)
	committed.Produce(t, kept()...)
	aborted.Produce(t, doomed()...)
	stable := len(want)
	open, abandoned := f.Source.Begin(t, kept()...), f.Source.Begin(t, doomed()...)
	committed.Produce(t, kept()...)
	aborted.Abort(t)
	committed.Commit(t)
	f.Source.Produce(t, kept()...)

	worker := f.Start(t)
	f.Target.WaitRecords(t, f.Remote(topic), [][]*kgo.Record{want[:stable]})
	worker.Stop(t)
	f.Target.WaitRecords(t, f.Remote(topic), [][]*kgo.Record{want[:stable]})

	f.Start(t)
	open.Produce(t, kept()...)
	open.Commit(t)
	abandoned.Produce(t, doomed()...)
	abandoned.Abort(t)
	f.Source.Produce(t, kept()...)
	f.Target.WaitRecords(t, f.Remote(topic), [][]*kgo.Record{want})
}

func TestLogAppendTimeSurvives(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "stamped", len(codecs), "message.timestamp.type=LogAppendTime")
	for partition, codec := range codecs {
		f.Source.ProduceBatches(t, codec, oddRecords(topic, partition)...)
		f.Source.ProduceBatches(t, codec, oddRecords(topic, partition)...)
	}
	if first := f.Source.ReadPartition(t, topic, 0, harness.Committed)[1]; first.Attrs.TimestampType() != 1 {
		t.Fatalf("the source did not stamp %s", harness.Describe(first))
	}
	f.Start(t)
	f.WaitCopy(t, topic)
}

func TestCleanedTopicCrossesWithItsTombstones(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "table", len(codecs), "cleanup.policy=compact", "segment.ms=60000", "min.cleanable.dirty.ratio=0")
	rows := func(partition, from, to, step int, value []byte, at time.Time) []*kgo.Record {
		var records []*kgo.Record
		for key := from; key < to; key += step {
			records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Key: []byte(strconv.Itoa(key)), Value: value, Timestamp: at})
		}
		return records
	}
	value := func(text string) []byte { return bytes.Repeat([]byte(text), 20) }
	earlier := time.Now().Add(-time.Hour)
	for partition, codec := range codecs {
		f.Source.ProduceBatches(t, codec, rows(partition, 0, 100, 1, value("thinned "), earlier)...)
		f.Source.Produce(t, rows(partition, 100, 110, 1, value("emptied "), earlier)...)
		f.Source.ProduceBatches(t, codec, rows(partition, 0, 100, 3, value("replaced "), earlier)...)
		f.Source.ProduceBatches(t, codec, rows(partition, 90, 110, 1, nil, earlier)...)
		// An hour later, so it closes the segment for the cleaner.
		f.Source.ProduceBatches(t, codec, rows(partition, 110, 120, 1, value("untouched "), time.Now())...)
	}
	harness.Until(t, "the cleaner to leave each key once", func() bool {
		return !slices.ContainsFunc(f.Source.Read(t, topic, harness.Committed), func(records []*kgo.Record) bool { return len(records) != 120 })
	})

	worker := f.Start(t)
	f.WaitCopy(t, topic)
	worker.Stop(t)
	f.Start(t)
	f.Fill(t, topic, 3)
	f.WaitCopy(t, topic)
}

func TestLogStartInsideBatch(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "trimmed", len(codecs))
	var want [][]*kgo.Record
	for partition, codec := range codecs {
		records := harness.Numbered(topic, int32(partition), 200)
		f.Source.ProduceBatches(t, codec, records[:100]...)
		f.Source.ProduceBatches(t, codec, records[100:]...)
		f.Source.DeleteRecords(t, topic, int32(partition), 37)
		want = append(want, records[37:])
	}
	f.Start(t)
	f.Target.WaitRecords(t, f.Remote(topic), want)
	checkCodecs(t, f.Target, f.Remote(topic))
}
