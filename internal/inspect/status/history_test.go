package status

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func copying(name string, rate float64) *reportedTopic {
	return &reportedTopic{name: name, lanes: []reportedLane{{laneReport: &laneReport{RecordRate: rate, Lag: int64(rate)}}}}
}

func TestThinningKeepsSumsAndExtremesInBoundedRoom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const seconds, capacity = 80_000, minTopicBuckets
	var past trail
	var sum float64
	for n := range seconds {
		rate := float64(10 + random.IntN(1000))
		if n == 1234 {
			rate = 5000
		}
		sum += rate
		past.add(bucket{second(n).UnixMilli(), second(n + 1).UnixMilli(), readingOf(&laneTotals{recordRate: rate}, spread{}, nil)}, capacity)
		if cap(past.buckets) > capacity {
			t.Fatalf("there is room for %d buckets after %d s", cap(past.buckets), n)
		}
	}
	q := Query{RecordRate, second(seconds), HistorySpan, 100}
	if got := q.Series(past.track(q)); math.Abs(got.Sum-sum) > sum/1e4 || got.Max != 5000 || got.Min != 10 || len(got.Samples) > 100 {
		t.Errorf("want a sum of %v from 10 to 5000; got %+v in %d samples", sum, got.Stats, len(got.Samples))
	}
}

func TestHistoryOfManyTopics(t *testing.T) {
	var h history
	for n := range 100 {
		topics := []*reportedTopic{copying("idle", 0)}
		for i := range 2000 {
			topics = append(topics, copying(fmt.Sprint(i), float64(n)))
		}
		if n < 5 {
			topics = append(topics, copying("deleted", 1))
		}
		h.record(second(n), topics, nil)
	}
	if idle, busy := cap(h.topics["idle"].buckets), cap(h.topics["7"].buckets); idle != 1 || busy > minTopicBuckets || h.topics["deleted"] != nil {
		t.Errorf("an idle topic has %d buckets and a busy one %d; the deleted one has %v", idle, busy, h.topics["deleted"])
	}
}

func TestSeries(t *testing.T) {
	var a, b history
	for n := 1; n <= 60; n++ {
		a.record(second(n), []*reportedTopic{copying("t", float64(n))}, nil)
		slow := copying("t", 100)
		if n > 30 {
			slow.latency = spread{2, 30, 10, 20}
		}
		b.record(second(n), []*reportedTopic{slow}, nil)
	}
	series := func(metric Metric, samples int, from ...*history) Series {
		q := Query{metric, second(60), time.Minute, samples}
		var tracks []Track
		for _, h := range from {
			tracks = append(tracks, h.track("t", q))
		}
		return q.Series(tracks...)
	}
	if got := series(RecordRate, 2, &a); got.Stats != (Stats{1, 60, 30.5, 1830}) || got.Samples[1] != (Sample{second(60).UTC(), Stats{31, 60, 45.5, 1365}}) {
		t.Errorf("one source: %+v", got)
	}
	if got := series(RecordRate, 60, &a, &b); got.Stats != (Stats{101, 160, 130.5, 7830}) {
		t.Errorf("two sources: %+v", got.Stats)
	}
	if got := series(Latency, 60, &a, &b); got.Min != 10 || got.Max != 20 || got.Avg != 15 || len(got.Samples) != 30 {
		t.Errorf("latency: %+v in %d samples", got.Stats, len(got.Samples))
	}
	if got := series(CheckpointLatency, 60, &a); len(got.Samples) != 0 || got.Stats != (Stats{}) {
		t.Errorf("a metric that never had a value: %+v", got)
	}
	for samples := 1; samples <= 100; samples++ {
		if got := series(RecordsLag, samples, &a); len(got.Samples) > samples || got.Max != 60 {
			t.Fatalf("%d samples were asked for: %d, %+v", samples, len(got.Samples), got.Stats)
		}
	}
}

func TestALagThatIsNotKnownIsLeftOutOfItsSeries(t *testing.T) {
	var h history
	for n := 1; n <= 10; n++ {
		topic := copying("t", 0)
		topic.lanes[0].Unsure = n > 4
		h.record(second(n), []*reportedTopic{topic}, nil)
	}
	q := Query{RecordsLag, second(10), 10 * time.Second, 10}
	for _, topic := range []string{"", "t"} {
		if got := q.Series(h.track(topic, q)).Samples; len(got) != 4 {
			t.Errorf("%q has the samples %+v", topic, got)
		}
	}
}
