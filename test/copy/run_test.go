package copy_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestCopiesBacklogAndLiveRecords(t *testing.T) {
	f := fakeFlow(t, harness.Options{})
	topic := f.Topic(t, "orders", 3)
	f.Fill(t, topic, 1000)
	worker := f.Start(t, "no.such.key=is only a warning")
	f.WaitCopy(t, topic)
	f.Fill(t, topic, 10)
	f.WaitCopy(t, topic)
	if status, body := worker.Get(t, "/healthz"); status != http.StatusOK {
		t.Errorf("/healthz answers %d %s", status, body)
	}
	if out := worker.Terminate(t).OK(t); out != "" {
		t.Errorf("logs belong on stderr, but stdout has %q", out)
	}
	if topics := f.Source.Topics(t); !slices.Equal(topics, []string{topic}) {
		t.Errorf("a one-way flow left the source with the topics %v", topics)
	}
}

func TestSeveralFlowsInOneProcess(t *testing.T) {
	checkSeveralFlows(t, fakeFlow(t, harness.Options{}))
}

func TestCleanRestartsAddNoDuplicate(t *testing.T) {
	checkCleanRestarts(t, fakeFlow(t, harness.Options{}))
}

// checkSeveralFlows runs a prefixed flow, a same-name flow and one the other way in one process.
func checkSeveralFlows(t *testing.T, prefixed *harness.Flow) {
	sameName := harness.NewFlow(harness.Start(t, harness.Options{Fake: true}), prefixed.Target)
	sameName.SameName, sameName.TargetAlias = true, prefixed.TargetAlias
	back := harness.NewFlow(prefixed.Target, prefixed.Source)
	back.SourceAlias, back.TargetAlias = prefixed.TargetAlias, prefixed.SourceAlias

	flows, topics := []*harness.Flow{prefixed, sameName, back}, map[*harness.Flow]string{}
	settings := []string{fmt.Sprintf("clusters=%s,%s,%s", prefixed.SourceAlias, prefixed.TargetAlias, sameName.SourceAlias), "replication.factor=1"}
	for _, f := range flows {
		topics[f] = f.Topic(t, "orders", 2)
		f.Fill(t, topics[f], 100)
		settings = append(settings, f.Settings()...)
	}
	unwanted := harness.Unique("unwanted-")
	prefixed.Source.CreateTopic(t, unwanted, 1)

	worker := harness.StartWorker(t, harness.WriteFile(t, "mm2.properties", settings...))
	for _, f := range flows {
		f.WaitCopy(t, topics[f])
		worker.WaitEvent(t, harness.Event{"flow": f.Name()})
	}
	worker.Stop(t)
	if slices.Contains(prefixed.Target.Topics(t), prefixed.Remote(unwanted)) {
		t.Errorf("%s was copied, though no filter includes it", unwanted)
	}
}

// checkCleanRestarts stops a worker under load, again and again.
func checkCleanRestarts(t *testing.T, f *harness.Flow) {
	plain, transactional := f.Topic(t, "plain", 2), f.Topic(t, "transactional", 2)
	loads := []*harness.Traffic{
		f.Source.StartLoad(t, harness.Load{Topic: plain}),
		f.Source.StartLoad(t, harness.Load{Topic: transactional, Transactional: true}),
	}
	for range 3 {
		worker := f.Start(t)
		f.WaitProgress(t, plain)
		f.WaitProgress(t, transactional)
		worker.Stop(t)
	}
	harness.StopLoads(t, loads...)
	worker := f.Start(t)
	f.WaitCopy(t, plain, transactional)
	worker.Stop(t)

	// With nothing left to copy, anything that lands before these records is a duplicate.
	f.Start(t)
	f.Fill(t, plain, 1)
	f.Fill(t, transactional, 1)
	f.WaitCopy(t, plain, transactional)
}
