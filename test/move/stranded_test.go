package move_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/move"
	"github.com/kferry/kferry/test/harness"
)

func checkStrandedCount(t *testing.T, f *harness.Flow) {
	m := startMigration(t, f)
	f.Source.Begin(t, harness.Numbered(m.topic, 0, 5)...).Commit(t)
	f.Target.WaitSize(t, m.Remote(m.topic), 95)
	says(t, 0, m.command("failover", "--dry-run"), "How many records are stranded is not known")

	m.pause(t, m.topic)
	for _, count := range []int{100, 89} {
		f.Source.Begin(t, harness.Numbered(m.topic, 0, count)...).Commit(t)
		f.Source.Begin(t, harness.Numbered(m.topic, 0, 7)...).Abort(t)
	}
	harness.Eventually(t, "the backlog to be on record", func() error {
		if lost := runJSON[report](t, 0, m.command("failover", "--dry-run")).LostAtLeast; lost != 189 {
			return fmt.Errorf("%d are known to be stranded", lost)
		}
		return nil
	})
	m.worker.Kill()
	says(t, 0, m.command("failover", "--yes"), "At least 189 records are stranded")
}

func checkAgeBesideADeletedTopic(t *testing.T, f *harness.Flow) {
	m := startMigration(t, f)
	gone := f.Topic(t, "gone", 1)
	write(t, f.Source, gone, 10)
	commit(t, f.Source, m.group, gone, 5)
	waitCheckpoint(t, f, m.group, m.Remote(gone), 5, 5)
	f.Source.DeleteTopic(t, gone)

	harness.Until(t, "the deleted topic's position to grow old, and no other", func() bool {
		group := runJSON[move.Failover](t, 0, m.command("failover", "--dry-run")).Groups[0]
		deleted, living := *group.Offsets[0].AgeSeconds, *group.Offsets[1].AgeSeconds
		return deleted-living >= 3 && deleted-*group.AgeSeconds >= 3
	})
}

// put writes "key=value" or, for a tombstone, "key".
func put(t *testing.T, c *harness.Cluster, topic string, pairs ...string) {
	t.Helper()
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		record := &kgo.Record{Topic: topic, Key: []byte(key)}
		if value != "" {
			record.Value = []byte(value)
		}
		c.Produce(t, record)
	}
}

// finalValues returns the last value of each key of partition 0 that has one.
func finalValues(t *testing.T, c *harness.Cluster, topic string) map[string]string {
	t.Helper()
	values := map[string]string{}
	for _, record := range c.ReadPartition(t, topic, 0, harness.Committed) {
		if values[string(record.Key)] = string(record.Value); record.Value == nil {
			delete(values, string(record.Key))
		}
	}
	return values
}

func checkStrandedKeys(t *testing.T, f *harness.Flow) {
	f.SameName = true
	m := migration{Flow: f, topic: f.Topic(t, "table", 1, "cleanup.policy=compact"), file: deployment(t, []*harness.Flow{f, f.Reversed()})}
	put(t, f.Source, m.topic, "changed=1", "deleted=1", "revived=1", "dropped=1", "still=1")
	worker := harness.StartWorker(t, m.file)
	f.WaitCopy(t, m.topic)
	worker.Stop(t)
	put(t, f.Source, m.topic, "changed=stranded", "deleted=stranded", "revived", "dropped", "new=stranded")
	says(t, 0, m.command("failover", "--yes"))
	put(t, f.Target, m.topic, "changed=newest", "deleted", "revived=newest")
	says(t, 0, m.command("stranded"), m.topic+" 0 5 5 9 waiting")

	harness.StartWorker(t, m.file)
	f.Source.WaitSize(t, m.topic, 13)
	f.Target.WaitSize(t, m.topic, 10)
	says(t, 0, command("switchover", m.file, f.Reversed(), "--yes", "--quiet-period", "1s"))
	put(t, f.Source, m.topic, "still=after")
	f.Target.WaitSize(t, m.topic, 11)
	want := map[string]string{"changed": "newest", "revived": "newest", "new": "stranded", "still": "after"}
	for side, c := range map[string]*harness.Cluster{"source": f.Source, "target": f.Target} {
		if got := finalValues(t, c, m.topic); !maps.Equal(got, want) {
			t.Errorf("the %s ends with %v, want %v", side, got, want)
		}
	}
	says(t, 0, []string{"verify", "--config", m.file})
	waitStatus(t, m.file, f, "health and no loss", func(view status.Flow) bool { return view.Healthy && view.LostRecords == 0 })

	export := filepath.Join(t.TempDir(), "stranded.jsonl")
	says(t, 0, m.command("stranded", "--export", export), m.topic+" 0 2 8 9 crossed", m.topic+" 0 3 5 7 superseded")
	says(t, 2, m.command("stranded", "--export", export), "a new file")
	text, err := os.ReadFile(export)
	harness.Check(t, err)
	var exported []string
	for line := range bytes.Lines(text) {
		var record struct {
			Key, Value []byte
			Fate       string
		}
		harness.Check(t, json.Unmarshal(line, &record))
		exported = append(exported, fmt.Sprintf("%s=%s %s", record.Key, record.Value, record.Fate))
	}
	expect(t, "the export", strings.Join(exported, ", "), "changed=stranded superseded, deleted=stranded superseded, revived= superseded, dropped= crossed, new=stranded crossed")
}

func checkPurges(t *testing.T, f *harness.Flow) {
	f.SameName = true
	m := migration{Flow: f, topic: f.Topic(t, "counter-words-repartition", 1, "retention.ms=-1"), group: f.Prefix + "counter", file: f.File(t, everySecond)}
	changelog := f.Topic(t, "counter-words-changelog", 1, "cleanup.policy=compact")
	process := func(count int) {
		write(t, f.Source, m.topic, count)
		write(t, f.Source, changelog, count)
		commit(t, f.Source, m.group, m.topic, f.Source.Size(t, m.topic))
	}
	waitStart := func(want int64) {
		harness.Until(t, fmt.Sprint("the copy to start at ", want), func() bool { return f.Target.StartOffsets(t, m.topic)[0] >= want })
		expect(t, "the copy's start", f.Target.StartOffsets(t, m.topic)[0], want)
	}
	process(100)
	harness.StartWorker(t, m.file)
	waitCheckpoint(t, f, m.group, m.topic, 100, 100)

	m.pause(t, changelog)
	process(50)
	f.Target.WaitSize(t, m.topic, 150)
	f.Source.DeleteRecords(t, m.topic, 0, 150)
	waitStart(100) // a failover would go on from here
	waitCheckpoint(t, f, m.group, m.topic, 100, 100)

	m.pause(t, m.topic)
	process(30)
	f.Source.DeleteRecords(t, m.topic, 0, 180)
	says(t, 0, m.command("resume", "--topic", m.topic+","+changelog))
	waitCheckpoint(t, f, m.group, m.topic, 180, 150)
	waitStart(150)
	waitStatus(t, m.file, f, "health and no loss", func(view status.Flow) bool { return view.Healthy && view.LostRecords == 0 && view.LagRecords == 0 })
	harness.Verify(t, m.file)
}
