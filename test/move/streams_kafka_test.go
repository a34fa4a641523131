//go:build kafka

package move_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/test/harness"
)

// counter is a Kafka Streams application with exactly_once_v2, and the flows both ways that protect it.
type counter struct {
	migration
	user, classPath        string
	changelog, repartition string
	process                *harness.Process
}

func startCounter(t *testing.T, f *harness.Flow) *counter {
	t.Helper()
	f.SameName = true
	c := &counter{user: newApplication(t, f, "ALL").user}
	c.migration = migration{Flow: f, topic: f.Topic(t, "clicks", 1), group: f.Prefix + "counter", file: deployment(t, []*harness.Flow{f, f.Reversed()})}
	c.changelog, c.repartition = c.group+"-counts-changelog", c.group+"-words-repartition"
	streams := harness.StreamsJar(t)
	c.classPath = streams + ":" + harness.CompileJava(t, "testdata/Counter.java", streams)
	f.Target.AddACLs(t, "ALLOW DESCRIBE "+c.user+" "+f.Prefix+"...")
	f.Target.AddUser(t, c.user)
	c.worker = harness.StartWorker(t, c.file)
	says(t, 0, c.command("access", "--apply", "--yes"))
	c.runOn(t, f.Source)
	return c
}

func (c *counter) runOn(t *testing.T, cluster *harness.Cluster) {
	t.Helper()
	properties := harness.WriteFile(t, "counter.properties", append(cluster.Login(c.user),
		"application.id="+c.group, "processing.guarantee=exactly_once_v2", "state.dir="+t.TempDir(), "repartition.purge.interval.ms=200")...)
	c.process = harness.JVM{ClassPath: c.classPath}.Start(t, "class", "Counter", properties, c.topic)
}

const words = 5

// click writes each word so many times.
func (c *counter) click(t *testing.T, cluster *harness.Cluster, times int) {
	t.Helper()
	var records []*kgo.Record
	for i := range times * words {
		records = append(records, &kgo.Record{Topic: c.topic, Value: fmt.Append(nil, "word-", i%words)})
	}
	cluster.Produce(t, records...)
}

// counts returns those of the words, once the application has counted all of a cluster's input.
func (c *counter) counts(t *testing.T, cluster *harness.Cluster) (counts [words]int64) {
	t.Helper()
	last := harness.Unique("last-")
	cluster.Produce(t, &kgo.Record{Topic: c.topic, Value: []byte(last)})
	var state map[string]string
	harness.Until(t, "the application to count its input", func() bool {
		state = finalValues(t, cluster, c.changelog)
		return state[last] != ""
	})
	for i := range counts {
		counts[i] = int64(binary.BigEndian.Uint64([]byte(state[fmt.Sprint("word-", i)])))
	}
	return counts
}

func each(count int64) [words]int64 { return [words]int64(slices.Repeat([]int64{count}, words)) }

func TestAStreamsCounterIsExactAfterASwitchoverAndBackOnKafka(t *testing.T) {
	c := startCounter(t, kafkaFlow(t))
	c.click(t, c.Source, 60)
	expect(t, "the counts on the source", c.counts(t, c.Source), each(60))
	harness.Until(t, "a purge to reach the copy", func() bool {
		c.counts(t, c.Source) // Streams purges only as it commits
		return c.Target.StartOffsets(t, c.repartition)[0] > 0
	})
	c.click(t, c.Source, 200)
	c.process.Terminate(t) // with some of them on their way
	c.click(t, c.Source, 40)

	says(t, 0, c.switchover("--yes", "--fence"), "Consumers can start")
	c.runOn(t, c.Target)
	c.click(t, c.Target, 20)
	expect(t, "the counts after the switchover", c.counts(t, c.Target), each(320))
	c.process.Terminate(t)
	c.click(t, c.Target, 10)

	says(t, 0, command("switchover", c.file, c.Reversed(), "--yes", "--quiet-period", "500ms"), "Consumers can start")
	c.runOn(t, c.Source)
	expect(t, "the counts after the way back", c.counts(t, c.Source), each(330))
	waitStatus(t, c.file, c.Flow, "health and no loss", func(view status.Flow) bool { return view.Healthy && view.LostRecords == 0 })
}

func TestAStreamsCounterNeverUndercountsAfterAFailoverOnKafka(t *testing.T) {
	c := startCounter(t, harness.NewFlow(kafkaClusters(t)[2], kafkaClusters(t)[1]))
	c.click(t, c.Source, 40)
	c.counts(t, c.Source)
	waitCheckpoint(t, c.Flow, c.group, c.topic, 201, 201)

	c.pause(t, c.changelog)
	c.click(t, c.Source, 30)
	expect(t, "the counts on the source", c.counts(t, c.Source), each(70))
	c.WaitCopy(t, c.topic)
	c.pause(t, c.topic)
	c.click(t, c.Source, 8) // stranded, with the state that they make
	c.counts(t, c.Source)
	waitRounds(t, c.Flow, 1)
	c.process.Kill()
	c.Source.Kill()

	said := runJSON[report](t, 0, c.command("failover", "--yes")).CountedTwice
	says(t, 0, c.command("resume", "--topic", c.topic+","+c.changelog))
	c.runOn(t, c.Target)
	after := c.counts(t, c.Target)
	var twice int64
	for _, count := range after {
		if twice += count - 70; count < 70 {
			t.Errorf("the counts after the failover are %v, and 70 of each word were copied", after)
		}
	}
	if t.Logf("%d records were counted twice, of %d at most", twice, said); twice > said {
		t.Error("that is more than the failover said")
	}

	copied := c.Target.Size(t, c.topic)
	c.Source.Restart(t)
	c.Target.WaitSize(t, c.topic, copied+8*words+1)
	waitStatus(t, c.file, c.Flow, "that the state is held back", func(view status.Flow) bool {
		return view.Healthy && slices.ContainsFunc(view.Events, func(e status.Event) bool { return e.Reason == "stranded" && e.Topic == c.changelog })
	})
	for i := range after {
		after[i] += 8
	}
	expect(t, "the counts once the source is back", c.counts(t, c.Target), after)
	says(t, 0, c.command("stranded"), c.changelog, "an application's own state")

	c.process.Terminate(t)
	says(t, 0, command("switchover", c.file, c.Reversed(), "--yes", "--quiet-period", "500ms"), "Consumers can start")
	c.runOn(t, c.Source)
	expect(t, "the counts after the failback", c.counts(t, c.Source), after)
}
