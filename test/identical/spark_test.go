//go:build kafka && spark

package identical_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

// Spark keeps its offsets in its checkpoint, and fails if a partition has lost any of them.
func TestASparkJobGoesOnFromItsCheckpointOnTheOtherCluster(t *testing.T) {
	if out, err := exec.Command("testdata/spark/run").CombinedOutput(); err != nil { // which may take longer than a test waits
		t.Fatalf("downloading Spark: %v\n%s", err, out)
	}
	f := newFlow(t)
	f.SameName = true
	topic, checkpoint := f.Topic(t, "events", 2), harness.TempDir(t)
	f.Source.SkipTo(t, topic, 1_000_000)
	write := func() {
		f.Fill(t, topic, 30)
		transact(t, f.Source, topic, 2)
		f.Source.WaitStable(t, topic)
	}
	read := func(c *harness.Cluster) []string {
		keys := harness.Spawn(t, "spark", exec.Command("testdata/spark/run", c.Bootstrap(), topic, checkpoint)).Wait(t).OK(t)
		return strings.Split(strings.TrimSpace(keys), "\n")
	}
	file := f.File(t, identical)
	harness.StartWorker(t, file)
	write()
	before := read(f.Source)
	write()
	harness.Kferry(t, "switchover", "--config", file, "--yes", "--quiet-period", "1s").OK(t)
	f.Target.Produce(t, harness.Numbered(topic, 1, 10)...)
	after := read(f.Target)

	var want []string
	for _, r := range slices.Concat(f.Target.Read(t, topic, harness.Committed)...) {
		want = append(want, string(r.Key))
	}
	if got := slices.Sorted(slices.Values(slices.Concat(before, after))); len(before) != 100 || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the job read %d records on the source and %d on the target, which are not each of the %d once", len(before), len(after), len(want))
	}
}
