package main

import (
	"github.com/kferry/kferry/test/harness"
)

const identical = "kferry.offsets=identical"

// startOffset times the way of an empty copy to its source's first offset, beside a client that only writes filler.
func startOffset(t harness.T, r *rig) []row {
	const start = 100_000_000
	f := r.flow(harness.Unique("start-"))
	topic := f.Topic(t, "old", 1)
	r.source.SkipTo(t, topic, start)
	f.Fill(t, topic, 1)
	var bare float64
	for range 2 { // the first warms the broker
		name := harness.Unique("bare-")
		r.target.CreateTopic(t, name, 1)
		bare = start / r.target.SkipTo(t, name, start).Seconds()
		deleteTopic(t, r.target, name)
	}

	r.target.CreateTopic(t, f.Remote(topic), 1)
	process := r.start(t, kferry, "identical-start", f, identical)
	w := watch{rig: r, copier: process, topic: f.Remote(topic), partitions: 1, perPartition: start + 1}
	from, to := w.reach(t, start/10), w.reach(t, start+1)
	finish(t, kferry, process)
	deleteTopic(t, r.source, topic)
	deleteTopic(t, r.target, f.Remote(topic))
	pace := float64(to.records-from.records) / to.at.Sub(from.at).Seconds()
	return []row{
		{measure: "offsets/s", kferry: pace},
		{measure: "share of a bare client's", kferry: pace / bare, moreIsBetter: true, limit: 0.7},
	}
}
