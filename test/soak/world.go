package main

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

const (
	partitions = 4
	workers    = 3
	clientID   = "soaked"
	// lifetime is how long one set of topics is used, which bounds memory and disk however long the run.
	lifetime = 5 * time.Minute
)

// world is two clusters, three workers, and the topics that they copy.
type world struct {
	*harness.Flow
	t       harness.T
	file    string
	workers []*harness.Worker

	// Three topics are written to all the time, and the last of them keeps its offsets. The fourth is written by the faults that delete things, so
	// that what its copy should hold is known.
	loaded   []string
	loads    []*harness.Traffic
	fragile  string
	expected [][]*kgo.Record

	began    time.Time
	compared int
}

func newWorld(t harness.T) *world {
	settings := []string{"broker.session.timeout.ms=6000", "broker.heartbeat.interval.ms=500", "producer.id.expiration.check.interval.ms=500"}
	clusters := harness.StartAll(t,
		harness.Options{Brokers: 2, Relay: true, Settings: settings},
		harness.Options{Brokers: 3, Relay: true, Settings: append(settings, "min.insync.replicas=2")})
	w := &world{Flow: harness.NewFlow(clusters[0], clusters[1]), t: t}
	w.file = w.File(t, w.SourceAlias+".client.id="+clientID, w.TargetAlias+".client.id="+clientID, "kferry.offsets=identical", "kferry.offsets.topics=.*identical-.*")
	for range workers {
		w.workers = append(w.workers, harness.StartWorker(t, w.file))
	}
	w.begin()
	return w
}

func (w *world) begin() {
	topic := func(name string, configs ...string) string {
		return w.Topic(w.t, harness.Unique(name), partitions, configs...)
	}
	w.loaded = []string{topic("plain-"), topic("transactional-"), topic("identical-")}
	w.loads = []*harness.Traffic{
		w.Source.StartLoad(w.t, harness.Load{Topic: w.loaded[0], Rate: 300, Codec: kgo.Lz4Compression()}),
		w.Source.StartLoad(w.t, harness.Load{Topic: w.loaded[1], Rate: 10, Transactional: true}),
		w.Source.StartLoad(w.t, harness.Load{Topic: w.loaded[2], Rate: 10, Transactional: true}),
	}
	w.fragile, w.expected = topic("fragile-", fragileConfigs...), make([][]*kgo.Record, partitions)
	w.writeFragile(time.Now())
	w.waitRecovery()
	w.began = time.Now()
}

var fragileConfigs = []string{"retention.ms=-1", "message.timestamp.after.max.ms=9223372036854775807"}

func (w *world) writeFragile(at time.Time) {
	var records []*kgo.Record
	for partition := range w.expected {
		more := harness.Numbered(w.fragile, int32(partition), 20)
		for _, r := range more {
			r.Timestamp = at
		}
		records, w.expected[partition] = append(records, more...), append(w.expected[partition], more...)
	}
	w.Source.ProduceBatches(w.t, kgo.SnappyCompression(), records...)
}

func (w *world) play(s step) {
	undo := s.begin(w, s)
	if s.withKill {
		w.replaceWorker(s.which+1, func(worker *harness.Worker) { worker.Kill() })
	}
	if undo != nil {
		time.Sleep(s.lasts)
		undo()
	}
	w.waitRecovery()
}

// waitRecovery waits until every lane copies, and no broker is missing from the next fault's quorum.
func (w *world) waitRecovery() {
	for _, topic := range w.loaded {
		w.WaitProgress(w.t, topic)
	}
	w.Target.WaitRecords(w.t, w.Remote(w.fragile), w.expected)
	for _, onTarget := range []bool{false, true} {
		c, topics := w.side(onTarget)
		for _, topic := range topics {
			c.WaitReplicas(w.t, topic, len(c.Brokers))
		}
	}
}

// side returns a cluster, and the topics on it that the flow depends on.
func (w *world) side(onTarget bool) (*harness.Cluster, []string) {
	if !onTarget {
		return w.Source, append(slices.Clone(w.loaded), w.fragile)
	}
	return w.Target, []string{w.Remote(w.loaded[0]), w.Remote(w.loaded[1]), w.Remote(w.loaded[2]), w.Remote(w.fragile), w.journal(), "__consumer_offsets"}
}

func (w *world) journal() string { return "mm2-kferry." + w.SourceAlias + ".internal" }

func (w *world) replaceWorker(which int, end func(*harness.Worker)) {
	worker := &w.workers[which%workers]
	if !(*worker).Running() {
		w.t.Fatalf("a worker ended by itself:\n%s", (*worker).Log())
	}
	end(*worker)
	*worker = harness.StartWorker(w.t, w.file)
}

func (w *world) stop(worker *harness.Worker) {
	worker.Stop(w.t)
}

// offline does something while no worker runs.
func (w *world) offline(do func()) {
	for _, worker := range w.workers {
		w.stop(worker)
	}
	do()
	for i := range w.workers {
		w.workers[i] = harness.StartWorker(w.t, w.file)
	}
}

// check ends the load, and requires exact copies.
func (w *world) check() {
	w.compared += int(harness.StopLoads(w.t, w.loads...)) + len(slices.Concat(w.expected...))
	w.WaitCopy(w.t, w.loaded[:2]...)
	w.WaitIdentical(w.t, w.loaded[2])
	w.Target.WaitRecords(w.t, w.Remote(w.fragile), w.expected)
	harness.Verify(w.t, w.file)
}

func (w *world) renewIfDue() {
	if time.Since(w.began) < lifetime {
		return
	}
	w.check()
	_, topics := w.side(false)
	w.offline(func() {
		for _, topic := range topics {
			w.Source.DeleteTopic(w.t, topic)
			w.Target.DeleteTopic(w.t, w.Remote(topic))
		}
	})
	w.begin()
}
