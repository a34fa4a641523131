//go:build kafka

package copy_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

const roomy = "max.message.bytes=5000000"

// noise returns a record that no codec can shrink.
func noise(topic string, size int) *kgo.Record {
	value := make([]byte, size)
	rand.Read(value)
	return &kgo.Record{Topic: topic, Key: []byte(harness.Unique("noise-")), Value: value}
}

// blocked matches the log lines that report a lane of a topic as blocked for a kind of cause.
func blocked(f *harness.Flow, topic, kind string) harness.Event {
	return harness.Event{"flow": f.Name(), "topic": topic, "state": "blocked", "kind": kind}
}

// checkBlockedAlone requires that partition 0 is blocked after its first crossed records, that it
// says why, and that partition 1 goes on.
func checkBlockedAlone(t *testing.T, f *harness.Flow, worker *harness.Worker, topic string, crossed []*kgo.Record, kind string, causeHas ...string) {
	t.Helper()
	event := worker.WaitEvent(t, blocked(f, topic, kind))
	for _, pattern := range causeHas {
		if !regexp.MustCompile(pattern).MatchString(event["cause"]) {
			t.Errorf("the cause %q lacks %s", event["cause"], pattern)
		}
	}
	if event["partition"] != "0" || event["remedy"] == "" {
		t.Errorf("want partition 0 and a remedy in %v", event)
	}
	for range 3 {
		f.Source.Produce(t, harness.Numbered(topic, 1, 10)...)
		f.Target.WaitRecords(t, f.Remote(topic), [][]*kgo.Record{crossed, f.Source.ReadPartition(t, topic, 1, harness.Committed)})
	}
	if events := worker.Events(blocked(f, topic, kind)); len(events) != 1 {
		t.Errorf("want one report of one lane, got %v", events)
	}
}

func TestOversizedRecordBlocksItsLaneUntilTheLimitIsRaised(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "scans", 2, roomy)
	f.Target.CreateTopic(t, f.Remote(topic), 2, "max.message.bytes=1000000")
	before := harness.Numbered(topic, 0, 17)
	f.Source.Produce(t, before...)
	f.Source.Produce(t, noise(topic, 3_000_000))
	f.Fill(t, topic, 10)

	worker := f.Start(t)
	checkBlockedAlone(t, f, worker, topic, before, "record-too-large", `\b17\b`, `\b3,?000,?\d\d\d\b`, `\b1,?000,?000\b`)
	if limit := f.Target.TopicConfig(t, f.Remote(topic))["max.message.bytes"]; limit != "1000000" {
		t.Errorf("the existing topic's max.message.bytes became %s", limit)
	}

	f.Target.SetTopicConfig(t, f.Remote(topic), "max.message.bytes", "4000000")
	f.WaitCopy(t, topic)
}

func TestNewTopicTakesItsFirstRecords(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "scans", 1, roomy, "retention.ms=-1", "cleanup.policy=compact", "message.timestamp.after.max.ms=86400000")
	first := noise(topic, 3_000_000)
	first.Timestamp = time.Now().Add(3 * time.Hour) // A topic with Kafka's defaults refuses both its size and its time.
	f.Source.Produce(t, first)
	f.Fill(t, topic, 10)

	worker := f.Start(t)
	f.WaitCopy(t, topic)
	for _, kind := range []string{"record-too-large", "record-refused"} {
		if events := worker.Events(blocked(f, topic, kind)); len(events) != 0 {
			t.Errorf("the target refused a write: %v", events)
		}
	}
	if configs := f.Target.TopicConfig(t, f.Remote(topic)); configs["retention.ms"] != "-1" || configs["cleanup.policy"] != "compact" {
		t.Errorf("the copy has the configs %v", configs)
	}
}

func TestBatchOverTheTargetsLimitIsSplit(t *testing.T) {
	f := kafkaFlow(t)
	incompressible, expanded := f.Topic(t, "incompressible", 1, roomy), f.Topic(t, "expanded", 1)
	f.Target.CreateTopic(t, f.Remote(incompressible), 1, "max.message.bytes=100000")
	f.Target.CreateTopic(t, f.Remote(expanded), 1, "max.message.bytes=100000", "compression.type=uncompressed")
	var records []*kgo.Record
	for i := range 100 {
		records = append(records, noise(incompressible, 20_000), &kgo.Record{Topic: expanded, Value: bytes.Repeat([]byte{byte(i)}, 20_000)})
	}
	f.Source.ProduceBatches(t, kgo.Lz4Compression(), records...)
	f.Start(t)
	f.WaitCopy(t, incompressible, expanded)
}

func TestCorruptBatchBlocksItsLaneUntilItIsRepaired(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "rotten", 2)
	records := harness.Numbered(topic, 0, 51)
	for batch := range slices.Chunk(records, 17) {
		f.Source.ProduceBatches(t, kgo.NoCompression(), batch...)
	}
	segment := filepath.Join(f.Source.Brokers[0].DataDir, topic+"-0", fmt.Sprintf("%020d.log", 0))
	sound, err := os.ReadFile(segment)
	harness.Check(t, err)
	at := bytes.Index(sound, records[20].Value)
	overwrite := func(with byte) {
		file, err := os.OpenFile(segment, os.O_WRONLY, 0)
		harness.Check(t, err)
		defer file.Close()
		_, err = file.WriteAt([]byte{with}, int64(at))
		harness.Check(t, err)
	}

	overwrite(sound[at] ^ 1)
	checkBlockedAlone(t, f, f.Start(t), topic, records[:17], "corrupt-batch", `\b17\b`, `(?i)crc|checksum`)
	overwrite(sound[at])
	f.WaitCopy(t, topic)
}
