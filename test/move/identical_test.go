package move_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/test/harness"
)

const identical = "kferry.offsets=identical"

// transact takes three offsets for a committed transaction, and four for an aborted one.
func transact(t *testing.T, c *harness.Cluster, topic string) {
	t.Helper()
	c.Begin(t, harness.Numbered(topic, 0, 2)...).Commit(t)
	c.Begin(t, harness.Numbered(topic, 0, 3)...).Abort(t)
	c.WaitStable(t, topic)
}

func switchover(file string, f *harness.Flow, more ...string) []string {
	return command("switchover", file, f, append([]string{"--yes", "--quiet-period", "200ms"}, more...)...)
}

func TestOffsetsStayIdenticalThereAndBack(t *testing.T) {
	f := fakeFlow(t)
	f.SameName = true
	back := f.Reversed()
	topic, group := f.Topic(t, "orders", 1), f.Prefix+"billing"
	// Only the flow out asks for it.
	file := deployment(t, []*harness.Flow{f, back}, f.Name()+"."+identical, syncGroups)
	transact(t, f.Source, topic)
	commit(t, f.Source, group, topic, 7)
	says(t, 0, []string{"check", file}, "1 topic can have identical offsets")
	harness.StartWorker(t, file)
	f.WaitIdentical(t, topic)
	waitCommit(t, f.Target, group, topic, 0, 7)
	says(t, 0, switchover(file, f), "Done")

	transact(t, f.Target, topic)
	commit(t, f.Target, group, topic, 8)
	back.WaitIdentical(t, topic)
	says(t, 0, switchover(file, back), "Done")
	expect(t, "the group's offset after the move back", committed(t, f.Source, group, topic, 0).At, 8)

	transact(t, f.Source, topic)
	f.WaitIdentical(t, topic)
	expect(t, "the end of both logs", f.Target.Size(t, topic), 21)
	harness.Verify(t, file)
	harness.WaitHealthy(t, file)
	says(t, 0, []string{"check", file})
}

func TestADriftIsNamedEverywhereAndCopyingGoesOn(t *testing.T) {
	f := fakeFlow(t)
	topic, group := f.Topic(t, "orders", 1), f.Prefix+"billing"
	file := deployment(t, []*harness.Flow{f}, identical, syncGroups)
	worker := harness.StartWorker(t, file)
	write(t, f.Source, topic, 10)
	f.WaitIdentical(t, topic)
	write(t, f.Target, f.Remote(topic), 2)
	const open = "differs from its source from offset 10 on"
	says(t, 1, command("ready", file, f, "--quiet-period", "200ms"), open)

	write(t, f.Source, topic, 5)
	harness.WaitProblem(t, worker, file, "offsets", open)
	f.Target.WaitSize(t, f.Remote(topic), 17)
	says(t, 1, []string{"check", file}, open)
	says(t, 1, switchover(file, f), open)
	says(t, 1, []string{"verify", "--config", file}, "source offset 10 has its copy at target offset 12")
	says(t, 0, command("translate", file, f, "--topic", topic, "--partition", "0", "--offset", "13"), " 15 ")
	worker.Kill()
	expect(t, "the verdict without a worker", strings.Contains(kindsOf(runJSON[status.Report](t, 0, command("status", file, f)).Flows[0].Move), "offsets"), true)

	harness.StartWorker(t, file)
	transact(t, f.Source, topic) // its holes take up the shift
	last := write(t, f.Source, topic, 1)[0]
	view := waitStatus(t, file, f, "that the drift is over", func(view status.Flow) bool { return view.Healthy })
	copies := f.Target.ReadPartition(t, f.Remote(topic), 0, harness.Committed)
	expect(t, "the last copy's offset", copies[len(copies)-1].Offset, last.Offset)
	const closed = "at offsets 10 to 21, and is identical again"
	expect(t, "a warning of it", slices.ContainsFunc(view.Warnings, func(w status.Finding) bool { return strings.Contains(w.Cause, closed) }), true)
	commit(t, f.Source, group, topic, 23)
	says(t, 1, switchover(file, f), closed)
	says(t, 0, switchover(file, f, "--accept", "offsets"))
}

func TestAFailoverSaysFromWhereTheOldPrimaryDiffers(t *testing.T) {
	f := fakeFlow(t)
	f.SameName = true
	back := f.Reversed()
	topic := f.Topic(t, "orders", 1)
	file := deployment(t, []*harness.Flow{f, back}, identical)
	worker := harness.StartWorker(t, file)
	transact(t, f.Source, topic)
	write(t, f.Source, topic, 3)
	f.WaitIdentical(t, topic)
	worker.Stop(t)
	write(t, f.Source, topic, 4)
	says(t, 0, command("failover", file, f, "--yes"), topic+" partition 0 from 10")

	write(t, f.Target, topic, 2)
	harness.StartWorker(t, file)
	waitStatus(t, file, back, "where the old primary differs", func(view status.Flow) bool {
		return slices.ContainsFunc(view.Problems, func(p status.Finding) bool { return strings.Contains(p.Cause, "from offset 10 on") })
	})
}

func TestCheckRefusesIdenticalOffsetsWhereTheyCannotWork(t *testing.T) {
	t.Run("a copy that has other offsets", func(t *testing.T) {
		f := fakeFlow(t)
		plain, transactional := f.Topic(t, "plain", 1), f.Topic(t, "transactional", 1)
		write(t, f.Source, plain, 5)
		transact(t, f.Source, transactional)
		transact(t, f.Source, transactional)
		worker := f.Start(t)
		f.WaitCopy(t, plain, transactional)
		worker.Stop(t)
		if said := says(t, 1, []string{"check", f.File(t, identical)}, transactional+" on "+f.TargetAlias+" already has other offsets"); strings.Contains(said, plain+" on "+f.TargetAlias+" already") {
			t.Errorf("a copy with the same offsets is refused too: %s", said)
		}

		file := f.File(t, identical, "kferry.offsets.topics=.*plain")
		says(t, 0, []string{"check", file})
		harness.StartWorker(t, file)
		transact(t, f.Source, plain)
		f.WaitIdentical(t, plain)
		harness.WaitHealthy(t, file)
	})
	t.Run("writers on both sides", func(t *testing.T) {
		f := fakeFlow(t)
		f.SameName = true
		back := f.Reversed()
		write(t, f.Source, f.Topic(t, "orders", 1), 5)
		write(t, f.Target, back.Topic(t, "orders", 1), 3)
		says(t, 1, []string{"check", deployment(t, []*harness.Flow{f, back}, identical)}, "writers on both sides")
	})
	t.Run("aggregation", func(t *testing.T) {
		clusters := fakes(t, 3, harness.Options{})
		one, two := harness.NewFlow(clusters[0], clusters[2]), harness.NewFlow(clusters[1], clusters[2])
		one.SameName, two.SameName, two.TargetAlias, two.Prefix = true, true, one.TargetAlias, one.Prefix
		one.Topic(t, "orders", 1)
		two.Topic(t, "orders", 1)
		says(t, 1, []string{"check", deployment(t, []*harness.Flow{one, two}, identical)}, "gathers records from")
	})
	t.Run("a target that denies markers", func(t *testing.T) {
		f := fakeFlow(t)
		f.Topic(t, "orders", 1)
		f.Target.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.WriteTxnMarkers}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
		says(t, 1, []string{"check", f.File(t, identical)}, "ClusterAction", "the markers of identical offsets")
	})
	t.Run("a target that does not offer them", func(t *testing.T) {
		t.Parallel()
		versions := kversion.Stable()
		versions.SetMaxKeyVersion(kmsg.WriteTxnMarkers.Int16(), -1)
		clusters := harness.StartAll(t, harness.Options{Fake: true}, harness.Options{Fake: true, FakeOptions: []kfake.Opt{kfake.MaxVersions(versions)}})
		f := harness.NewFlow(clusters[0], clusters[1])
		f.Topic(t, "orders", 1)
		says(t, 1, []string{"check", f.File(t, identical)}, "does not offer the request WriteTxnMarkers")
	})
}

func TestAHoleOverTheLimitBlocksItsLaneAlone(t *testing.T) {
	f := fakeFlow(t)
	holed, other := f.Topic(t, "holed", 1), f.Topic(t, "other", 1)
	f.Source.Begin(t, harness.Numbered(holed, 0, 50)...).Abort(t)
	write(t, f.Source, holed, 1)
	transact(t, f.Source, other)
	file := f.File(t, identical, "kferry.offsets.max.hole=20")
	worker := harness.StartWorker(t, file)
	remedy := harness.WaitProblem(t, worker, file, "offsets", "partition 0 of "+holed+" has no record to copy at offsets 0 to 50")
	expect(t, "the way out", strings.Contains(remedy, "raise kferry.offsets.max.hole to 51"), true)
	f.WaitIdentical(t, other)
	worker.Stop(t)

	f.Start(t, identical, "kferry.offsets.max.hole=51")
	f.WaitIdentical(t, holed)
}
