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

type wideFigures struct{ seconds, memory, idle float64 }

// wide restarts each copier, with default settings, on many partitions that have one new record
// each. A first start would mostly measure how long the target needs to create them.
func wide(t harness.T, r *rig) []row {
	prefix := harness.Unique("wide-")
	topics := make([]string, r.wideTopics)
	for i := range topics {
		topics[i] = fmt.Sprint(prefix, "-", i)
	}
	createWide(t, r.source, topics)
	createWide(t, r.target, topics)
	var written, copied int64 // the records in each partition of the source and of the target
	write := func() {
		var records []*kgo.Record
		for _, topic := range topics {
			for partition := range int32(widePartitions) {
				records = append(records, harness.Numbered(topic, partition, 1)...)
			}
		}
		r.source.Produce(t, records...)
		written++
	}

	ours, theirs := both(t, r, func(t harness.T, who copier) wideFigures {
		f := r.flow(prefix)
		f.SameName = true // so that the copiers can share the target's topics
		write()
		first := r.start(t, who, "wide", f)
		copied += written
		waitWide(t, r.target, first, topics, copied)
		first.Terminate(t)

		write()
		copied++
		start := time.Now()
		process := r.start(t, who, "wide", f)
		waitWide(t, r.target, process, topics, copied)
		figures := wideFigures{seconds: time.Since(start).Seconds()}
		time.Sleep(r.window)
		figures.idle, figures.memory = cpuShare(t, process, r.window), peakMemory(t, process)
		finish(t, who, process)
		for topic, ends := range endOffsets(t, r.target, widePartitions, topics...) {
			if slices.Max(ends) != copied {
				t.Fatalf("%s repeated records of %s: its partitions end at %v, not at %d", who, topic, ends, copied)
			}
		}
		return figures
	})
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
