package main

import (
	"cmp"
	"slices"

	"github.com/kferry/kferry/test/harness"
)

// catchUp is a workload in which each copier copies a backlog into a fresh topic.
type catchUp struct {
	name           string
	shape          shape
	source, target string // the listeners to use, if not the plain ones
	speed, cpu     goal
	share          goal   // of the speed of another workload, in place of a comparison with MirrorMaker 2
	of             string // that workload
	transformed    bool   // kferry adds a header to each record
	identical      bool   // kferry keeps offsets so
	schemas        bool   // it copies those too
}

type catchUpFigures struct {
	perSecond      float64
	cpu, brokerCPU float64 // seconds for a million records
	memory         float64
}

func (c catchUp) run(t harness.T, r *rig) []row {
	b := r.fill(t, c.shape)
	ours, theirs := both(t, r, func(t harness.T, who copier) (none catchUpFigures) {
		if who == mm2 && c.of != "" {
			return none
		} else if who == mm2 {
			return c.copy(t, r, b, mm2)
		}
		for r.warmUps = max(r.warmUps, 1); r.warmUps > 0; r.warmUps-- {
			c.copy(t, r, b, kferry)
		}
		runs := make([]catchUpFigures, r.repeat)
		for i := range runs {
			runs[i] = c.copy(t, r, b, kferry)
		}
		slices.SortFunc(runs, func(a, b catchUpFigures) int { return cmp.Compare(a.perSecond, b.perSecond) })
		return runs[(len(runs)-1)/2]
	})
	r.speeds[c.name] = ours.perSecond
	var memory goal
	if c.speed != (goal{}) && !c.identical {
		memory = goal{must: 10}
	}
	rows := []row{
		{measure: "records/s", kferry: ours.perSecond, mm2: theirs.perSecond, goal: c.speed, moreIsBetter: true},
		{measure: "CPU s per million", kferry: ours.cpu, mm2: theirs.cpu, goal: c.cpu},
		{measure: "peak memory, MiB", kferry: ours.memory, mm2: theirs.memory, goal: memory},
		{measure: "brokers' CPU s per million", kferry: ours.brokerCPU, mm2: theirs.brokerCPU},
	}
	if base := r.speeds[c.of]; base > 0 {
		rows = append(rows, row{measure: "share of the speed of " + c.of, kferry: ours.perSecond / base, moreIsBetter: true, limit: c.share.must, aim: c.share.aim})
	}
	return rows
}

// copy times the last three quarters of one copy, which leaves out start-up and most of the JIT's work.
func (c catchUp) copy(t harness.T, r *rig, b *backlog, who copier) catchUpFigures {
	f := r.flow(b.topic)
	remote := f.Remote(b.topic)
	r.target.CreateTopic(t, remote, b.partitions(), b.configs()...)
	settings := slices.Concat(r.reach(f.SourceAlias, f.Source, c.source), r.reach(f.TargetAlias, f.Target, c.target))
	if who == mm2 {
		settings = append(settings, tunedMM2(f, b.shape)...)
	}
	perPartition := b.perPartition // offsets
	if c.transformed {
		settings = append(settings, "transforms=mark", "transforms.mark.type=InsertHeader", "transforms.mark.header=via", "transforms.mark.value.literal=kferry")
	}
	if who == kferry && c.identical {
		settings, perPartition = append(settings, identical), r.source.EndOffsets(t, b.topic)[0]
	}
	process := r.start(t, who, c.name, f, settings...)

	w := watch{rig: r, copier: process, topic: remote, partitions: b.partitions(), perPartition: perPartition}
	total := perPartition * int64(b.partitions())
	from := w.reach(t, total/4)
	if from.records == total {
		t.Fatalf("%s was copied between two looks at it; raise -records", c.name)
	}
	to := w.reach(t, total)

	millions := float64(to.records-from.records) / 1e6 * float64(b.perPartition) / float64(perPartition)
	figures := catchUpFigures{
		perSecond: 1e6 * millions / to.at.Sub(from.at).Seconds(),
		cpu:       (to.cpu - from.cpu).Seconds() / millions,
		brokerCPU: (to.brokerCPU - from.brokerCPU).Seconds() / millions,
		memory:    peakMemory(t, process),
	}
	finish(t, who, process)
	if size := r.target.Size(t, remote); size != total && who == kferry {
		t.Fatalf("%s: the copy has %d records, and the source %d", c.name, size, total)
	}
	deleteTopic(t, r.target, remote)
	if who == kferry {
		r.retire(t, f)
	}
	t.Logf("  %s: %s records/s, %s CPU s per million, %.0f MiB", who, number(figures.perSecond), number(figures.cpu), figures.memory)
	return figures
}

// tunedMM2 returns the fastest settings known for MirrorMaker 2.
func tunedMM2(f *harness.Flow, s shape) []string {
	consumer, producer := f.SourceAlias+".consumer.", f.TargetAlias+".producer."
	settings := []string{
		"tasks.max=2",
		"offset.lag.max=10000",
		consumer + "max.poll.records=10000",
		consumer + "max.partition.fetch.bytes=2097152",
		consumer + "receive.buffer.bytes=-1",
		producer + "send.buffer.bytes=-1",
		producer + "compression.type=" + s.codec,
		producer + "batch.size=262144",
		producer + "linger.ms=20",
		producer + "buffer.memory=134217728",
		producer + "max.request.size=8388608",
		producer + "enable.idempotence=true",
		producer + "max.in.flight.requests.per.connection=5",
	}
	if s.transactional { // so that both copy the same records
		settings = append(settings, consumer+"isolation.level=read_committed")
	}
	return settings
}
