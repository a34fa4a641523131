package move_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/test/harness"
)

func (m migration) command(name string, more ...string) []string {
	return command(name, m.file, m.Flow, more...)
}

func (m migration) ready(more ...string) []string {
	return m.command("ready", append([]string{"--quiet-period", "500ms"}, more...)...)
}

// pause returns once no lane of the topic copies any more.
func (m migration) pause(t *testing.T, topic string) {
	t.Helper()
	says(t, 0, m.command("pause", "--topic", topic))
	waitStatus(t, m.file, m.Flow, "the pause", func(view status.Flow) bool {
		return slices.ContainsFunc(view.Topics, func(seen status.Topic) bool {
			return seen.Topic == topic && seen.LaneStates[status.Paused] == seen.Partitions
		})
	})
}

func (m migration) waitGroup(t *testing.T, what string, holds func(status.Group) bool) status.Flow {
	t.Helper()
	return waitStatus(t, m.file, m.Flow, what, func(view status.Flow) bool {
		return slices.ContainsFunc(view.Groups, func(g status.Group) bool { return g.Group == m.group && holds(g) })
	})
}

func checkOneVerdict(t *testing.T, f *harness.Flow) {
	m := startMigration(t, f)
	m.waitGroup(t, "that it is ready", func(g status.Group) bool { return g.Readiness == readiness.Ready })
	says(t, 0, m.ready(), "Ready to move")
	m.pause(t, m.topic)
	write(t, f.Source, m.topic, 5000)

	view := m.waitGroup(t, "the backlog", func(g status.Group) bool { return g.Stranded == 5000 })
	for surface, got := range map[string]readiness.Standing{
		"status":     view.Groups[0].Standing,
		"ready":      runJSON[readiness.Verdict](t, 1, m.ready()).Groups[0].Standing,
		"switchover": runJSON[report](t, 1, m.switchover("--yes", "--timeout", "0s")).Verdict.Groups[0].Standing,
	} {
		if got.CanMove || got.Readiness != readiness.NotReady || got.Stranded != 5000 || kindsOf(got) != "copy" || !strings.Contains(got.Findings[0].Remedy, "kferry resume") {
			t.Errorf("%s says %+v", surface, got)
		}
	}
	failover := runJSON[report](t, 0, m.command("failover", "--dry-run")).Verdict.Groups[0]
	if failover.Stranded != 5000 || kindsOf(failover.Standing) != "stranded" {
		t.Errorf("failover says %+v", failover)
	}
	_, metrics := m.worker.Get(t, "/metrics")
	for _, want := range []string{`kferry_group_ready{.*} 0`, `kferry_move_ready{.*} 0`, `kferry_group_move_records{fate="stranded".*} 5000`, `kferry_move_findings{.*kind="copy".*} 1`} {
		if !regexp.MustCompile("(?m)^" + want + "$").MatchString(metrics) {
			t.Errorf("no metric is like %s", want)
		}
	}
}

func checkProducersFirst(t *testing.T, f *harness.Flow) {
	f.SameName = true
	m := startMigration(t, f, syncGroups)
	write(t, f.Target, m.topic, 50) // at 90 to 139
	write(t, f.Source, m.topic, 10)
	f.Target.WaitSize(t, m.topic, 150)
	commit(t, f.Source, m.group, m.topic, 110)
	waitCheckpoint(t, f, m.group, m.topic, 110, 90)

	says(t, 0, m.switchover("--yes"), "would read 10 records of "+m.topic+" again", "Consumers can start")
	expect(t, "the offset", m.offset(t), 90)
}

func checkDroppedCopies(t *testing.T, f *harness.Flow) {
	m := startMigration(t, f)
	commit(t, f.Source, m.group, m.topic, 20)
	waitCheckpoint(t, f, m.group, m.Remote(m.topic), 20, 10)
	f.Target.DeleteRecords(t, m.Remote(m.topic), 0, 80)

	m.waitGroup(t, "what it would skip", func(g status.Group) bool { return g.Skipped == 70 && g.Readiness == readiness.NotReady })
	expect(t, "what ready says is skipped", runJSON[readiness.Verdict](t, 1, m.ready()).Skipped, 70)
	expect(t, "what the rehearsal says is lost", runJSON[report](t, 0, m.switchover("--dry-run")).Groups[0].Offsets[0].Risk.Lose, 70)
	expect(t, "what a failover says is skipped", runJSON[report](t, 0, m.command("failover", "--dry-run")).Verdict.Skipped, 70)
	says(t, 1, m.switchover("--yes"), "would skip 70 records", "Refused", "--accept missing")
	says(t, 1, m.switchover("--yes", "--accept", "partitions"), "Refused")
	says(t, 2, m.switchover("--yes", "--accept", "everything"), "no kind that can be accepted")
	expect(t, "the offset after the refusals", m.offset(t), none)

	says(t, 0, m.switchover("--yes", "--accept", "missing"))
	expect(t, "the offset", m.offset(t), 80)
	says(t, 0, m.command("history"), "accepted missing: group "+m.group+" would skip 70 records")
}

func checkSelfAssigned(t *testing.T, f *harness.Flow) {
	m := startMigration(t, f)
	switchover := harness.Command{Args: m.command("switchover", "--yes", "--quiet-period", "3s")}.Start(t)
	offset := int64(50)
	harness.Until(t, "the switchover to notice the commits", func() bool {
		offset = 50 + (offset+1)%50
		commit(t, f.Source, m.group, m.topic, offset)
		return strings.Contains(switchover.Log(), "has no members, but commits") || !switchover.Running()
	})
	expect(t, "the offset while it commits", m.offset(t), none)
	commit(t, f.Source, m.group, m.topic, 100)
	switchover.Wait(t).OK(t)
	expect(t, "the offset", m.offset(t), 90)
}

func checkConnectGroup(t *testing.T, f *harness.Flow) {
	m := startMigration(t, f)
	sink := "connect-" + f.Prefix + "sink"
	commit(t, f.Source, sink, m.topic, 70)
	waitStatus(t, m.file, f, "the group that is left behind", func(view status.Flow) bool { return strings.Contains(kindsOf(view.Move), "left-behind") })
	says(t, 0, m.command("failover", "--dry-run"), "group "+sink+" reads copied topics")

	said := says(t, 0, m.switchover("--yes"), "group "+sink+" reads copied topics", "not every application is ready")
	if strings.Contains(said, "can start") || strings.Contains(said, "Done") {
		t.Errorf("it says: %s", said)
	}
	remedy := regexp.MustCompile(`'kferry (groups [^']*)'`).FindStringSubmatch(said)[1]
	says(t, 0, append(strings.Fields(remedy), "--config", m.file))
	says(t, 0, m.switchover("--yes"), "Consumers can start")
	expect(t, "the connector's offset", committed(t, f.Target, sink, m.Remote(m.topic), 0).At, 60)
}

func checkHangingTransaction(t *testing.T, f *harness.Flow) {
	f.SameName = true
	m, back := startMigration(t, f), f.Reversed()
	m.worker.Stop(t)
	m.file = deployment(t, []*harness.Flow{f, back})
	harness.StartWorker(t, m.file)
	says(t, 0, m.switchover("--yes"))
	hanging := f.Source.Begin(t, harness.Numbered(m.topic, 0, 1)...)
	write(t, f.Target, m.topic, 20)
	f.Source.WaitSize(t, m.topic, 121)

	failback := command("switchover", m.file, back, "--yes", "--quiet-period", "500ms")
	expect(t, "what the failback waits for", runJSON[report](t, 1, append(failback, "--timeout", "2s")).waits(), "transaction-on-target "+m.topic)
	hanging.Abort(t)
	result := runJSON[report](t, 0, failback)
	if !result.CanStart || len(result.Stranded) > 0 {
		t.Errorf("consumers can start: %t, and %+v are stranded", result.CanStart, result.Stranded)
	}
}

func checkWiderTarget(t *testing.T, f *harness.Flow) {
	f.SameName = true
	topic := f.Topic(t, "orders", 3)
	f.Target.CreateTopic(t, topic, 5)
	f.Fill(t, topic, 5)
	m := migration{Flow: f, topic: topic, file: f.File(t, everySecond, "refresh.topics.interval.seconds=1")}
	cause := fmt.Sprintf("%s has 5 partitions on %s and 3 on %s", topic, f.TargetAlias, f.SourceAlias)
	says(t, 0, []string{"check", m.file}, cause)
	harness.StartWorker(t, m.file).WaitLog(t, cause)
	waitStatus(t, m.file, f, "the width", func(view status.Flow) bool { return kindsOf(view.Move) == "partitions" })

	says(t, 1, m.switchover("--yes"), cause, "--accept partitions")
	says(t, 0, m.switchover("--yes", "--consumers-only"))
	says(t, 0, m.switchover("--yes", "--accept", "partitions"))
}

func checkSlowProducer(t *testing.T, f *harness.Flow) {
	m := startMigration(t, f)
	slow := f.Topic(t, "ticks", 1)
	for age := 2; age >= 0; age-- {
		f.Source.Produce(t, &kgo.Record{Topic: slow, Timestamp: time.Now().Add(-time.Duration(age) * time.Minute)})
	}
	f.WaitCopy(t, slow)
	says(t, 1, m.command("ready"), slow+" takes records on "+f.SourceAlias+" about every 1m0s")

	says(t, 0, m.switchover("--yes")) // a quiet period that the user has set wins
	written := func() bool {
		found := harness.Kferry(t, "clients", "--config", m.file, "--cluster", f.SourceAlias)
		return found.Code == 1 && strings.Contains(found.Stdout, slow)
	}
	expect(t, "whether clients lists it before it writes again", written(), false)
	write(t, f.Source, slow, 1)
	expect(t, "whether clients lists it", written(), true)
	harness.WaitProblem(t, m.worker, m.file, "written-after-move", slow)

	says(t, 0, m.command("rollback", "--yes"))
	harness.WaitHealthy(t, m.file)
}

func checkOtherTeam(t *testing.T, f *harness.Flow) {
	m, theirs := startMigration(t, f), startMigration(t, harness.NewFlow(f.Target, f.Source))
	says(t, 0, m.switchover("--yes"))
	says(t, 0, theirs.switchover("--yes"))
	write(t, f.Source, m.topic, 1)
	harness.WaitProblem(t, m.worker, m.file, "written-after-move", m.topic)
}
