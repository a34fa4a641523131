package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/test/harness"
)

// newProducers measures a quiet topic's age, from a far source, while another topic is written by one producer, and
// while it gets a new producer id for each batch.
func newProducers(t harness.T, r *rig) (rows []row) {
	harness.Check(t, harness.Scoped(func(t harness.T) {
		s := r.newStream(t)
		other := s.flow.Topic(t, "other", 1)
		r.start(t, kferry, "new-producers", s.flow, r.reach(s.flow.SourceAlias, r.source, harness.Relayed)...)
		s.play(t, 3*time.Second, func() {})
		medianBeside := func(newID bool) float64 {
			defer parallel.Start(context.Background(), func(ctx context.Context) {
				client := r.source.NewClient(t)
				for ; ctx.Err() == nil; time.Sleep(40 * time.Millisecond) {
					_ = harness.Flush(client, harness.Numbered(other, 0, 1)) // the stream would fail too
					if newID {
						client.Close()
						client = r.source.NewClient(t)
					}
				}
			})()
			return milliseconds(slices.Sorted(slices.Values(s.play(t, r.window, func() {}))), 50)
		}
		usual, beside := medianBeside(false), medianBeside(true)
		rows = []row{
			{measure: "a quiet topic's usual median age, ms", kferry: usual},
			{measure: "times that, beside a new producer id for each batch", kferry: beside / usual, limit: 1.2},
		}
	}))
	return rows
}

// priority measures the age of a topic that goes first, while a backlog fills the flow's limit.
func priority(t harness.T, r *rig) (rows []row) {
	const limit = 4e6 // about three times what the stream needs
	b := r.fill(t, usualShape())
	harness.Check(t, harness.Scoped(func(t harness.T) {
		s := r.newStream(t)
		f := s.flow
		r.command(t, f, "limit", "--bytes-per-second", fmt.Sprint(int(limit)))
		r.command(t, f, "topics", "--add", b.topic)
		process := r.start(t, kferry, "priority", f, "kferry.priority.topics="+f.Prefix+".*")
		s.play(t, 3*time.Second, func() {})
		before := r.target.Size(t, f.Remote(b.topic))
		ages := slices.Sorted(slices.Values(s.play(t, r.window, func() {})))
		backfilled := r.target.Size(t, f.Remote(b.topic)) - before
		finish(t, kferry, process)
		deleteTopic(t, r.target, f.Remote(b.topic))
		r.retire(t, f)
		rows = []row{
			{measure: "its 99th percentile age, ms", kferry: milliseconds(ages, 99), limit: 1000},
			{measure: "the backlog's records/s meanwhile", kferry: float64(backfilled) / r.window.Seconds()},
		}
	}))
	return rows
}

// deletions counts the journal's keys before a thousand topics come, and after they have gone on both sides.
func deletions(t harness.T, r *rig) (rows []row) {
	harness.Check(t, harness.Scoped(func(t harness.T) {
		clusters := harness.StartAll(t, harness.Options{Fake: true}, harness.Options{Fake: true})
		f := harness.NewFlow(clusters[0], clusters[1])
		staying := f.Topic(t, "staying", 1)
		f.Fill(t, staying, 1)
		worker := harness.StartWorker(t, f.File(t))
		f.WaitCopy(t, staying)
		time.Sleep(r.window)
		before := len(f.JournalKeys(t))

		var topics, copies []string
		var records []*kgo.Record
		for i := range 1000 {
			topic := fmt.Sprint(f.Prefix, i)
			topics, copies, records = append(topics, topic), append(copies, f.Remote(topic)), append(records, harness.Numbered(topic, 0, 1)...)
		}
		_, err := f.Source.Admin.CreateTopics(context.Background(), 1, 1, nil, topics...)
		harness.Check(t, err)
		f.Source.Produce(t, records...)
		for _, name := range copies {
			f.Target.WaitSize(t, name, 1)
		}
		time.Sleep(r.window)
		peak := len(f.JournalKeys(t))
		_, err = f.Source.Admin.DeleteTopics(context.Background(), topics...)
		harness.Check(t, err)
		worker.WaitLog(t, "a topic was deleted on the source")
		_, err = f.Target.Admin.DeleteTopics(context.Background(), copies...)
		harness.Check(t, err)
		time.Sleep(2 * r.window)
		rows = []row{
			{measure: "journal keys with 1 topic", kferry: float64(before)},
			{measure: "with 1,000 more", kferry: float64(peak)},
			{measure: "once those are deleted", kferry: float64(len(f.JournalKeys(t))), limit: float64(2 * before)},
		}
	}))
	return rows
}
