package status

import "time"

// Metric names a series. The names are in routes, so they never change.
type Metric string

// The metrics.
const (
	ByteRate          Metric = "byte-rate"
	RecordRate        Metric = "record-rate"
	Latency           Metric = "replication-latency-ms"
	CheckpointLatency Metric = "checkpoint-latency-ms"
	RecordsLag        Metric = "replication-records-lag"
	SecondsLag        Metric = "replication-seconds-lag"
)

// A metric's place in a bucket.
const (
	byteRate = iota
	recordRate
	latency
	checkpointLatency
	recordsLag
	secondsLag
	metricCount
)

// Metrics lists the metrics.
func Metrics() []Metric {
	return []Metric{ByteRate, RecordRate, Latency, CheckpointLatency, RecordsLag, SecondsLag}
}

// HistorySpan is how far back a worker remembers.
const HistorySpan = 24 * time.Hour

// A flow's history takes under 200 KB, and its topics share about 5 MB, or take 3 KB each if that is more.
const (
	flowBuckets     = 2048
	allTopicBuckets = 60_000
	minTopicBuckets = 32
	maxTopicBuckets = 1024
)

// level is a metric over a stretch of time. Its mean is negative if it had no value, which, unlike
// NaN, lets buckets be compared.
type level struct{ min, max, mean float32 }

const noValue = -1

func steady(value float64) level { return level{float32(value), float32(value), float32(value)} }

func (l level) known() bool { return l.mean >= 0 }

// merged weighs the means of two stretches by their lengths.
func (l level) merged(weight float64, other level, otherWeight float64) level {
	switch {
	case !other.known():
		return l
	case !l.known():
		return other
	}
	mean := (float64(l.mean)*weight + float64(other.mean)*otherWeight) / (weight + otherWeight)
	return level{min(l.min, other.min), max(l.max, other.max), float32(mean)}
}

type reading [metricCount]level

type bucket struct {
	from, to int64 // Unix milliseconds
	reading
}

func (b bucket) width() float64 { return float64(b.to - b.from) }

// trail is the history of a topic or a flow. Equal readings share a bucket, so that an idle topic has
// only one; when there are too many, neighbours are merged, the older the more.
type trail struct{ buckets []bucket }

func (t *trail) add(next bucket, capacity int) {
	if n := len(t.buckets) - 1; n >= 0 && t.buckets[n].to == next.from && t.buckets[n].reading == next.reading {
		t.buckets[n].to = next.to
		return
	}
	if len(t.buckets) >= capacity {
		for detail := float64(capacity) / 4; len(t.buckets) > capacity*3/4; detail *= 0.8 {
			t.thin(next.to, detail)
		}
	}
	if len(t.buckets) == cap(t.buckets) || cap(t.buckets) > capacity {
		t.buckets = append(make([]bucket, 0, min(2*len(t.buckets)+1, capacity)), t.buckets...)
	}
	t.buckets = append(t.buckets, next)
}

// thin forgets what is too old, and merges buckets until each is about its age divided by detail wide.
func (t *trail) thin(now int64, detail float64) {
	kept := t.buckets[:0]
	for _, b := range t.buckets {
		n := len(kept) - 1
		switch {
		case now-b.to > HistorySpan.Milliseconds():
		case n >= 0 && float64(b.to-kept[n].from)*detail <= float64(now-b.to):
			for i, l := range kept[n].reading {
				kept[n].reading[i] = l.merged(kept[n].width(), b.reading[i], b.width())
			}
			kept[n].to = b.to
		default:
			kept = append(kept, b)
		}
	}
	t.buckets = kept
}

// history is what a worker remembers of a flow. It is not safe for concurrent use.
type history struct {
	last   int64 // when the latest reading was taken
	flow   trail
	topics map[string]*topicTrail // by source name
}

type topicTrail struct {
	trail
	seen int64
}

// forgetAfter spares a topic's history while its lanes pass between workers.
const forgetAfter = time.Minute

// record takes readings that hold for the time since the last ones.
func (h *history) record(now time.Time, topics []*reportedTopic, checkpointMillis *float64) {
	from, to := h.last, now.UnixMilli()
	if from == 0 {
		from = to - interval.Milliseconds()
	}
	if to <= from {
		return // the clock was set back
	}
	h.last = to
	if h.topics == nil {
		h.topics = map[string]*topicTrail{}
	}
	capacity := min(max(allTopicBuckets/max(len(topics), 1), minTopicBuckets), maxTopicBuckets)

	var total laneTotals
	var totalLatency spread
	for _, topic := range topics {
		var sum laneTotals
		for _, lane := range topic.lanes {
			sum.add(*lane.laneReport)
			total.add(*lane.laneReport)
		}
		totalLatency.add(topic.latency)
		if h.topics[topic.name] == nil {
			h.topics[topic.name] = &topicTrail{}
		}
		h.topics[topic.name].seen = to
		h.topics[topic.name].add(bucket{from, to, readingOf(&sum, topic.latency, nil)}, capacity)
	}
	h.flow.add(bucket{from, to, readingOf(&total, totalLatency, checkpointMillis)}, flowBuckets)

	for name, topic := range h.topics {
		if to-topic.seen > forgetAfter.Milliseconds() {
			delete(h.topics, name)
		}
	}
}

func readingOf(sum *laneTotals, latencies spread, checkpointMillis *float64) reading {
	r := reading{
		byteRate: steady(sum.byteRate), recordRate: steady(sum.recordRate),
		recordsLag: steady(float64(sum.lag)), secondsLag: steady(sum.waited),
		latency: steady(noValue), checkpointLatency: steady(noValue),
	}
	if sum.unsure {
		r[recordsLag] = steady(noValue)
	}
	if mean := latencies.mean(); mean != nil {
		r[latency] = level{float32(latencies.Min), float32(latencies.Max), float32(max(*mean, 0))}
	}
	if checkpointMillis != nil {
		r[checkpointLatency] = steady(*checkpointMillis)
	}
	return r
}
