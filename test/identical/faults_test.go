//go:build kafka

package identical_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/kferry/kferry/test/harness"
)

func TestKillsAFrozenWorkerAndLeaderMoves(t *testing.T) {
	t.Parallel()
	target := harness.Start(t, harness.Options{Brokers: 2, Settings: []string{"group.min.session.timeout.ms=1000"}})
	f := harness.NewFlow(clusters(t)[0], target)
	topic := f.Topic(t, "payments", 3)
	file := f.File(t, identical, "session.timeout.ms=2000")
	loads := []*harness.Traffic{
		f.Source.StartLoad(t, harness.Load{Topic: topic, Rate: 300, Transactional: true}),
		f.Source.StartLoad(t, harness.Load{Topic: topic, Rate: 100}),
	}
	workers := []*harness.Worker{harness.StartWorker(t, file)}
	random := rand.New(rand.NewPCG(15, 0))
	for range 20 {
		f.WaitProgress(t, topic)
		time.Sleep(time.Duration(random.IntN(50)) * time.Millisecond) // the moment is the point
		workers[0].Kill()
		workers[0] = harness.StartWorker(t, file)
	}

	workers = append(workers, harness.StartWorker(t, file), harness.StartWorker(t, file))
	for _, worker := range workers {
		harness.Until(t, "three workers", func() bool { return len(statusOf(t, file, f).Workers) == 3 })
		f.WaitProgress(t, topic)
		worker.Freeze()
		f.WaitProgress(t, topic)
		worker.Thaw()
		target.WaitReplicas(t, f.Remote(topic), 2)
		target.MoveLeaders(t, f.Remote(topic))
		f.WaitProgress(t, topic)
	}
	harness.StopLoads(t, loads...)
	requireIdentical(t, f, file, topic)
}

func TestCheckPrintsTheRightsThatAreMissing(t *testing.T) {
	t.Parallel()
	target := harness.Start(t, harness.Options{Secured: true})
	f := harness.NewFlow(clusters(t)[0], target)
	topic := f.Topic(t, "orders", 1)
	f.Source.SkipTo(t, topic, 50_000)
	transact(t, f.Source, topic, 1)
	target.AddUser(t, "ferry")
	for _, operation := range []string{"READ", "WRITE", "CREATE", "DESCRIBE_CONFIGS", "ALTER_CONFIGS"} {
		target.AddACLs(t, "ALLOW "+operation+" ferry *")
	}
	target.AddACLs(t, "ALLOW READ ferry groups")
	var login []string
	for _, line := range target.Login("ferry") {
		login = append(login, f.TargetAlias+"."+line)
	}
	file := f.File(t, append(login, identical)...)
	result := harness.Kferry(t, "check", file)
	if result.Code != 1 || !strings.Contains(result.Stdout, "--operation Alter ") || !strings.Contains(result.Stdout, "--operation Delete") {
		t.Fatalf("check exits with %d, and says:\n%s", result.Code, result.Stdout)
	}

	worker := harness.StartWorker(t, file)
	harness.WaitProblem(t, worker, file, "denied", "Delete")
	if size := target.Size(t, f.Remote(topic)); size > 0 {
		t.Errorf("%d empty records were written that may not be deleted", size)
	}
	target.AddACLs(t, "ALLOW DELETE ferry *")
	harness.WaitProblem(t, worker, file, "denied", "Alter")
	target.AddACLs(t, "ALLOW ALTER ferry cluster")
	harness.Kferry(t, "check", file).OK(t)
	f.WaitIdentical(t, topic)
}
