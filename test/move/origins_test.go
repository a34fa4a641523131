package move_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/test/harness"
)

// aggregation returns two same-name flows into the last of three clusters.
func aggregation(clusters []*harness.Cluster) (first, second *harness.Flow) {
	first = harness.NewFlow(clusters[0], clusters[2])
	first.SameName = true
	other := *first
	other.Source, other.SourceAlias = clusters[1], "C"+first.SourceAlias
	return first, &other
}

// interleave writes to two sources in turn, so that their records alternate on the aggregate.
func interleave(t *testing.T, a, c *harness.Flow, topic string) (fromA, fromC []*kgo.Record) {
	t.Helper()
	for round := range int64(4) {
		fromA = append(fromA, write(t, a.Source, topic, 10)...)
		a.Target.WaitSize(t, topic, round*20+10)
		fromC = append(fromC, write(t, c.Source, topic, 10)...)
		a.Target.WaitSize(t, topic, round*20+20)
	}
	return fromA, fromC
}

func TestAGroupOnTwoSourcesStartsAtItsFirstUnreadRecordOnTheAggregate(t *testing.T) {
	checkAggregate(t, fakes(t, 3, harness.Options{}))
}

func checkAggregate(t *testing.T, clusters []*harness.Cluster) {
	a, c := aggregation(clusters)
	topic := a.Topic(t, "orders", 1)
	c.Topic(t, "orders", 2)
	file := deployment(t, []*harness.Flow{a, c}, syncGroups)
	harness.StartWorker(t, file)
	fromA, fromC := interleave(t, a, c, topic)

	both, one := a.Prefix+"both", a.Prefix+"one"
	commit(t, a.Source, both, topic, 35)
	commit(t, c.Source, both, topic, 12)
	commit(t, a.Source, one, topic, 40)
	waitCommit(t, a.Target, both, topic, 0, wantOn(t, a.Target, topic, fromA[:35], fromC[:12]))
	waitCommit(t, a.Target, one, topic, 0, wantOn(t, a.Target, topic, fromA))
	waitCommit(t, a.Target, one, topic, 1, 0) // which only the other source fills

	commit(t, c.Source, both, topic, 40)
	waitCommit(t, a.Target, both, topic, 0, wantOn(t, a.Target, topic, fromA[:35], fromC))
	commit(t, a.Source, both, topic, 40)
	waitCommit(t, a.Target, both, topic, 0, 80)

	plan := runJSON[report](t, 0, command("switchover", file, a, "--dry-run", "--group", one))
	if notes := strings.Join(plan.Groups[0].Notes, "\n"); !strings.Contains(notes, "none of the records from "+c.SourceAlias) {
		t.Errorf("the notes do not name the origin that holds the group back: %q", notes)
	}
}

func TestFlowsInSeparateFilesAggregateByEachOthersCheckpoints(t *testing.T) {
	a, c := aggregation(fakes(t, 3, harness.Options{}))
	a.Start(t, everySecond, syncGroups)
	c.Start(t, everySecond, syncGroups)
	checkOneSourceDies(t, a, c)
}

func TestADeadSourceDoesNotHoldUpTheGroupsOfAnother(t *testing.T) {
	a, c := aggregation(fakes(t, 3, harness.Options{}))
	harness.StartWorker(t, deployment(t, []*harness.Flow{a, c}, syncGroups))
	checkOneSourceDies(t, a, c)
}

func checkOneSourceDies(t *testing.T, a, c *harness.Flow) {
	topic, group := a.Topic(t, "orders", 1), a.Prefix+"both"
	c.Topic(t, "orders", 1)
	fromA, fromC := interleave(t, a, c, topic)

	commit(t, a.Source, group, topic, 15)
	waitCommit(t, a.Target, group, topic, 0, wantOn(t, a.Target, topic, fromA[:15]))
	commit(t, c.Source, group, topic, 25)
	waitCheckpoint(t, c, group, topic, 25, wantOn(t, a.Target, topic, fromA[:15], fromC[:25]))

	c.Source.Kill()
	commit(t, a.Source, group, topic, 40)
	waitCommit(t, a.Target, group, topic, 0, wantOn(t, a.Target, topic, fromA, fromC[:25]))
}

func TestALaneThatBeginsDuringARoundIsNotPassedOver(t *testing.T) {
	a, c := aggregation(fakes(t, 3, harness.Options{}))
	topic, group := a.Topic(t, "orders", 1), a.Prefix+"billing"
	c.Topic(t, "orders", 1)
	file := a.File(t, "emit.checkpoints.enabled=false")
	harness.StartWorker(t, file)
	write(t, a.Source, topic, 10)
	write(t, c.Source, topic, 10)
	a.Target.WaitSize(t, topic, 10)
	commit(t, a.Source, group, topic, 15)

	// The command has read the journals when it asks the target for the group's offsets.
	offsetFetch := harness.Hold[*kmsg.OffsetFetchRequest](t, a.Target)
	switchover := harness.Command{Args: command("switchover", file, a, "--yes", "--consumers-only")}.Start(t)
	offsetFetch.Wait(t)
	c.Start(t, "emit.checkpoints.enabled=false")
	a.Target.WaitSize(t, topic, 20)
	write(t, a.Source, topic, 10)
	a.Target.WaitSize(t, topic, 30)
	offsetFetch.Release()
	switchover.Wait(t).OK(t)
	expect(t, "the offset", committed(t, a.Target, group, topic, 0).At, 10)
}

func TestAGroupInAMeshFollowsEveryOrigin(t *testing.T) {
	clusters := fakes(t, 3, harness.Options{})
	base := harness.NewFlow(clusters[0], clusters[1])
	var flows []*harness.Flow
	for from, source := range clusters {
		source.CreateTopic(t, base.Prefix+"orders", 1)
		for to, target := range clusters {
			if from != to {
				flows = append(flows, &harness.Flow{Source: source, Target: target, SourceAlias: "ABC"[from : from+1], TargetAlias: "ABC"[to : to+1], Prefix: base.Prefix, SameName: true})
			}
		}
	}
	topic, group := base.Prefix+"orders", base.Prefix+"billing"
	harness.StartWorker(t, deployment(t, flows, syncGroups))
	for round := range int64(3) {
		for _, c := range clusters {
			write(t, c, topic, 10)
		}
		for _, c := range clusters {
			c.WaitSize(t, topic, round*30+30)
		}
	}
	for _, offset := range []int64{25, 47, 90} {
		commit(t, clusters[0], group, topic, offset)
		read := before(clusters[0].ReadPartition(t, topic, 0, harness.Committed), offset)
		for _, c := range clusters[1:] {
			waitCommit(t, c, group, topic, 0, wantOn(t, c, topic, read))
		}
	}
}

func TestOffsetsTravelAlongAChain(t *testing.T) {
	clusters := fakes(t, 3, harness.Options{})
	first := harness.NewFlow(clusters[0], clusters[1])
	second := &harness.Flow{Source: clusters[1], Target: clusters[2], SourceAlias: first.TargetAlias, TargetAlias: "C", Prefix: ".*"}
	topic, group := first.Topic(t, "orders", 1), first.Prefix+"billing"
	write(t, first.Source, topic, 50)
	first.Source.DeleteRecords(t, topic, 0, 10)
	commit(t, first.Source, group, topic, 30)
	harness.StartWorker(t, deployment(t, []*harness.Flow{first, second}, syncGroups))
	waitCommit(t, second.Target, group, second.Remote(first.Remote(topic)), 0, 20)
}

func TestAGroupIsNotPlacedPastRecordsThatNoFlowCarries(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *harness.Worker){
		"the worker has stopped":              func(t *testing.T, w *harness.Worker) { w.Stop(t) },
		"the journal is behind the last copy": func(_ *testing.T, w *harness.Worker) { w.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			f := fakeFlow(t)
			f.SameName = true
			topic, group := f.Topic(t, "orders", 1), f.Prefix+"billing"
			file := f.File(t, everySecond)
			worker := harness.StartWorker(t, file)
			write(t, f.Source, topic, 10)
			f.Target.WaitSize(t, topic, 10)
			write(t, f.Target, topic, 5)
			write(t, f.Source, topic, 10)
			f.Target.WaitSize(t, topic, 25)
			commit(t, f.Source, group, topic, 12)
			end(t, worker)

			plan := runJSON[report](t, 0, command("switchover", file, f, "--dry-run"))
			expect(t, "the position", plan.Groups[0].Offsets[0].New, 10)
			expect(t, "what it reads again", plan.Verdict.Reread, 2)
		})
	}
}

func TestAGroupOnTheTargetIsNotMovedPastLocalRecords(t *testing.T) {
	f := fakeFlow(t)
	f.SameName = true
	m := startMigration(t, f, "emit.checkpoints.enabled=false")
	commit(t, f.Source, m.group, m.topic, 100)
	write(t, f.Target, m.topic, 20)
	commit(t, f.Target, m.group, m.topic, 95)
	write(t, f.Source, m.topic, 10)
	f.Target.WaitSize(t, m.topic, 120)

	harness.Kferry(t, m.switchover("--yes", "--consumers-only")...).OK(t)
	expect(t, "the offset", m.offset(t), 95)
	commit(t, f.Source, m.group, m.topic, 103)
	expect(t, "what it reads again", runJSON[report](t, 0, m.switchover("--yes", "--consumers-only")).Verdict.Reread, 3)
	expect(t, "the offset once it has read more on the source", m.offset(t), 95)
}
