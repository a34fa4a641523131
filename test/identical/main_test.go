//go:build kafka

// Package identical_test checks, on Apache Kafka, that every copy has its original's offset and that no consumer sees padding.
package identical_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const identical = "kferry.offsets=identical"

var clusters = harness.Shared(
	harness.Options{Settings: []string{"log.cleaner.backoff.ms=100"}, JVM: harness.JVM{FullSpeed: true}},
	harness.Options{Settings: []string{"log.cleaner.backoff.ms=100"}, JVM: harness.JVM{FullSpeed: true}},
)

func newFlow(t *testing.T) *harness.Flow {
	t.Helper()
	t.Parallel()
	return harness.NewFlow(clusters(t)[0], clusters(t)[1])
}

// requireConsumersSee has a Java and a librdkafka consumer read a topic at both isolation levels. Each has to
// get exactly the wanted records, at their offsets.
func requireConsumersSee(t *testing.T, c *harness.Cluster, topic string, want [][]*kgo.Record) {
	t.Helper()
	var lines []string
	for _, r := range slices.Concat(want...) {
		lines = append(lines, fmt.Sprintf("%d %d %s", r.Partition, r.Offset, r.Key))
	}
	slices.Sort(lines)
	classes := harness.JVM{ClassPath: harness.CompileJava(t, "testdata/Offsets.java")}
	for _, isolation := range []string{"read_committed", "read_uncommitted"} {
		kcat := exec.Command("kcat", "-b", c.Bootstrap(), "-C", "-t", topic, "-o", "beginning", "-e", "-q", "-X", "isolation.level="+isolation, "-f", `%p %o %k\n`)
		for name, consumer := range map[string]*harness.Process{
			"Java": classes.Start(t, "class", "Offsets", c.Bootstrap(), topic, isolation), "librdkafka": harness.Spawn(t, "kcat", kcat),
		} {
			got := strings.Split(strings.TrimSpace(consumer.Wait(t).OK(t)), "\n")
			if slices.Sort(got); !slices.Equal(got, lines) {
				t.Errorf("%s with %s sees %d records of %s, from %q, which are not the %d from %q", name, isolation, len(got), topic, got[0], len(lines), lines[0])
			}
		}
	}
}

// requireIdentical waits for a topic's copy, and holds it against the source in every way.
func requireIdentical(t *testing.T, f *harness.Flow, file, topic string) {
	t.Helper()
	f.WaitIdentical(t, topic)
	requireConsumersSee(t, f.Target, f.Remote(topic), f.Source.Read(t, topic, harness.Committed))
	harness.Verify(t, file, "--topic", topic)
	harness.WaitHealthy(t, file)
}

func transact(t *testing.T, c *harness.Cluster, topic string, times int) {
	t.Helper()
	for range times {
		c.Begin(t, harness.Numbered(topic, 0, 20)...).Commit(t)
		c.Begin(t, harness.Numbered(topic, 0, 1500)...).Abort(t)
	}
}
