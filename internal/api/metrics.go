package api

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

const maxScrapes = 4

func metricsHandler(flows Flows) http.Handler {
	build := func(perPartition bool) http.Handler {
		return lazily(func() http.Handler {
			registry := prometheus.NewRegistry()
			registry.MustRegister(newCollector(flows, perPartition), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
			return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError})
		})
	}
	byTopic, byPartition := build(false), build(true)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Query().Get("partitions") {
		case "", "false":
			byTopic.ServeHTTP(w, r)
		case "true":
			byPartition.ServeHTTP(w, r)
		default:
			http.Error(w, "partitions must be true or false", http.StatusBadRequest)
		}
	})
}

// collector turns views into metrics at each scrape. Counters are this worker's own, so that they add
// up across workers; gauges are the whole flow's, so that one worker is enough to alert on.
type collector struct {
	flows        Flows
	perPartition bool

	healthy, workers, problems, warnings, limit, checkpointAge, info *prometheus.Desc
	lanes, lagRecords, lagSeconds, retention, lost, lastEvent        *prometheus.Desc
	records, bytes, latency                                          *prometheus.Desc
	groupReady, groupLag, groupRecords                               *prometheus.Desc
	moveReady, moveFindings, topicReady, schemaVersions              *prometheus.Desc
}

func newCollector(flows Flows, perPartition bool) *collector {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("kferry_"+name, help, slices.Concat([]string{"flow", "source", "target"}, labels), nil)
	}
	place := []string{"topic"}
	if perPartition {
		place = append(place, "partition")
	}
	return &collector{
		flows: flows, perPartition: perPartition,

		healthy:        describe("flow_healthy", "1 if the flow has a worker and no problem."),
		workers:        describe("workers", "Workers that run the flow."),
		problems:       describe("problems", "Distinct causes that block a lane or fail a job.", "kind"),
		warnings:       describe("warnings", "Distinct causes for concern that block nothing yet.", "kind"),
		limit:          describe("limit_bytes_per_second", "The flow's byte limit, if it has one."),
		checkpointAge:  describe("checkpoint_age_seconds", "Time since every group's checkpoint was found up to date."),
		schemaVersions: describe("schema_versions", "Schema versions that the target's registry has to have.", "state"),
		info:           describe("worker_info", "Always 1, for each worker of the flow.", "worker", "host", "version", "config_hash"),

		lanes:      describe("lanes", "Lanes in each state; a state that no lane has is left out.", slices.Concat(place, []string{"state"})...),
		lagRecords: describe("lag_records", "Source records that can be copied and have not been.", place...),
		lagSeconds: describe("lag_seconds", "How long the oldest record that is not copied has waited.", place...),
		retention:  describe("retention_seconds", "Time until the source may delete a record that still waits, if any is at risk.", place...),
		lost:       describe("lost_records", "Source offsets on record as never copied.", place...),
		lastEvent:  describe("last_event_timestamp_seconds", "When a topic last had an event of a reason, such as duplicated.", "topic", "reason"),

		records: describe("records_total", "Records that this worker has copied.", place...),
		bytes:   describe("bytes_total", "Bytes that this worker has written to the target, as compressed.", place...),
		latency: describe("replication_latency_seconds", "Time from a batch's timestamp until the target has it, on this worker.", place...),

		groupReady:   describe("group_ready", "1 if the group could move with no blocker, gap or cost, once its application had stopped.", "group"),
		groupRecords: describe("group_move_records", "Records that a move now would have the group reread, or leave skipped or stranded.", "group", "fate"),
		topicReady:   describe("topic_ready", "1 if the topic's producers could move, once they had stopped.", "topic"),
		moveReady:    describe("move_ready", "1 if the flow's applications could move with no blocker or gap, once they had stopped."),
		moveFindings: describe("move_findings", "Findings of the verdict on a move, of the first hundred.", "level", "kind"),
		groupLag:     describe("group_lag_records", "Records that the consumer group would have to read on the target.", "group"),
	}
}

// Describe sends nothing, since the metrics come and go with the topics.
func (c *collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	for _, flow := range c.flows() {
		var lanes status.Lanes
		if c.perPartition {
			lanes = status.AllLanes
		}
		view := flow.View(lanes)
		e := emitter{out: out}.with(view.Name(), view.Source, view.Target)
		c.collectFlow(e, view)
		c.collectVerdict(e, view)
		c.collectTopics(e, view)
		c.collectEvents(e, view.Events)
		c.collectCounters(e, flow.Copied())
	}
}

func (c *collector) collectFlow(e emitter, view status.Flow) {
	e.gauge(c.healthy, oneIf(view.Healthy))
	e.gauge(c.workers, float64(len(view.Workers)))
	if view.ByteLimit > 0 {
		e.gauge(c.limit, float64(view.ByteLimit))
	}
	if s := view.Schemas; s != nil {
		e.with("copied").gauge(c.schemaVersions, float64(s.Versions-s.Lacking))
		e.with("lacking").gauge(c.schemaVersions, float64(s.Lacking))
	}
	if view.CheckpointAgeSeconds != nil {
		e.gauge(c.checkpointAge, *view.CheckpointAgeSeconds)
	}
	for desc, findings := range map[*prometheus.Desc][]status.Finding{c.problems: view.Problems, c.warnings: view.Warnings} {
		kinds := map[string]float64{}
		for _, finding := range findings {
			kinds[string(finding.Kind)]++
		}
		for kind, count := range kinds {
			e.with(kind).gauge(desc, count)
		}
	}
	for _, worker := range view.Workers {
		e.with(worker.ID, worker.Host, worker.Version, worker.ConfigHash).gauge(c.info, 1)
	}
}

func (c *collector) collectVerdict(e emitter, view status.Flow) {
	e.gauge(c.moveReady, oneIf(view.Move.Readiness != readiness.NotReady))
	kinds := map[readiness.Kind]float64{}
	for _, finding := range view.Move.Findings {
		kinds[finding.Kind]++
	}
	for kind, count := range kinds {
		e.with(string(kind.Level()), string(kind)).gauge(c.moveFindings, count)
	}
	for _, topic := range view.Topics {
		e.with(topic.Topic).gauge(c.topicReady, oneIf(topic.Move.Readiness == readiness.Ready))
	}
	for _, group := range view.Groups {
		e.with(group.Group).gauge(c.groupReady, oneIf(group.Readiness == readiness.Ready))
		e.with(group.Group).gauge(c.groupLag, float64(group.LagRecords))
		for fate, records := range map[string]int64{"reread": group.Reread, "skipped": group.Skipped, "stranded": group.Stranded} {
			e.with(group.Group, fate).gauge(c.groupRecords, float64(records))
		}
	}
}

func (c *collector) collectTopics(e emitter, view status.Flow) {
	type place struct {
		topic     string
		partition int32
	}
	at := func(p place) emitter {
		if c.perPartition {
			return e.with(p.topic, strconv.Itoa(int(p.partition)))
		}
		return e.with(p.topic)
	}
	lost := map[place]int64{}
	for _, topic := range view.Topics {
		if !c.perPartition {
			whole := place{topic: topic.Topic}
			lost[whole] = 0
			c.collectProgress(at(whole), topic.Progress, topic.LaneStates)
		}
		for _, lane := range topic.Lanes {
			one := place{topic.Topic, lane.Partition}
			lost[one] = 0
			c.collectProgress(at(one), lane.Progress, map[status.State]int{lane.State: 1})
		}
	}
	// A gap counts even if its topic has gone: deleting a topic is one way to lose records.
	for _, gap := range view.Gaps {
		if !c.perPartition {
			gap.Partition = 0
		}
		lost[place{gap.Topic, gap.Partition}] += gap.Records()
	}
	for p, records := range lost {
		at(p).gauge(c.lost, float64(records))
	}
}

func (c *collector) collectProgress(e emitter, progress status.Progress, states map[status.State]int) {
	e.gauge(c.lagRecords, float64(progress.LagRecords))
	e.gauge(c.lagSeconds, progress.LagSeconds)
	if progress.RetentionSeconds != nil {
		e.gauge(c.retention, *progress.RetentionSeconds)
	}
	for state, count := range states {
		e.with(string(state)).gauge(c.lanes, float64(count))
	}
}

func (c *collector) collectEvents(e emitter, events []status.Event) {
	latest := map[[2]string]int64{}
	for _, event := range events {
		labels := [2]string{event.Topic, event.Reason}
		latest[labels] = max(latest[labels], event.Time.Unix())
	}
	for labels, seconds := range latest {
		e.with(labels[:]...).gauge(c.lastEvent, float64(seconds))
	}
}

func (c *collector) collectCounters(e emitter, copied []status.Copied) {
	for _, topic := range copied {
		if !c.perPartition {
			c.collectTotals(e.with(topic.Topic), topic.Total())
			continue
		}
		for partition, totals := range topic.Partitions {
			c.collectTotals(e.with(topic.Topic, strconv.Itoa(int(partition))), totals)
		}
	}
}

func (c *collector) collectTotals(e emitter, totals status.Totals) {
	e.out <- prometheus.MustNewConstMetric(c.records, prometheus.CounterValue, float64(totals.Records), e.labels...)
	e.out <- prometheus.MustNewConstMetric(c.bytes, prometheus.CounterValue, float64(totals.Bytes), e.labels...)
	e.out <- prometheus.MustNewConstSummary(c.latency, uint64(totals.Batches), totals.LatencyMillis/1000, nil, e.labels...)
}

// emitter sends metrics that have some label values in common.
type emitter struct {
	out    chan<- prometheus.Metric
	labels []string
}

// with repairs what is not UTF-8, the one thing that a label's value may not be.
func (e emitter) with(labels ...string) emitter {
	e.labels = slices.Clip(e.labels)
	for _, label := range labels {
		e.labels = append(e.labels, strings.ToValidUTF8(label, "\uFFFD"))
	}
	return e
}

func (e emitter) gauge(desc *prometheus.Desc, value float64) {
	e.out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, e.labels...)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
