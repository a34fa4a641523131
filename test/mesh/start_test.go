package mesh

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/test/harness"
)

// echoMidSearch holds a flow, such as "AB", as it begins to look for its target's last record on its
// source. Meanwhile the flow the other way starts, and copies that record there.
func (m *mesh) echoMidSearch(t *testing.T, flow string, startSearch func()) {
	t.Helper()
	source, target := flow[:1], flow[1:]
	m.produce(t, target)
	id := m.clusters[target].Fake.TopicInfo(topic).TopicID
	lastRecord := harness.Hold(t, m.clusters[target], func(req *kmsg.FetchRequest) bool {
		return slices.ContainsFunc(req.Topics, func(asked kmsg.FetchRequestTopic) bool { return asked.TopicID == id })
	})
	startSearch()
	lastRecord.Wait(t)
	harness.StartWorker(t, m.file(t, target+source))
	m.waitFor(t, source, flow)
	lastRecord.Release()
}

func TestANewLaneDoesNotTakeAFreshEchoForAnUnknownCopy(t *testing.T) {
	m := fakeMesh(t, 2)
	var worker *harness.Worker
	m.echoMidSearch(t, "AB", func() { worker = harness.StartWorker(t, m.file(t, "AB")) })
	m.settle(t, "AB")
	if stops := worker.Events(harness.Event{"kind": "needs-reset"}); len(stops) > 0 {
		t.Errorf("it asked for a reset: %v", stops)
	}
}

// A lane that went on after the echo would never copy A's own records, which come before it.
func TestAResetDoesNotTakeAFreshEchoForItsLastCopy(t *testing.T) {
	m := fakeMesh(t, 2)
	m.produce(t, "A")
	file := m.file(t, "AB")
	harness.Kferry(t, "pause", "--config", file).OK(t)
	var reset *harness.Process
	m.echoMidSearch(t, "AB", func() {
		reset = harness.Command{Args: []string{"reset", "--config", file, "--yes", "--json"}}.Start(t)
	})
	var plan struct{ Lanes []any }
	harness.Check(t, json.Unmarshal([]byte(reset.Wait(t).OK(t)), &plan))
	if len(plan.Lanes) > 0 {
		t.Fatalf("it placed lanes that have copied nothing: %v", plan.Lanes)
	}
	harness.Kferry(t, "resume", "--config", file).OK(t)
	harness.StartWorker(t, file)
	m.settle(t, "AB")
}
