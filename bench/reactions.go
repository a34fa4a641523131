package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kferry/kferry/test/harness"
)

const reactionLimit = 10 * time.Second

// reactions times how long three running workers take to follow a change on the source or a command.
func reactions(t harness.T, r *rig) (rows []row) {
	harness.Check(t, harness.Scoped(func(t harness.T) {
		f := r.flow(harness.Unique("reactions-"))
		for range 3 {
			r.start(t, kferry, "reactions", f)
		}
		arrives := func(topic string, records int64) func() bool {
			return func() bool {
				return slices.Contains(f.Target.Topics(t), f.Remote(topic)) && f.Target.Size(t, f.Remote(topic)) >= records
			}
		}
		// Each change comes right after the last was noticed, which is the worst moment for a poll.
		measure := func(event string, change func(round int) (noticed func() bool)) {
			var longest time.Duration
			for round := range r.repeat {
				start := time.Now()
				harness.Until(t, event, change(round))
				longest = max(longest, time.Since(start))
			}
			rows = append(rows, row{measure: "longest wait, s: " + event, kferry: longest.Seconds(), limit: reactionLimit.Seconds()})
		}
		newTopic := func(topic string) {
			f.Source.CreateTopic(t, topic, 1)
			f.Fill(t, topic, 1)
		}

		first := f.Prefix + "first"
		newTopic(first)
		harness.Until(t, "the first copy", arrives(first, 1))
		measure("a new topic", func(round int) func() bool {
			topic := fmt.Sprint(f.Prefix, round)
			newTopic(topic)
			return arrives(topic, 1)
		})
		measure("a new partition", func(round int) func() bool {
			grown, err := f.Source.Admin.CreatePartitions(context.Background(), 1, first)
			harness.Check(t, err)
			harness.Check(t, grown.Error())
			harness.Until(t, "the partition", func() bool { return len(f.Source.EndOffsets(t, first)) == round+2 })
			harness.Check(t, harness.Flush(f.Source.NewClient(t), harness.Numbered(first, int32(round+1), 1)))
			return arrives(first, int64(round+2))
		})
		measure("a topic's config", func(round int) func() bool {
			value := fmt.Sprint(1_000_000_000 + round)
			f.Source.SetTopicConfig(t, first, "retention.ms", value)
			return func() bool { return f.Target.TopicConfig(t, f.Remote(first))["retention.ms"] == value }
		})
		measure("topics --add", func(round int) func() bool {
			topic := fmt.Sprint("unlisted-", f.Prefix, round)
			newTopic(topic)
			r.command(t, f, "topics", "--add", topic)
			return arrives(topic, 1)
		})
	}))
	return append(rows, limited(t, r))
}

// limited compares what three workers copy of a backlog with the limit on their flow.
func limited(t harness.T, r *rig) (result row) {
	const limit, recordBytes = 2_000_000, 1000
	harness.Check(t, harness.Scoped(func(t harness.T) {
		f := r.flow(harness.Unique("limited-"))
		topic := f.Topic(t, "backlog", partitions)
		load := f.Source.StartLoad(t, harness.Load{Topic: topic, Rate: 3 * limit / recordBytes, Bytes: recordBytes})
		r.command(t, f, "limit", "--bytes-per-second", fmt.Sprint(limit))
		for range 3 {
			r.start(t, kferry, "limited", f)
		}
		time.Sleep(r.window)
		before, start := f.Target.Size(t, f.Remote(topic)), time.Now()
		time.Sleep(r.window)
		rate := float64(f.Target.Size(t, f.Remote(topic))-before) * recordBytes / time.Since(start).Seconds()
		load.Stop(t)
		result = row{measure: "bytes/s as a share of the flow's limit", kferry: rate / limit, limit: 1.1}
	}))
	return result
}

// command runs one of kferry's commands on a flow.
func (r *rig) command(t harness.T, f *harness.Flow, name string, args ...string) {
	harness.Kferry(t, append([]string{name, "--config", r.file(t, f)}, args...)...).OK(t)
}
