package main

import (
	"slices"

	"github.com/kferry/kferry/test/harness"
)

// catchUp is a workload in which each copier copies a backlog into a fresh topic.
type catchUp struct {
	name           string
	shape          shape
	source, target string // the listeners to use, if not the plain ones
	speed, cpu     goal
	share          goal     // of the speed of another workload, in place of goals against MirrorMaker 2
	of             *catchUp // that workload
	transformed    bool     // kferry adds a header to each record
	identical      bool     // kferry keeps offsets so
	schemas        bool     // it copies those too
}

type catchUpFigures struct {
	perSecond      float64
	cpu, brokerCPU float64 // seconds for a million records
	memory         float64
}

// run has what it compares take turns, since a shared machine's speed changes by a third from one minute to the next.
func (c catchUp) run(t harness.T, r *rig) []row {
	b := r.fill(t, c.shape)
	for r.warmUps = max(r.warmUps, laterWarmUps); r.warmUps > 0; r.warmUps-- {
		c.copy(t, r, b, kferry)
	}
	var ours, theirs []catchUpFigures
	var shares []float64
	repeat := c.copies(r.repeat)
	for i := range repeat {
		ours = append(ours, c.copy(t, r, b, kferry))
		if c.of != nil {
			shares = append(shares, ours[i].perSecond/c.of.copy(t, r, r.fill(t, c.of.shape), kferry).perSecond)
		}
		if !r.kferryOnly && c.mm2Follows(i, repeat) {
			harness.Check(t, harness.Scoped(func(t harness.T) { theirs = append(theirs, c.copy(t, r, b, mm2)) }))
		}
	}
	compare := func(measure string, goal goal, of func(catchUpFigures) float64) row {
		return row{measure: measure, kferry: medianOf(ours, of), mm2: medianOf(theirs, of), goal: goal}
	}
	rows := []row{
		compare("records/s", c.speed, func(f catchUpFigures) float64 { return f.perSecond }),
		compare("CPU s per million", c.cpu, func(f catchUpFigures) float64 { return f.cpu }),
		compare("peak memory, MiB", goal{must: 10}, func(f catchUpFigures) float64 { return f.memory }),
		compare("brokers' CPU s per million", goal{}, func(f catchUpFigures) float64 { return f.brokerCPU }),
	}
	rows[0].moreIsBetter = true
	if c.of != nil {
		rows = append(rows, row{measure: "share of the speed of " + c.of.name, kferry: median(shares), moreIsBetter: true, limit: c.share.must, aim: c.share.aim})
	}
	return rows
}

// isVariant reports whether the workload is another one with a feature of kferry's switched on.
func (c catchUp) isVariant() bool { return c.of != nil && c.of.shape == c.shape }

// copies is how many kferry makes. Each takes about a second, so a goal needs more of them to even out the noise.
func (c catchUp) copies(usual int) int {
	switch {
	case c.isVariant(): // a tenth is less than one pair's noise
		return 3 * usual
	case c.speed.must > 0:
		return 2*usual - 1
	}
	return usual
}

// mm2Follows reports whether MirrorMaker 2 makes a copy after one of kferry's. Its copies take long, so it
// makes several only where a goal depends on its speed.
func (c catchUp) mm2Follows(run, runs int) bool {
	if c.speed.must > 0 {
		return run%4 == 0
	}
	return run == runs/2 && !c.isVariant()
}

// medianOf is zero for a copier that is left out.
func medianOf(runs []catchUpFigures, measure func(catchUpFigures) float64) float64 {
	if len(runs) == 0 {
		return 0
	}
	var values []float64
	for _, run := range runs {
		values = append(values, measure(run))
	}
	return median(values)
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
	if c.schemas {
		settings = append(settings, r.schemaSettings(f)...)
	}
	r.awaitCalm(t)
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
