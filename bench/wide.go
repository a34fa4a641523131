package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

const widePartitions = 10

type wideFigures struct{ seconds, cpu, memory, idle float64 }

// spread is many partitions that each get one record at a time, under the same names on both clusters.
type spread struct {
	*rig
	prefix          string
	topics          []string
	written, copied int64 // the records in each partition of the source and of the target
}

func (r *rig) newSpread(t harness.T, topics int) *spread {
	s := &spread{rig: r, prefix: harness.Unique("wide-")}
	for i := range topics {
		s.topics = append(s.topics, fmt.Sprint(s.prefix, "-", i))
	}
	createWide(t, r.source, s.topics)
	createWide(t, r.target, s.topics)
	return s
}

// newFlow returns a flow that will copy all that has been written so far once more.
func (s *spread) newFlow() *harness.Flow {
	f := s.flow(s.prefix)
	f.SameName = true // so that the copiers can share the target's topics
	s.copied += s.written
	return f
}

// restart writes a record to every partition, starts a copier, and waits until they have all crossed.
func (s *spread) restart(t harness.T, who copier, workload string, f *harness.Flow) (*harness.Process, time.Duration) {
	var records []*kgo.Record
	for _, topic := range s.topics {
		for partition := range int32(widePartitions) {
			records = append(records, harness.Numbered(topic, partition, 1)...)
		}
	}
	s.source.Produce(t, records...)
	s.written++
	s.copied++
	start := time.Now()
	process := s.start(t, who, workload, f)
	waitWide(t, s.target, process, s.topics, s.copied)
	return process, time.Since(start)
}

// measure takes the median of some restarts. A first start would mostly measure how long the target
// needs for new topics.
func (s *spread) measure(t harness.T, who copier, workload string, restarts int) wideFigures {
	f := s.newFlow()
	process, _ := s.restart(t, who, workload, f)
	var seconds, cpu []float64
	for range restarts {
		process.Terminate(t)
		var took time.Duration
		process, took = s.restart(t, who, workload, f)
		seconds, cpu = append(seconds, took.Seconds()), append(cpu, cpuTime(t, process).Seconds())
	}
	figures := wideFigures{seconds: median(seconds), cpu: median(cpu)}
	time.Sleep(s.window)
	figures.idle, figures.memory = cpuShare(t, process, s.window), peakMemory(t, process)
	finish(t, who, process)
	for topic, ends := range endOffsets(t, s.target, widePartitions, s.topics...) {
		if slices.Max(ends) != s.copied {
			t.Fatalf("%s repeated records of %s: its partitions end at %v, not at %d", who, topic, ends, s.copied)
		}
	}
	return figures
}

// wide restarts each copier, with default settings, on many partitions that have one new record each.
func wide(t harness.T, r *rig) []row {
	s := r.newSpread(t, r.wideTopics)
	var ours, theirs wideFigures
	harness.Check(t, harness.Scoped(func(t harness.T) { ours = s.measure(t, kferry, "wide", 1) }))
	if !r.kferryOnly {
		harness.Check(t, harness.Scoped(func(t harness.T) { theirs = s.measure(t, mm2, "wide", 1) }))
	}
	return []row{
		{measure: "s until all have crossed", kferry: ours.seconds, mm2: theirs.seconds, goal: goal{must: 5}},
		{measure: "peak memory, MiB", kferry: ours.memory, mm2: theirs.memory, goal: goal{must: 5}},
		{measure: "idle CPU, % of a core", kferry: ours.idle, mm2: theirs.idle, goal: goal{must: 1}},
	}
}

func createWide(t harness.T, c *harness.Cluster, topics []string) {
	for some := range slices.Chunk(topics, 50) {
		created, err := c.Admin.CreateTopics(context.Background(), widePartitions, 1, nil, some...)
		harness.Check(t, errors.Join(err, created.Error()))
		c.EndOffsets(t, some[len(some)-1])
	}
	for _, topic := range topics {
		c.EndOffsets(t, topic)
	}
}

// waitWide waits until every partition has reached an offset. Asking about all of them is dear, so
// it watches one unfinished topic, and asks about the rest only when that is done.
func waitWide(t harness.T, c *harness.Cluster, copier *harness.Process, topics []string, offset int64) {
	unfinished := func(topics []string) []string {
		ends := endOffsets(t, c, widePartitions, topics...)
		return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return slices.Min(ends[topic]) >= offset })
	}
	for ; len(topics) > 0; topics = unfinished(topics) {
		for since := time.Now(); len(unfinished(topics[len(topics)-1:])) > 0; time.Sleep(10 * time.Millisecond) {
			requireLive(t, copier, since)
		}
	}
}
