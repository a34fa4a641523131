package dropin_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

// quickSession lets a killed worker leave its group sooner.
func quickSession(f *harness.Flow) string { return f.TargetAlias + ".session.timeout.ms=3000" }

func TestTheLastWorkerHandsBackAndGoesOnWhereMM2Stopped(t *testing.T) {
	f := withMM2(t, fakeFlow(t))
	topic := f.Topic(t, "orders", 2)
	write(t, f.Source, topic, 0, 10)
	write(t, f.Source, topic, 1, 3)
	first, second := f.Start(t), f.Start(t)
	first.WaitEvent(t, harness.Event{"msg": "rebalanced", "workers": "2"})
	f.WaitCopy(t, topic)
	first.Stop(t)
	if value := storedOffset(t, f, topic, 0); value != "" {
		t.Fatalf("%s was handed back while a worker ran", value)
	}
	second.Stop(t)
	requireStored(t, f, topic, 0, 9)
	requireStored(t, f, topic, 1, 2)

	copyAsMM2(t, f, write(t, f.Source, topic, 0, 10))
	harness.Kferry(t, "handback", "--config", f.File(t), "--yes").OK(t)
	requireStored(t, f, topic, 0, 19)

	write(t, f.Source, topic, 0, 10)
	worker := f.Start(t)
	f.WaitCopy(t, topic)
	worker.Stop(t)
	requireStored(t, f, topic, 0, 29)
}

func TestHandbackAfterACrash(t *testing.T) { checkHandbackAfterCrash(t, fakeFlow(t)) }

func checkHandbackAfterCrash(t *testing.T, f *harness.Flow) {
	topic := withMM2(t, f).Topic(t, "orders", 1)
	file := f.File(t, quickSession(f))
	handback := func(stdin string, flags ...string) harness.Result {
		return harness.Command{Args: slices.Concat([]string{"handback", "--config", file}, flags), Stdin: stdin}.Run(t)
	}
	if result := handback("", "--yes"); result.Code != 2 || !strings.Contains(result.Stderr, "no worker has run this flow") {
		t.Errorf("with no journal: %+v", result)
	}
	load := f.Source.StartLoad(t, harness.Load{Topic: topic, Transactional: true})
	worker := harness.StartWorker(t, file)
	f.Target.WaitSize(t, f.Remote(topic), 100)
	if result := handback("", "--yes"); result.Code != 1 || !strings.Contains(result.Stdout, "kferry is running") {
		t.Errorf("while a worker runs: %+v", result)
	}
	worker.Kill()
	load.WaitFor(t, 10)
	load.Stop(t)

	harness.Until(t, "the killed worker to leave its group", func() bool { return handback("", "--dry-run").Code == 0 })
	if result := handback("n\n"); result.Code != 1 || !strings.Contains(result.Stdout, topic) || storedOffset(t, f, topic, 0) != "" {
		t.Errorf("after a dry run and a no: %+v", result)
	}
	var result struct {
		Applied    bool
		Changes    int
		Partitions []struct {
			After int64
			Exact bool
		}
	}
	harness.Check(t, json.Unmarshal([]byte(handback("y\n", "--json").OK(t)), &result))
	if !result.Applied || result.Changes != 1 || len(result.Partitions) != 1 || !result.Partitions[0].Exact {
		t.Fatalf("got %+v", result)
	}
	next := result.Partitions[0].After
	requireStored(t, f, topic, 0, next-1)
	source, copied := f.Source.ReadPartition(t, topic, 0, harness.Committed), f.Target.Size(t, f.Remote(topic))
	if last, first := source[copied-1].Offset, source[copied].Offset; next <= last || next > first {
		t.Errorf("MirrorMaker 2 would resume at %d; the last record copied is at %d, and the next at %d", next, last, first)
	}
	if out := handback("").OK(t); !strings.Contains(out, "0 of 1 offsets change") {
		t.Errorf("a second handback prints %q", out)
	}
}

func TestAStopHandsBackWhileTheSourceIsDown(t *testing.T) {
	f := withMM2(t, fakeFlow(t))
	topic := f.Topic(t, "orders", 1)
	write(t, f.Source, topic, 0, 10)
	worker := f.Start(t)
	f.WaitCopy(t, topic)
	f.Source.Kill()
	worker.Stop(t)
	requireStored(t, f, topic, 0, 9)
}
