// Package reload_test checks, through the binary, that a running worker takes new settings.
package reload_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// fileOf returns the lines of a file with several flows between the same two clusters' aliases.
func fileOf(flows ...*harness.Flow) []string {
	var aliases, lines []string
	for _, f := range flows {
		aliases, lines = append(aliases, f.SourceAlias, f.TargetAlias), append(lines, f.Settings()...)
	}
	return append(lines, "clusters="+strings.Join(aliases, ","))
}

// save replaces a file in one step, as Kubernetes and most editors do.
func save(t *testing.T, file string, lines ...string) {
	harness.Check(t, os.WriteFile(file+".new", []byte(strings.Join(lines, "\n")), 0o600))
	harness.Check(t, os.Rename(file+".new", file))
}

func reload(t *testing.T, worker *harness.Worker) harness.Event {
	done := harness.Event{"msg": "settings reloaded"}
	before := len(worker.Events(done))
	worker.Signal(syscall.SIGHUP)
	harness.Until(t, "a reload", func() bool { return len(worker.Events(done)) > before })
	return worker.WaitEvent(t, done)
}

func waitStatus(t *testing.T, file string, f *harness.Flow, says string, want bool) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("status to say %q: %t", says, want), func() error {
		if text := harness.Kferry(t, append([]string{"status", "--config", file}, f.Flags()...)...).OK(t); strings.Contains(text, says) != want {
			return fmt.Errorf("it says:\n%s", text)
		}
		return nil
	})
}

func TestUnderLoadAReloadAddsChangesAndRemovesFlowsAndLeavesTheRestAlone(t *testing.T) {
	t.Parallel()
	c := clusters(t)
	untouched := harness.NewFlow(c[0], c[1])
	changed, added := untouched.Reversed(), harness.NewFlow(c[0], c[2])
	added.SourceAlias, changed.Prefix = untouched.SourceAlias, "back-"+changed.Prefix
	topics := map[string]*harness.Flow{
		untouched.Topic(t, "steady", 2): untouched, changed.Topic(t, "first", 2): changed, changed.Topic(t, "second", 2): changed, added.Topic(t, "new", 2): added,
	}
	var loads []*harness.Traffic
	for topic, f := range topics {
		loads = append(loads, f.Source.StartLoad(t, harness.Load{Topic: topic, Rate: 300}))
	}
	narrow := append(fileOf(untouched, changed), changed.Name()+".topics="+changed.Prefix+"first")
	file := harness.WriteFile(t, "mm2.properties", narrow...)
	workers := []*harness.Worker{harness.StartWorker(t, file), harness.StartWorker(t, file)}
	for _, worker := range workers {
		worker.WaitEvent(t, harness.Event{"msg": "rebalanced", "flow": untouched.Name(), "workers": "2"})
	}
	changed.WaitProgress(t, changed.Prefix+"first")

	save(t, file, fileOf(untouched, changed, added)...)
	waitStatus(t, file, untouched, "has changed since it was read", true)
	for _, worker := range workers {
		if event := reload(t, worker); !strings.Contains(event["added"], added.TargetAlias) || !strings.Contains(event["changed"], changed.SourceAlias+"-") {
			t.Errorf("the reload is %v", event)
		}
		changed.WaitProgress(t, changed.Prefix+"first")
	}
	for topic, f := range topics {
		f.WaitProgress(t, topic)
	}
	waitStatus(t, file, untouched, "has changed", false)
	if _, body := workers[0].Get(t, "/v2/replications"); !strings.Contains(body, added.TargetAlias) {
		t.Errorf("the API lacks the new flow: %s", body)
	}
	harness.StopLoads(t, loads...)
	for topic, f := range topics {
		f.WaitCopy(t, topic)
		harness.Verify(t, file, f.Flags()...)
	}

	save(t, file, fileOf(untouched, changed)...)
	for _, worker := range workers {
		reload(t, worker)
		worker.WaitEvent(t, harness.Event{"msg": "flow stopped", "flow": added.Name()})
		if starts := worker.Events(harness.Event{"msg": "flow started", "flow": untouched.Name()}); len(starts) != 1 {
			t.Errorf("the untouched flow has started %d times", len(starts))
		}
	}
	for _, worker := range workers {
		worker.Stop(t)
	}
}

func TestABadFileChangesNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	c := clusters(t)
	f := harness.NewFlow(c[0], c[1])
	topic, good := f.Topic(t, "orders", 1), f.File(t)
	file := harness.WriteFile(t, "mm2.properties", fileOf(f)...)
	load := f.Source.StartLoad(t, harness.Load{Topic: topic, Rate: 100})
	worker := harness.StartWorker(t, file, "--watch-config")
	f.WaitProgress(t, topic)
	for says, lines := range map[string][]string{
		"replication.factor": {"replication.factor=many"},
		"enables no flow":    {f.Name() + ".enabled=false"},
		"absent.pem":         {f.TargetAlias + ".security.protocol=SSL", f.TargetAlias + ".ssl.truststore.location=/absent.pem"},
	} {
		save(t, file, slices.Concat(fileOf(f), lines)...)
		worker.WaitLog(t, "the file is refused", says)
		waitStatus(t, good, f, says, true)
		f.WaitProgress(t, topic)
	}
	if stops := worker.Events(harness.Event{"msg": "flow stopped"}); len(stops) > 0 {
		t.Errorf("the flow has stopped: %v", stops)
	}

	// Only the clusters can show this one to be wrong, so it holds up its own flow alone.
	loop := *f
	loop.Target, loop.TargetAlias = f.Source, "again"
	save(t, file, fileOf(f, &loop)...)
	worker.WaitEvent(t, harness.Event{"flow": loop.Name(), "kind": "config"})
	f.WaitProgress(t, topic)
	load.Stop(t)
	f.WaitCopy(t, topic)
	worker.Stop(t)
}
